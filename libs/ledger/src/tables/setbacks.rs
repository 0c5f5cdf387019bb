//! Each task tree's allowances for answers that are not its agent's fault.

use remit_contract::task::lineage::Lineage;
use remit_types::names::TaskId;
use remit_types::setbacks::{SetbackKind, Setbacks};
use remit_types::time::Timestamp;

use super::WriteRows;
use crate::database::statement::ColumnType::Text;
use crate::database::statement::Statement;
use crate::database::value::{Row, Value, values};
use crate::error::Result;
use crate::transaction::Transaction;
use crate::transaction::changes::ChangedRows;
use crate::transaction::lock::Lock;
use crate::transaction::snapshot::{Key, ReadSet};
use crate::transaction::writes::Write;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SetbacksKey {
    root: TaskId,
    kind: String,
}

impl Key for SetbacksKey {
    type Value = Setbacks;

    const LOAD: &Statement = &Statement::new(
        &[("root", Text), ("kind", Text)],
        "SELECT place, spent, refilled_at FROM given JOIN setbacks USING (root, kind)",
    );

    fn given(&self, _: Timestamp) -> Vec<Value> {
        values![&self.root, self.kind.as_str()]
    }

    fn read(mut rows: Vec<Row>) -> Result<Setbacks> {
        let Some(mut row) = rows.pop() else { return Ok(Setbacks::default()) };
        Ok(Setbacks { spent: row.take()?, refilled_at: row.take()? })
    }
}

impl ReadSet {
    /// For [`Transaction::setbacks`].
    pub fn setbacks(self, lineage: &Lineage, kind: SetbackKind<'_>) -> Self {
        self.with([SetbacksKey::of(lineage, kind)])
    }
}

impl Transaction<'_> {
    /// One allowance of a task's tree.
    pub fn setbacks(&self, lineage: &Lineage, kind: SetbackKind<'_>) -> Result<Setbacks> {
        let key = SetbacksKey::of(lineage, kind);
        match self.changes.changed.setbacks.get(&key) {
            Some(changed) => Ok(*changed),
            None => self.loaded(&key).copied(),
        }
    }

    /// Pays for one answer to a call with so many bytes of arguments, whether or not there is room.
    pub fn spend_setback(&mut self, lineage: &Lineage, kind: SetbackKind<'_>, argument_bytes: usize) -> Result<()> {
        self.require_locks([Lock::tree(lineage)])?;
        let after = self.setbacks(lineage, kind)?.spend(argument_bytes, self.now());
        self.changes.changed.setbacks.insert(SetbacksKey::of(lineage, kind), after);
        Ok(())
    }
}

impl SetbacksKey {
    fn of(lineage: &Lineage, kind: SetbackKind<'_>) -> Self {
        Self { root: lineage.root().task.id.clone(), kind: kind.key().to_owned() }
    }
}

pub(super) fn write(latest: &ChangedRows, rows: &mut WriteRows) {
    for (SetbacksKey { root, kind }, setbacks) in &latest.setbacks {
        rows.push((Write::SaveSetbacks, values![root, kind.as_str(), setbacks.spent, setbacks.refilled_at]));
    }
}
