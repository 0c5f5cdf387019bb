//! The Merkle tree over all receipts.

use std::ops::Range;

use remit_evidence::merkle::{MerkleLog, MerkleNode, root_of};
use remit_types::digest::Digest;
use remit_types::limits;
use remit_types::time::Timestamp;

use crate::database::statement::ColumnType::Integer;
use crate::database::statement::Statement;
use crate::database::value::{Row, Value, values};
use crate::error::{LedgerError, Result};
use crate::transaction::Transaction;
use crate::transaction::lock::Lock;
use crate::transaction::snapshot::{Key, ReadSet, Snapshot, Stored};
use crate::transaction::writes::Write;

/// So many receipts are hashed in one transaction, unless they take more than a page of bytes.
const PAGE_RECEIPTS: i64 = 2_000;

/// The tree as far as receipts have been hashed into it.
#[derive(Clone, Debug, Default)]
pub struct LogState {
    /// It rises each time that an operator accepts a loss.
    pub era: i64,
    /// It may lack the latest receipts, which a background job hashes into it.
    pub tree: MerkleLog,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct LogKey;

/// The next page of receipts that the tree lacks.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct UnhashedKey;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct NodeKey(MerkleNode);

impl Key for LogKey {
    type Value = LogState;

    const LOAD: &Statement = &Statement::new(&[], "SELECT place, era, tree FROM given, log");

    fn given(&self, _: Timestamp) -> Vec<Value> {
        Vec::new()
    }

    fn read(mut rows: Vec<Row>) -> Result<LogState> {
        let mut row = rows.pop().ok_or_else(|| LedgerError::unreadable("the table `log` has no row"))?;
        Ok(LogState { era: row.take()?, tree: serde_json::from_str(&row.take::<String>()?)? })
    }
}

impl Key for UnhashedKey {
    /// Each with its leaf, in that order.
    type Value = Vec<(i64, String)>;

    const LOAD: &Statement = &Statement::new(
        &[("most_rows", Integer), ("most_bytes", Integer)],
        "SELECT 1, leaf, body FROM (
             SELECT leaf, body, SUM(octet_length(body)) OVER (ORDER BY leaf) - octet_length(body) AS bytes_before
             FROM (SELECT leaf, body FROM receipts WHERE leaf >= (SELECT size FROM log)
                   ORDER BY leaf LIMIT (SELECT most_rows FROM given)) AS next) AS page
         WHERE bytes_before < (SELECT most_bytes FROM given) ORDER BY leaf",
    );

    fn given(&self, _: Timestamp) -> Vec<Value> {
        values![PAGE_RECEIPTS, limits::PAGE_BYTES]
    }

    fn read(rows: Vec<Row>) -> Result<Self::Value> {
        rows.into_iter().map(|mut row| Ok((row.take()?, row.take()?))).collect()
    }
}

impl Key for NodeKey {
    type Value = Option<Digest>;

    const LOAD: &Statement =
        &Statement::new(&[("node", Integer)], "SELECT place, hash FROM given JOIN log_nodes USING (node)");

    fn given(&self, _: Timestamp) -> Vec<Value> {
        values![self.0.0]
    }

    fn read(mut rows: Vec<Row>) -> Result<Self::Value> {
        rows.pop().map(|mut row| row.take()).transpose()
    }
}

impl ReadSet {
    /// For [`Transaction::log`].
    pub fn log(self) -> Self {
        self.with([LogKey])
    }

    /// For [`Transaction::extend_log`].
    pub fn extend_log(self) -> Self {
        self.log().with([UnhashedKey])
    }

    /// For [`Transaction::root_at`].
    pub fn root_at(self, size: i64) -> Self {
        self.hashes(std::slice::from_ref(&(0..size)))
    }

    /// For [`Transaction::hashes`].
    pub fn hashes(self, ranges: &[Range<i64>]) -> Self {
        self.with(ranges.iter().cloned().flat_map(MerkleNode::covering).map(NodeKey))
    }
}

impl Transaction<'_> {
    /// The Merkle tree, as it was loaded.
    pub fn log(&self) -> Result<LogState> {
        self.loaded(&LogKey).cloned()
    }

    /// The root that the log had with `size` receipts. `None` if it has never had so many.
    pub fn root_at(&self, size: i64) -> Result<Option<Digest>> {
        Ok(self.hashes(std::slice::from_ref(&(0..size)))?.and_then(|mut hashes| hashes.pop()))
    }

    /// The tree that the log had with `size` receipts. `None` if it has never had so many, or has archived more.
    pub fn tree_at(&self, size: i64) -> Result<Option<MerkleLog>> {
        self.require(ReadSet::default().root_at(size))?;
        let peaks = MerkleNode::covering(0..size).into_iter().map(|node| self.loaded(&NodeKey(node)).copied());
        Ok(peaks.collect::<Result<Option<_>>>()?.map(|peaks| MerkleLog::from_peaks(size, peaks)))
    }

    /// The hash of each range of leaves. `None` if the log does not reach one.
    pub fn hashes(&self, ranges: &[Range<i64>]) -> Result<Option<Vec<Digest>>> {
        self.require(ReadSet::default().hashes(ranges))?;
        Ok(ranges.iter().map(|leaves| hash_in(self.snapshot, leaves.clone()).flatten()).collect())
    }

    /// Hashes the next page of receipts into the tree, and gives the log as it then is.
    pub fn extend_log(&mut self) -> Result<LogState> {
        self.require_locks([Lock::Log])?;
        let mut log = self.log()?;
        let mut nodes = Vec::new();
        for (leaf, body) in self.loaded(&UnhashedKey)? {
            // Only somebody who has changed the table can have left a gap. An empty leaf has it fail every audit.
            let gap = (leaf - log.tree.size()).min(PAGE_RECEIPTS);
            (0..gap).for_each(|_| nodes.extend(log.tree.push(b"")));
            if log.tree.size() < *leaf {
                break;
            }
            nodes.extend(log.tree.push(body.as_bytes()));
        }
        if !nodes.is_empty() {
            self.write(Write::SaveLog, values![log.tree.size(), serde_json::to_string(&log.tree)?]);
        }
        for (node, hash) in nodes {
            self.write(Write::AddLogNodes, values![node.0, hash]);
        }
        Ok(log)
    }
}

/// `None` if it has not been loaded, and then `None` if the log has never had so many receipts.
pub(crate) fn root_in(snapshot: &Snapshot, size: i64) -> Option<Option<Digest>> {
    hash_in(snapshot, 0..size)
}

fn hash_in(snapshot: &Snapshot, leaves: Range<i64>) -> Option<Option<Digest>> {
    let loaded =
        MerkleNode::covering(leaves).into_iter().map(|node| NodeKey::values(snapshot).get(&NodeKey(node)).copied());
    let hashes: Option<Vec<Digest>> = loaded.collect::<Option<Vec<_>>>()?.into_iter().collect();
    Some(hashes.map(|hashes| root_of(hashes.into_iter())))
}
