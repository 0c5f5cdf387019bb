//! Reserve: takes the action's once-key, budgets and objects, and records it as executing.

use std::sync::Arc;
use std::time::Instant;

use remit_contract::budget::charge::ActualUsage;
use remit_contract::language::request::SystemRequest;
use remit_contract::task::lineage::Lineage;
use remit_contract::task::prior_action::PriorAction;
use remit_contract::terms::allowance::Dimension;
use remit_contract::terms::tool::Tool;
use remit_evidence::token::VerifiedChain;
use remit_ledger::action::{ActionRecord, ReservationRecord};
use remit_ledger::transaction::Committed;
use remit_types::digest::Digest;
use remit_types::limits;
use remit_types::names::ActionId;
use remit_types::outcome::{Outcome, State};
use remit_types::time::{Period, Timestamp};

use super::checks::{Approved, PolicyChecked, Stale, TokenAllows, Unchanged, WithinBudget};
use crate::error::{ExecutorError, Result};
use crate::store::TaskTransaction;

/// What each of the five checks has given.
#[derive(Debug)]
pub struct PassedChecks<'a> {
    /// The rules and Cedar allow the action.
    pub policy: PolicyChecked<'a>,
    /// It has every approval that it needs.
    pub votes: Approved,
    /// Every block of its token allows it.
    pub token: TokenAllows,
    /// It is no duplicate, and fits in every budget.
    pub budget: WithinBudget,
    /// Its objects are free, and have not been written to since its records were read.
    pub objects: Unchanged,
}

/// What a recheck decides.
#[derive(Debug)]
pub enum RecheckResult {
    /// All five checks passed, and the reservation is part of the transaction.
    Reserved(UncommittedReservation),
    /// Nothing was reserved.
    NotReserved(NotReserved),
}

/// Why nothing is to be sent, for now or for good.
#[derive(Debug)]
pub enum NotReserved {
    /// It is denied, parked or paused, or has been here before.
    Answered(Box<Outcome>),
    /// It is the same call as this earlier action.
    Repeats(ActionId),
    /// The observation is out of date, so nothing was decided.
    Stale(Stale),
}

/// A reservation whose transaction may yet fail. Nothing can be done with it until that has committed.
#[derive(Debug)]
pub struct UncommittedReservation(Box<ReservedAction>);

/// Evidence that an action's budgets, once-key and objects are durably taken. Nothing is sent without it.
#[derive(Debug)]
pub struct Reservation(Box<ReservedAction>);

/// Everything that is needed to send a reserved action.
#[derive(Debug)]
pub(super) struct ReservedAction {
    pub(super) lineage: Lineage,
    pub(super) record: Arc<ActionRecord>,
    pub(super) request: SystemRequest,
    pub(super) chain: Arc<VerifiedChain>,
    /// By this replica's monotonic clock. It is no later than the `send_by` that the ledger has.
    pub(super) deadline: Instant,
}

/// Takes the action's once-key, objects and budgets in `transaction`, and saves `record` as executing.
pub fn reserve(
    transaction: &mut TaskTransaction<'_, '_>,
    mut record: ActionRecord,
    evidence: PassedChecks<'_>,
) -> Result<UncommittedReservation> {
    let PassedChecks { policy, votes, token, budget, objects } = evidence;
    let action = policy.action();
    let admission = budget.into_admission();
    let lineage = transaction.lineage;
    if record.is_waiting() {
        // It keeps its place among the waiting until it has settled, since its system may ask it to slow down.
        transaction.end_wait(&mut record)?;
        record.entry.approved_until = Some(votes.until());
    }
    transaction.notify_of_budgets(&admission.charges, &policy.ledger_state().usage)?;
    transaction.count_use(&record.entry.tool, Dimension::Contacts, action.recipients.len());

    if let Some(once_key) = action.once_key {
        let generation = transaction.ledger.take_once_key(lineage, once_key.digest, record.id())?;
        let deployment = transaction.context.keyring.deployment().to_owned();
        let key = Digest::of("idempotency-key", [deployment, once_key.digest.to_string(), generation.to_string()]);
        record.entry.idempotency_key = Some(action.idempotency_key(key));
        record.repeat_until = Some(Timestamp::never());
    }
    let follow_key = action.follows.as_ref().map(PriorAction::follow_key);
    if let Some(follow_key) = follow_key {
        transaction.ledger.take_once_key(lineage, follow_key, record.id())?;
    }
    let objects = objects.into_keys();
    transaction.ledger.take_objects(&record.tenant, &objects, record.id())?;
    transaction.ledger.reserve(lineage, &admission.charges)?;

    let key = record.entry.idempotency_key.clone().unwrap_or_else(|| record.id().to_string());
    let built = action.request(&key, transaction.now()).zip(action.queries(&key));
    let (request, queries) = built.ok_or(ExecutorError::Inconsistent("a checked request cannot be built"))?;
    let oauth_time = if action.rights.scopes.is_empty() { Period::default() } else { limits::OAUTH_TIMEOUT };
    let deadline = Instant::now() + oauth_time.duration() + limits::SEND_WITHIN.duration();
    let reserved = ReservationRecord {
        tool: action.tool.name.clone(),
        charges: admission.charges,
        result_limits: admission.result_limits,
        once_key: action.once_key,
        follow_key,
        influence: action.influence.clone(),
        objects,
        send_by: transaction.ledger.latest_time() + oauth_time + limits::SEND_WITHIN,
        spent: ActualUsage::default(),
        query_kind: query_kind(&action.tool)?,
        queries,
        is_acknowledged: false,
        open_since: None,
        answer_kept_until: None,
    };

    let overdue_at = reserved.answer_by();
    record.entry.state = State::Executing;
    record.reserved = Some(reserved);
    let record = Arc::new(record);
    transaction.ledger.save_action(record.clone(), Some(overdue_at))?;
    Ok(UncommittedReservation(Box::new(ReservedAction {
        lineage: lineage.clone(),
        record,
        request,
        chain: token.into_chain(),
        deadline,
    })))
}

impl Reservation {
    /// The only constructor. It takes proof of a commit, so that nothing is sent on a reservation that the ledger could
    /// still lose.
    pub fn from_commit(committed: Committed<RecheckResult>) -> Result<Self, NotReserved> {
        match committed.into_inner() {
            RecheckResult::Reserved(UncommittedReservation(action)) => Ok(Self(action)),
            RecheckResult::NotReserved(why) => Err(why),
        }
    }

    pub(super) fn into_action(self) -> ReservedAction {
        *self.0
    }
}

/// Identifies the tool's reconcile queries, so that recovery can find a committed action on which to try the same ones.
/// `None` if the tool has none.
fn query_kind(tool: &Tool) -> Result<Option<Digest>> {
    let Some(write) = tool.write.as_ref().filter(|write| !write.reconcile.is_empty()) else { return Ok(None) };
    let queries = Vec::from_iter(write.reconcile.iter().map(|reconcile| (&reconcile.query, &reconcile.search)));
    Ok(Some(Digest::of("reconcile", [tool.name.to_string(), serde_json::to_string(&queries)?])))
}
