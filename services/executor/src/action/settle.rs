//! Settle: records the outcome of an action that was sent, charges what it used, and frees the rest.

use std::sync::Arc;
use std::time::Duration;

use remit_config::webhook::WebhookTopic;
use remit_contract::budget::charge::{ActualUsage, Charge};
use remit_contract::decision::FilteredResult;
use remit_contract::decision::Provenance;
use remit_contract::task::lineage::Lineage;
use remit_contract::terms::allowance::Dimension;
use remit_contract::terms::tool::{Duty, Tool};
use remit_evidence::receipt::Event;
use remit_ledger::action::{ActionRecord, ReservationRecord};
use remit_ledger::documents::ReviewKind;
use remit_ledger::tables::tasks::TaskLabel;
use remit_ledger::transaction::lock::Lock;
use remit_ledger::transaction::plan::Plan;
use remit_ledger::transaction::snapshot::ReadSet;
use remit_service::context::ServiceContext;
use remit_types::limits;
use remit_types::outcome::{Outcome, State};
use remit_types::time::{Period, Timestamp};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, timeout_at};

use super::reply::SystemReply;
use crate::Executor;
use crate::error::{ExecutorError, Result};
use crate::store::{Store, TaskTransaction, limits_in_receipt, tenant_plan};

/// How long the agent waits for a ledger that is down. After that it hears `executing`, and asks again later.
const MAX_WAIT_FOR_LEDGER: Duration = Duration::from_secs(10);
const RETRY_INTERVAL: Duration = Duration::from_millis(250);

impl Executor {
    /// Settles the action before the agent sees any result. If the ledger is down, the reply is kept in memory and
    /// tried again in the background.
    pub(super) async fn settle(&self, lineage: &Lineage, record: Arc<ActionRecord>, reply: SystemReply) -> Outcome {
        let give_up_at = Instant::now() + MAX_WAIT_FOR_LEDGER;
        let reply = Arc::new(reply);
        let error = match self.store.settle(lineage, &record, &reply).await {
            Ok(outcome) => return outcome,
            Err(error) => error,
        };
        tracing::warn!(action = %record.id(), %error, "cannot settle yet, and keeps the answer until it can");
        let (settled, outcome) = oneshot::channel();
        let retrying = self.store.clone().retry_settlement(lineage.clone(), record.clone(), reply);
        self.store.context.spawn(async move { drop(retrying.await.map(|outcome| settled.send(outcome))) });
        match timeout_at(give_up_at, outcome).await {
            Ok(Ok(outcome)) => outcome,
            _ => record.outcome(false),
        }
    }
}

impl Store {
    /// A compare-and-set: if the action has moved on in a way that `reply` does not override, nothing changes.
    pub(crate) async fn settle(
        &self,
        lineage: &Lineage,
        known: &Arc<ActionRecord>,
        reply: &Arc<SystemReply>,
    ) -> Result<Outcome> {
        let plan = settlement_plan(tenant_plan(lineage), &self.context, lineage, known);
        let record = known.clone();
        let reply = reply.clone();
        let settled = self.transact(lineage, plan, move |transaction| transaction.apply_reply(&record, &reply)).await?;
        let outcome = settled.into_inner().into_outcome();
        self.notifier.notify(known.id(), outcome.state);
        Ok(outcome)
    }

    /// Tries to settle until it succeeds, fails for a reason other than the ledger, or the process must end.
    async fn retry_settlement(
        self,
        lineage: Lineage,
        record: Arc<ActionRecord>,
        reply: Arc<SystemReply>,
    ) -> Option<Outcome> {
        let trying = async {
            loop {
                sleep(RETRY_INTERVAL).await;
                match self.settle(&lineage, &record, &reply).await {
                    Err(ExecutorError::Ledger(_)) => {}
                    settled => return settled.ok(),
                }
            }
        };
        let stopping = async {
            self.context.shutdown.cancelled().await;
            sleep(limits::SHUTDOWN_GRACE.duration()).await;
        };
        let outcome = tokio::select! { outcome = trying => outcome, () = stopping => None };
        if outcome.is_none() {
            let action = record.id();
            let state = reply.state;
            let reference = reply.external_reference.as_deref();
            tracing::error!(alert = "answer_not_recorded", %action, %state, reference, "a system's answer is not in the ledger");
        }
        outcome
    }
}

/// Adds to `plan` what settling `known` locks and reads.
pub(crate) fn settlement_plan(plan: Plan, context: &ServiceContext, lineage: &Lineage, known: &ActionRecord) -> Plan {
    let query = ReadSet::default().readings(&limits_in_receipt(context, lineage, known));
    let query =
        if known.state() == State::Executing { query.action_state(known.id()) } else { query.action(known.id()) };
    let Some(reserved) = &known.reserved else { return plan.reading(query) };
    let identities = || reserved.once_key.map(|identity| identity.digest).into_iter().chain(reserved.follow_key);
    plan.locking(Lock::shared_counters(reserved.charges.iter().map(|charge| &charge.gauge)))
        .locking(identities().map(Lock::OnceKey))
        .locking(Lock::objects(&known.tenant, &reserved.objects))
        .reading(query.usage(&reserved.charges).once_keys(lineage, identities()).objects(reserved.objects.clone()))
}

/// Whether a reply or an operator may move an action from one state to the other.
pub(crate) fn is_allowed_transition(from: State, to: State) -> bool {
    match from {
        State::Executing => true,
        State::Unknown => to != State::Unknown,
        State::Accepted => to.had_effect() || to == State::Rejected,
        State::Rejected | State::FailedBeforeEffect => to.had_effect(),
        State::Denied | State::PendingApproval | State::Committed | State::Partial => false,
    }
}

impl TaskTransaction<'_, '_> {
    /// The action's record as it is under the lock. An executing action changes only by leaving that state, so `known`
    /// is still current if the state is the same.
    pub(crate) fn current_record(&self, known: &Arc<ActionRecord>) -> Result<Arc<ActionRecord>> {
        if known.state() == State::Executing && self.ledger.action_state(known.id())? == Some(State::Executing) {
            return Ok(known.clone());
        }
        self.ledger.action(known.id())?.ok_or(ExecutorError::UnknownAction)
    }

    /// Settles the action by `reply`, unless what the ledger already knows overrides it. Returns the action's record.
    fn apply_reply(&mut self, known: &Arc<ActionRecord>, reply: &SystemReply) -> Result<Arc<ActionRecord>> {
        let current = self.current_record(known)?;
        let mut record = ActionRecord::clone(&current);
        let from = record.state();
        let reserved = record.reserved.as_mut().ok_or(ExecutorError::Inconsistent("this action was never reserved"))?;
        // A read has no effect to record, and what it had reserved may have been spent again.
        let is_late_read = from.is_failure() && reserved.once_key.is_none();
        let denies_what_arrived = reserved.is_acknowledged && reply.state == State::FailedBeforeEffect;
        if is_late_read || denies_what_arrived {
            return Ok(current);
        }
        if from == State::FailedBeforeEffect && reply.is_acknowledged && reply.state.is_unsettled() {
            self.reopen(&mut record)?;
        } else if from == State::Unknown && reply.state == State::Unknown && reply.is_acknowledged {
            reserved.acknowledge(reply.system_record.as_ref());
            self.ledger.save_action(Arc::new(record), Some(self.now()))?;
            return Ok(current);
        } else if !is_allowed_transition(from, reply.state) {
            return Ok(current);
        }
        self.settle(record, reply, None)
    }

    /// Moves a reserved action to the state of `reply`, with a receipt. `event` says who did, if that was a person.
    pub(crate) fn settle(
        &mut self,
        mut record: ActionRecord,
        reply: &SystemReply,
        event: Option<Event>,
    ) -> Result<Arc<ActionRecord>> {
        let from = record.state();
        let mut reserved =
            record.reserved.take().ok_or(ExecutorError::Inconsistent("this action was never reserved"))?;
        let has_room = !from.is_failure() || self.has_room_for_result(&reserved, reply.spent)?;
        let reply = if has_room { reply } else { &reply.without_result() };
        if reply.taints {
            self.ledger.add_label(self.lineage, &record.root, TaskLabel::Tainted)?;
        }
        if let Some(disclosure) = &reply.disclosure {
            self.ledger.add_provenance(self.lineage, Provenance::from_result(self.lineage, &reserved.tool, disclosure));
        }
        if reply.is_acknowledged {
            reserved.acknowledge(reply.system_record.as_ref());
        }
        if reply.is_presumed {
            reserved.answer_kept_until = Some(self.now() + limits::KEPT_ANSWER_GRACE);
        }
        let before = reserved.spent;
        reserved.spent = before.plus(reply.spent);
        let due_at = if reply.state.is_unsettled() {
            reserved.open_since = reserved.open_since.or(Some(self.now()));
            reserved.queries.iter().any(|query| query.request().is_some()).then_some(self.now())
        } else {
            self.close_reservation(&mut record, &reserved, before, reply.state)?;
            None
        };

        record.entry.state = reply.state;
        record.entry.reason = reply.reason.clone();
        record.entry.external_reference = reply.external_reference.clone().or(record.entry.external_reference);
        let earlier_result = record.payload.result.filter(|_| !reply.state.is_failure());
        record.payload.result = reply.disclosure.as_ref().map(FilteredResult::result).or(earlier_result);
        record.payload.error_text = reply.error_text.clone();
        record.reserved = Some(reserved);
        let record = self.record_action(record, due_at, event)?;
        if reply.state == State::Unknown {
            self.notify_of_action(
                WebhookTopic::StillUnknown,
                &record,
                "was sent, and whether it happened is still unknown",
            )?;
        }
        if reply.state.had_effect() {
            self.open_reviews(&record, from)?;
        }
        Ok(record)
    }

    /// Whether the result of a late success still fits in the budgets, now that its reservation has been given back.
    /// Its effect is charged regardless, since it has happened, but its result can be withheld.
    fn has_room_for_result(&self, reserved: &ReservationRecord, spent: ActualUsage) -> Result<bool> {
        let is_of_a_result =
            |charge: &&Charge| matches!(charge.gauge.dimension, Dimension::Rows | Dimension::BytesRead);
        let charges = reserved.charges.iter().filter(is_of_a_result);
        let charges = Vec::from_iter(charges.map(|charge| charge.settled(State::Committed, spent)));
        let usage = self.ledger.usage(&charges)?;
        Ok(charges.iter().all(|charge| charge.require_room(&usage).is_ok()))
    }

    /// Gives back what was not used, and frees the objects. The identity stays taken only if there was an effect.
    fn close_reservation(
        &mut self,
        record: &mut ActionRecord,
        reserved: &ReservationRecord,
        before: ActualUsage,
        state: State,
    ) -> Result<()> {
        let lineage = self.lineage;
        let from = record.state();
        let mut spent = Vec::from_iter(reserved.charges.iter().map(|charge| charge.settled(state, reserved.spent)));
        if from.is_failure() {
            // What a late success was charged when it was taken for failed is not charged again.
            for (due, charge) in spent.iter_mut().zip(&reserved.charges) {
                due.amount -= charge.settled(from, before).amount.min(due.amount);
            }
        } else {
            self.ledger.release(lineage, &reserved.charges)?;
        }
        self.ledger.spend(lineage, &spent)?;
        self.count_use(&record.entry.tool, Dimension::Rows, reserved.spent.rows);
        self.count_use(&record.entry.tool, Dimension::BytesRead, reserved.spent.bytes_read);
        self.ledger.free_objects(&record.tenant, &reserved.objects, record.id())?;
        if let Some(identity) = reserved.once_key {
            let held_for = identity.held_for.unwrap_or(Period::from_millis(i64::MAX));
            record.repeat_until = (state.had_effect() && held_for != Period::default()).then(|| self.now() + held_for);
            // Some systems replay a stored refusal, so only a request that never arrived keeps its key.
            let new_key = state != State::FailedBeforeEffect;
            self.ledger.settle_once_key(lineage, identity.digest, record.id(), record.repeat_until, new_key)?;
            self.ledger.record_attempt(lineage, identity.digest, state.is_failure())?;
        }
        if let Some(follow_up_key) = reserved.follow_key {
            self.ledger.settle_once_key(
                lineage,
                follow_up_key,
                record.id(),
                state.had_effect().then(Timestamp::never),
                false,
            )?;
        }
        Ok(())
    }

    /// Reopens a write that was recorded as never having arrived, and that its system turns out to be working on. It
    /// takes its reservation again even if that exceeds a budget.
    fn reopen(&mut self, record: &mut ActionRecord) -> Result<()> {
        let Some(reserved) = &record.reserved else { return Ok(()) };
        self.ledger.reserve(self.lineage, &reserved.charges)?;
        self.ledger.hold_objects(&record.tenant, &reserved.objects, record.id())?;
        for identity in reserved.once_key.map(|identity| identity.digest).into_iter().chain(reserved.follow_key) {
            if self.ledger.is_once_key_held(self.lineage, identity)? {
                // Another attempt has it. However that ends, there must be no third.
                self.ledger.settle_once_key(self.lineage, identity, record.id(), Some(Timestamp::never()), false)?;
            } else {
                self.ledger.hold_once_key(self.lineage, identity, record.id())?;
            }
        }
        self.open_late_review(record, record.state(), "has reached its system")?;
        record.repeat_until = Some(Timestamp::never());
        record.entry.state = State::Unknown;
        Ok(())
    }

    /// Opens the reviews that are due for an action that has had its effect. `from` is its state before this
    /// settlement.
    fn open_reviews(&mut self, record: &ActionRecord, from: State) -> Result<()> {
        if from.is_failure() {
            self.open_late_review(record, from, "has happened")?;
        }
        let Some(grant) = self.lineage.own().terms.grants.get(record.entry.tool.as_str()) else { return Ok(()) };
        if grant.tool.duty == Duty::Compensate {
            self.open_review(
                ReviewKind::Redress,
                Some(record.id()),
                redress_summary(&grant.tool, record, self.lineage),
            )?;
        }
        Ok(())
    }

    fn open_late_review(&mut self, record: &ActionRecord, taken_for: State, news: &str) -> Result<()> {
        let summary =
            format!("`{}` was taken for {taken_for}, and {news}. It may have been done again", record.entry.tool);
        self.notify_of_action(WebhookTopic::LateSuccess, record, &format!("was taken for failed, and {news}"))?;
        self.open_review(ReviewKind::LateSuccess, Some(record.id()), summary)
    }
}

fn redress_summary(tool: &Tool, record: &ActionRecord, lineage: &Lineage) -> String {
    let earlier = lineage.prior_actions().find(|precedent| Some(&precedent.action) == record.entry.follows.as_ref());
    let undone = earlier.map(|earlier| {
        format!(" for {} (`{}`), whose effects were: {}", earlier.action, earlier.tool, earlier.effects.join(", "))
    });
    let name = &tool.name;
    let effects = tool.effects.join(", ");
    let owner = &tool.owner;
    format!(
        "`{name}` compensated{}. Its own were: {effects}. What remains is for {owner} to put right",
        undone.unwrap_or_default()
    )
}
