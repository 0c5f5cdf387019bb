//! Remit, with callers that take turns on tasks which stay open.

use std::rc::Rc;

use anyhow::Result;
use futures_util::future::LocalBoxFuture;
use futures_util::{StreamExt, TryStreamExt, stream};
use remit_client::ClientError;
use remit_types::names::Tenant;
use remit_types::outcome::State;
use serde_json::{Value, json};

use super::{Budgets, CallResult, Target};
use crate::deployment::BenchDeployment;
use crate::process::ChildProcess;

/// Enough that 32 callers seldom wait for one task.
const TASKS: usize = 128;
const OPENED_AT_ONCE: usize = 8;

pub(crate) struct OpenTasks {
    deployment: Rc<BenchDeployment>,
    contracts: Vec<String>,
    work: CallKind,
}

/// What every call is.
#[derive(Clone, Copy)]
pub(crate) enum CallKind {
    Writes(Budgets),
    Reads,
    Denials,
}

/// The arguments of a refund. One of over 240 pounds is denied.
pub(crate) fn refund(charge: &str, pounds: u32) -> Value {
    json!({"charge_id": charge, "amount": pounds.to_string(), "reason": "duplicate"})
}

impl OpenTasks {
    pub(crate) async fn new(deployment: Rc<BenchDeployment>, work: CallKind) -> Result<Rc<Self>> {
        let open = async |index| {
            let principal = if let CallKind::Writes(Budgets::One) = work { 0 } else { 1 + index };
            anyhow::Ok(deployment.open_task(&format!("queue-{principal}")).await?.contract)
        };
        let contracts = stream::iter(0..TASKS).map(open).buffered(OPENED_AT_ONCE).try_collect().await?;
        Ok(Rc::new(Self { deployment, contracts, work }))
    }

    /// For writes that are all of one task.
    pub(crate) async fn one_in(deployment: Rc<BenchDeployment>, tenant: &Tenant) -> Result<Rc<Self>> {
        let contracts = vec![deployment.open_task_in(tenant, "alone").await?.contract];
        Ok(Rc::new(Self { deployment, contracts, work: CallKind::Writes(Budgets::One) }))
    }

    /// For writes that seldom share a budget.
    pub(crate) async fn writing(deployment: Rc<BenchDeployment>) -> Result<Rc<Self>> {
        Self::new(deployment, CallKind::Writes(Budgets::Many)).await
    }
}

impl Target for OpenTasks {
    fn call<'a>(&'a self, turn: usize, charge: &'a str) -> LocalBoxFuture<'a, Result<CallResult>> {
        Box::pin(async move {
            let (tool, arguments, expected) = match self.work {
                CallKind::Writes(_) => ("refund", refund(charge, 1), State::Committed),
                CallKind::Reads => ("read_charge", json!({"charge_id": charge}), State::Committed),
                CallKind::Denials => ("refund", refund(charge, 241), State::Denied),
            };
            let contract = self.contracts.get(turn % self.contracts.len()).map_or("", String::as_str);
            match self.deployment.agent.propose(contract, tool, &arguments.to_string(), "").await {
                Err(ClientError::Refused { code: tonic::Code::ResourceExhausted, .. }) => Ok(CallResult::Refused),
                outcome => self.deployment.confirm(&outcome?, expected, charge).map(|()| CallResult::Served),
            }
        })
    }

    fn processes(&self) -> &[ChildProcess] {
        &self.deployment.processes
    }
}
