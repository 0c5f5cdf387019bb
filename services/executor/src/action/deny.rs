//! Denying: what a denial costs, and its receipt.

use std::sync::Arc;

use remit_contract::budget::{Account, Dimension, SetbackKind};
use remit_contract::{ActionId, Denial, Outcome, ReasonCode, State, Topic, limits};
use remit_evidence::{Event, EventKind, Service};
use remit_ledger::{ActionRecord, Label, Lock, Query};

use super::ActionRequest;
use super::screen::{Screened, plan_to_screen};
use crate::TaskTransaction;
use crate::error::Result;
use crate::store::Store;

enum Answer<T> {
    Given(T),
    ThatOf(ActionId),
}

impl Store {
    /// Records a denial that the executor has found for itself.
    pub(super) async fn deny(&self, request: &Arc<ActionRequest>, denial: Denial) -> Result<Outcome> {
        let decide = move |transaction: &mut TaskTransaction<'_, '_>, record: ActionRecord| {
            if record.is_waiting() && denial.reason.code == ReasonCode::SystemUnavailable {
                return transaction.note_delay(record, denial.clone());
            }
            transaction.deny(record, denial.clone())
        };
        self.screen_and(request, Vec::new(), Query::default(), decide).await
    }

    /// Screens a proposal that may end in a denial, and has `decide` answer it if that leaves it open.
    pub(super) async fn screen_and<T: From<Outcome> + Send + 'static>(
        &self,
        request: &Arc<ActionRequest>,
        locks: Vec<Lock>,
        query: Query,
        decide: impl Fn(&mut TaskTransaction<'_, '_>, ActionRecord) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (lineage, tool, catalog) = (&request.lineage, request.proposal.tool.as_str(), &self.context.bundle.catalog);
        let charges = Account::denial_charges(lineage, tool, catalog);
        let plan = plan_to_screen(request, request.read_by_terms().as_ref())
            .locking(Lock::shared_meters(charges.iter().map(|charge| &charge.gauge)))
            .locking(locks)
            .reading(query.readings(&Account::gauges_of(lineage, Some(tool), catalog)));
        let request = request.clone();
        let committed = self.transact(lineage, plan, move |transaction| {
            Ok(match transaction.screen(&request, request.read_by_terms().as_ref())? {
                Screened::Answered(outcome) => Answer::Given(outcome.into()),
                Screened::Repeats(first) => Answer::ThatOf(first),
                Screened::Open(record) => Answer::Given(decide(transaction, *record)?),
            })
        });
        match committed.await?.into_inner() {
            Answer::Given(answer) => Ok(answer),
            Answer::ThatOf(first) => Ok(self.replay(lineage, &first).await?.into()),
        }
    }
}

impl TaskTransaction<'_, '_> {
    /// The denial is paid for in the transaction that records it, and so before its reason is released.
    pub(crate) fn deny(&mut self, mut record: ActionRecord, denial: Denial) -> Result<Outcome> {
        let code = denial.reason.code;
        // The same call again tells nothing new, so an agent that waits out a failure is not even slowed.
        if code == ReasonCode::SystemUnavailable && self.ledger.went_unanswered(&record)? {
            return Ok(Outcome::unrecorded(denial));
        }
        let setback = denial.setback(&record.entry.tool);
        if let Some(kind) = setback {
            let had_room = self.pay_for_setback(kind, &record)?;
            // Past the allowance, the ledger gains no row, however much it is asked.
            if !had_room && !record.is_waiting() {
                return Ok(Outcome::unrecorded(denial));
            }
        }
        let is_counted = setback.is_none() && code.is_counted();
        if is_counted {
            let charges = Account::denial_charges(self.lineage, &record.entry.tool, &self.context.bundle.catalog);
            self.ledger.spend(self.lineage, &charges)?;
        }
        self.notify_if_it_lapses(&record, code)?;
        self.stop_waiting(&mut record)?;
        let record = self.record(denied(record, denial), None, None)?;
        if is_counted {
            self.quarantine_if_used_up()?;
        }
        Ok(record.outcome(false))
    }

    /// Whether the allowance had room.
    fn pay_for_setback(&mut self, kind: SetbackKind<'_>, record: &ActionRecord) -> Result<bool> {
        let had_room = self.ledger.setbacks(self.lineage, kind)?.wait(self.now()).is_none();
        // Only a tool's setbacks tell anything of its rules, so the others run up no debt.
        if had_room || matches!(kind, SetbackKind::Tool(_)) {
            let bytes = record.payload.arguments.as_ref().map_or(0, |arguments| arguments.to_string().len());
            self.ledger.spend_setback(self.lineage, kind, bytes)?;
        }
        Ok(had_room)
    }

    fn notify_if_it_lapses(&mut self, record: &ActionRecord, code: ReasonCode) -> Result<()> {
        let news = match code {
            ReasonCode::ApprovalExpired => "will not run: its votes have lapsed",
            ReasonCode::TaskEnded => "will not run: its task has ended",
            _ => return Ok(()),
        };
        if record.is_waiting() { self.notify_of_action(Topic::ApprovalExpired, record, news) } else { Ok(()) }
    }

    /// An approved action outlasts an outage: it keeps its votes, and is tried again. Its first delay has a receipt.
    fn note_delay(&mut self, mut record: ActionRecord, denial: Denial) -> Result<Outcome> {
        if record.payload.explanation.is_some() {
            return Ok(record.outcome(false));
        }
        let reason = denial.reason.clone();
        record.payload.explanation = denial.explained(reason.rule, reason.message, [].into()).explanation;
        Ok(self.record(record, Some(self.lineage.task().expires_at), None)?.outcome(false))
    }

    fn quarantine_if_used_up(&mut self) -> Result<()> {
        for task in self.lineage.contracts().map(|contract| &contract.task) {
            let denials = Account::of_task(task).gauge(Dimension::Denials, None);
            let usage = self.ledger.usage_of(std::slice::from_ref(&denials))?;
            if usage.of(&denials) == limits::DENIALS_TO_ALERT {
                let task = task.id.clone();
                self.ledger.after_commit(
                    move || tracing::error!(alert = "repeated_denials", %task, "a task keeps being denied"),
                );
            }
            if usage.left(&denials) == Some(0) && self.ledger.add_label(self.lineage, &task.id, Label::Quarantined)? {
                let news = "A task has used up its denials, and is quarantined".to_owned();
                self.notify_of_task(Topic::Quarantined, &task.id, news)?;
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

fn denied(mut record: ActionRecord, denial: Denial) -> ActionRecord {
    let Denial { reason, explanation, ruling, records, .. } = denial;
    if records.is_some() {
        record.payload.keep_records(records);
    }
    if reason.code == ReasonCode::InvalidArguments {
        record.payload.message = Some(reason.message.clone());
    }
    record.payload.explanation = explanation;
    record.entry.policies = ruling.map(|ruling| *ruling).or(record.entry.policies);
    record.entry.state = State::Denied;
    record.entry.reason = Some(reason);
    record
}
