//! Erasing a task tree that is too large for one transaction.

use remit_types::names::TaskId;

use crate::database::select::Select;
use crate::error::Result;
use crate::ledger::Ledger;
use crate::tables::writes::row;
use crate::transaction::lock::Lock;

const PAGE_RECEIPTS: i64 = 2_000;

const PAGE_PROVENANCE: i64 = 20_000;

impl Ledger {
    /// Those of `roots` that have too much for `Transaction::erase_tree` alone.
    pub async fn large_trees(&self, roots: impl IntoIterator<Item = &TaskId>) -> Result<Vec<TaskId>> {
        let select =
            Select::new("SELECT id FROM tasks WHERE ((SELECT MAX(sequence) FROM receipts WHERE chain = id) >=");
        let select = select.bind(PAGE_RECEIPTS).push("OR (SELECT 1 FROM provenance WHERE root = id LIMIT 1 OFFSET");
        self.select_column(select.bind(PAGE_PROVENANCE).push(") = 1)").and_in("id", Some(roots))).await
    }

    /// Erases the actions, payloads and provenance of a tree that has ended with nothing open, a page to a transaction.
    /// Its tasks stay until `Transaction::erase_tree`, so an erasure that was interrupted can be asked for again.
    pub async fn erase_in_pages(&self, root: &TaskId) -> Result<()> {
        let last = Select::new("SELECT sequence FROM receipts WHERE chain =").bind(root);
        let last: i64 = self.select_first(last.push("ORDER BY sequence DESC LIMIT 1")).await?.unwrap_or_default();
        for start in (0..=last / PAGE_RECEIPTS).map(|page| page * PAGE_RECEIPTS) {
            let stop = start + PAGE_RECEIPTS;
            let actions = row!(ErasePageOfActions { root, start, stop });
            let payloads = row!(ErasePageOfPayloads { root, start, stop });
            self.write_rows(vec![Lock::Tree(root.clone())], vec![actions.into(), payloads.into()]).await?;
        }

        let provenance = Select::new("SELECT 1 FROM provenance WHERE root =").bind(root).limit(1);
        while !self.select(provenance.clone()).await?.is_empty() {
            let page = row!(ErasePageOfProvenance { root, most: PAGE_PROVENANCE });
            self.write_rows(vec![Lock::Tree(root.clone())], vec![page.into()]).await?;
        }
        Ok(())
    }
}
