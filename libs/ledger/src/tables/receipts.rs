//! Receipts, chained per task tree. Each gets its leaf in the log as it is committed.

use remit_contract::task::lineage::Lineage;
use remit_evidence::keys::Signed;
use remit_evidence::receipt::{Event, Receipt};
use remit_types::digest::Digest;
use remit_types::names::TaskId;
use remit_types::time::Timestamp;

use super::WriteRows;
use crate::database::statement::ColumnType::Text;
use crate::database::statement::Statement;
use crate::database::value::{Row, Value, values};
use crate::error::Result;
use crate::transaction::Transaction;
use crate::transaction::changes::ChangedRows;
use crate::transaction::lock::Lock;
use crate::transaction::snapshot::{Key, ReadSet};
use crate::transaction::writes::Write;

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
    head: Option<ChainHead>,
    pub(crate) events: Vec<(TaskId, Event)>,
}

#[derive(Debug)]
pub(crate) struct NewReceipt {
    root: Option<TaskId>,
    /// All but the payload.
    columns: Vec<Value>,
    payload: String,
}

impl Key for ChainKey {
    type Value = Chain;

    const LOAD: &Statement = &Statement::new(
        &[("chain", Text)],
        "SELECT place, NULL, sequence, at, body FROM given JOIN receipts ON receipts.chain = given.chain
             AND sequence = (SELECT MAX(sequence) FROM receipts WHERE receipts.chain = given.chain)
         UNION ALL SELECT place, task, 0, at, body FROM given JOIN task_events ON root = chain",
    );

    fn given(&self, _: Timestamp) -> Vec<Value> {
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

impl ReadSet {
    /// For [`Transaction::chain_head`] and [`Transaction::take_events`] of a task's tree.
    pub fn chain(self, lineage: &Lineage) -> Self {
        self.with([ChainKey(lineage.root().task.id.to_string())])
    }

    /// For [`Transaction::chain_head`] of the receipts that belong to no task.
    pub fn deployment_chain(self) -> Self {
        self.with([ChainKey(Receipt::DEPLOYMENT_CHAIN.to_owned())])
    }
}

impl Transaction<'_> {
    /// `None` if the chain has no receipt yet.
    pub fn chain_head(&self, chain: &str) -> Result<Option<ChainHead>> {
        match self.changes.changed.chain_heads.get(chain) {
            Some(head) => Ok(Some(*head)),
            None => Ok(self.loaded(&ChainKey(chain.to_owned()))?.head),
        }
    }

    /// Appends a receipt, which must follow its chain's head.
    pub fn add_receipt(&mut self, receipt: &Receipt, signed: Signed, payload: String) -> Result<()> {
        let root = receipt.task.as_ref().map(|task| task.root.clone());
        self.require_locks([root.clone().map_or(Lock::Deployment, Lock::Tree)])?;
        let head = ChainHead { sequence: receipt.sequence, at: receipt.at, link: Receipt::link(&signed.body) };
        self.changes.changed.chain_heads.insert(receipt.chain().to_owned(), head);
        let action = receipt.action.as_ref();
        let columns = values![
            receipt.chain(),
            receipt.sequence,
            receipt.at,
            receipt.tenant.as_ref(),
            action.map(|action| &action.id),
            action.filter(|action| action.follows.is_some()).and_then(|action| action.origin.as_ref()),
            signed.body,
            signed.signature,
        ];
        self.changes.receipts.push(NewReceipt { root, columns, payload });
        Ok(())
    }
}

pub(super) fn write(latest: &ChangedRows, receipts: Vec<NewReceipt>, rows: &mut WriteRows) {
    for NewReceipt { root, mut columns, payload } in receipts {
        let is_erased = root.is_some_and(|root| latest.erased.contains(&root));
        columns.push(if is_erased { Value::Null } else { payload.into() });
        rows.push((Write::AddReceipts, columns));
    }
}
