//! What is open or late in the ledger, for metrics. Each query reads an index of only such rows.

use remit_contract::{ActionId, State, Timestamp};

use crate::database::Select;
use crate::{Ledger, LedgerError, Result};

/// Of the whole ledger.
#[derive(Debug)]
pub struct Vitals {
    /// When the action was due that has waited longest for an executor.
    pub earliest_due: Option<Timestamp>,
    /// When the oldest thing happened that has no receipt yet, or whose receipt is not in the Merkle tree.
    pub earliest_unlogged: Option<Timestamp>,
    pub open_reviews: i64,
    pub stop_switches: i64,
    pub is_on_hold: bool,
}

impl Ledger {
    /// All in one round trip.
    pub async fn vitals(&self) -> Result<Vitals> {
        let select = Select::new(
            "SELECT (SELECT MIN(due_at) FROM actions WHERE due_at IS NOT NULL),
                    (SELECT MIN(at) FROM (SELECT at FROM receipts WHERE leaf = (SELECT size FROM log)
                                          UNION ALL SELECT MIN(at) FROM task_events) AS unlogged),
                    (SELECT COUNT(*) FROM reviews), (SELECT COUNT(*) FROM stops), (SELECT COUNT(*) FROM hold)",
        );
        let mut row = self.select(select).await?.pop().ok_or_else(|| LedgerError::unreadable("a count has no row"))?;
        Ok(Vitals {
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
        Ok((row.take()?, row.take::<Option<ActionId>>()?.map(|oldest| oldest.made_at())))
    }
}
