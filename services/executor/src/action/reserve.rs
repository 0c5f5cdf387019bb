//! Reserve: takes the action's identity, budgets and objects, and records it as executing.

use std::sync::Arc;
use std::time::Instant;

use remit_contract::budget::{Dimension, Spent};
use remit_contract::{Digest, Lineage, Period, Precedent, Request, State, Timestamp, Tool, limits};
use remit_evidence::token::VerifiedChain;
use remit_ledger::{ActionRecord, Committed, Reserved};

use super::{Approved, NotReserved, PolicyChecked, Rechecked, TokenAllows, Unchanged, WithinBudget};
use crate::error::Result;
use crate::{ExecutorError, TaskTransaction};

/// What each of the five checks has given.
#[derive(Debug)]
pub struct Evidence<'a> {
    pub policy: PolicyChecked<'a>,
    pub votes: Approved,
    pub token: TokenAllows,
    pub budget: WithinBudget,
    pub objects: Unchanged,
}

/// A reservation whose transaction may yet fail. Nothing can be done with it until that has committed.
#[derive(Debug)]
pub struct Uncommitted(Box<Sendable>);

/// Evidence that an action's budgets, identity and objects are durably taken. Nothing is sent without it.
#[derive(Debug)]
pub struct Reservation(Box<Sendable>);

/// All that sending takes.
#[derive(Debug)]
pub(super) struct Sendable {
    pub(super) lineage: Lineage,
    pub(super) record: Arc<ActionRecord>,
    pub(super) request: Request,
    pub(super) chain: Arc<VerifiedChain>,
    /// By this replica's monotonic clock. It is no later than the `send_by` that the ledger has.
    pub(super) deadline: Instant,
}

/// Makes the changes that reserve the action of `record`.
pub fn reserve(
    transaction: &mut TaskTransaction<'_, '_>,
    mut record: ActionRecord,
    evidence: Evidence<'_>,
) -> Result<Uncommitted> {
    let Evidence { policy, votes: _, token, budget, objects } = evidence;
    let (action, admission) = (policy.action(), budget.into_admission());
    let lineage = transaction.lineage;
    transaction.stop_waiting(&mut record)?;
    transaction.notify_of_budgets(&admission.charges, &policy.standing().usage)?;
    transaction.count_use(&record.entry.tool, Dimension::Contacts, action.recipients.len());

    if let Some(identity) = action.identity {
        let generation = transaction.ledger.hold_identity(lineage, identity.digest, record.id())?;
        let deployment = transaction.context.keyring.deployment().to_owned();
        let key = Digest::of("idempotency-key", [deployment, identity.digest.to_string(), generation.to_string()]);
        record.entry.idempotency_key = Some(key.to_string());
        record.repeat_until = Some(Timestamp::never());
    }
    let claim = action.follows.as_ref().map(Precedent::claim);
    if let Some(claim) = claim {
        transaction.ledger.hold_identity(lineage, claim, record.id())?;
    }
    let objects = objects.into_keys();
    transaction.ledger.hold_objects(&record.tenant, &objects, record.id())?;
    transaction.ledger.reserve(lineage, &admission.charges)?;

    let key = record.entry.idempotency_key.clone().unwrap_or_else(|| record.id().to_string());
    let built = action.request(&key).zip(action.queries(&key));
    let (request, queries) = built.ok_or(ExecutorError::Inconsistent("a checked request cannot be built"))?;
    let for_a_token = if action.rights.scopes.is_empty() { Period::default() } else { limits::OAUTH_TIMEOUT };
    let deadline = Instant::now() + for_a_token.duration() + limits::SEND_WITHIN.duration();
    let reserved = Reserved {
        tool: action.tool.name.clone(),
        charges: admission.charges,
        room: admission.room,
        identity: action.identity,
        claim,
        influence: action.influence.clone(),
        objects,
        send_by: transaction.ledger.latest_time() + for_a_token + limits::SEND_WITHIN,
        spent: Spent::default(),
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
    Ok(Uncommitted(Box::new(Sendable {
        lineage: lineage.clone(),
        record,
        request,
        chain: token.into_chain(),
        deadline,
    })))
}

impl Reservation {
    /// The only way to get one.
    pub fn from_commit(committed: Committed<Rechecked>) -> Result<Self, NotReserved> {
        match committed.into_inner() {
            Rechecked::Reserved(Uncommitted(sendable)) => Ok(Self(sendable)),
            Rechecked::NotReserved(why) => Err(why),
        }
    }

    pub(super) fn into_sendable(self) -> Sendable {
        *self.0
    }
}

fn query_kind(tool: &Tool) -> Result<Option<Digest>> {
    let Some(write) = tool.write.as_ref().filter(|write| !write.reconcile.is_empty()) else { return Ok(None) };
    let ways = Vec::from_iter(write.reconcile.iter().map(|way| (&way.query, &way.search)));
    Ok(Some(Digest::of("reconcile", [tool.name.to_string(), serde_json::to_string(&ways)?])))
}
