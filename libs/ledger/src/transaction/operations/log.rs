//! Reading roots and proofs from the Merkle tree, and hashing new receipts into it.

use std::ops::Range;

use remit_evidence::merkle::{MerkleLog, MerkleNode};
use remit_types::digest::Digest;

use crate::error::Result;
use crate::tables::log::{
    ArchivedPrefix, LogKey, LogState, NodeKey, RECEIPTS_HASHED_AT_ONCE, UnhashedKey, UnhashedReceipt,
};
use crate::tables::writes::row;
use crate::transaction::Transaction;
use crate::transaction::lock::Lock;
use crate::transaction::snapshot::ReadSet;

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
    /// The start of the log that is in archives. `None` if nothing has been archived.
    pub fn archived(&self) -> Option<ArchivedPrefix> {
        let archived = self.snapshot.status.archived;
        (archived.size > 0).then_some(archived)
    }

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
        Ok(ranges.iter().map(|leaves| self.snapshot.hash_of(leaves.clone()).found()).collect())
    }

    /// Hashes the next page of receipts into the tree, and gives the log as it then is.
    pub fn extend_log(&mut self) -> Result<LogState> {
        self.require_locks([Lock::Log])?;
        let mut log = self.log()?;
        let mut nodes = Vec::new();
        for UnhashedReceipt { leaf, body } in self.loaded(&UnhashedKey)? {
            // Only somebody who has changed the table can have left a gap. An empty leaf has it fail every audit.
            let gap = (leaf - log.tree.size()).min(RECEIPTS_HASHED_AT_ONCE);
            for _ in 0..gap {
                nodes.extend(log.tree.push(b""));
            }
            if log.tree.size() < *leaf {
                break;
            }
            nodes.extend(log.tree.push(body.as_bytes()));
        }

        if !nodes.is_empty() {
            self.write(row!(SaveLog { new_size: log.tree.size(), new_tree: serde_json::to_string(&log.tree)? }));
        }
        for (node, hash) in nodes {
            self.write(row!(AddLogNodes { node: node.0, hash }));
        }
        Ok(log)
    }
}
