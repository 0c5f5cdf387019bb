//! `remit explain`.

use anyhow::Result;
use clap::Args;
use remit_evidence::receipt::{Payload, Receipt};
use remit_types::names::ActionId;
use serde::{Deserialize, Serialize};

use super::connection::ConnectionArgs;
use super::global_args::GlobalArgs;
use crate::terminal::{FieldTable, visible};

#[derive(Debug, Args)]
pub(super) struct ExplainArgs {
    /// The action's id
    action: ActionId,
    #[command(flatten)]
    connection: ConnectionArgs,
}

#[derive(Serialize, Deserialize)]
struct ExplainedReceipt {
    receipt: Receipt,
    payload: Option<Payload>,
}

#[derive(Serialize)]
struct ExplainOutput<'a> {
    action: &'a str,
    receipts: &'a [ExplainedReceipt],
}

impl ExplainArgs {
    pub(super) async fn run(self, globals: &GlobalArgs) -> Result<()> {
        let history = self.connection.client(globals).await?.story_of(&self.action).await?;
        if let Some(until) = history.archived_until {
            eprintln!("warning: the receipts up to {until} have been archived, and earlier steps may be among them");
        }
        let steps = history
            .lines
            .iter()
            .map(|line| serde_json::from_str(line))
            .collect::<Result<Vec<ExplainedReceipt>, _>>()?;
        let text: Vec<_> = steps.iter().filter_map(describe).collect();
        globals.show(&ExplainOutput { action: self.action.as_str(), receipts: &steps }, text.join("\n\n"))
    }
}

fn describe(ExplainedReceipt { receipt, payload }: &ExplainedReceipt) -> Option<String> {
    let payload = payload.as_ref();
    let action = receipt.action.clone()?.with_agent_text(payload);
    let signed = payload.and_then(|payload| payload.summary.as_ref());
    let pair = |(name, value)| format!("{name} = {value}");
    let mut table = FieldTable::default();
    let explanation = payload.and_then(|payload| payload.explanation.as_ref());
    let compared = explanation.iter().flat_map(|explanation| &explanation.values).map(pair);
    table
        .rows(
            "task",
            receipt.task.as_ref().map(|task| format!("{} ({}), for {}", task.task, task.profile, task.principal)),
        )
        .rows("follows", &action.follows)
        .row("proposed by", &action.proposer)
        .row("tool", &action.tool)
        .rows("arguments", payload.and_then(|payload| payload.arguments.as_ref()))
        .rows("the model says", payload.and_then(|payload| payload.why.as_ref()))
        .rows("cost", action.cost)
        .rows("also sends", signed.iter().flat_map(|summary| &summary.sends).map(pair))
        .rows("approver saw", signed.iter().flat_map(|summary| &summary.facts).map(pair))
        .rows("records", payload.filter(|payload| payload.records_omitted).map(|_| "too large to keep"))
        .rows("rule", explanation.map(|explanation| format!("{}: {}", explanation.place, explanation.rule)))
        .rows("compared", compared)
        .rows(
            "agent was told",
            action.reason.as_ref().map(|reason| format!("{} ({}): {}", reason.code, reason.rule, reason.message)),
        )
        .rows("policies", action.policies.iter().flat_map(|policy_decision| &policy_decision.deciding))
        .rows("policy set", action.policies.as_ref().and_then(|policy_decision| policy_decision.set))
        .rows("decision point", action.policies.as_ref().and_then(|policy_decision| policy_decision.external.as_ref()))
        .rows("votes", action.votes.iter().map(|vote| format!("{}: {}", vote.voter, vote.verdict)))
        .rows("votes lapse", action.approved_until)
        .rows("paused until", action.retry_at)
        .rows("evidence", receipt.event.as_ref().and_then(|event| event.reason.as_ref()))
        .rows("system said", payload.and_then(|payload| payload.error_text.as_ref()))
        .rows("result", payload.and_then(|payload| payload.result.as_ref()))
        .rows("reference", &action.external_reference)
        .rows("budget left", action.budgets.iter().map(|reading| format!("{} {}", reading.budget, reading.left)));
    let by = receipt.event.as_ref().map_or(action.stage.to_string(), |event| visible(&event.by));
    Some(format!("{} {} {}, by {by}\n{table}", receipt.at, action.id, action.state))
}
