//! One decision about one task, under the lock on its tree, and the receipts that it writes.

use std::sync::Arc;

use remit_config::webhook::WebhookTopic;
use remit_contract::budget::limit::BudgetLimit;
use remit_contract::budget::scope::BudgetScope;
use remit_contract::task::lineage::Lineage;
use remit_contract::task::recording::data_sources;
use remit_evidence::receipt::{ActionEntry, Event, EventKind};
use remit_evidence::service::Service;
use remit_ledger::action::ActionRecord;
use remit_ledger::documents::{Review, ReviewKind};
use remit_ledger::transaction::Transaction;
use remit_ledger::transaction::snapshot::ReadSet;
use remit_service::context::ServiceContext;
use remit_types::json::Json;
use remit_types::names::{ActionId, TaskId};
use remit_types::time::Timestamp;

use super::signing::{UnsignedReceipt, empty_payload};
use crate::error::{ExecutorError, Result};

/// A ledger transaction that holds the lock on a task's tree.
#[derive(Debug)]
pub struct TaskTransaction<'a, 't> {
    pub(crate) context: &'a ServiceContext,
    pub(crate) lineage: &'a Lineage,
    pub(crate) ledger: &'a mut Transaction<'t>,
}

impl<'a, 't> TaskTransaction<'a, 't> {
    /// Signs the issuer's pending events for the tree first, so that the chain is in the order in which things
    /// happened.
    pub(super) fn begin(
        context: &'a ServiceContext,
        lineage: &'a Lineage,
        ledger: &'a mut Transaction<'t>,
    ) -> Result<Self> {
        let events = ledger.take_events(lineage)?;
        let others = events.iter().map(|(task, _)| task).filter(|task| **task != lineage.task().id);
        ledger.require(others.fold(ReadSet::default(), ReadSet::lineage))?;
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

    /// Requires that this replica's clock agrees with the ledger's. A decision that depends on the time needs that,
    /// since either clock may be the one that has jumped.
    pub(crate) fn require_clock(&self) -> Result<()> {
        Ok(self.ledger.require_clock(self.context.now())?)
    }

    /// Signs an event of any task of the tree, and does what follows from it.
    pub(crate) fn record_event(&mut self, task: &TaskId, event: Event) -> Result<()> {
        let lineage = if *task == self.lineage.task().id {
            self.lineage.clone()
        } else {
            self.ledger.lineage(task)?.ok_or_else(|| ExecutorError::not_found(task))?
        };

        let mut payload = empty_payload();
        if event.kind.opens_task() {
            payload.inputs = Some(Json::Object(lineage.task().inputs.clone()));
            payload.bindings = Some(Json::Object(lineage.task().bindings.clone()));
            payload.sources = Some(Box::new(data_sources(&lineage.own().terms)));
        }
        if matches!(event.kind, EventKind::Completed | EventKind::Revoked | EventKind::Quarantined) {
            self.ledger.wake_waiting_actions(&lineage)?;
        }
        self.count_event(&lineage, event.kind);
        UnsignedReceipt::of_task(&lineage, Some(event.clone()), None).sign(self.context, self.ledger, &payload)?;

        if event.kind == EventKind::BrokeGlass {
            let profile = &lineage.own().terms.profile;
            let summary = format!("{} opened `{profile}`, and said: {}", event.by, event.reason.unwrap_or_default());
            self.notify_of_task(WebhookTopic::BreakGlass, task, format!("{} has broken glass", event.by))?;
            self.open_review(ReviewKind::BreakGlass, None, summary)?;
        }
        Ok(())
    }

    /// Signs an event of the transaction's own task that changes nothing else.
    pub(crate) fn sign_event(&mut self, event: Event) -> Result<()> {
        UnsignedReceipt::of_task(self.lineage, Some(event), None).sign(self.context, self.ledger, &empty_payload())
    }

    /// Saves an action that has reached a new state, with a receipt that shows its budgets as they now stand.
    /// `event` says who put it there, if that was a person.
    pub(crate) fn record_action(
        &mut self,
        record: ActionRecord,
        due_at: Option<Timestamp>,
        event: Option<Event>,
    ) -> Result<Arc<ActionRecord>> {
        let budgets = self.ledger.readings(&limits_in_receipt(self.context, self.lineage, &record))?;
        let entry = ActionEntry { budgets, ..record.entry.clone() }.without_agent_text(&record.payload);
        UnsignedReceipt::of_task(self.lineage, event, Some(entry)).sign(self.context, self.ledger, &record.payload)?;
        self.count_action(&record.entry);
        let record = Arc::new(record);
        self.ledger.save_action_as_signed(record.clone(), due_at)?;
        let action = record.id().clone();
        let state = record.state();
        self.ledger.after_commit(move || tracing::debug!(stage = %Service::Executor, %action, to = %state, "recorded"));
        Ok(record)
    }

    /// Opens a review for a second person to close, with a receipt. All but redress also raise an alert.
    pub(crate) fn open_review(&mut self, kind: ReviewKind, action: Option<&ActionId>, summary: String) -> Result<()> {
        let task = self.lineage.task();
        let review = Review {
            kind,
            task: task.id.clone(),
            action: action.cloned(),
            tenant: task.tenant.clone(),
            opened_at: self.now(),
            summary,
        };
        if kind != ReviewKind::Redress {
            let id = review.id();
            self.ledger.after_commit(move || tracing::error!(alert = %kind, review = id, "a review was opened"));
        }
        self.ledger.add_review(self.lineage, &review)?;
        let event = Event::new(EventKind::ReviewOpened, Service::Executor, self.now());
        self.sign_event(event.with_detail(format!("{}: {}", review.id(), review.summary)))
    }
}

/// The budget limits whose use an action's receipt shows.
pub(crate) fn limits_in_receipt(
    context: &ServiceContext,
    lineage: &Lineage,
    record: &ActionRecord,
) -> Vec<BudgetLimit> {
    let mut limits = BudgetScope::limits_of(lineage, Some(&record.entry.tool), &context.bundle.catalog);
    for charge in record.reserved.iter().flat_map(|reserved| &reserved.charges) {
        if charge.budget_limit.limit.is_some()
            && !limits.iter().any(|known| known.counter == charge.budget_limit.counter)
        {
            limits.push(charge.budget_limit.clone());
        }
    }
    limits
}
