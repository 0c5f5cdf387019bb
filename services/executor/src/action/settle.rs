//! Settle: records the outcome of an action that was sent, charges what it used, and frees the rest.

use std::sync::Arc;
use std::time::Duration;

use remit_config::webhook::WebhookTopic;
use remit_contract::budget::charge::{ActualUsage, Charge, Exposure};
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
use remit_types::outcome::{Outcome, State, whole_seconds};
use remit_types::setbacks::SetbackKind;
use remit_types::time::{Period, Timestamp};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, timeout_at};

use super::locks;
use super::reason::Retry;
use super::reply::SystemReply;
use super::transition::{self, Ending, Progress, ReplyEffect};
use crate::error::{ExecutorError, Result};
use crate::store::{ExecutorStore, TaskTransaction, limits_in_receipt, tenant_plan};

/// How long the agent waits for a ledger that is down. After that it hears `executing`, and asks again later.
const MAX_WAIT_FOR_LEDGER: Duration = Duration::from_secs(10);
const RETRY_INTERVAL: Duration = Duration::from_millis(250);

impl ExecutorStore {
    /// Settles the action before the agent sees any result. If the ledger is down, the reply is kept in memory and
    /// tried again in the background.
    pub(super) async fn settle_with_retries(
        &self,
        lineage: &Lineage,
        record: Arc<ActionRecord>,
        reply: SystemReply,
    ) -> Outcome {
        let give_up_at = Instant::now() + MAX_WAIT_FOR_LEDGER;
        let reply = Arc::new(reply);
        let error = match self.settle(lineage, &record, &reply).await {
            Ok(outcome) => return outcome,
            Err(error) => error,
        };
        tracing::warn!(action = %record.id(), %error, "cannot settle yet, and keeps the answer until it can");

        let (sender, receiver) = oneshot::channel();
        let retrying = self.clone().retry_settlement(lineage.clone(), record.clone(), reply);
        self.context.spawn(async move {
            if let Some(outcome) = retrying.await {
                // The agent may have stopped waiting.
                let _ = sender.send(outcome);
            }
        });
        match timeout_at(give_up_at, receiver).await {
            Ok(Ok(outcome)) => outcome,
            _ => record.outcome(),
        }
    }

    /// Settles `known` in one transaction. If it has since moved on in a way that `reply` does not override, nothing
    /// changes.
    pub(crate) async fn settle(
        &self,
        lineage: &Lineage,
        known: &Arc<ActionRecord>,
        reply: &Arc<SystemReply>,
    ) -> Result<Outcome> {
        let mut plan = settlement_plan(tenant_plan(lineage), &self.context, lineage, known);
        if reply.state == State::FailedBeforeEffect
            && let Some(ReservationRecord { tool, .. }) = &known.reserved
        {
            let reads = ReadSet::default().task_status(lineage).setbacks(lineage, SetbackKind::of_tool(tool));
            plan = plan.reading(reads.pause(lineage, tool));
        }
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
    let reads = ReadSet::default().readings(&limits_in_receipt(context, lineage, known));
    let reads = if is_sent_only_once(known) { reads.action_state(known.id()) } else { reads.action(known.id()) };
    let Some(reserved) = &known.reserved else { return plan.reading(reads) };
    let reads = reads
        .usage(&reserved.charges)
        .once_keys(lineage, locks::once_keys_of(reserved))
        .objects(reserved.objects.clone());
    plan.locking(locks::for_settlement(&known.tenant, reserved))
        .locking(Lock::shared_counters(known.pending.iter().map(|charge| &charge.budget_limit)))
        .reading(reads)
}

/// Whether the action is executing, and can never come back to that state once it has left it.
fn is_sent_only_once(record: &ActionRecord) -> bool {
    record.state() == State::Executing && !record.may_wait_again()
}

/// Tells the tries of an approved action apart, since a pause lies between any two.
fn try_of(record: &ActionRecord) -> Option<Timestamp> {
    record.reserved.as_ref().map(|reserved| reserved.send_by)
}

/// How long the system has asked Remit to slow down, if it has.
fn requested_wait(reply: &SystemReply) -> Option<Period> {
    match (reply.state, reply.retry) {
        (State::FailedBeforeEffect, Retry::After(wait)) => Some(wait),
        _ => None,
    }
}

impl TaskTransaction<'_, '_> {
    /// The action's record as it is under the lock. An executing action changes only by leaving that state, so `known`
    /// is still current if the state is the same and it cannot have come back.
    pub(crate) fn current_record(&self, known: &Arc<ActionRecord>) -> Result<Arc<ActionRecord>> {
        if is_sent_only_once(known) && self.ledger.action_state(known.id())? == Some(State::Executing) {
            return Ok(known.clone());
        }
        self.ledger.action(known.id())?.ok_or(ExecutorError::UnknownAction)
    }

    /// Settles the action by `reply`, unless what the ledger already knows overrides it. Returns the action's record.
    fn apply_reply(&mut self, known: &Arc<ActionRecord>, reply: &SystemReply) -> Result<Arc<ActionRecord>> {
        let current = self.current_record(known)?;
        // The try that this is about has been settled already. A later one may be on its way, and must stay reserved.
        if try_of(&current) != try_of(known) {
            return Ok(current);
        }
        let mut record = ActionRecord::clone(&current);
        let from = record.state();
        let reserved = record.reserved.as_mut().ok_or(ExecutorError::Inconsistent("this action was never reserved"))?;
        let is_write = reserved.once_key.is_some();
        let recorded = Progress { state: from, is_acknowledged: reserved.is_acknowledged };
        let replied = Progress { state: reply.state, is_acknowledged: reply.is_acknowledged };

        match transition::effect_of_reply(recorded, replied, is_write) {
            ReplyEffect::Ignore => Ok(current),
            ReplyEffect::Acknowledge => {
                reserved.acknowledge(reply.system_record.as_ref());
                let due_at = reserved.can_reconcile().then_some(self.now());
                self.ledger.save_action(Arc::new(record), due_at)?;
                Ok(current)
            }
            ReplyEffect::Reopen => {
                self.reopen(&mut record)?;
                self.settle(record, reply, None)
            }
            ReplyEffect::Settle => self.settle(record, reply, None),
        }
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
        if let Some(result) = &reply.result {
            self.ledger.add_provenance(self.lineage, Provenance::from_result(self.lineage, &reserved.tool, result));
        }
        if reply.is_acknowledged {
            reserved.acknowledge(reply.system_record.as_ref());
        }
        if reply.is_presumed {
            reserved.answer_kept_until = Some(self.now() + limits::KEPT_ANSWER_GRACE);
        }

        let before = reserved.spent;
        reserved.spent = before.plus(reply.spent);
        let mut retry_at = None;
        if let Some(wait) = requested_wait(reply) {
            // The request has arrived, and it may be a read's own recipient that answered.
            reserved.spent.exposure = if reserved.once_key.is_some() { Exposure::System } else { Exposure::Recipients };
            retry_at = Some(self.slow_down(&record, &reserved.tool, wait)?);
        }
        let ending = Ending { state: reply.state, was_slowed_down: retry_at.is_some() };

        if record.may_wait_again() {
            // Nothing would wake an action that began to wait after its task had ended.
            if let Some(retry_at) = retry_at
                && self.is_live()?
            {
                self.close_reservation(&record, &reserved, before, ending)?;
                return self.wait_again(record, retry_at);
            }
            self.give_up_place(&mut record)?;
        }

        let due_at = if reply.state.is_unsettled() {
            reserved.open_since = reserved.open_since.or(Some(self.now()));
            // Recovery asks about it at once, if it has a query. Otherwise it waits for an operator.
            reserved.can_reconcile().then_some(self.now())
        } else {
            self.close_reservation(&record, &reserved, before, ending)?;
            self.settle_once_keys(&mut record, &reserved, ending)?;
            None
        };

        record.entry.state = reply.state;
        record.entry.retry_at = retry_at;
        record.entry.retry_after_s = retry_at.map(|retry_at| whole_seconds(retry_at.since(self.now())));
        record.entry.reason = reply.reason.clone();
        record.entry.external_reference = reply.external_reference.clone().or(record.entry.external_reference);
        if let Some(result) = &reply.result {
            record.payload.result = Some(result.result());
        } else if reply.state.is_failure() {
            // The result that it had when it was accepted no longer holds.
            record.payload.result = None;
        }
        record.payload.error_text = reply.error_text.clone();
        record.reserved = Some(reserved);
        self.add_advice(&mut record, reply.retry)?;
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
            |charge: &&Charge| matches!(charge.budget_limit.dimension, Dimension::Rows | Dimension::BytesRead);
        let charges = reserved.charges.iter().filter(is_of_a_result);
        let charges = Vec::from_iter(charges.map(|charge| charge.settled(State::Committed, spent)));
        let usage = self.ledger.usage(&charges)?;
        Ok(charges.iter().all(|charge| charge.require_room(&usage).is_ok()))
    }

    /// Gives back what was not used, and frees the objects.
    fn close_reservation(
        &mut self,
        record: &ActionRecord,
        reserved: &ReservationRecord,
        before: ActualUsage,
        ending: Ending,
    ) -> Result<()> {
        let lineage = self.lineage;
        let earlier = Ending { state: record.state(), was_slowed_down: record.entry.retry_after_s.is_some() };
        let mut spent = Vec::from_iter(reserved.charges.iter().map(|charge| ending.spent_of(charge, reserved.spent)));
        if earlier.state.is_failure() {
            // What a late success was charged when it was taken for failed is not charged again.
            for (due, charge) in spent.iter_mut().zip(&reserved.charges) {
                due.amount -= earlier.spent_of(charge, before).amount.min(due.amount);
            }
        } else {
            self.ledger.unreserve(lineage, &reserved.charges)?;
        }
        self.ledger.spend(lineage, &spent)?;
        self.count_use(&record.entry.tool, Dimension::Rows, reserved.spent.rows);
        self.count_use(&record.entry.tool, Dimension::BytesRead, reserved.spent.bytes_read);
        Ok(self.ledger.free_objects(&record.tenant, &reserved.objects, record.id())?)
    }

    /// The once-keys stay taken only if there was an effect.
    fn settle_once_keys(
        &mut self,
        record: &mut ActionRecord,
        reserved: &ReservationRecord,
        ending: Ending,
    ) -> Result<()> {
        let lineage = self.lineage;
        let state = ending.state;
        if let Some(once_key) = reserved.once_key {
            record.repeat_until = transition::once_key_held_until(state, once_key.held_for, self.now());
            let needs_new_key = transition::needs_new_idempotency_key(state);
            self.ledger.settle_once_key(lineage, once_key.digest, record.id(), record.repeat_until, needs_new_key)?;
            if !ending.was_slowed_down {
                self.ledger.record_attempt(lineage, once_key.digest, state.is_failure())?;
            }
        }
        if let Some(follow_key) = reserved.follow_key {
            let held_until = if state.had_effect() { Some(Timestamp::never()) } else { None };
            self.ledger.settle_once_key(lineage, follow_key, record.id(), held_until, false)?;
        }
        Ok(())
    }

    /// Reopens a write that was recorded as never having arrived, and that its system turns out to be working on. It
    /// takes its reservation again even if that exceeds a budget.
    fn reopen(&mut self, record: &mut ActionRecord) -> Result<()> {
        let Some(reserved) = &record.reserved else { return Ok(()) };
        self.ledger.reserve(self.lineage, &reserved.charges)?;
        self.ledger.take_objects(&record.tenant, &reserved.objects, record.id())?;
        for once_key in locks::once_keys_of(reserved) {
            if self.ledger.is_once_key_held(self.lineage, once_key)? {
                // Another attempt has it. However that ends, there must be no third.
                self.ledger.settle_once_key(self.lineage, once_key, record.id(), Some(Timestamp::never()), false)?;
            } else {
                self.ledger.take_once_key(self.lineage, once_key, record.id())?;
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

/// What the reviewer of a compensation is told: what it undid, and who must put the rest right.
fn redress_summary(tool: &Tool, record: &ActionRecord, lineage: &Lineage) -> String {
    let earlier = lineage.prior_actions().find(|prior| Some(&prior.action) == record.entry.follows.as_ref());
    let undone = match earlier {
        Some(earlier) => {
            format!(" for {} (`{}`), whose effects were: {}", earlier.action, earlier.tool, earlier.effects.join(", "))
        }
        None => String::new(),
    };
    let name = &tool.name;
    let effects = tool.effects.join(", ");
    let owner = &tool.owner;
    format!("`{name}` compensated{undone}. Its own were: {effects}. What remains is for {owner} to put right")
}
