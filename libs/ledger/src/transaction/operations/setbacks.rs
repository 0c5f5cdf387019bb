//! Reading and spending a task tree's allowances for setbacks, and pausing its tools.

use remit_contract::task::lineage::Lineage;
use remit_types::names::ToolName;
use remit_types::setbacks::{SetbackKind, Setbacks};
use remit_types::time::{Period, Timestamp};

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

    /// For [`Transaction::pause_left`] and [`Transaction::pause_tool`].
    pub fn pause(self, lineage: &Lineage, tool: &ToolName) -> Self {
        self.with([SetbacksKey::of_pause(lineage, tool)])
    }
}

impl Transaction<'_> {
    /// One allowance of a task's tree.
    pub fn setbacks(&self, lineage: &Lineage, kind: SetbackKind<'_>) -> Result<Setbacks> {
        self.setbacks_row(&SetbacksKey::of(lineage, kind))
    }

    /// Pays for one answer to a call with so many bytes of arguments, whether or not there is room.
    pub fn spend_setback(&mut self, lineage: &Lineage, kind: SetbackKind<'_>, argument_bytes: usize) -> Result<()> {
        self.require_locks([Lock::tree(lineage)])?;
        let after = self.setbacks(lineage, kind)?.spend(argument_bytes, self.now());
        self.changes.latest.setbacks.insert(SetbacksKey::of(lineage, kind), after);
        Ok(())
    }

    /// How much longer a task's tree may not call `tool`. `None` if it is not paused.
    pub fn pause_left(&self, lineage: &Lineage, tool: &ToolName) -> Result<Option<Period>> {
        let until = self.setbacks_row(&SetbacksKey::of_pause(lineage, tool))?.refilled_at;
        Ok((until > self.now()).then(|| until.since(self.now())))
    }

    /// Keeps a task's tree from calling `tool` before `until`. Returns when the pause ends, since none is shortened.
    pub fn pause_tool(&mut self, lineage: &Lineage, tool: &ToolName, until: Timestamp) -> Result<Timestamp> {
        self.require_locks([Lock::tree(lineage)])?;
        let key = SetbacksKey::of_pause(lineage, tool);
        let until = self.setbacks_row(&key)?.refilled_at.max(until);
        self.changes.latest.setbacks.insert(key, Setbacks { spent: 0, refilled_at: until });
        Ok(until)
    }

    fn setbacks_row(&self, key: &SetbacksKey) -> Result<Setbacks> {
        match self.changes.latest.setbacks.get(key) {
            Some(changed) => Ok(*changed),
            None => self.loaded(key).copied(),
        }
    }
}
