//! `remit approvals`.

use anyhow::{Result, ensure};
use clap::{Args, Subcommand};
use remit_client::WaitingAction;
use remit_evidence::vote::{Vote, VoteVerdict};
use remit_types::names::ActionId;
use serde_json::json;

use super::connection::ConnectionArgs;
use super::global_args::GlobalArgs;
use crate::terminal;
use crate::waiting_action::describe;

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
        let vote = Vote { comment: self.comment, ..client.draft_vote(&waiting, verdict)? };
        let decided = client.cast(&vote).await?;
        let text = match (verdict, decided) {
            (VoteVerdict::Reject, _) => "rejected: the action will not run",
            (VoteVerdict::Approve, true) => "approved: the action will be checked again, and then run",
            (VoteVerdict::Approve, false) => "your approval counts, and the action needs more",
        };
        globals.show(&json!({"action": waiting.action, "verdict": verdict, "decided": decided}), text)
    }
}
