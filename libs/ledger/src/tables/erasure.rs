//! Erasing a task tree, all but the signed part of its receipts.

use remit_types::names::TaskId;
use remit_types::time::Timestamp;

use crate::database::select::Select;
use crate::database::statement::ColumnType::Text;
use crate::database::statement::Statement;
use crate::database::value::{Row, Value, values};
use crate::error::{LedgerError, Result};
use crate::ledger::Ledger;
use crate::transaction::Transaction;
use crate::transaction::lock::Lock;
use crate::transaction::plan::Plan;
use crate::transaction::snapshot::{Key, ReadSet};
use crate::transaction::writes::Write;

const PAGE_RECEIPTS: i64 = 2_000;
const PAGE_PROVENANCE: i64 = 20_000;

const ERASE_TREE: [Write; 11] = [
    Write::ErasePayloads,
    Write::EraseActions,
    Write::ErasePrecedents,
    Write::EraseFailedAttempts,
    Write::EraseSetbacks,
    Write::EraseProvenance,
    Write::EraseUsage,
    Write::EraseMembers,
    Write::EraseLabels,
    Write::EraseNotices,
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
        self.changes.changed.erased.insert(root.clone());
        ERASE_TREE.into_iter().for_each(|statement| self.write(statement, values![root]));
        Ok(())
    }
}

impl Ledger {
    /// Those of `roots` that have too much for [`Transaction::erase_tree`] alone.
    pub async fn large_trees(&self, roots: impl IntoIterator<Item = &TaskId>) -> Result<Vec<TaskId>> {
        let select =
            Select::new("SELECT id FROM tasks WHERE ((SELECT MAX(sequence) FROM receipts WHERE chain = id) >=");
        let select = select.bind(PAGE_RECEIPTS).push("OR (SELECT 1 FROM provenance WHERE root = id LIMIT 1 OFFSET");
        self.select_column(select.bind(PAGE_PROVENANCE).push(") = 1)").and_in("id", Some(roots))).await
    }

    /// Erases the actions, payloads and provenance of a tree that has ended with nothing open, a page to a transaction.
    /// Its tasks stay until [`Transaction::erase_tree`], so an erasure that was interrupted can be asked for again.
    pub async fn erase_in_pages(&self, root: &TaskId) -> Result<()> {
        let last = Select::new("SELECT sequence FROM receipts WHERE chain =").bind(root);
        let last: i64 = self.select_first(last.push("ORDER BY sequence DESC LIMIT 1")).await?.unwrap_or_default();
        for start in (0..=last / PAGE_RECEIPTS).map(|page| page * PAGE_RECEIPTS) {
            let statements = &[Write::ErasePageOfActions, Write::ErasePageOfPayloads];
            self.erase_page(root, statements, values![root, start, start + PAGE_RECEIPTS]).await?;
        }
        let provenance = Select::new("SELECT 1 FROM provenance WHERE root =").bind(root).limit(1);
        while !self.select(provenance.clone()).await?.is_empty() {
            self.erase_page(root, &[Write::ErasePageOfProvenance], values![root, PAGE_PROVENANCE]).await?;
        }
        Ok(())
    }

    async fn erase_page(&self, root: &TaskId, statements: &'static [Write], page: Vec<Value>) -> Result<()> {
        let erased = self.transact(Plan::alone().locking([Lock::Tree(root.clone())]), move |transaction| {
            statements.iter().for_each(|statement| transaction.write(*statement, page.clone()));
            Ok::<_, LedgerError>(())
        });
        erased.await.map(drop)
    }
}
