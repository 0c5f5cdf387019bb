//! Reading a task's status, and changing it: labels, delegations, its end, and the events that need a receipt.

use remit_contract::task::lineage::Lineage;
use remit_evidence::receipt::{Event, EventKind};
use remit_types::names::TaskId;

use crate::error::{LedgerError, Result};
use crate::tables::receipts::ChainKey;
use crate::tables::tasks::{LiveRootsKey, TaskKey, TaskLabel, TaskRow, TaskStatus};
use crate::tables::writes::row;
use crate::transaction::Transaction;
use crate::transaction::lock::Lock;
use crate::transaction::snapshot::ReadSet;

impl ReadSet {
    /// For [`Transaction::task_status`] and [`Transaction::history`].
    pub fn task_status(self, lineage: &Lineage) -> Self {
        self.with(lineage.contracts().map(|contract| TaskKey(contract.task.id.clone())))
    }
}

impl Transaction<'_> {
    /// Whether a task has ended, and its labels. A task that is gone counts as erased, since its contract may still be
    /// cached.
    pub fn task_status(&self, lineage: &Lineage) -> Result<TaskStatus> {
        let mut status = TaskStatus::default();
        if lineage.prior_actions().any(|prior| prior.tainted) {
            status.labels.insert(TaskLabel::Tainted);
        }
        self.require(ReadSet::default().task_status(lineage))?;
        for contract in lineage.contracts() {
            let Some(task) = self.task(&contract.task.id)? else {
                return Ok(TaskStatus { ended: Some(EventKind::Erased), ..status });
            };
            status.ended = status.ended.or(task.ended);
            status.labels.extend(&task.labels);
        }
        Ok(status)
    }

    /// Adds `change` to a task's delegations. False, and no change, if that would make more than `limit`.
    pub fn count_delegation(&mut self, lineage: &Lineage, change: i64, limit: i64) -> Result<bool> {
        let id = &lineage.task().id;
        let task = self.task_to_change(lineage, id)?;
        if task.delegations + change > limit {
            return Ok(false);
        }
        task.delegations += change;
        self.write(row!(CountDelegations { task: id, change }));
        Ok(true)
    }

    /// Ends a task that has not ended yet, and leaves `event` for the executor to sign.
    pub fn end_task(&mut self, lineage: &Lineage, event: &Event) -> Result<()> {
        let id = &lineage.task().id;
        self.task_to_change(lineage, id)?.ended = Some(event.kind);
        self.write(row!(EndTasks { task: id, how: event.kind.to_string(), at: event.at }));
        self.add_event(lineage, event)
    }

    /// Ends every live tree of a ledger that is on hold, where no other transaction can change one. Returns how many.
    pub fn end_live_roots(&mut self, event: &Event) -> Result<usize> {
        self.require_locks([Lock::Log, Lock::Deployment])?;
        let roots = self.loaded(&LiveRootsKey(self.now()))?.clone();
        let body = serde_json::to_string(event)?;
        for root in &roots {
            self.write(row!(EndTasks { task: root, how: event.kind.to_string(), at: event.at }));
            self.write(row!(AddEvents {
                root,
                task: root,
                kind: event.kind.to_string(),
                at: event.at,
                body: body.as_str()
            }));
        }
        Ok(roots.len())
    }

    /// Leaves an event for the executor to sign.
    pub fn add_event(&mut self, lineage: &Lineage, event: &Event) -> Result<()> {
        self.require_locks([Lock::tree(lineage)])?;
        let root = &lineage.root().task.id;
        let task = &lineage.task().id;
        self.write(row!(AddEvents {
            root,
            task,
            kind: event.kind.to_string(),
            at: event.at,
            body: serde_json::to_string(event)?
        }));
        Ok(())
    }

    /// Removes the events that a tree had when it was loaded, and returns them oldest first.
    pub fn take_events(&mut self, lineage: &Lineage) -> Result<Vec<(TaskId, Event)>> {
        self.require_locks([Lock::tree(lineage)])?;
        let root = &lineage.root().task.id;
        let mut events = self.loaded(&ChainKey(root.to_string()))?.events.clone();
        if events.is_empty() {
            return Ok(Vec::new());
        }
        // The snapshot still shows them to a later decision of this transaction, which must not sign them again.
        if !self.changes.latest.events_taken.insert(root.clone()) {
            return Ok(Vec::new());
        }

        events.sort_by_key(|(task, event)| (event.at, !event.kind.opens_task(), task.clone()));
        for (task, event) in &events {
            self.write(row!(RemoveEvents { root, task, kind: event.kind.to_string() }));
        }
        Ok(events)
    }

    /// Labels `task`, which is in `lineage`. False if it had the label already.
    pub fn add_label(&mut self, lineage: &Lineage, task: &TaskId, label: TaskLabel) -> Result<bool> {
        let is_new = self.task_to_change(lineage, task)?.labels.insert(label);
        if is_new {
            self.write(row!(AddLabels { task, label: <&str>::from(label) }));
        }
        Ok(is_new)
    }

    /// Removes a task's quarantine. False if the task itself was not quarantined.
    pub fn lift_quarantine(&mut self, lineage: &Lineage) -> Result<bool> {
        let task = &lineage.task().id;
        let had_it = self.task_to_change(lineage, task)?.labels.remove(&TaskLabel::Quarantined);
        self.write(row!(RemoveLabels { task, label: <&str>::from(TaskLabel::Quarantined) }));
        Ok(had_it)
    }

    fn task(&self, id: &TaskId) -> Result<Option<&TaskRow>> {
        match self.changes.latest.tasks.get(id) {
            Some(changed) => Ok(Some(changed)),
            None => Ok(self.loaded(&TaskKey(id.clone()))?.as_ref()),
        }
    }

    fn task_to_change(&mut self, lineage: &Lineage, id: &TaskId) -> Result<&mut TaskRow> {
        self.require_locks([Lock::tree(lineage)])?;
        let task = self.task(id)?.cloned().ok_or_else(|| LedgerError::unreadable(format!("{id} is gone")))?;
        Ok(self.changes.latest.tasks.entry(id.clone()).or_insert(task))
    }
}
