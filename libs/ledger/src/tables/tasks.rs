//! What changes in a task's life: its labels, its children and its end, and the events that still need a receipt.

use std::collections::BTreeSet;

use remit_evidence::receipt::EventKind;
use remit_types::names::TaskId;
use remit_types::time::Timestamp;

use super::key::LoadKey;
use crate::database::statement::ColumnType::{Integer, Text};
use crate::database::statement::Statement;
use crate::database::value::{FromValue, Row, SqlValue, values};
use crate::error::Result;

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

/// One task's own status, without its ancestors'.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TaskKey(pub(crate) TaskId);

#[derive(Clone, Debug, Default)]
pub(crate) struct TaskRow {
    pub(crate) ended: Option<EventKind>,
    /// Children, and tries that were refused after a lookup.
    pub(crate) delegations: i64,
    pub(crate) labels: BTreeSet<TaskLabel>,
}

/// The root tasks that have not ended by this time.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct LiveRootsKey(pub(crate) Timestamp);

impl LoadKey for TaskKey {
    type Loaded = Option<TaskRow>;

    const LOAD: &Statement = &Statement::new(
        &[("id", Text)],
        "SELECT place, ended, delegations, label FROM given JOIN tasks USING (id) LEFT JOIN labels ON task = id",
    );

    fn given(&self, _: Timestamp) -> Vec<SqlValue> {
        values![&self.0]
    }

    fn read(rows: Vec<Row>) -> Result<Self::Loaded> {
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

impl LoadKey for LiveRootsKey {
    type Loaded = Vec<TaskId>;

    const LOAD: &Statement = &Statement::new(
        &[("now", Integer)],
        "SELECT place, id FROM given JOIN tasks ON parent IS NULL AND ends_at > now AND ended IS NULL",
    );

    fn given(&self, _: Timestamp) -> Vec<SqlValue> {
        values![self.0]
    }

    fn read(rows: Vec<Row>) -> Result<Self::Loaded> {
        rows.into_iter().map(|mut row| row.take()).collect()
    }
}

impl FromValue for TaskLabel {
    fn from_value(value: SqlValue) -> Option<Self> {
        value.parse()
    }
}
