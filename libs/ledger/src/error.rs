//! Why the ledger could not be used.

use std::fmt::Display;

use remit_contract::{ContractError, Period};

use crate::DatabaseError;

/// It can be cloned, because one failure may be the answer to every decision in a transaction.
#[derive(Clone, Debug, thiserror::Error)]
pub enum LedgerError {
    #[error("the database failed: {0}")]
    Database(#[from] DatabaseError),
    #[error("the ledger cannot be migrated: migration {0} is not the one that made its tables. Restore a backup")]
    Migration(i64),
    #[error(
        "the ledger's tables are missing or older than this version of Remit. Run `remit migrate`, with --grant if the services have roles"
    )]
    Behind,
    #[error("this role may not read the ledger's tables. Run `remit migrate --grant` as their owner")]
    NoRights,
    #[error("the ledger was written by a newer version of Remit. Upgrade this one")]
    Ahead,
    #[error("the ledger may have lost records, and is on hold")]
    OnHold,
    #[error(
        "this ledger belongs to another deployment, `{0}`. Use that deployment's keys or state folder, or give this one a database of its own"
    )]
    OtherDeployment(String),
    #[error(
        "this ledger has receipts signed by {0}, which the keyring does not list. It belongs to another deployment, or the keyring is out of date"
    )]
    UnknownSigner(String),
    #[error("this machine's clock is {0} away from the ledger's. Check that both keep time")]
    ClockSkew(Period),
    #[error("the archive does not go on from this ledger's earlier ones, or is of another log. Check --database")]
    ForeignArchive,
    #[error("{0}")]
    Address(String),
    #[error("the ledger holds something that cannot be read: {0}")]
    Unreadable(String),
    /// A decision needs a row or a lock that its plan left out. It is run again with them, so no caller meets this.
    #[error("a decision kept asking for more rows")]
    Incomplete,
}

/// What using the ledger gives.
pub type Result<T, E = LedgerError> = std::result::Result<T, E>;

impl LedgerError {
    /// Finishes "Remit could not …".
    pub fn what_failed(&self) -> &'static str {
        match self {
            Self::OnHold => {
                "write to its ledger, which may have lost records and waits for an operator (`remit restore show`)"
            }
            Self::ClockSkew(_) => "take this on, because its clock disagrees with its ledger's",
            _ => "use its ledger",
        }
    }

    pub(crate) fn unreadable(problem: impl Display) -> Self {
        Self::Unreadable(problem.to_string())
    }
}

impl From<serde_json::Error> for LedgerError {
    fn from(error: serde_json::Error) -> Self {
        Self::unreadable(error)
    }
}

impl From<ContractError> for LedgerError {
    fn from(error: ContractError) -> Self {
        Self::unreadable(error)
    }
}
