//! Remit, with callers that take turns on tasks which stay open.

use std::rc::Rc;

use anyhow::Result;
use futures_util::future::LocalBoxFuture;
use futures_util::{StreamExt, TryStreamExt, stream};
use remit_client::ClientError;
use remit_contract::{State, Tenant};
use serde_json::{Value, json};

use super::{Answer, Budgets, Target};
use crate::deployment::Deployment;
use crate::process::Process;

/// Enough that 32 callers seldom wait for one task.
const TASKS: usize = 128;
const OPENED_AT_ONCE: usize = 8;

pub(crate) struct OpenTasks {
    deployment: Rc<Deployment>,
    contracts: Vec<String>,
    work: Work,
}

/// What every call is.
#[derive(Clone, Copy)]
pub(crate) enum Work {
    Writes(Budgets),
    Reads,
    Denials,
}

/// The arguments of a refund. One of over 240 pounds is denied.
pub(crate) fn refund(charge: &str, pounds: u32) -> Value {
    json!({"charge_id": charge, "amount": pounds.to_string(), "reason": "duplicate"})
}

impl OpenTasks {
    pub(crate) async fn new(deployment: Rc<Deployment>, work: Work) -> Result<Rc<Self>> {
        let open = async |index| {
            let principal = if let Work::Writes(Budgets::One) = work { 0 } else { 1 + index };
            anyhow::Ok(deployment.open_task(&format!("queue-{principal}")).await?.contract)
        };
        let contracts = stream::iter(0..TASKS).map(open).buffered(OPENED_AT_ONCE).try_collect().await?;
        Ok(Rc::new(Self { deployment, contracts, work }))
    }

    /// For writes that are all of one task.
    pub(crate) async fn one_in(deployment: Rc<Deployment>, tenant: &Tenant) -> Result<Rc<Self>> {
        let contracts = vec![deployment.open_task_in(tenant, "alone").await?.contract];
        Ok(Rc::new(Self { deployment, contracts, work: Work::Writes(Budgets::One) }))
    }

    /// For writes that seldom share a budget.
    pub(crate) async fn writing(deployment: Rc<Deployment>) -> Result<Rc<Self>> {
        Self::new(deployment, Work::Writes(Budgets::Many)).await
    }
}

impl Target for OpenTasks {
    fn call<'a>(&'a self, turn: usize, charge: &'a str) -> LocalBoxFuture<'a, Result<Answer>> {
        Box::pin(async move {
            let (tool, arguments, meant) = match self.work {
                Work::Writes(_) => ("refund", refund(charge, 1), State::Committed),
                Work::Reads => ("read_charge", json!({"charge_id": charge}), State::Committed),
                Work::Denials => ("refund", refund(charge, 241), State::Denied),
            };
            let contract = self.contracts.get(turn % self.contracts.len()).map_or("", String::as_str);
            match self.deployment.agent.propose(contract, tool, &arguments.to_string(), "").await {
                Err(ClientError::Refused { code: tonic::Code::ResourceExhausted, .. }) => Ok(Answer::Refused),
                outcome => self.deployment.confirm(&outcome?, meant, charge).map(|()| Answer::Served),
            }
        })
    }

    fn processes(&self) -> &[Process] {
        &self.deployment.processes
    }
}
