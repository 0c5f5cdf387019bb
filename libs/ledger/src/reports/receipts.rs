//! Receipts as auditors get them.

use std::ops::Range;

use remit_evidence::keys::Signed;
use remit_types::limits;
use remit_types::names::{ActionId, Tenant};
use remit_types::time::Timestamp;

use crate::database::select::Select;
use crate::database::value::Row;
use crate::error::Result;
use crate::ledger::Ledger;

const PAGE_RECEIPTS: usize = 256;

/// The columns that [`StoredReceipt::read`] takes, of a table called `own`.
const SELECT: &str = "SELECT body, signature, payload, tenant, leaf, sequence,
    (SELECT leaf FROM receipts AS earlier WHERE earlier.chain = own.chain AND earlier.sequence < own.sequence
     ORDER BY earlier.sequence DESC LIMIT 1),
    (SELECT next.leaf FROM receipts AS next WHERE next.chain = own.chain AND next.sequence = own.sequence + 1)";

/// A receipt as it was signed, with what is kept beside it.
#[derive(Debug)]
pub struct StoredReceipt {
    /// The signed bytes, and their signature.
    pub signed: Signed,
    /// As JSON. `None` once it has been erased.
    pub payload: Option<String>,
    /// `None` where it concerns every tenant.
    pub tenant: Option<Tenant>,
    /// Its place in the log.
    pub leaf: i64,
    /// Its place in its chain.
    pub sequence: i64,
    /// The leaf of the nearest earlier receipt of its chain that the ledger has.
    pub earlier_leaf: Option<i64>,
    /// That of the next receipt of its chain.
    pub next_leaf: Option<i64>,
}

impl Ledger {
    /// The first page of the log's receipts in `leaves`. It is short if they are large, and empty only at the end.
    pub async fn receipts_at(&self, leaves: Range<i64>, tenants: Option<&[Tenant]>) -> Result<Vec<StoredReceipt>> {
        let select = Select::new(SELECT).push(
            "FROM (SELECT *, SUM(bytes) OVER (ORDER BY leaf) - bytes AS bytes_before FROM (
                 SELECT *, octet_length(body) + COALESCE(octet_length(payload), 0) AS bytes FROM receipts WHERE leaf >=",
        );
        let select = select.bind(leaves.start).and("leaf <", Some(leaves.end)).and_in("tenant", tenants);
        let select = select.push("ORDER BY leaf").limit(PAGE_RECEIPTS).push(") AS first) AS own WHERE bytes_before <");
        self.receipts(select.bind(limits::PAGE_BYTES).push("ORDER BY own.leaf")).await
    }

    /// Those of `action`, and of whatever was prepared, committed or compensated with it. Oldest first.
    pub async fn receipts_of_series(&self, action: &ActionId) -> Result<Vec<StoredReceipt>> {
        let first = &self.origin_of(action).await?;
        let select = Select::new(SELECT).push("FROM receipts AS own WHERE action =").bind(first).push("OR origin =");
        self.receipts(select.bind(first).push("ORDER BY own.leaf")).await
    }

    /// Whether the tree in which the series of `action` began has nothing in archives. If so, neither has the series.
    pub async fn has_whole_series_of(&self, action: &ActionId) -> Result<bool> {
        let select = Select::new(
            "SELECT 1 FROM receipts WHERE sequence = 0 AND leaf >= (SELECT archived_size FROM log)
             AND chain = (SELECT chain FROM receipts WHERE action =",
        );
        Ok(!self.select(select.bind(&self.origin_of(action).await?).push("LIMIT 1)")).await?.is_empty())
    }

    /// The leaf of the last receipt of `tenants` in a log of `size`, unless it has been archived.
    pub async fn last_leaf_of(&self, tenants: &[Tenant], size: i64) -> Result<Option<i64>> {
        let select = Select::new("SELECT leaf FROM receipts WHERE leaf >= (SELECT archived_size FROM log) AND leaf <");
        self.select_first(select.bind(size).and_in("tenant", Some(tenants)).push("ORDER BY leaf DESC LIMIT 1")).await
    }

    /// A time at which the log had `size` receipts: that of the last, unless the archives end with it.
    pub async fn time_at(&self, size: i64) -> Result<Option<Timestamp>> {
        let select = Select::new("SELECT COALESCE((SELECT at FROM receipts WHERE leaf =").bind(size - 1);
        let select = select.push("), (SELECT archived_until FROM log WHERE archived_size > 0 AND archived_size =");
        Ok(self.select_first(select.bind(size).push("))")).await?.flatten())
    }

    async fn origin_of(&self, action: &ActionId) -> Result<ActionId> {
        let origin = Select::new("SELECT origin FROM receipts WHERE origin IS NOT NULL AND action =").bind(action);
        Ok(self.select_first(origin.limit(1)).await?.unwrap_or_else(|| action.clone()))
    }

    async fn receipts(&self, select: Select) -> Result<Vec<StoredReceipt>> {
        self.select(select).await?.into_iter().map(StoredReceipt::read).collect()
    }
}

impl StoredReceipt {
    fn read(mut row: Row) -> Result<Self> {
        Ok(Self {
            signed: Signed { body: row.take()?, signature: row.take()? },
            payload: row.take()?,
            tenant: row.take()?,
            leaf: row.take()?,
            sequence: row.take()?,
            earlier_leaf: row.take()?,
            next_leaf: row.take()?,
        })
    }
}
