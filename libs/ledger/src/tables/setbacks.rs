//! Each task tree's allowances for answers that are not its agent's fault, and its paused tools.

use std::collections::BTreeMap;

use remit_contract::task::lineage::Lineage;
use remit_types::names::{TaskId, ToolName};
use remit_types::setbacks::{SetbackKind, Setbacks};
use remit_types::time::Timestamp;

use super::key::LoadKey;
use super::writes::{WriteRow, row};
use crate::database::statement::ColumnType::Text;
use crate::database::statement::Statement;
use crate::database::value::{Row, SqlValue, values};
use crate::error::Result;

/// One allowance of one task tree.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SetbacksKey {
    pub(crate) root: TaskId,
    pub(crate) kind: String,
}

impl LoadKey for SetbacksKey {
    type Loaded = Setbacks;

    const LOAD: &Statement = &Statement::new(
        &[("root", Text), ("kind", Text)],
        "SELECT place, spent, refilled_at FROM given JOIN setbacks USING (root, kind)",
    );

    fn given(&self, _: Timestamp) -> Vec<SqlValue> {
        values![&self.root, self.kind.as_str()]
    }

    fn read(mut rows: Vec<Row>) -> Result<Setbacks> {
        let Some(mut row) = rows.pop() else { return Ok(Setbacks::default()) };
        Ok(Setbacks { spent: row.take()?, refilled_at: row.take()? })
    }
}

impl SetbacksKey {
    pub(crate) fn of(lineage: &Lineage, kind: SetbackKind<'_>) -> Self {
        Self { root: lineage.root().task.id.clone(), kind: kind.key().to_owned() }
    }

    /// The row whose `refilled_at` says until when `tool` is paused. No tool's name has brackets.
    pub(crate) fn of_pause(lineage: &Lineage, tool: &ToolName) -> Self {
        Self { root: lineage.root().task.id.clone(), kind: format!("{tool} (paused)") }
    }
}

/// Adds the rows for the allowances that have changed.
pub(crate) fn write(allowances: &BTreeMap<SetbacksKey, Setbacks>, rows: &mut Vec<WriteRow>) {
    for (SetbacksKey { root, kind }, &Setbacks { spent, refilled_at }) in allowances {
        rows.push(row!(SaveSetbacks { root, kind: kind.as_str(), spent, refilled_at }).into());
    }
}
