//! Denying: what a denial costs, and its receipt.

use std::sync::Arc;

use remit_config::webhook::WebhookTopic;
use remit_contract::budget::scope::BudgetScope;
use remit_contract::terms::allowance::Dimension;
use remit_evidence::receipt::{Event, EventKind};
use remit_evidence::service::Service;
use remit_ledger::action::ActionRecord;
use remit_ledger::tables::tasks::TaskLabel;
use remit_ledger::transaction::lock::Lock;
use remit_ledger::transaction::snapshot::ReadSet;
use remit_types::limits;
use remit_types::names::ActionId;
use remit_types::outcome::{Denial, Outcome, ReasonCode, State};
use remit_types::setbacks::SetbackKind;

use super::request::ActionRequest;
use super::screen::{Screened, screening_plan};
use crate::error::Result;
use crate::store::{ExecutorStore, TaskTransaction};

/// What the transaction in [`ExecutorStore::screen_then`] concluded.
enum DecidedOrRepeat<T> {
    Decided(T),
    RepeatOf(ActionId),
}

impl ExecutorStore {
    /// Records a denial that the executor has found for itself.
    pub(super) async fn deny(&self, request: &Arc<ActionRequest>, denial: Denial) -> Result<Outcome> {
        let decide = move |transaction: &mut TaskTransaction<'_, '_>, record: ActionRecord| {
            if record.is_waiting() && denial.reason.code == ReasonCode::SystemUnavailable {
                return transaction.record_delay(record, denial.clone());
            }
            transaction.deny(record, denial.clone())
        };
        self.screen_then(request, Vec::new(), ReadSet::default(), decide).await
    }

    /// Screens a proposal and, if it is still open, runs `decide` on it in the same transaction. Whatever a denial
    /// needs is locked and read, in addition to `locks` and `reads`.
    pub(super) async fn screen_then<T: From<Outcome> + Send + 'static>(
        &self,
        request: &Arc<ActionRequest>,
        locks: Vec<Lock>,
        reads: ReadSet,
        decide: impl Fn(&mut TaskTransaction<'_, '_>, ActionRecord) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let lineage = &request.lineage;
        let tool = request.proposal.tool.as_str();
        let catalog = &self.context.bundle.catalog;
        let charges = BudgetScope::denial_charges(lineage, tool, catalog);
        let plan = screening_plan(request, request.parse_call_by_terms().as_ref())
            .locking(Lock::shared_counters(charges.iter().map(|charge| &charge.budget_limit)))
            .locking(locks)
            .reading(reads.readings(&BudgetScope::limits_of(lineage, Some(tool), catalog)));
        let request = request.clone();
        let committed = self.transact(lineage, plan, move |transaction| {
            Ok(match transaction.screen(&request, request.parse_call_by_terms().as_ref())? {
                Screened::Answered(outcome) => DecidedOrRepeat::Decided(outcome.into()),
                Screened::Repeats(first) => DecidedOrRepeat::RepeatOf(first),
                Screened::Open(record) => DecidedOrRepeat::Decided(decide(transaction, *record)?),
            })
        });
        match committed.await?.into_inner() {
            DecidedOrRepeat::Decided(answer) => Ok(answer),
            DecidedOrRepeat::RepeatOf(first) => Ok(self.outcome_of_repeat(lineage, &first).await?.into()),
        }
    }
}

impl TaskTransaction<'_, '_> {
    /// Records a denial. It is charged in the same transaction, so the agent never learns a reason that it has not paid
    /// for.
    pub(crate) fn deny(&mut self, mut record: ActionRecord, denial: Denial) -> Result<Outcome> {
        let code = denial.reason.code;
        // The same call failing again tells the agent nothing new, so retrying through an outage is not charged.
        if code == ReasonCode::SystemUnavailable && self.ledger.has_lookup_failed_before(&record)? {
            return Ok(Outcome::unrecorded(denial));
        }

        // A failure that is not the agent's fault is a setback, which slows the task down and never quarantines it.
        let setback = denial.setback(&record.entry.tool);
        if let Some(kind) = setback {
            let had_room = self.charge_setback(kind, &record)?;
            // Past the allowance nothing is recorded, so that retries cannot fill the ledger.
            if !had_room && !record.is_waiting() {
                return Ok(Outcome::unrecorded(denial));
            }
        }
        let is_counted = setback.is_none() && code.spends_denials_budget();
        if is_counted {
            let charges = BudgetScope::denial_charges(self.lineage, &record.entry.tool, &self.context.bundle.catalog);
            self.ledger.spend(self.lineage, &charges)?;
        }

        self.notify_if_approval_lapsed(&record, code)?;
        self.stop_waiting(&mut record)?;
        let record = self.record_action(mark_denied(record, denial), None, None)?;
        if is_counted {
            self.quarantine_if_out_of_denials()?;
        }
        Ok(record.outcome())
    }

    /// Charges a setback, and returns whether the allowance had room for it.
    pub(super) fn charge_setback(&mut self, kind: SetbackKind<'_>, record: &ActionRecord) -> Result<bool> {
        let had_room = self.ledger.setbacks(self.lineage, kind)?.wait(self.now()).is_none();
        // Only a tool's setbacks reveal anything about its rules, so only they are charged past the allowance.
        if had_room || matches!(kind, SetbackKind::Tool(_)) {
            let bytes = record.payload.arguments.as_ref().map_or(0, |arguments| arguments.to_string().len());
            self.ledger.spend_setback(self.lineage, kind, bytes)?;
        }
        Ok(had_room)
    }

    fn notify_if_approval_lapsed(&mut self, record: &ActionRecord, code: ReasonCode) -> Result<()> {
        let news = match code {
            ReasonCode::ApprovalExpired => "will not run: its votes have lapsed",
            ReasonCode::TaskEnded => "will not run: its task has ended",
            _ => return Ok(()),
        };
        if record.is_waiting() { self.notify_of_action(WebhookTopic::ApprovalExpired, record, news) } else { Ok(()) }
    }

    /// Keeps an approved action waiting through an outage, with its votes, so that it is tried again. Only its first
    /// delay gets a receipt.
    fn record_delay(&mut self, mut record: ActionRecord, denial: Denial) -> Result<Outcome> {
        if record.payload.explanation.is_some() {
            return Ok(record.outcome());
        }
        let reason = denial.reason.clone();
        record.payload.explanation = denial.with_explanation(reason.rule, reason.message, [].into()).explanation;
        Ok(self.record_action(record, Some(self.lineage.task().expires_at), None)?.outcome())
    }

    /// Quarantines each task of the lineage that has used up its denials.
    fn quarantine_if_out_of_denials(&mut self) -> Result<()> {
        for task in self.lineage.contracts().map(|contract| &contract.task) {
            let denials = BudgetScope::of_task(task).limit(Dimension::Denials, None);
            let usage = self.ledger.usage_of(std::slice::from_ref(&denials))?;
            if usage.used_of(&denials) == limits::DENIALS_TO_ALERT {
                let task = task.id.clone();
                self.ledger.after_commit(
                    move || tracing::error!(alert = "repeated_denials", %task, "a task keeps being denied"),
                );
            }

            if usage.left_of(&denials) == Some(0)
                && self.ledger.add_label(self.lineage, &task.id, TaskLabel::Quarantined)?
            {
                let news = "A task has used up its denials, and is quarantined".to_owned();
                self.notify_of_task(WebhookTopic::Quarantined, &task.id, news)?;
                self.record_event(&task.id, Event::new(EventKind::Quarantined, Service::Executor, self.now()))?;
                let task = task.id.clone();
                self.ledger.after_commit(move || {
                    tracing::error!(alert = "quarantined", %task, "quarantined a task that used up its denials");
                });
            }
        }
        Ok(())
    }
}

fn mark_denied(mut record: ActionRecord, denial: Denial) -> ActionRecord {
    let Denial { reason, explanation, policy_decision, records, .. } = denial;
    if records.is_some() {
        record.payload.set_records(records);
    }
    if reason.code == ReasonCode::InvalidArguments {
        record.payload.message = Some(reason.message.clone());
    }
    record.payload.explanation = explanation;
    record.entry.policies = policy_decision.map(|policy_decision| *policy_decision).or(record.entry.policies);
    record.entry.state = State::Denied;
    record.entry.reason = Some(reason);
    record
}
