//! What changes in a task's life: its labels, its children and its end, and the events that still need a receipt.

use std::collections::BTreeSet;

use remit_contract::task::lineage::Lineage;
use remit_evidence::receipt::{Event, EventKind};
use remit_types::names::TaskId;
use remit_types::time::Timestamp;

use super::receipts::ChainKey;
use crate::database::statement::ColumnType::{Integer, Text};
use crate::database::statement::Statement;
use crate::database::value::{Row, Value, values};
use crate::error::{LedgerError, Result};
use crate::transaction::Transaction;
use crate::transaction::lock::Lock;
use crate::transaction::snapshot::{Key, ReadSet};
use crate::transaction::writes::Write;

/// A mark that a task gets for what it has done.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum TaskLabel {
    /// Kept on the root, for the whole tree.
    Tainted,
    /// The task and its descendants can do nothing until an operator releases it.
    Quarantined,
}

/// The status of a task, taken together with its ancestors'.
#[derive(Clone, Debug, Default)]
pub struct TaskStatus {
    /// How it, or else its nearest ancestor that has ended, was ended. Expiry does not show here.
    pub ended: Option<EventKind>,
    /// Its own and its ancestors'.
    pub labels: BTreeSet<TaskLabel>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TaskKey(TaskId);

#[derive(Clone, Debug, Default)]
pub(crate) struct TaskRow {
    ended: Option<EventKind>,
    /// Children, and tries that were refused after a lookup.
    delegations: i64,
    labels: BTreeSet<TaskLabel>,
}

/// The root tasks that have not ended by this time.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct LiveRootsKey(Timestamp);

impl Key for TaskKey {
    type Value = Option<TaskRow>;

    const LOAD: &Statement = &Statement::new(
        &[("id", Text)],
        "SELECT place, ended, delegations, label FROM given JOIN tasks USING (id) LEFT JOIN labels ON task = id",
    );

    fn given(&self, _: Timestamp) -> Vec<Value> {
        values![&self.0]
    }

    fn read(rows: Vec<Row>) -> Result<Self::Value> {
        let mut found: Option<TaskRow> = None;
        for mut row in rows {
            let task = found.get_or_insert_default();
            task.ended = row.take()?;
            task.delegations = row.take()?;
            task.labels.extend(row.take::<Option<TaskLabel>>()?);
        }
        Ok(found)
    }
}

impl Key for LiveRootsKey {
    type Value = Vec<TaskId>;

    const LOAD: &Statement = &Statement::new(
        &[("now", Integer)],
        "SELECT place, id FROM given JOIN tasks ON parent IS NULL AND ends_at > now AND ended IS NULL",
    );

    fn given(&self, _: Timestamp) -> Vec<Value> {
        values![self.0]
    }

    fn read(rows: Vec<Row>) -> Result<Self::Value> {
        rows.into_iter().map(|mut row| row.take()).collect()
    }
}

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
        status.labels.extend(lineage.prior_actions().any(|precedent| precedent.tainted).then_some(TaskLabel::Tainted));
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
        self.write(Write::CountDelegations, values![id, change]);
        Ok(true)
    }

    /// Ends a task that has not ended yet, and leaves `event` for the executor to sign.
    pub fn end_task(&mut self, lineage: &Lineage, event: &Event) -> Result<()> {
        let id = &lineage.task().id;
        self.task_to_change(lineage, id)?.ended = Some(event.kind);
        self.write(Write::EndTasks, values![id, event.kind.to_string(), event.at]);
        self.add_event(lineage, event)
    }

    /// Ends every live tree of a ledger that is on hold, where no other transaction can change one. Returns how many.
    pub fn end_live_roots(&mut self, event: &Event) -> Result<usize> {
        self.require_locks([Lock::Log, Lock::Deployment])?;
        let roots = self.loaded(&LiveRootsKey(self.now()))?.clone();
        let body = serde_json::to_string(event)?;
        for root in &roots {
            self.write(Write::EndTasks, values![root, event.kind.to_string(), event.at]);
            self.write(Write::AddEvents, values![root, root, event.kind.to_string(), event.at, body.as_str()]);
        }
        Ok(roots.len())
    }

    /// Leaves an event for the executor to sign.
    pub fn add_event(&mut self, lineage: &Lineage, event: &Event) -> Result<()> {
        self.require_locks([Lock::tree(lineage)])?;
        let root = &lineage.root().task.id;
        let task = &lineage.task().id;
        self.write(
            Write::AddEvents,
            values![root, task, event.kind.to_string(), event.at, serde_json::to_string(event)?],
        );
        Ok(())
    }

    /// Removes the events that a tree had when it was loaded, and returns them oldest first.
    pub fn take_events(&mut self, lineage: &Lineage) -> Result<Vec<(TaskId, Event)>> {
        self.require_locks([Lock::tree(lineage)])?;
        let root = &lineage.root().task.id;
        let mut events = self.loaded(&ChainKey(root.to_string()))?.events.clone();
        if events.is_empty() || !self.changes.changed.events_taken.insert(root.clone()) {
            return Ok(Vec::new());
        }
        events.sort_by_key(|(task, event)| (event.at, !event.kind.opens_task(), task.clone()));
        for (task, event) in &events {
            self.write(Write::RemoveEvents, values![root, task, event.kind.to_string()]);
        }
        Ok(events)
    }

    /// Labels `task`, which is in `lineage`. False if it had the label already.
    pub fn add_label(&mut self, lineage: &Lineage, task: &TaskId, label: TaskLabel) -> Result<bool> {
        let is_new = self.task_to_change(lineage, task)?.labels.insert(label);
        if is_new {
            self.write(Write::AddLabels, values![task, <&str>::from(label)]);
        }
        Ok(is_new)
    }

    /// Removes a task's quarantine. False if the task itself was not quarantined.
    pub fn lift_quarantine(&mut self, lineage: &Lineage) -> Result<bool> {
        let task = &lineage.task().id;
        let had_it = self.task_to_change(lineage, task)?.labels.remove(&TaskLabel::Quarantined);
        self.write(Write::RemoveLabels, values![task, <&str>::from(TaskLabel::Quarantined)]);
        Ok(had_it)
    }

    fn task(&self, id: &TaskId) -> Result<Option<&TaskRow>> {
        match self.changes.changed.tasks.get(id) {
            Some(changed) => Ok(Some(changed)),
            None => Ok(self.loaded(&TaskKey(id.clone()))?.as_ref()),
        }
    }

    fn task_to_change(&mut self, lineage: &Lineage, id: &TaskId) -> Result<&mut TaskRow> {
        self.require_locks([Lock::tree(lineage)])?;
        let task = self.task(id)?.cloned().ok_or_else(|| LedgerError::unreadable(format!("{id} is gone")))?;
        Ok(self.changes.changed.tasks.entry(id.clone()).or_insert(task))
    }
}
