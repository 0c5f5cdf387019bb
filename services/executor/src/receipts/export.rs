//! Receipts as auditors get them.

use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use remit_contract::{ActionId, Tenant};
use remit_evidence::{Inclusion, Placement, VerifiedPerson, receipt_line};
use remit_ledger::{Ledger, LedgerError, Query, ReceiptFilter, StoredReceipt};

use super::log_end::LogEnd;
use crate::ExecutorError;
use crate::error::Result;
use crate::store::Store;

impl Store {
    /// The receipts, a page at a time, and then a checkpoint. For only some `tenants`, it is an excerpt.
    pub(crate) fn export(
        &self,
        tenants: Option<Vec<Tenant>>,
        end: LogEnd,
    ) -> impl Stream<Item = Result<String>> + use<> {
        let LogEnd { size, checkpoint: last } = end;
        let pages = stream::try_unfold((self.ledger.clone(), tenants, 0), move |(ledger, tenants, leaf)| async move {
            let page = ledger.receipts_at(leaf..size, tenants.as_deref()).await?;
            let Some(last_leaf) = page.last().map(|receipt| receipt.leaf) else { return Ok(None) };
            let lines = match tenants {
                Some(_) => with_proofs(&ledger, &page, size).await?,
                None => page.iter().map(|receipt| in_export(receipt, size)).collect::<Result<_>>()?,
            };
            Ok::<_, ExecutorError>(Some((lines, (ledger, tenants, last_leaf + 1))))
        });
        pages.map_ok(|lines| stream::iter(lines).map(Ok)).try_flatten().chain(stream::iter([Ok(last)]))
    }

    /// Also gives the place to go on from.
    pub(crate) async fn search(
        &self,
        filter: &ReceiptFilter,
        before: Option<i64>,
        most: usize,
    ) -> Result<(Vec<String>, Option<i64>)> {
        self.catch_up().await?;
        let size = self.ledger.view(None, Query::default().log(), |view| view.log()).await?.tree.size();
        Ok(self.ledger.search_receipts(filter, before, size, most).await?)
    }

    pub(crate) async fn story(&self, person: &VerifiedPerson, action: &ActionId) -> Result<Vec<String>> {
        self.receipts_around(person, action).await?.iter().map(|receipt| line(receipt, Placement::Alone)).collect()
    }

    pub(crate) async fn prove(&self, person: &VerifiedPerson, action: &ActionId, end: LogEnd) -> Result<Vec<String>> {
        let LogEnd { size, checkpoint: last } = end;
        let mut receipts = self.receipts_around(person, action).await?;
        receipts.retain(|receipt| receipt.leaf < size);
        if receipts.is_empty() {
            return Err(ExecutorError::Refused(format!("that checkpoint is older than {action}. Use a later one")));
        }
        Ok([with_proofs(&self.ledger, &receipts, size).await?, vec![last]].concat())
    }

    async fn receipts_around(&self, person: &VerifiedPerson, action: &ActionId) -> Result<Vec<StoredReceipt>> {
        let mut receipts = self.ledger.receipts_around(action).await?;
        receipts.retain(|receipt| person.covers(receipt.tenant.as_ref()));
        if receipts.is_empty() { Err(ExecutorError::not_found(format!("receipt of {action}"))) } else { Ok(receipts) }
    }
}

async fn with_proofs(ledger: &Ledger, receipts: &[StoredReceipt], size: i64) -> Result<Vec<String>> {
    let siblings = Vec::from_iter(receipts.iter().map(|receipt| Inclusion::siblings(receipt.leaf, size)));
    let query = siblings.iter().fold(Query::default(), |query, stretches| query.hashes(stretches));
    let paths = ledger.view(None, query, move |view| {
        siblings.iter().map(|stretches| view.hashes(stretches)).collect::<Result<Option<Vec<_>>, LedgerError>>()
    });
    let paths = paths.await?.ok_or(ExecutorError::Inconsistent("the log lacks some of its hashes"))?;
    let prove = |(receipt, path): (&StoredReceipt, _)| {
        line(receipt, Placement::InExcerpt(Inclusion { leaf: receipt.leaf, size, path }))
    };
    receipts.iter().zip(paths).map(prove).collect()
}

fn in_export(receipt: &StoredReceipt, size: i64) -> Result<String> {
    line(receipt, Placement::InExport { continued: receipt.next_leaf.is_some_and(|leaf| leaf < size) })
}

fn line(receipt: &StoredReceipt, placement: Placement) -> Result<String> {
    Ok(receipt_line(&receipt.signed, receipt.payload.as_deref(), placement)?)
}
