//! Receipts, chained per task tree. Each gets its leaf in the log as it is committed.

use std::collections::BTreeSet;

use remit_evidence::receipt::{Event, Receipt};
use remit_types::digest::Digest;
use remit_types::names::TaskId;
use remit_types::time::Timestamp;

use super::key::LoadKey;
use super::writes::{WriteRow, columns};
use crate::database::statement::ColumnType::Text;
use crate::database::statement::Statement;
use crate::database::value::{Row, SqlValue, values};
use crate::error::Result;

/// The last receipt of a chain.
#[derive(Clone, Copy, Debug)]
pub struct ChainHead {
    /// Its place in the chain, from 0.
    pub sequence: i64,
    /// Its time.
    pub at: Timestamp,
    /// What the next receipt must have as `previous`.
    pub link: Digest,
}

/// The end of a chain, and the events that should come next in it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ChainKey(pub(crate) String);

#[derive(Debug, Default)]
pub(crate) struct Chain {
    pub(crate) head: Option<ChainHead>,
    pub(crate) events: Vec<(TaskId, Event)>,
}

/// A receipt that this transaction will write. `root` is `None` if it belongs to no task.
#[derive(Debug)]
pub(crate) struct NewReceipt {
    pub(crate) root: Option<TaskId>,
    pub(crate) row: columns::AddReceipts,
}

impl LoadKey for ChainKey {
    type Loaded = Chain;

    const LOAD: &Statement = &Statement::new(
        &[("chain", Text)],
        "SELECT place, NULL, sequence, at, body FROM given JOIN receipts ON receipts.chain = given.chain
             AND sequence = (SELECT MAX(sequence) FROM receipts WHERE receipts.chain = given.chain)
         UNION ALL SELECT place, task, 0, at, body FROM given JOIN task_events ON root = chain",
    );

    fn given(&self, _: Timestamp) -> Vec<SqlValue> {
        values![self.0.as_str()]
    }

    fn read(rows: Vec<Row>) -> Result<Chain> {
        let mut chain = Chain::default();
        for mut row in rows {
            let event_of: Option<TaskId> = row.take()?;
            let sequence = row.take()?;
            let at = row.take()?;
            let body: String = row.take()?;
            match event_of {
                Some(task) => chain.events.push((task, serde_json::from_str(&body)?)),
                None => chain.head = Some(ChainHead { sequence, at, link: Receipt::link(&body) }),
            }
        }
        Ok(chain)
    }
}

/// Adds the rows for `receipts`. One whose tree this same transaction has `erased` is stored without its payload.
pub(crate) fn write(receipts: Vec<NewReceipt>, erased: &BTreeSet<TaskId>, rows: &mut Vec<WriteRow>) {
    for NewReceipt { root, mut row } in receipts {
        if root.is_some_and(|root| erased.contains(&root)) {
            row.payload = SqlValue::Null;
        }
        rows.push(row.into());
    }
}
