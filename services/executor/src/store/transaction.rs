//! One decision about one task, under the lock on its tree, and the receipts that it writes.

use std::sync::Arc;

use remit_contract::budget::{Account, Gauge};
use remit_contract::{Json, Lineage, Sources, TaskId, Timestamp, Topic};
use remit_evidence::{ActionEntry, Event, EventKind, Service};
use remit_ledger::{ActionRecord, Query, ReviewKind, Transaction};
use remit_stage::Context;

use super::signing::{Draft, empty_payload};
use crate::ExecutorError;
use crate::error::Result;

/// A ledger transaction that holds the lock on a task's tree.
#[derive(Debug)]
pub struct TaskTransaction<'a, 't> {
    pub(crate) context: &'a Context,
    pub(crate) lineage: &'a Lineage,
    pub(crate) ledger: &'a mut Transaction<'t>,
}

impl<'a, 't> TaskTransaction<'a, 't> {
    /// What the issuer has done to the tree gets its receipts first, so that the chain is in order.
    pub(super) fn begin(context: &'a Context, lineage: &'a Lineage, ledger: &'a mut Transaction<'t>) -> Result<Self> {
        let events = ledger.take_events(lineage)?;
        let others = events.iter().map(|(task, _)| task).filter(|task| **task != lineage.task().id);
        ledger.require(others.fold(Query::default(), Query::lineage))?;
        let mut transaction = Self { context, lineage, ledger };
        for (task, event) in events {
            transaction.record_event(&task, event)?;
        }
        Ok(transaction)
    }

    /// The ledger's time.
    pub(crate) fn now(&self) -> Timestamp {
        self.ledger.now()
    }

    /// For a decision that goes by the time. If this replica's clock disagrees, either may be the one that has jumped.
    pub(crate) fn require_clock(&self) -> Result<()> {
        Ok(self.ledger.require_clock(self.context.now())?)
    }

    /// For any task of the tree.
    pub(crate) fn record_event(&mut self, task: &TaskId, event: Event) -> Result<()> {
        let lineage = if *task == self.lineage.task().id {
            self.lineage.clone()
        } else {
            self.ledger.lineage(task)?.ok_or_else(|| ExecutorError::not_found(task))?
        };
        let mut payload = empty_payload();
        if event.kind.opens_a_task() {
            payload.inputs = Some(Json::Object(lineage.task().inputs.clone()));
            payload.bindings = Some(Json::Object(lineage.task().bindings.clone()));
            payload.sources = Some(Box::new(Sources::of(&lineage.own().terms)));
        }
        if matches!(event.kind, EventKind::Completed | EventKind::Revoked | EventKind::Quarantined) {
            self.ledger.wake_waiting(&lineage)?;
        }
        self.count_event(&lineage, event.kind);
        Draft::of_task(&lineage, Some(event.clone()), None).sign(self.context, self.ledger, &payload)?;
        if event.kind == EventKind::BrokeGlass {
            let profile = &lineage.own().terms.profile;
            let summary = format!("{} opened `{profile}`, and said: {}", event.by, event.reason.unwrap_or_default());
            self.notify_of_task(Topic::BreakGlass, task, format!("{} has broken glass", event.by))?;
            self.open_review(ReviewKind::BreakGlass, None, summary)?;
        }
        Ok(())
    }

    /// Signs an event of the transaction's own task that changes nothing else.
    pub(crate) fn note(&mut self, event: Event) -> Result<()> {
        Draft::of_task(self.lineage, Some(event), None).sign(self.context, self.ledger, &empty_payload())
    }

    /// Saves an action that has reached a new state, with a receipt that shows its budgets as they now stand.
    /// `event` says who put it there, if that was a person.
    pub(crate) fn record(
        &mut self,
        record: ActionRecord,
        due_at: Option<Timestamp>,
        event: Option<Event>,
    ) -> Result<Arc<ActionRecord>> {
        let budgets = self.ledger.readings(&gauges_shown(self.context, self.lineage, &record))?;
        let entry = ActionEntry { budgets, ..record.entry.clone() }.without_words_in(&record.payload);
        Draft::of_task(self.lineage, event, Some(entry)).sign(self.context, self.ledger, &record.payload)?;
        self.count_action(&record.entry);
        let record = Arc::new(record);
        self.ledger.save_action_as_signed(record.clone(), due_at)?;
        let (action, state) = (record.id().clone(), record.state());
        self.ledger.after_commit(move || tracing::debug!(stage = %Service::Executor, %action, to = %state, "recorded"));
        Ok(record)
    }
}

/// The budgets that an action's receipt gives.
pub(crate) fn gauges_shown(context: &Context, lineage: &Lineage, record: &ActionRecord) -> Vec<Gauge> {
    let mut gauges = Account::gauges_of(lineage, Some(&record.entry.tool), &context.bundle.catalog);
    for charge in record.reserved.iter().flat_map(|reserved| &reserved.charges) {
        if charge.gauge.limit.is_some() && !gauges.iter().any(|known| known.meter == charge.gauge.meter) {
            gauges.push(charge.gauge.clone());
        }
    }
    gauges
}
