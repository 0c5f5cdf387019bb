//! Appending receipts to their chains.

use remit_contract::task::lineage::Lineage;
use remit_evidence::keys::Signed;
use remit_evidence::receipt::Receipt;

use crate::error::Result;
use crate::tables::receipts::{ChainHead, ChainKey, NewReceipt};
use crate::tables::writes::row;
use crate::transaction::Transaction;
use crate::transaction::lock::Lock;
use crate::transaction::snapshot::ReadSet;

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
        match self.changes.latest.chain_heads.get(chain) {
            Some(head) => Ok(Some(*head)),
            None => Ok(self.loaded(&ChainKey(chain.to_owned()))?.head),
        }
    }

    /// Appends a receipt, which must follow its chain's head.
    pub fn add_receipt(&mut self, receipt: &Receipt, signed: Signed, payload: String) -> Result<()> {
        let root = receipt.task.as_ref().map(|task| task.root.clone());
        self.require_locks([root.clone().map_or(Lock::Deployment, Lock::Tree)])?;
        let head = ChainHead { sequence: receipt.sequence, at: receipt.at, link: Receipt::link(&signed.body) };
        self.changes.latest.chain_heads.insert(receipt.chain().to_owned(), head);

        let action = receipt.action.as_ref();
        // The first action of a series is found by its own id, so only those that follow one need this column.
        let follower = action.filter(|action| action.follows.is_some());
        let row = row!(AddReceipts {
            chain: receipt.chain(),
            sequence: receipt.sequence,
            at: receipt.at,
            tenant: receipt.tenant.as_ref(),
            action: action.map(|action| &action.id),
            origin: follower.and_then(|action| action.origin.as_ref()),
            body: signed.body,
            signature: signed.signature,
            payload
        });
        self.changes.receipts.push(NewReceipt { root, row });
        Ok(())
    }
}
