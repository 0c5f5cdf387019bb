//! Erasing a task tree, all but the signed part of its receipts.

use remit_contract::{Lineage, TaskId, Timestamp};

use crate::database::Kind::Text;
use crate::database::{Row, Statement, Value, values};
use crate::transaction::{Key, Write};
use crate::{Lock, Query, Result, Transaction};

const ERASING: [Write; 10] = [
    Write::ErasePayloads,
    Write::EraseActions,
    Write::ErasePrecedents,
    Write::EraseFailedAttempts,
    Write::EraseSetbacks,
    Write::EraseProvenance,
    Write::EraseUsage,
    Write::EraseMembers,
    Write::EraseLabels,
    Write::EraseTasks,
];

/// The id of an action or a review that still needs what a tree holds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct UnfinishedKey(TaskId);

impl Key for UnfinishedKey {
    type Value = Option<String>;

    const LOAD: &Statement = &Statement::new(
        &[("root", Text)],
        "SELECT place, COALESCE(
             (SELECT id FROM actions WHERE actions.root = given.root
                  AND state IN ('pending_approval', 'executing', 'accepted', 'unknown') LIMIT 1),
             (SELECT id FROM reviews WHERE reviews.root = given.root LIMIT 1))
         FROM given",
    );

    fn given(&self, _: Timestamp) -> Vec<Value> {
        values![&self.0]
    }

    fn read(mut rows: Vec<Row>) -> Result<Self::Value> {
        rows.pop().map_or(Ok(None), |mut row| row.take())
    }
}

impl Query {
    /// For [`Transaction::unfinished_in`].
    pub fn unfinished_in(self, lineage: &Lineage) -> Self {
        self.with([UnfinishedKey(lineage.root().task.id.clone())])
    }
}

impl Transaction<'_> {
    /// The id of an action or a review that still needed the tree when it was loaded.
    pub fn unfinished_in(&self, lineage: &Lineage) -> Result<Option<String>> {
        self.loaded(&UnfinishedKey(lineage.root().task.id.clone())).cloned()
    }

    /// Identities, refusals and shared budgets stay, so that nothing can happen twice for having been erased.
    pub fn erase_tree(&mut self, lineage: &Lineage) -> Result<()> {
        self.require_locks([Lock::tree(lineage)])?;
        let root = &lineage.root().task.id;
        self.changes.latest.erased.insert(root.clone());
        ERASING.into_iter().for_each(|statement| self.write(statement, values![root]));
        Ok(())
    }
}
