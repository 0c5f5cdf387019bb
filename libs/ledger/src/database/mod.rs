//! Connections, and the little in which the two databases differ. Nothing here knows a table.

pub mod pool;

mod postgres;
pub(crate) mod select;
mod sqlite;
pub(crate) mod statement;
pub(crate) mod value;

use std::time::Duration;

use self::select::Select;
use self::statement::Statement;
use self::value::Value;

/// One thing to do on a connection. The steps of a list are sent together, in one round trip.
#[derive(Debug)]
pub(crate) enum Step {
    /// Begins a transaction, in which the server ends any statement that takes longer than this.
    Begin(TransactionMode, Duration),
    /// Takes each lock until the transaction ends, in this order. SQLite has one writer, which is every lock at once.
    Lock(Vec<(i64, LockMode)>),
    /// Runs a statement for all of these rows.
    Run(&'static Statement, Vec<Vec<Value>>),
    Select(Select),
    /// Statements that take no values and give no rows.
    Script(&'static str),
    Commit,
}

/// What a transaction is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum TransactionMode {
    /// It finds rows by their keys, and changes them.
    Write,
    /// It finds rows by their keys, all as they were at one moment.
    Read,
    /// It searches, so the database plans each statement for its values.
    Report,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LockMode {
    Shared,
    Exclusive,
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

impl DatabaseError {
    /// Whether the other connections to this server are likely to be of no use either.
    pub(crate) fn affects_whole_server(&self) -> bool {
        matches!(self, Self::Disconnected(_) | Self::TimedOut(_) | Self::ReadOnly)
    }
}
