//! The documents that the ledger stores as JSON. Their types are formats: a field is never renamed or removed, and a
//! new one has a default.
//!
//! Some hold a type whose format is fixed elsewhere: a part of a receipt, of the terms, of a vote or of a webhook.

pub(crate) mod action;

use std::collections::BTreeSet;

use remit_contract::decision::Summary;
use remit_contract::{ActionId, Approval, Digest, Notice, StopSwitch, TaskId, Tenant, Timestamp};
use remit_evidence::{Checkpoint, Event};
use serde::{Deserialize, Serialize};

use crate::Loss;

/// What approvers are asked, as the executor worked it out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Waiting {
    pub action: ActionId,
    pub summary: Summary,
    pub approvals: BTreeSet<Approval>,
    pub why: String,
    pub tainted: bool,
}

/// A stop switch that is on, and who turned it on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stopped {
    pub switch: StopSwitch,
    pub event: Event,
}

/// Why a ledger takes no writes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hold {
    pub since: Timestamp,
    #[serde(default)]
    pub cause: Loss,
    /// The latest checkpoint that the executor had.
    pub kept: Option<Checkpoint>,
    /// The latest era in which an action was marked as sent.
    #[serde(default)]
    pub marked_era: i64,
}

/// One notice, on its way to one webhook.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Delivery {
    /// The same for two that say the same thing.
    pub id: Digest,
    pub webhook: String,
    pub notice: Notice,
    pub first_due_at: Timestamp,
    /// Its like is not sent again before this.
    pub quiet_until: Timestamp,
}

/// Something that a second person must look at.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Review {
    pub kind: ReviewKind,
    pub task: TaskId,
    pub action: Option<ActionId>,
    pub tenant: Tenant,
    pub opened_at: Timestamp,
    pub summary: String,
}

/// What opened a review.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ReviewKind {
    /// A compensation has run, and what it could not undo is still to be put right.
    Redress,
    BreakGlass,
    /// An action that was taken for failed has happened.
    LateSuccess,
}

impl Hold {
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
