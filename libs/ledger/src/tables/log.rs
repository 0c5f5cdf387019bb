//! The Merkle tree over all receipts.

use remit_evidence::merkle::{MerkleLog, MerkleNode};
use remit_types::digest::Digest;
use remit_types::limits;
use remit_types::time::Timestamp;

use super::key::LoadKey;
use crate::database::statement::ColumnType::Integer;
use crate::database::statement::Statement;
use crate::database::value::{Row, SqlValue, values};
use crate::error::{LedgerError, Result};

/// So many receipts are hashed in one transaction, unless they take more than a page of bytes.
pub(crate) const RECEIPTS_HASHED_AT_ONCE: i64 = 2_000;

/// The start of the log, which has been moved to archive files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ArchivedPrefix {
    /// The number of its receipts.
    pub size: i64,
    /// Up to this time, the log had no others.
    pub until: Timestamp,
}

/// The tree as far as receipts have been hashed into it.
#[derive(Clone, Debug, Default)]
pub struct LogState {
    /// It rises each time that an operator accepts a loss.
    pub era: i64,
    /// It may lack the latest receipts, which a background job hashes into it.
    pub tree: MerkleLog,
}

/// The Merkle tree and the era.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct LogKey;

/// The next page of receipts that the tree lacks.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct UnhashedKey;

/// A receipt that has its leaf, and is not in the tree yet.
#[derive(Debug)]
pub(crate) struct UnhashedReceipt {
    pub(crate) leaf: i64,
    pub(crate) body: String,
}

/// The hash of one complete subtree.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct NodeKey(pub(crate) MerkleNode);

impl LoadKey for LogKey {
    type Loaded = LogState;

    const LOAD: &Statement = &Statement::new(&[], "SELECT place, era, tree FROM given, log");

    fn given(&self, _: Timestamp) -> Vec<SqlValue> {
        Vec::new()
    }

    fn read(mut rows: Vec<Row>) -> Result<LogState> {
        let mut row = rows.pop().ok_or_else(|| LedgerError::unreadable("the table `log` has no row"))?;
        Ok(LogState { era: row.take()?, tree: serde_json::from_str(&row.take::<String>()?)? })
    }
}

impl LoadKey for UnhashedKey {
    /// In the order of their leaves.
    type Loaded = Vec<UnhashedReceipt>;

    const LOAD: &Statement = &Statement::new(
        &[("most_rows", Integer), ("most_bytes", Integer)],
        "SELECT 1, leaf, body FROM (
             SELECT leaf, body, SUM(octet_length(body)) OVER (ORDER BY leaf) - octet_length(body) AS bytes_before
             FROM (SELECT leaf, body FROM receipts WHERE leaf >= (SELECT size FROM log)
                   ORDER BY leaf LIMIT (SELECT most_rows FROM given)) AS next) AS page
         WHERE bytes_before < (SELECT most_bytes FROM given) ORDER BY leaf",
    );

    fn given(&self, _: Timestamp) -> Vec<SqlValue> {
        values![RECEIPTS_HASHED_AT_ONCE, limits::PAGE_BYTES]
    }

    fn read(rows: Vec<Row>) -> Result<Self::Loaded> {
        rows.into_iter().map(|mut row| Ok(UnhashedReceipt { leaf: row.take()?, body: row.take()? })).collect()
    }
}

impl LoadKey for NodeKey {
    type Loaded = Option<Digest>;

    const LOAD: &Statement =
        &Statement::new(&[("node", Integer)], "SELECT place, hash FROM given JOIN log_nodes USING (node)");

    fn given(&self, _: Timestamp) -> Vec<SqlValue> {
        values![self.0.0]
    }

    fn read(mut rows: Vec<Row>) -> Result<Self::Loaded> {
        rows.pop().map(|mut row| row.take()).transpose()
    }
}
