//! Remit on the realistic bundle, where one call is a task's whole life.

use std::rc::Rc;

use anyhow::{Result, ensure};
use futures_util::future::LocalBoxFuture;
use serde_json::json;

use super::open_tasks::refund;
use super::{CallResult, Target};
use crate::deployment::BenchDeployment;
use crate::process::ChildProcess;

const PRINCIPALS: usize = 128;

pub(crate) struct WholeTasks(pub(crate) Rc<BenchDeployment>);

impl Target for WholeTasks {
    fn call<'a>(&'a self, turn: usize, charge: &'a str) -> LocalBoxFuture<'a, Result<CallResult>> {
        Box::pin(async move {
            let deployment = &self.0;
            let opened = deployment.open_task(&format!("queue-{}", turn % PRINCIPALS)).await?;
            let tools = deployment.agent.tools(&opened.contract).await?;
            ensure!(tools.len() == 50, "the task has {} tools", tools.len());
            let steps = [
                ("read_ticket", json!({"ticket_id": charge})),
                ("list_orders", json!({"charge_id": charge})),
                ("read_charge", json!({"charge_id": charge})),
                ("refund", refund(charge, 1)),
            ];
            for (tool, arguments) in steps {
                deployment.commit(&opened.contract, tool, charge, &arguments).await?;
            }
            let state = deployment.router.end_task(&opened.task, false, None).await?;
            ensure!(state == "completed", "the task is {state}");
            Ok(CallResult::Served)
        })
    }

    fn processes(&self) -> &[ChildProcess] {
        &self.0.processes
    }
}
