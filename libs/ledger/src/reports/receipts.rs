//! Receipts as auditors get them.

use std::ops::Range;

use remit_contract::{ActionId, Tenant, Timestamp, limits};
use remit_evidence::Signed;

use crate::database::{Row, Select};
use crate::{Ledger, Result};

const PAGE_RECEIPTS: usize = 256;

/// The columns that [`StoredReceipt::read`] takes, of a table called `own`.
const SELECT: &str = "SELECT body, signature, payload, tenant, leaf,
    (SELECT next.leaf FROM receipts AS next WHERE next.chain = own.chain AND next.sequence = own.sequence + 1)";

/// A receipt as it was signed, with what is kept beside it.
#[derive(Debug)]
pub struct StoredReceipt {
    pub signed: Signed,
    pub payload: Option<String>,
    pub tenant: Option<Tenant>,
    /// Its place in the log.
    pub leaf: i64,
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
    pub async fn receipts_around(&self, action: &ActionId) -> Result<Vec<StoredReceipt>> {
        let origin = Select::new("SELECT origin FROM receipts WHERE origin IS NOT NULL AND action =").bind(action);
        let origin: Option<ActionId> = self.first(origin.limit(1)).await?;
        let first = origin.as_ref().unwrap_or(action);
        let select = Select::new(SELECT).push("FROM receipts AS own WHERE action =").bind(first).push("OR origin =");
        self.receipts(select.bind(first).push("ORDER BY own.leaf")).await
    }

    /// The leaf of the last receipt of `tenants` in a log of `size`.
    pub async fn last_leaf_of(&self, tenants: &[Tenant], size: i64) -> Result<Option<i64>> {
        let select = Select::new("SELECT leaf FROM receipts WHERE leaf <").bind(size).and_in("tenant", Some(tenants));
        self.first(select.push("ORDER BY leaf DESC LIMIT 1")).await
    }

    /// The time of the last receipt that the log had with `size` of them.
    pub async fn time_at(&self, size: i64) -> Result<Option<Timestamp>> {
        self.first(Select::new("SELECT at FROM receipts WHERE leaf =").bind(size - 1)).await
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
            next_leaf: row.take()?,
        })
    }
}
