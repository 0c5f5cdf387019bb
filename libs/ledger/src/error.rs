//! Why the ledger could not be used.

use std::fmt::Display;
use std::time::Duration;

use remit_contract::task::contract::ContractError;
use remit_types::time::Period;

/// Why the ledger could not be used. It is `Clone` because one failure may be the answer to every decision in a
/// transaction.
#[derive(Clone, Debug, thiserror::Error)]
pub enum LedgerError {
    /// A round trip failed.
    #[error("the database failed: {0}")]
    Database(#[from] DatabaseError),
    /// The migration of this version was applied with another checksum than it has now.
    #[error("the ledger cannot be migrated: migration {0} is not the one that made its tables. Restore a backup")]
    MigrationChanged(i64),
    /// Some migration has not been applied yet.
    #[error(
        "the ledger's tables are missing or older than this version of Remit. Run `remit migrate`, with --grant if the services have roles"
    )]
    SchemaTooOld,
    /// The role may not even read which migrations have been applied.
    #[error("this role may not read the ledger's tables. Run `remit migrate --grant` as their owner")]
    NoPrivileges,
    /// A migration has been applied that this version does not know.
    #[error("the ledger was written by a newer version of Remit. Upgrade this one")]
    SchemaTooNew,
    /// Commits may have been lost, and no operator has accepted that yet.
    #[error("the ledger may have lost records, and is on hold")]
    OnHold,
    /// The receipts were signed for the deployment with this name.
    #[error(
        "this ledger belongs to another deployment, `{0}`. Use that deployment's keys or state folder, or give this one a database of its own"
    )]
    OtherDeployment(String),
    /// This public key has signed receipts, and is not an executor's in the keyring.
    #[error(
        "this ledger has receipts signed by {0}, which the keyring does not list. It belongs to another deployment, or the keyring is out of date"
    )]
    UnknownSigner(String),
    /// The two clocks differ by this much, which is more than is allowed.
    #[error("this machine's clock is {0} away from the ledger's. Check that both keep time")]
    ClockSkew(Period),
    /// The archive's first leaf or root does not match the ledger's log.
    #[error("the archive does not go on from this ledger's earlier ones, or is of another log. Check --database")]
    ForeignArchive,
    /// The PostgreSQL address, or a setting that goes with it, cannot be used.
    #[error("{0}")]
    InvalidAddress(String),
    /// A row or a stored document is not what the code expects.
    #[error("the ledger holds something that cannot be read: {0}")]
    Unreadable(String),
    /// A decision needs a row or a lock that its plan left out. It is run again with them, so no caller meets this.
    #[error("a decision kept asking for more rows")]
    Incomplete,
}

/// How a round trip failed.
#[derive(Clone, Debug, thiserror::Error)]
pub enum DatabaseError {
    /// The connection is lost, or none could be made. A commit that was sent may have been kept.
    #[error("{0}")]
    Disconnected(String),
    /// No answer came by the deadline. A commit that was sent may have been kept.
    #[error("it gave no answer within {0:?}")]
    TimedOut(Duration),
    /// The server refused a write, or is in recovery.
    #[error("it takes no writes. It may be a standby")]
    ReadOnly,
    /// No connection, lock or turn in the queue came free in time. Nothing was kept.
    #[error("it is too busy: {0}")]
    Busy(String),
    /// The ledger has not been migrated.
    #[error("a table is missing: {0}")]
    MissingTable(String),
    /// The role lacks a privilege that a statement needs.
    #[error("{0}")]
    Forbidden(String),
    /// It would not run a statement, and has kept nothing of the transaction.
    #[error("{0}")]
    Rejected(String),
}

/// The result of using the ledger.
pub type Result<T, E = LedgerError> = std::result::Result<T, E>;

impl LedgerError {
    /// Words for a caller, which finish the sentence "Remit could not …" and reveal nothing of the database.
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

impl DatabaseError {
    /// Whether the other connections to this server are likely to be of no use either.
    pub(crate) fn affects_whole_server(&self) -> bool {
        matches!(self, Self::Disconnected(_) | Self::TimedOut(_) | Self::ReadOnly)
    }
}
