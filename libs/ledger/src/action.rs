//! An action, as the executor works with it.

use std::sync::Arc;

use remit_contract::budget::charge::{ActualUsage, Charge};
use remit_contract::decision::OnceKey;
use remit_contract::decision::ReconcileQuery;
use remit_contract::decision::ResultLimits;
use remit_contract::task::lineage::Lineage;
use remit_contract::task::prior_action::{ModelInfluence, PriorAction, PriorActionRecord};
use remit_evidence::receipt::{ActionEntry, Payload};
use remit_types::digest::Digest;
use remit_types::json::Json;
use remit_types::names::{ActionId, SystemName, TaskId, Tenant, ToolName};
use remit_types::outcome::{Outcome, State};
use remit_types::time::Timestamp;

/// All that the ledger has of one action.
#[derive(Clone, Debug)]
pub struct ActionRecord {
    /// The task that proposed it.
    pub task: TaskId,
    /// The root of that task's tree, whose lock covers the action.
    pub root: TaskId,
    /// That task's tenant.
    pub tenant: Tenant,
    /// When it was proposed.
    pub proposed_at: Timestamp,
    /// The digest of the proposal as the agent sent it.
    pub proposal: Digest,
    /// Equal for the same call anywhere in its tree. `None` if its arguments could not be read.
    pub tree_fingerprint: Option<Digest>,
    /// What its receipts say.
    pub entry: ActionEntry,
    /// What may be personal or secret, such as its arguments and its result.
    pub payload: Payload,
    /// An equal call in the same task is a repeat until then.
    pub repeat_until: Option<Timestamp>,
    /// A person refused it.
    pub refused: bool,
    /// What it is charged toward the `pending` limits, while it waits or may have to wait again.
    pub pending: Vec<Charge>,
    /// `None` if it has never been reserved, or has gone back to waiting.
    pub reserved: Option<ReservationRecord>,
}

/// All that any executor needs to settle an action, should the one that reserved it be gone.
#[derive(Clone, Debug)]
pub struct ReservationRecord {
    /// The tool that is called.
    pub tool: ToolName,
    /// What it holds of each budget until it is settled.
    pub charges: Vec<Charge>,
    /// How large its result may be, and how long it may take.
    pub result_limits: ResultLimits,
    /// What keeps it from happening twice. `None` if it has no such key, or has had its effect.
    pub once_key: Option<OnceKey>,
    /// The key that keeps a second action from following the one that this follows.
    pub follow_key: Option<Digest>,
    /// The keys of the objects that it holds.
    pub objects: Vec<Digest>,
    /// How much say the model had in it. A task that follows it inherits that.
    pub influence: ModelInfluence,
    /// By the ledger's clock, nothing is sent after this.
    pub send_by: Timestamp,
    /// What it is known to have used so far.
    pub spent: ActualUsage,
    /// The reconcile queries that can ask its system whether it happened.
    pub queries: Vec<ReconcileQuery>,
    /// The same for all actions that are looked for in the same ways.
    pub query_kind: Option<Digest>,
    /// Its system has shown that it got the write, so "not found" never frees it.
    pub is_acknowledged: bool,
    /// When its outcome was first found to be open.
    pub open_since: Option<Timestamp>,
    /// Until then, the executor that sent it may still record an answer that it has so far failed to write.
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

    /// Whether it was approved and is being sent, so that it goes back to waiting if its system asks it to slow down.
    pub fn may_wait_again(&self) -> bool {
        self.state() == State::Executing && self.entry.approved_until.is_some()
    }

    /// Whether it waits for votes, or has them and waits for its system.
    pub fn is_waiting(&self) -> bool {
        self.state() == State::PendingApproval
    }

    /// What its agent is told.
    pub fn outcome(&self) -> Outcome {
        let mut reason = self.entry.reason.clone();
        if let Some(reason) = &mut reason
            && let Some(words) = &self.payload.error_text
        {
            reason.message += &format!(" Its own words, which may not be true: {words}");
        }
        let result = self.payload.result.clone();
        let is_open = matches!(self.state(), State::Unknown | State::Accepted);
        Outcome {
            action: Some(self.id().clone()),
            state: self.state(),
            replayed: false,
            result,
            reason,
            retry_after_s: self.entry.retry_after_s,
            needs_operator: is_open && !self.reserved.as_ref().is_some_and(ReservationRecord::can_reconcile),
        }
    }

    /// What its agent is told on proposing it again.
    pub fn replayed_outcome(&self) -> Outcome {
        Outcome { replayed: true, ..self.outcome() }
    }

    /// Like [`Self::outcome`], but moves the result out if nothing else holds this record. A parsed result can take 24
    /// MiB.
    pub fn into_outcome(mut self: Arc<Self>) -> Outcome {
        let result = Arc::get_mut(&mut self).and_then(|record| record.payload.result.take());
        let outcome = self.outcome();
        Outcome { result: result.or(outcome.result), ..outcome }
    }

    /// `None` unless it is a write that was sent. `lineage` is its task's.
    pub fn as_prior_action(&self, lineage: &Lineage) -> Option<PriorAction> {
        let reserved = self.reserved.as_ref()?;
        let past = PriorActionRecord {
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
        PriorAction::of(&past, lineage)
    }

    /// A person has been asked about it: it waits for votes, or has been refused.
    pub(crate) fn was_put_to_vote(&self) -> bool {
        self.refused || self.is_waiting()
    }

    /// It was denied because a lookup failed.
    pub(crate) fn has_failed_lookup(&self) -> bool {
        self.state() == State::Denied && self.entry.reason.as_ref().is_some_and(|reason| !reason.code.is_denial())
    }

    /// The system that recovery would ask about it.
    pub(crate) fn reconciled_by(&self) -> Option<&SystemName> {
        Some(&self.reserved.as_ref()?.queries.first()?.reconcile.query.system)
    }
}

impl ReservationRecord {
    /// Records that the system has shown that it got the write. `answer` is the system's own record of it.
    pub fn acknowledge(&mut self, answer: Option<&Json>) {
        self.is_acknowledged = true;
        if let Some(answer) = answer {
            for query in &mut self.queries {
                query.fill_from_result(answer);
            }
        }
    }

    /// Whether some reconcile query has all that it needs to be sent.
    pub fn can_reconcile(&self) -> bool {
        self.queries.iter().any(|query| query.request().is_some())
    }

    /// After this, the executor that reserved it has stopped waiting for an answer.
    pub fn answer_by(&self) -> Timestamp {
        self.send_by + self.result_limits.time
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
