//! How far the ledger has come, and the ways in which it can be found to have gone back.

use serde::{Deserialize, Serialize};

/// How the ledger is known, or feared, to have lost commits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Loss {
    /// It lacks receipts that a checkpoint covers.
    #[default]
    Receipts,
    /// It lacks an action that was sent.
    SentAction,
    /// A standby has been promoted, and replication was not synchronous.
    Promotion,
}

/// How far the ledger has come. Whatever had a receipt by then had been committed by then.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LogPosition {
    /// It rises each time that an operator accepts a loss.
    pub era: i64,
    /// The number of receipts.
    pub size: i64,
}
