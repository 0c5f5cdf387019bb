//! `remit explain`.

use anyhow::Result;
use clap::Args;
use remit_contract::ActionId;
use remit_evidence::{Payload, Receipt};
use serde::{Deserialize, Serialize};

use super::Globals;
use super::connection::Connection;
use crate::terminal::{Table, visible};

#[derive(Debug, Args)]
pub(super) struct Explain {
    /// The action's id
    action: ActionId,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Serialize, Deserialize)]
struct Step {
    receipt: Receipt,
    payload: Option<Payload>,
}

#[derive(Serialize)]
struct Story<'a> {
    action: &'a str,
    receipts: &'a [Step],
}

impl Explain {
    pub(super) async fn run(self, globals: &Globals) -> Result<()> {
        let story = self.connection.client(globals).await?.story_of(&self.action).await?;
        if let Some(until) = story.archived_until {
            eprintln!("warning: the receipts up to {until} have been archived, and earlier steps may be among them");
        }
        let steps = story.lines.iter().map(|line| serde_json::from_str(line)).collect::<Result<Vec<Step>, _>>()?;
        let text: Vec<_> = steps.iter().filter_map(describe).collect();
        globals.show(&Story { action: self.action.as_str(), receipts: &steps }, text.join("\n\n"))
    }
}

fn describe(Step { receipt, payload }: &Step) -> Option<String> {
    let payload = payload.as_ref();
    let action = receipt.action.clone()?.with_words_from(payload);
    let signed = payload.and_then(|payload| payload.summary.as_ref());
    let pair = |(name, value)| format!("{name} = {value}");
    let mut table = Table::default();
    let explanation = payload.and_then(|payload| payload.explanation.as_ref());
    let compared = explanation.iter().flat_map(|it| &it.values).map(pair);
    table
        .rows("task", receipt.task.as_ref().map(|it| format!("{} ({}), for {}", it.task, it.profile, it.principal)))
        .rows("follows", &action.follows)
        .row("proposed by", &action.proposer)
        .row("tool", &action.tool)
        .rows("arguments", payload.and_then(|payload| payload.arguments.as_ref()))
        .rows("the model says", payload.and_then(|payload| payload.why.as_ref()))
        .rows("cost", action.cost)
        .rows("also sends", signed.iter().flat_map(|summary| &summary.sends).map(pair))
        .rows("approver saw", signed.iter().flat_map(|summary| &summary.facts).map(pair))
        .rows("records", payload.filter(|payload| payload.records_omitted).map(|_| "too large to keep"))
        .rows("rule", explanation.map(|it| format!("{}: {}", it.place, it.rule)))
        .rows("compared", compared)
        .rows("agent was told", action.reason.as_ref().map(|it| format!("{} ({}): {}", it.code, it.rule, it.message)))
        .rows("policies", action.policies.iter().flat_map(|ruling| &ruling.deciding))
        .rows("policy set", action.policies.as_ref().and_then(|ruling| ruling.set))
        .rows("decision point", action.policies.as_ref().and_then(|ruling| ruling.outside.as_ref()))
        .rows("votes", action.votes.iter().map(|vote| format!("{}: {}", vote.voter, vote.verdict)))
        .rows("evidence", receipt.event.as_ref().and_then(|event| event.reason.as_ref()))
        .rows("system said", payload.and_then(|payload| payload.error_text.as_ref()))
        .rows("result", payload.and_then(|payload| payload.result.as_ref()))
        .rows("reference", &action.external_reference)
        .rows("budget left", action.budgets.iter().map(|it| format!("{} {}", it.budget, it.left)));
    let by = receipt.event.as_ref().map_or(action.stage.to_string(), |event| visible(&event.by));
    Some(format!("{} {} {}, by {by}\n{table}", receipt.at, action.id, action.state))
}
