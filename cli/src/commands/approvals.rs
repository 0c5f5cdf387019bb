//! `remit approvals`.

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use remit_client::WaitingAction;
use remit_evidence::vote::VoteVerdict;
use remit_proto::v1::GivenApproval;
use remit_types::names::ActionId;
use serde_json::json;

use super::GlobalArgs;
use super::connection::ConnectionArgs;
use crate::terminal::{self, FieldTable};

#[derive(Debug, Subcommand)]
pub(super) enum ApprovalsCommand {
    /// List the waiting actions that you have a say in
    List {
        #[command(flatten)]
        connection: ConnectionArgs,
    },
    /// Sign your approval of one action
    Approve(VoteArgs),
    /// Sign your refusal of one action. One refusal decides
    Reject(VoteArgs),
}

#[derive(Debug, Args)]
pub(super) struct VoteArgs {
    /// The action's id
    action: ActionId,
    /// For the receipt, and for the other approvers
    #[arg(long)]
    comment: Option<String>,
    /// Do not show the action and ask first
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    connection: ConnectionArgs,
}

impl ApprovalsCommand {
    pub(super) async fn run(self, globals: &GlobalArgs) -> Result<()> {
        match self {
            Self::Approve(vote) => vote.cast(VoteVerdict::Approve, globals).await,
            Self::Reject(vote) => vote.cast(VoteVerdict::Reject, globals).await,
            Self::List { connection } => {
                let actions = connection.client(globals).await?.waiting_actions().await?;
                let headed = |waiting: &WaitingAction| format!("{}\n{}", waiting.action, describe(waiting));
                globals.list("actions", &actions, headed, "nothing is waiting for you")
            }
        }
    }
}

impl VoteArgs {
    async fn cast(self, verdict: VoteVerdict, globals: &GlobalArgs) -> Result<()> {
        let client = self.connection.client(globals).await?;
        let waiting = client.waiting_action(&self.action).await?;
        if !self.yes {
            let question = format!("{}\n{}\n\nType `yes` to {verdict} this", waiting.action, describe(&waiting));
            ensure!(terminal::confirm(&question)?, "no vote was cast. To vote without being asked, pass --yes");
        }
        let decided = client
            .cast(&remit_evidence::vote::Vote { comment: self.comment, ..client.draft_vote(&waiting, verdict)? })
            .await?;
        let text = match (verdict, decided) {
            (VoteVerdict::Reject, _) => "rejected: the action will not run",
            (VoteVerdict::Approve, true) => "approved: the action will be checked again, and then run",
            (VoteVerdict::Approve, false) => "your approval counts, and the action needs more",
        };
        globals.show(&json!({"action": waiting.action, "verdict": verdict, "decided": decided}), text)
    }
}

/// Everything that a vote signs, uncut, and then the context.
pub(crate) fn describe(waiting: &WaitingAction) -> FieldTable {
    let summary = &waiting.summary;
    let mut table = FieldTable::default();
    let pair = |(name, value)| {
        let source = if waiting.from_a_model.contains(name) { " (a model wrote this)" } else { "" };
        format!("{name}{source} = {value}")
    };
    let given = |approval: &GivenApproval| {
        approval.comment.as_ref().map_or(approval.voter.clone(), |words| format!("{}: {words}", approval.voter))
    };
    let undoing = (!waiting.reversible).then(|| "cannot be undone".to_owned());
    table
        .row("tool", format!("{} (version {}): {}", summary.tool, summary.version, waiting.description))
        .rows("cost", summary.cost)
        .rows("arguments", summary.arguments.iter().map(|(name, value)| format!("{name} = {value}")))
        .rows("also sends", summary.sends.iter().map(pair))
        .rows("from records", summary.record_facts().map(pair))
        .rows("refused before", summary.refusals())
        .rows("effects", waiting.effects.iter().chain(&undoing))
        .row("for", format!("{}, in the tenant {}", waiting.principal, waiting.tenant))
        .row("task", format!("{}, run by {}", summary.task, waiting.workload))
        .rows("purpose", Some(&waiting.purpose).filter(|purpose| !purpose.is_empty()))
        .rows("warning", waiting.tainted.then_some("this task has read untrusted content"))
        .rows("the model says", Some(&waiting.why).filter(|why| !why.is_empty()))
        .rows("needs", &waiting.needs)
        .rows("approved by", waiting.approved_by.iter().map(given))
        .row("waits until", waiting.waits_until);
    table
}
