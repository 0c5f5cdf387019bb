//! Receipts as auditors get them.

use std::ops::Range;

use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use remit_evidence::export::{ArchiveHeader, Placement, receipt_line};
use remit_evidence::merkle::InclusionProof;
use remit_evidence::person::VerifiedPerson;
use remit_ledger::Ledger;
use remit_ledger::error::LedgerError;
use remit_ledger::reports::{ReceiptFilter, StoredReceipt};
use remit_ledger::tables::log::ArchivedPrefix;
use remit_ledger::transaction::Transaction;
use remit_ledger::transaction::snapshot::ReadSet;
use remit_types::names::{ActionId, Tenant};

use super::log_end::LogEnd;
use crate::error::{ExecutorError, Result};
use crate::store::ExecutorStore;

const LACKS_HASHES: &str = "the log lacks some of its hashes";

/// One page of the receipts that match a search.
pub(crate) struct SearchPage {
    pub(crate) receipts: Vec<String>,
    /// The place to go on from.
    pub(crate) next: Option<i64>,
    pub(crate) archived: Option<ArchivedPrefix>,
}

/// The receipts of an action, and of whatever was prepared, committed or compensated with it.
struct Series {
    receipts: Vec<StoredReceipt>,
    /// Set if some of them may be in archives.
    archived: Option<ArchivedPrefix>,
}

impl ExecutorStore {
    /// The receipts that are not archived, a page at a time, and then a checkpoint. For only some `tenants`, it is an
    /// excerpt.
    pub(crate) async fn export(
        &self,
        tenants: Option<Vec<Tenant>>,
        end: LogEnd,
    ) -> Result<impl Stream<Item = Result<String>> + use<>> {
        let LogEnd { size, checkpoint } = end;
        let (archived, first_line) = self.start_of_export(tenants.is_some()).await?;
        let first_leaf = archived.map_or(0, |archived| archived.size);
        let start = (self.ledger.clone(), tenants, first_leaf);
        let pages = stream::try_unfold(start, move |(ledger, tenants, leaf)| async move {
            let page = ledger.receipts_at(leaf..size, tenants.as_deref()).await?;
            let Some(last_leaf) = page.last().map(|receipt| receipt.leaf) else { return Ok(None) };
            let lines = match tenants {
                Some(_) => with_proofs(&ledger, &page, size).await?,
                None => page.iter().map(|receipt| export_line(receipt, first_leaf..size)).collect::<Result<_>>()?,
            };
            Ok::<_, ExecutorError>(Some((lines, (ledger, tenants, last_leaf + 1))))
        });
        let ledger = self.ledger.clone();
        let last_line = async move {
            if ledger.archived().await? != archived {
                return Err(ExecutorError::Inconsistent("receipts were archived during the export. Export again"));
            }
            Ok(checkpoint)
        };
        let receipts = pages.map_ok(|lines| stream::iter(lines).map(Ok)).try_flatten();
        Ok(stream::iter(first_line).map(Ok).chain(receipts).chain(stream::once(last_line)))
    }

    pub(crate) async fn search(
        &self,
        filter: &ReceiptFilter,
        before: Option<i64>,
        max_receipts: usize,
    ) -> Result<SearchPage> {
        self.flush_log().await?;
        let read_bounds = |view: &Transaction<'_>| view.log().map(|log| (log.tree.size(), view.archived()));
        let (size, archived) = self.ledger.view(None, ReadSet::default().log(), read_bounds).await?;
        let leaves = archived.map_or(0, |archived| archived.size)..size;
        let (receipts, next) = self.ledger.search_receipts(filter, before, leaves, max_receipts).await?;
        Ok(SearchPage { receipts, next, archived })
    }

    /// The receipts of an action and of its series, as lines. Also returns the archived part of the log, if earlier
    /// receipts may be there.
    pub(crate) async fn receipts_of_action(
        &self,
        person: &VerifiedPerson,
        action: &ActionId,
    ) -> Result<(Vec<String>, Option<ArchivedPrefix>)> {
        let Series { receipts, archived } = self.series_of(person, action).await?;
        Ok((receipts.iter().map(|receipt| to_line(receipt, Placement::Alone)).collect::<Result<_>>()?, archived))
    }

    /// The lines that prove an action's receipts to be in the log that ends at `end`.
    pub(crate) async fn prove(&self, person: &VerifiedPerson, action: &ActionId, end: LogEnd) -> Result<Vec<String>> {
        let LogEnd { size, checkpoint } = end;
        let Series { mut receipts, archived } = self.series_of(person, action).await?;
        let mut lines = Vec::new();
        if let Some(ArchivedPrefix { size: first_leaf, until }) = archived {
            receipts.retain(|receipt| receipt.leaf >= first_leaf);
            if receipts.is_empty() {
                return Err(ExecutorError::Archived(action.clone(), until));
            }
            lines.push(ArchiveHeader { until, log: None }.into_line()?);
        }
        receipts.retain(|receipt| receipt.leaf < size);
        if receipts.is_empty() {
            return Err(ExecutorError::InvalidOperation(format!(
                "that checkpoint is older than {action}. Use a later one"
            )));
        }
        lines.extend(with_proofs(&self.ledger, &receipts, size).await?);
        lines.push(checkpoint);
        Ok(lines)
    }

    /// What is archived, and the line that says so. That of an excerpt does not count other tenants' receipts.
    async fn start_of_export(&self, is_excerpt: bool) -> Result<(Option<ArchivedPrefix>, Option<String>)> {
        let start = self.ledger.view(None, ReadSet::default(), move |view| {
            let Some(archived) = view.archived() else { return Ok((None, None)) };
            let tree = view.tree_at(archived.size)?.ok_or(ExecutorError::Inconsistent(LACKS_HASHES))?;
            let log = if is_excerpt { None } else { Some(tree) };
            Ok((Some(archived), Some(ArchiveHeader { until: archived.until, log }.into_line()?)))
        });
        start.await
    }

    /// Loads those receipts of the series that `person` may see. It is an error if there are none.
    async fn series_of(&self, person: &VerifiedPerson, action: &ActionId) -> Result<Series> {
        let mut receipts = self.ledger.receipts_of_series(action).await?;
        receipts.retain(|receipt| person.covers(receipt.tenant.as_ref()));
        let archived = self.ledger.archived().await?;
        if receipts.is_empty() {
            return Err(match archived {
                Some(archived) => ExecutorError::Archived(action.clone(), archived.until),
                None => ExecutorError::not_found(format!("receipt of {action}")),
            });
        }
        if archived.is_some() && !self.ledger.has_whole_series_of(action).await? {
            return Ok(Series { receipts, archived });
        }
        Ok(Series { receipts, archived: None })
    }
}

/// The line of each receipt, with its inclusion proof in the log of `size` receipts.
async fn with_proofs(ledger: &Ledger, receipts: &[StoredReceipt], size: i64) -> Result<Vec<String>> {
    let siblings = Vec::from_iter(receipts.iter().map(|receipt| InclusionProof::siblings(receipt.leaf, size)));
    let reads = siblings.iter().fold(ReadSet::default(), |reads, ranges| reads.hashes(ranges));
    let paths = ledger.view(None, reads, move |view| {
        siblings.iter().map(|ranges| view.hashes(ranges)).collect::<Result<Option<Vec<_>>, LedgerError>>()
    });
    let paths = paths.await?.ok_or(ExecutorError::Inconsistent(LACKS_HASHES))?;
    let prove = |(receipt, path): (&StoredReceipt, _)| {
        to_line(receipt, Placement::InExcerpt(InclusionProof { leaf: receipt.leaf, size, path }))
    };
    receipts.iter().zip(paths).map(prove).collect()
}

fn export_line(receipt: &StoredReceipt, leaves: Range<i64>) -> Result<String> {
    let is_exported = |leaf: Option<i64>| leaf.is_some_and(|leaf| leaves.contains(&leaf));
    let resumed = leaves.start > 0 && receipt.sequence > 0 && !is_exported(receipt.earlier_leaf);
    to_line(receipt, Placement::InExport { resumed, continued: is_exported(receipt.next_leaf) })
}

fn to_line(receipt: &StoredReceipt, placement: Placement) -> Result<String> {
    Ok(receipt_line(&receipt.signed, receipt.payload.as_deref(), placement)?)
}
