//! The documents that the ledger stores as JSON. Their types are formats: a field is never renamed or removed, and a
//! new one has a default.
//!
//! Some hold a type whose format is fixed elsewhere: a part of a receipt, of the terms, of a vote or of a webhook.

pub(crate) mod action;

use std::collections::BTreeSet;

use remit_config::webhook::WebhookEvent;
use remit_evidence::checkpoint::Checkpoint;
use remit_evidence::receipt::Event;
use remit_types::action_summary::ActionSummary;
use remit_types::approval::Approval;
use remit_types::digest::Digest;
use remit_types::names::{ActionId, TaskId, Tenant};
use remit_types::stop_switch::StopSwitch;
use remit_types::time::Timestamp;
use serde::{Deserialize, Serialize};

use crate::continuity::Loss;

/// What approvers are asked, as the executor worked it out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WaitingApproval {
    /// The action that waits.
    pub action: ActionId,
    /// All that a vote on it signs.
    pub summary: ActionSummary,
    /// Each of these must reach its quorum.
    pub approvals: BTreeSet<Approval>,
    /// The agent's own explanation, which nothing has checked.
    pub why: String,
    /// Whether its task tree had read untrusted content.
    pub tainted: bool,
}

/// A stop switch that is on, and who turned it on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ActiveStop {
    /// What it stops.
    pub switch: StopSwitch,
    /// Who turned it on, when and why.
    pub event: Event,
}

/// Why a ledger takes no writes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LedgerHold {
    /// When the first loss was found.
    pub since: Timestamp,
    /// What was found to be lost.
    #[serde(default)]
    pub cause: Loss,
    /// The latest checkpoint that the executor had.
    pub kept: Option<Checkpoint>,
    /// The latest era in which an action was marked as sent.
    #[serde(default)]
    pub marked_era: i64,
}

/// One event, on its way to one webhook.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WebhookDelivery {
    /// Equal for two deliveries that say the same thing, so that only one is stored.
    pub id: Digest,
    /// The webhook's name in the bundle.
    pub webhook: String,
    /// What is posted.
    pub notice: WebhookEvent,
    /// When it is first to be posted.
    pub first_due_at: Timestamp,
    /// An equal delivery is not sent again before this.
    pub quiet_until: Timestamp,
}

/// Something that a second person must look at.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Review {
    /// Why it was opened.
    pub kind: ReviewKind,
    /// The task that it is about.
    pub task: TaskId,
    /// `None` if it is about the task as a whole.
    pub action: Option<ActionId>,
    /// The task's tenant, which decides who may see it.
    pub tenant: Tenant,
    /// When it was opened.
    pub opened_at: Timestamp,
    /// What is to be looked at, in words for a person.
    pub summary: String,
}

/// What opened a review.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ReviewKind {
    /// A compensation has run, and what it could not undo is still to be put right.
    Redress,
    /// A person opened a task under an emergency profile.
    BreakGlass,
    /// An action that was taken for failed has happened.
    LateSuccess,
}

impl LedgerHold {
    /// The latest era that is known from outside the ledger.
    pub(crate) fn era(&self) -> i64 {
        self.kept.as_ref().map_or(0, |kept| kept.era).max(self.marked_era)
    }
}

impl Review {
    /// Such as `redress:act_…`.
    pub fn id(&self) -> String {
        format!("{}:{}", self.kind, self.action.as_ref().map_or(self.task.as_str(), ActionId::as_str))
    }
}
