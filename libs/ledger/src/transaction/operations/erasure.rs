//! Erasing a task tree, all but the signed part of its receipts.

use remit_types::names::TaskId;

use crate::error::Result;
use crate::tables::erasure::UnfinishedKey;
use crate::tables::writes::row;
use crate::transaction::Transaction;
use crate::transaction::lock::Lock;
use crate::transaction::snapshot::ReadSet;

impl ReadSet {
    /// For [`Transaction::unfinished_in`].
    pub fn unfinished_in(self, root: &TaskId) -> Self {
        self.with([UnfinishedKey(root.clone())])
    }
}

impl Transaction<'_> {
    /// The id of an action or a review that still needed the tree when it was loaded.
    pub fn unfinished_in(&self, root: &TaskId) -> Result<Option<String>> {
        self.loaded(&UnfinishedKey(root.clone())).cloned()
    }

    /// Erases a tree. Its once-keys, refusals and use of shared budgets stay, so that nothing can happen twice for
    /// having been erased.
    pub fn erase_tree(&mut self, root: &TaskId) -> Result<()> {
        self.require_locks([Lock::Tree(root.clone()), Lock::Deliveries])?;
        self.changes.latest.erased.insert(root.clone());
        self.write(row!(ErasePayloads { root }));
        self.write(row!(EraseActions { root }));
        self.write(row!(ErasePrecedents { root }));
        self.write(row!(EraseFailedAttempts { root }));
        self.write(row!(EraseSetbacks { root }));
        self.write(row!(EraseProvenance { root }));
        self.write(row!(EraseUsage { root }));
        self.write(row!(EraseMembers { root }));
        self.write(row!(EraseLabels { root }));
        self.write(row!(EraseNotices { root }));
        self.write(row!(EraseTasks { root }));
        Ok(())
    }
}
