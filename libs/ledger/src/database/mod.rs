//! Connections, and the little in which the two databases differ. Nothing here knows a table.

mod pool;
mod postgres;
mod select;
mod sqlite;
mod statement;
mod value;

use std::time::Duration;

pub use self::pool::Purpose;
pub(crate) use self::pool::{Lease, Pool};
pub(crate) use self::select::Select;
pub(crate) use self::statement::{Kind, Statement};
pub(crate) use self::value::{FromValue, Row, Value, values};

/// One thing to do on a connection. The steps of a list are sent together, in one round trip.
#[derive(Debug)]
pub(crate) enum Step {
    /// Begins a transaction, in which the server ends any statement that takes longer than this.
    Begin(Access, Duration),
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
pub(crate) enum Access {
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
    /// The same may be true of the commit here.
    #[error("it gave no answer within {0:?}")]
    Silent(Duration),
    #[error("it takes no writes. It may be a standby")]
    ReadOnly,
    #[error("it is too busy: {0}")]
    Busy(String),
    #[error("a table is missing: {0}")]
    MissingTable(String),
    #[error("{0}")]
    Forbidden(String),
    /// It would not run a statement, and has kept nothing of the transaction.
    #[error("{0}")]
    Rejected(String),
}

impl DatabaseError {
    /// Whether the other connections to this server are likely to be of no use either.
    pub(crate) fn is_of_the_server(&self) -> bool {
        matches!(self, Self::Disconnected(_) | Self::Silent(_) | Self::ReadOnly)
    }
}
