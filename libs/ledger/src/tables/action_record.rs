//! An action, as the executor works with it.

use std::sync::Arc;

use remit_contract::budget::{Charge, Spent};
use remit_contract::decision::Identity;
use remit_contract::{
    ActionId, Digest, Influence, Json, Lineage, Outcome, PastAction, Precedent, Query, Room, State, SystemName, TaskId,
    Tenant, Timestamp, ToolName,
};
use remit_evidence::{ActionEntry, Payload};

/// All that the ledger has of one action.
#[derive(Clone, Debug)]
pub struct ActionRecord {
    pub task: TaskId,
    pub root: TaskId,
    pub tenant: Tenant,
    pub proposed_at: Timestamp,
    pub proposal: Digest,
    /// Equal for the same call anywhere in its tree. `None` if its arguments could not be read.
    pub tree_fingerprint: Option<Digest>,
    /// What its receipts say.
    pub entry: ActionEntry,
    pub payload: Payload,
    /// An equal call in the same task is a repeat until then.
    pub repeat_until: Option<Timestamp>,
    /// A person refused it.
    pub refused: bool,
    /// Its place among the `pending`, while it waits.
    pub pending: Vec<Charge>,
    pub reserved: Option<Reserved>,
}

/// All that any executor needs to settle an action, should the one that reserved it be gone.
#[derive(Clone, Debug)]
pub struct Reserved {
    pub tool: ToolName,
    pub charges: Vec<Charge>,
    pub room: Room,
    pub identity: Option<Identity>,
    /// The identity of following the action that it follows.
    pub claim: Option<Digest>,
    pub objects: Vec<Digest>,
    pub influence: Influence,
    /// By the ledger's clock, nothing is sent after this.
    pub send_by: Timestamp,
    /// What it is known to have used so far.
    pub spent: Spent,
    pub queries: Vec<Query>,
    /// The same for all actions that are looked for in the same ways.
    pub query_kind: Option<Digest>,
    /// Its system has shown that it got the write, so "not found" never frees it.
    pub is_acknowledged: bool,
    /// When its outcome was first found to be open.
    pub open_since: Option<Timestamp>,
    /// Until then, the executor that sent it may yet record an answer that it has been unable to.
    pub answer_kept_until: Option<Timestamp>,
}

impl ActionRecord {
    /// The id that the intake gave it.
    pub fn id(&self) -> &ActionId {
        &self.entry.id
    }

    /// Where it is in its life.
    pub fn state(&self) -> State {
        self.entry.state
    }

    /// Whether it waits for votes.
    pub fn is_waiting(&self) -> bool {
        self.state() == State::PendingApproval
    }

    /// What its agent is told.
    pub fn outcome(&self, replayed: bool) -> Outcome {
        let mut reason = self.entry.reason.clone();
        if let Some((reason, words)) = reason.as_mut().zip(self.payload.error_text.as_ref()) {
            reason.message += &format!(" Its own words, which may not be true: {words}");
        }
        let result = self.payload.result.clone();
        Outcome { action: Some(self.id().clone()), state: self.state(), replayed, result, reason }
    }

    /// The same, without a copy of the result if nothing else holds this record. A parsed result can take 24 MiB.
    pub fn into_outcome(mut self: Arc<Self>) -> Outcome {
        let result = Arc::get_mut(&mut self).and_then(|record| record.payload.result.take());
        let outcome = self.outcome(false);
        Outcome { result: result.or(outcome.result), ..outcome }
    }

    /// `None` unless it is a write that was sent. `lineage` is its task's.
    pub fn as_precedent(&self, lineage: &Lineage) -> Option<Precedent> {
        let reserved = self.reserved.as_ref()?;
        let past = PastAction {
            id: self.id(),
            origin: self.entry.origin.as_ref()?,
            tool: &reserved.tool,
            state: self.state(),
            arguments: self.payload.arguments.as_ref(),
            result: self.payload.result.as_ref(),
            cost: self.entry.cost,
            reference: self.entry.external_reference.as_deref(),
            influence: &reserved.influence,
        };
        Precedent::of(&past, lineage)
    }

    /// A person has been asked about it: it waits for votes, or has been refused.
    pub(super) fn was_asked(&self) -> bool {
        self.refused || self.is_waiting()
    }

    /// It was denied because a lookup failed.
    pub(super) fn is_unanswered(&self) -> bool {
        self.state() == State::Denied && self.entry.reason.as_ref().is_some_and(|reason| !reason.code.is_denial())
    }

    /// The system that recovery would ask about it.
    pub(super) fn reconciled_by(&self) -> Option<&SystemName> {
        Some(&self.reserved.as_ref()?.queries.first()?.reconcile.query.system)
    }
}

impl Reserved {
    /// `answer` is the system's own record of the write.
    pub fn acknowledge(&mut self, answer: Option<&Json>) {
        self.is_acknowledged = true;
        if let Some(answer) = answer {
            self.queries.iter_mut().for_each(|query| query.learn(answer));
        }
    }

    /// After this, the executor that reserved it has stopped waiting for an answer.
    pub fn answer_by(&self) -> Timestamp {
        self.send_by + self.room.time
    }

    /// From when a system that has no record of it never will have.
    pub fn absent_by(&self) -> Timestamp {
        self.answer_by() + self.queries.iter().find_map(|query| query.reconcile.settles_within).unwrap_or_default()
    }

    /// From when recovery believes a "not found", which is not while its executor may yet record another answer.
    pub fn given_up_by(&self) -> Timestamp {
        self.answer_kept_until.map_or(self.absent_by(), |kept_until| kept_until.max(self.absent_by()))
    }
}
