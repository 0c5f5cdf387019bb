//! What is open or late in the ledger, for metrics. Each query reads an index of only such rows.

use remit_types::names::ActionId;
use remit_types::outcome::State;
use remit_types::time::Timestamp;

use crate::database::select::Select;
use crate::error::{LedgerError, Result};
use crate::ledger::Ledger;

/// Figures for the whole ledger, whichever replica reads them.
#[derive(Debug)]
pub struct LedgerMetrics {
    /// When the action was due that has waited longest for an executor.
    pub earliest_due: Option<Timestamp>,
    /// When the oldest thing happened that has no receipt yet, or whose receipt is not in the Merkle tree.
    pub earliest_unlogged: Option<Timestamp>,
    /// How many reviews nobody has closed.
    pub open_reviews: i64,
    /// How many stop switches are on.
    pub stop_switches: i64,
    /// Whether a hold has been stored.
    pub is_on_hold: bool,
}

impl Ledger {
    /// Reads all the figures in one round trip.
    pub async fn metrics(&self) -> Result<LedgerMetrics> {
        let select = Select::new(
            "SELECT (SELECT MIN(due_at) FROM actions WHERE due_at IS NOT NULL),
                    (SELECT MIN(at) FROM (SELECT at FROM receipts WHERE leaf = (SELECT size FROM log)
                                          UNION ALL SELECT MIN(at) FROM task_events) AS unlogged),
                    (SELECT COUNT(*) FROM reviews), (SELECT COUNT(*) FROM stops), (SELECT COUNT(*) FROM hold)",
        );
        let mut row = self.select(select).await?.pop().ok_or_else(|| LedgerError::unreadable("a count has no row"))?;
        Ok(LedgerMetrics {
            earliest_due: row.take()?,
            earliest_unlogged: row.take()?,
            open_reviews: row.take()?,
            stop_switches: row.take()?,
            is_on_hold: row.take()?,
        })
    }

    /// How many actions are in an open `state`, and when the oldest was proposed.
    pub async fn open_actions(&self, state: State) -> Result<(i64, Option<Timestamp>)> {
        let select =
            Select::new("SELECT COUNT(*), MIN(id) FROM actions WHERE state <> 'committed' AND state =").bind(state);
        let Some(mut row) = self.select(select).await?.pop() else { return Ok((0, None)) };
        let count = row.take()?;
        let oldest: Option<ActionId> = row.take()?;
        Ok((count, oldest.map(|oldest| oldest.created_at())))
    }
}
