//! Receipts, chained per task tree.

use std::ops::Range;

use remit_contract::{ActionId, Digest, Tenant, Timestamp};
use remit_evidence::{Receipt, Signed};

use crate::sql::Sql;
use crate::{Connection, Locked, Result, Session};

/// The last receipt of a chain.
#[derive(Clone, Copy, Debug)]
pub struct ChainHead {
    pub sequence: i64,
    pub at: Timestamp,
    pub link: Digest,
}

#[derive(Debug)]
pub struct StoredReceipt {
    pub signed: Signed,
    pub payload: Option<String>,
    pub tenant: Option<String>,
    /// Its place in the log, once it has been folded in.
    pub leaf: Option<i64>,
    /// That of the next receipt of its chain.
    pub next_leaf: Option<i64>,
}

/// Payloads can be large, so they are read a few at a time.
const EXPORT_PAGE_ROWS: usize = 32;

const SELECT: &str = "SELECT body, signature, payload, tenant, leaf,
    (SELECT next.leaf FROM receipts AS next WHERE next.chain = own.chain AND next.sequence = own.sequence + 1)
    FROM receipts AS own";

impl<C: Connection> Session<C> {
    pub async fn chain_head(&mut self, chain: &str) -> Result<Option<ChainHead>> {
        let row = head(chain).optional::<(i64, i64, String)>(self.connection()).await?;
        Ok(row.map(|(sequence, at, body)| ChainHead {
            sequence,
            at: Timestamp::from_millis(at),
            link: Receipt::link(&body),
        }))
    }

    /// The first page of the log's receipts in `leaves`.
    pub async fn receipts_at(&mut self, leaves: Range<i64>, tenants: Option<&[Tenant]>) -> Result<Vec<StoredReceipt>> {
        let find = Sql::new(SELECT).then("WHERE leaf >= $1 AND leaf < $2").bind(leaves.start).bind(leaves.end);
        self.find_receipts(find.and("tenant IN ({list})", tenants).then("ORDER BY own.leaf").limit(EXPORT_PAGE_ROWS))
            .await
    }

    /// The leaf of the last receipt of `tenants` in a log of `size`.
    pub async fn last_leaf_of(&mut self, tenants: &[Tenant], size: i64) -> Result<Option<i64>> {
        let find = Sql::new("SELECT leaf FROM receipts WHERE leaf < $1").bind(size);
        let find = find.and("tenant IN ({list})", Some(tenants)).then("ORDER BY leaf DESC LIMIT 1");
        Ok(find.optional::<(i64,)>(self.connection()).await?.map(|(leaf,)| leaf))
    }

    /// Those of `action`, and of whatever was prepared, committed or compensated with it. Oldest first.
    pub async fn receipts_around(&mut self, action: &ActionId) -> Result<Vec<StoredReceipt>> {
        let origin = Sql::new("SELECT origin FROM receipts WHERE action = $1 AND origin IS NOT NULL LIMIT 1");
        let origin = origin.bind(action).column::<ActionId>(self.connection()).await?.pop();
        let find = Sql::new(SELECT).then("WHERE action = $1 OR origin = $1 ORDER BY at, chain, sequence");
        self.find_receipts(find.bind(origin.as_ref().unwrap_or(action))).await
    }

    async fn find_receipts(&mut self, find: Sql) -> Result<Vec<StoredReceipt>> {
        let read = |(body, signature, payload, tenant, leaf, next_leaf)| StoredReceipt {
            signed: Signed { body, signature },
            payload,
            tenant,
            leaf,
            next_leaf,
        };
        Ok(find.all(self.connection()).await?.into_iter().map(read).collect())
    }
}

impl Locked {
    pub async fn add_receipt(&mut self, receipt: &Receipt, signed: Signed, payload: String) -> Result<()> {
        let action = receipt.action.as_ref();
        Sql::new(
            "INSERT INTO receipts (chain, sequence, at, tenant, action, origin, body, signature, payload)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
        )
        .bind(receipt.chain())
        .bind(receipt.sequence)
        .bind(receipt.at)
        .bind(receipt.tenant.as_ref())
        .bind(action.map(|action| &action.id))
        .bind(action.filter(|action| action.follows.is_some()).and_then(|action| action.origin.as_ref()))
        .bind(signed.body)
        .bind(signed.signature)
        .bind(payload)
        .queue(self.connection())
        .await
    }
}

pub(crate) fn head(chain: &str) -> Sql {
    Sql::new("SELECT sequence, at, body FROM receipts WHERE chain = $1 ORDER BY sequence DESC LIMIT 1").bind(chain)
}
