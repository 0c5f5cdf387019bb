//! The ledger: PostgreSQL and SQLite behind one set of queries.
//!
//! A [`Session`] can read. Only a [`Locked`] one, which is a transaction that holds every [`Lock`] it needs, can write.

mod actions;
mod ahead;
mod approvals;
mod database;
mod erasure;
mod knowledge;
mod log;
mod lookup_bytes;
mod notices;
mod pool;
mod receipts;
mod refusals;
mod restore;
mod reviews;
mod rights;
mod search;
mod session;
mod setbacks;
mod sql;
mod stops;
mod tasks;
mod usage;
mod vitals;
mod wire;
mod writers;

pub use actions::{ActionFilter, ActionRecord, Reserved};
pub use ahead::Ahead;
pub use approvals::Waiting;
pub use database::{Ledger, ReadOnlyLedger};
pub use log::Log;
pub use notices::Delivery;
pub use receipts::{ChainHead, StoredReceipt};
pub use restore::Hold;
pub use reviews::{Review, ReviewKind};
pub use rights::WrongRights;
pub use search::{ReceiptFilter, TaskFilter};
pub use session::{Connection, Lock, Locked, Session};
pub use stops::Stopped;
pub use tasks::{Label, TaskStatus};
pub use writers::ObjectVersions;

#[derive(Debug, thiserror::Error)]
pub enum LedgerError {
    #[error("the database failed: {0}")]
    Database(#[from] sqlx::Error),
    #[error("the ledger cannot be migrated: {0}")]
    Migration(#[from] sqlx::migrate::MigrateError),
    #[error(
        "the ledger's tables are missing or older than this version of Remit. Run `remit migrate`, with --grant if the services have roles"
    )]
    Behind,
    #[error("this role may not read the ledger's tables. Run `remit migrate --grant` as their owner")]
    NoRights,
    #[error("the ledger was written by a newer version of Remit. Upgrade this one")]
    Ahead,
    #[error("the ledger is behind a checkpoint that was kept outside it, and is on hold")]
    OnHold,
    #[error(transparent)]
    Location(#[from] remit_contract::LocationError),
    #[error("the ledger holds something that cannot be read: {0}")]
    Unreadable(String),
}

pub type Result<T, E = LedgerError> = std::result::Result<T, E>;

impl LedgerError {
    /// Finishes "Remit could not …".
    pub fn what_failed(&self) -> &'static str {
        match self {
            Self::OnHold => {
                "write to its ledger, which has lost records and waits for an operator (`remit restore show`)"
            }
            _ => "use its ledger",
        }
    }

    fn unreadable(problem: impl std::fmt::Display) -> Self {
        Self::Unreadable(problem.to_string())
    }
}

impl From<serde_json::Error> for LedgerError {
    fn from(error: serde_json::Error) -> Self {
        Self::unreadable(error)
    }
}

impl From<remit_contract::ContractError> for LedgerError {
    fn from(error: remit_contract::ContractError) -> Self {
        Self::unreadable(error)
    }
}
