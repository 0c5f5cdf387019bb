//! Reading and spending a task tree's allowances for setbacks.

use remit_contract::task::lineage::Lineage;
use remit_types::setbacks::{SetbackKind, Setbacks};

use crate::error::Result;
use crate::tables::setbacks::SetbacksKey;
use crate::transaction::Transaction;
use crate::transaction::lock::Lock;
use crate::transaction::snapshot::ReadSet;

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
        match self.changes.latest.setbacks.get(&key) {
            Some(changed) => Ok(*changed),
            None => self.loaded(&key).copied(),
        }
    }

    /// Pays for one answer to a call with so many bytes of arguments, whether or not there is room.
    pub fn spend_setback(&mut self, lineage: &Lineage, kind: SetbackKind<'_>, argument_bytes: usize) -> Result<()> {
        self.require_locks([Lock::tree(lineage)])?;
        let after = self.setbacks(lineage, kind)?.spend(argument_bytes, self.now());
        self.changes.latest.setbacks.insert(SetbacksKey::of(lineage, kind), after);
        Ok(())
    }
}
