//! One transaction on one task tree, and the receipts that it writes.

use remit_contract::budget::{Account, Gauge};
use remit_contract::{Digest, Json, Lineage, Sources, TaskId, Tenant, Timestamp, Topic};
use remit_evidence::{ActionEntry, Event, EventKind, Payload, Receipt, Service, TaskEntry};
use remit_ledger::{ActionRecord, Ahead, Lock, Locked, ReviewKind};
use remit_stage::{Trace, fresh_bytes};

use super::Books;
use crate::ExecutorError;
use crate::error::Result;
use crate::meters::Tally;

pub(super) struct Page<'a> {
    pub(super) books: &'a Books,
    pub(super) lineage: &'a Lineage,
    pub(super) ledger: Locked,
    /// Read after the locks were taken.
    pub(super) now: Timestamp,
    pub(super) tally: Tally,
}

/// What a receipt says, before it has a place in a chain.
#[derive(Default)]
struct Draft {
    tenant: Option<Tenant>,
    task: Option<TaskEntry>,
    event: Option<Event>,
    action: Option<ActionEntry>,
}

impl Books {
    /// Locks the tree and `more`. What the issuer has done to the tree gets its receipts first, so the chain is in order.
    pub(super) async fn page<'a>(
        &'a self,
        lineage: &'a Lineage,
        more: impl IntoIterator<Item = Lock>,
    ) -> Result<Page<'a>> {
        self.page_reading(lineage, more, |ahead, _| ahead).await
    }

    /// `reads` says what will be read first, at the page's time.
    pub(super) async fn page_reading<'a>(
        &'a self,
        lineage: &'a Lineage,
        more: impl IntoIterator<Item = Lock>,
        reads: impl FnOnce(Ahead, Timestamp) -> Ahead,
    ) -> Result<Page<'a>> {
        let ledger =
            self.ledger.lock_despite_hold(Vec::from_iter(more.into_iter().chain([Lock::tree(lineage)]))).await?;
        let mut page = Page { books: self, lineage, ledger, now: self.now(), tally: Tally::default() };
        self.require_whole(&mut page.ledger, reads(Ahead::default().take_events(lineage), page.now)).await?;
        for (task, event) in page.ledger.take_events(&lineage.root().task.id).await? {
            page.record_event(&task, event).await?;
        }
        Ok(page)
    }

    /// The budgets that an action's receipt gives.
    pub(super) fn gauges_shown(&self, lineage: &Lineage, record: &ActionRecord) -> Vec<Gauge> {
        let mut gauges = Account::gauges_of(lineage, Some(&record.entry.tool), &self.context.bundle.catalog);
        for charge in record.reserved.iter().flat_map(|reserved| &reserved.charges) {
            if charge.gauge.limit.is_some() && !gauges.iter().any(|known| known.meter == charge.gauge.meter) {
                gauges.push(charge.gauge.clone());
            }
        }
        gauges
    }

    /// For what belongs to no task. `ledger` must hold [`Lock::Deployment`].
    pub(super) async fn record_outside_tasks(
        &self,
        ledger: &mut Locked,
        tenant: Option<Tenant>,
        event: Event,
    ) -> Result<()> {
        let draft = Draft { tenant, event: Some(event), ..Draft::default() };
        self.sign(ledger, draft, &Payload::empty(Digest(fresh_bytes()))).await
    }

    async fn sign(&self, ledger: &mut Locked, draft: Draft, payload: &Payload) -> Result<()> {
        let (Draft { tenant, task, event, action }, payload) = (draft, serde_json::to_string(payload)?);
        let mut receipt = Receipt {
            format: Receipt::FORMAT,
            deployment: self.deployment().to_owned(),
            key: self.context.key.public(),
            sequence: 0,
            previous: None,
            at: self.now(),
            tenant,
            task,
            event,
            action,
            payload: Payload::digest(&payload),
        };
        if let Some(head) = ledger.chain_head(receipt.chain()).await? {
            // Replicas' clocks differ, and a chain's times must not run backwards.
            (receipt.sequence, receipt.previous, receipt.at) =
                (head.sequence + 1, Some(head.link), head.at.max(receipt.at));
        }
        Ok(ledger.add_receipt(&receipt, receipt.sign(&self.context.key)?, payload).await?)
    }
}

impl Page<'_> {
    pub(super) async fn commit(self) -> Result<()> {
        self.ledger.commit().await?;
        self.tally.count();
        Ok(())
    }

    /// For any task of the tree.
    pub(super) async fn record_event(&mut self, task: &TaskId, event: Event) -> Result<()> {
        let lineage = self.ledger.lineage(task).await?.ok_or_else(|| ExecutorError::not_found(task))?;
        let mut payload = Payload::empty(Digest(fresh_bytes()));
        if event.kind.opens_a_task() {
            payload.inputs = Some(Json::Object(lineage.task().inputs.clone()));
            payload.bindings = Some(Json::Object(lineage.task().bindings.clone()));
            payload.sources = Some(Box::new(Sources::of(&lineage.own().terms)));
        }
        if matches!(event.kind, EventKind::Completed | EventKind::Revoked | EventKind::Quarantined) {
            self.ledger.wake_waiting(&lineage.root().task.id, self.now).await?;
        }
        self.tally.event(&lineage, event.kind);
        let draft = Draft { event: Some(event.clone()), ..Draft::about(&lineage) };
        self.books.sign(&mut self.ledger, draft, &payload).await?;
        if event.kind == EventKind::BrokeGlass {
            let (profile, reason) = (&lineage.own().terms.profile, event.reason.unwrap_or_default());
            let summary = format!("{} opened `{profile}`, and said: {reason}", event.by);
            self.tell_of_task(Topic::BreakGlass, task, format!("{} has broken glass", event.by)).await?;
            self.open_review(ReviewKind::BreakGlass, None, summary).await?;
        }
        Ok(())
    }

    /// For the page's own task.
    pub(super) async fn note(&mut self, event: Event) -> Result<()> {
        let draft = Draft { event: Some(event), ..Draft::about(self.lineage) };
        self.books.sign(&mut self.ledger, draft, &Payload::empty(Digest(fresh_bytes()))).await
    }

    /// Saves an action that has reached a new state, with a receipt that shows its budgets as they now stand.
    /// `event` says who put it there, if that was a person.
    pub(super) async fn record(
        &mut self,
        record: &ActionRecord,
        due_at: Option<Timestamp>,
        event: Option<Event>,
    ) -> Result<()> {
        let gauges = self.books.gauges_shown(self.lineage, record);
        let entry = ActionEntry { budgets: self.ledger.readings(gauges, self.now).await?, ..record.entry.clone() };
        self.ledger.save_action(record, due_at).await?;
        let draft =
            Draft { event, action: Some(entry.without_words_in(&record.payload)), ..Draft::about(self.lineage) };
        self.books.sign(&mut self.ledger, draft, &record.payload).await?;
        self.tally.action(self.lineage, &record.entry);
        Trace::note("remit.action", record.id());
        Trace::note("remit.state", &record.state());
        tracing::debug!(stage = %Service::Executor, action = %record.id(), to = %record.state(), "recorded");
        Ok(())
    }
}

impl Draft {
    fn about(lineage: &Lineage) -> Self {
        Self { tenant: Some(lineage.task().tenant.clone()), task: Some(TaskEntry::of(lineage)), ..Self::default() }
    }
}
