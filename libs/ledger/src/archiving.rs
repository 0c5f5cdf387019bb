//! Taking the start of the log out of the ledger, once it is in an archive. Only the tables' owner can.
//!
//! First the ledger records how many receipts are archived, and from then on exports start after those. Then their rows
//! are deleted in pages. A task tree needs its receipts, so they stay until it has ended and all of them are archived.
//! It then goes with them, as in an erasure.

use std::collections::BTreeMap;
use std::ops::Range;

use remit_evidence::checkpoint::Checkpoint;
use remit_evidence::merkle::MerkleNode;
use remit_evidence::receipt::Receipt;
use remit_types::names::TaskId;
use remit_types::time::Timestamp;

use crate::database::select::Select;
use crate::database::value::Row;
use crate::error::{LedgerError, Result};
use crate::ledger::Ledger;
use crate::tables::log::ArchivedPrefix;
use crate::tables::receipts::ChainKey;
use crate::tables::writes::row;
use crate::transaction::Transaction;
use crate::transaction::lock::Lock;
use crate::transaction::plan::Plan;
use crate::transaction::snapshot::ReadSet;

/// Receipts deleted in one transaction. Each may belong to a different task tree, and every such tree is locked.
const PAGE_RECEIPTS: usize = 256;
const PAGE_NODES: usize = 4_096;
const PAGE_LEAVES: usize = 1_000;

/// The archived receipts that one chain has in one page.
#[derive(Clone, Debug)]
struct ArchivedChain {
    /// `None` if they belong to no task, or to one that has been erased.
    tree: Option<ArchivedTree>,
    leaves: Vec<i64>,
}

/// A task tree that has ended, and whose receipts were all in archives when the page was read.
#[derive(Clone, Debug)]
struct ArchivedTree {
    root: TaskId,
    /// The sequence of its chain's last receipt at that time.
    last_sequence: i64,
}

impl Ledger {
    /// See [`Transaction::archived`].
    pub async fn archived(&self) -> Result<Option<ArchivedPrefix>> {
        self.view(None, ReadSet::default(), |view| Ok(view.archived())).await
    }

    /// Fails unless this role may delete receipts, and the ledger is not on hold.
    pub async fn require_archive_privilege(&self) -> Result<()> {
        // No receipt has this leaf, so the statement is checked and deletes nothing.
        self.write_rows(Vec::new(), vec![row!(RemoveReceipts { leaf: -1_i64 }).into()]).await
    }

    /// The leaves that have not been archived, and that the log had by `time`.
    pub async fn leaves_to_archive(&self, time: Timestamp) -> Result<Range<i64>> {
        let read = |view: &Transaction<'_>| Ok::<_, LedgerError>((view.snapshot.status.archived, view.position()));
        let (archived, position) = self.view(None, ReadSet::default(), read).await?;

        // No index has the times, so this is a binary search. They rise with the leaves, give or take the moments
        // that a transaction lasts.
        let mut sizes = archived.size..position.size;
        while !sizes.is_empty() {
            let middle = sizes.start.midpoint(sizes.end);
            if self.time_at(middle + 1).await?.is_some_and(|at| at <= time) {
                sizes.start = middle + 1;
            } else {
                sizes.end = middle;
            }
        }
        Ok(archived.size..sizes.start)
    }

    /// Whether any of the receipts at `leaves` still has its payload.
    pub async fn has_any_payload_at(&self, leaves: &[i64]) -> Result<bool> {
        for page in leaves.chunks(PAGE_LEAVES) {
            let select = Select::new("SELECT 1 FROM receipts WHERE payload IS NOT NULL");
            if !self.select(select.and_in("leaf", Some(page.iter().copied())).limit(1)).await?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Records that an archive holds the receipts from `first_leaf` to the end of `checkpoint`.
    pub async fn record_archive(&self, first_leaf: i64, checkpoint: &Checkpoint, until: Timestamp) -> Result<()> {
        let Checkpoint { size, root, .. } = *checkpoint;
        let plan = Plan::alone().locking([Lock::Log]).reading(ReadSet::default().root_at(size));
        let recorded = self.transact(plan, move |transaction| {
            if transaction.snapshot.status.archived.size != first_leaf || transaction.root_at(size)? != Some(root) {
                return Err(LedgerError::ForeignArchive);
            }
            transaction.write(row!(SaveArchived { new_size: size, new_until: until }));
            Ok(())
        });
        recorded.await.map(drop)
    }

    /// Deletes all that is archived and that nothing needs. Returns how many archived receipts must stay for now.
    ///
    /// `on_progress` is told how many receipts each page has deleted. It is safe to interrupt and to repeat.
    pub async fn delete_archived(&self, mut on_progress: impl FnMut(i64)) -> Result<i64> {
        let Some(ArchivedPrefix { size, .. }) = self.archived().await? else { return Ok(0) };
        let mut first_leaf = 0;
        let mut staying = 0;
        loop {
            let rows = self.select(page_of_receipts(first_leaf..size, self.estimated_time())).await?;
            if rows.is_empty() {
                break;
            }
            staying += i64::try_from(rows.len()).unwrap_or_default();
            let (chains, last_leaf) = chains_to_delete(rows, size)?;
            let deleted = self.delete_chains(chains).await?;
            on_progress(deleted);
            staying -= deleted;
            first_leaf = last_leaf + 1;
        }
        self.delete_nodes_before(size).await?;
        self.truncate_wal().await?;
        Ok(staying)
    }

    /// Returns how many receipts it deleted.
    async fn delete_chains(&self, chains: Vec<ArchivedChain>) -> Result<i64> {
        let trees = Vec::from_iter(chains.iter().filter_map(|chain| chain.tree.clone()));
        let large = self.large_trees(trees.iter().map(|tree| &tree.root)).await?;
        for tree in trees.iter().filter(|tree| large.contains(&tree.root)) {
            let candidate = tree.clone();
            if self.view(None, tree.reads(), move |view| candidate.is_finished(view)).await? {
                self.erase_in_pages(&tree.root).await?;
            }
        }

        let lock_and_read =
            |plan: Plan, tree: &ArchivedTree| plan.locking([Lock::Tree(tree.root.clone())]).reading(tree.reads());
        let plan = trees.iter().fold(Plan::alone().locking([Lock::Deliveries]), lock_and_read);
        let deleted = self.transact(plan, move |transaction| {
            let mut deleted = 0;
            for ArchivedChain { tree, leaves } in &chains {
                if let Some(tree) = tree {
                    if !tree.is_finished(transaction)? {
                        continue;
                    }
                    transaction.erase_tree(&tree.root)?;
                }
                for leaf in leaves {
                    transaction.write(row!(RemoveReceipts { leaf: *leaf }));
                    deleted += 1;
                }
            }
            Ok::<_, LedgerError>(deleted)
        });
        Ok(deleted.await?.into_inner())
    }

    async fn delete_nodes_before(&self, leaf: i64) -> Result<()> {
        let needed = MerkleNode::needed_from(leaf);
        let mut after = -1_i64;
        loop {
            let select = Select::new("SELECT node FROM log_nodes WHERE node >").bind(after).push("AND node <");
            let page: Vec<i64> =
                self.select_column(select.bind(2 * leaf).push("ORDER BY node").limit(PAGE_NODES)).await?;
            let Some(last) = page.last() else { return Ok(()) };
            after = *last;
            let unneeded = page.into_iter().filter(|node| !needed.contains(&MerkleNode(*node)));
            let rows = unneeded.map(|node| row!(RemoveLogNodes { node }).into()).collect();
            self.write_rows(Vec::new(), rows).await?;
        }
    }
}

impl ArchivedTree {
    fn reads(&self) -> ReadSet {
        ReadSet::default().unfinished_in(&self.root).with([ChainKey(self.root.to_string())])
    }

    /// Whether nothing in it is open, and it has no receipt beyond the archives and none to come.
    fn is_finished(&self, transaction: &Transaction<'_>) -> Result<bool> {
        let has_events = !transaction.loaded(&ChainKey(self.root.to_string()))?.events.is_empty();
        let last_sequence = transaction.chain_head(self.root.as_str())?.map(|head| head.sequence);
        Ok(last_sequence == Some(self.last_sequence) && !has_events && transaction.unfinished_in(&self.root)?.is_none())
    }
}

/// Selects a page of receipts. Each row also has its chain's root task if there is one, whether that has ended, and the
/// sequence and leaf of the chain's head.
fn page_of_receipts(leaves: Range<i64>, now: Timestamp) -> Select {
    let select = Select::new("SELECT own.leaf, own.chain, tasks.id, CASE WHEN ends_at <=").bind(now).push(
        "THEN 1 ELSE 0 END,
             (SELECT MAX(sequence) FROM receipts WHERE chain = own.chain),
             (SELECT leaf FROM receipts WHERE chain = own.chain ORDER BY sequence DESC LIMIT 1)
         FROM (SELECT leaf, chain FROM receipts WHERE leaf >=",
    );
    let select =
        select.bind(leaves.start).push("AND leaf <").bind(leaves.end).push("ORDER BY leaf").limit(PAGE_RECEIPTS);
    select.push(") AS own LEFT JOIN tasks ON tasks.id = own.chain ORDER BY own.leaf")
}

/// From the rows of [`page_of_receipts`]. Also gives the page's last leaf.
fn chains_to_delete(rows: Vec<Row>, archived_size: i64) -> Result<(Vec<ArchivedChain>, i64)> {
    let mut chains = BTreeMap::new();
    let mut leaf = 0;
    for mut row in rows {
        leaf = row.take()?;
        let chain: String = row.take()?;
        let root: Option<TaskId> = row.take()?;
        let has_ended: bool = row.take()?;
        let last_sequence = row.take()?;
        let last_leaf: i64 = row.take()?;
        let is_needed = match root {
            Some(_) => !has_ended || last_leaf >= archived_size,
            // That chain never ends, and its next receipt is linked to its head.
            None => chain == Receipt::DEPLOYMENT_CHAIN && leaf == last_leaf,
        };
        if !is_needed {
            let tree = root.map(|root| ArchivedTree { root, last_sequence });
            chains.entry(chain).or_insert(ArchivedChain { tree, leaves: Vec::new() }).leaves.push(leaf);
        }
    }
    Ok((chains.into_values().collect(), leaf))
}
