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
use self::value::SqlValue;

/// One thing to do on a connection. The steps of a list are sent together, in one round trip.
#[derive(Debug)]
pub(crate) enum Step {
    /// Begins a transaction, in which the server ends any statement that takes longer than this.
    Begin(TransactionMode, Duration),
    /// Takes each lock until the transaction ends, in this order. SQLite has one writer, which is every lock at once.
    Lock(Vec<(i64, LockMode)>),
    /// Runs a statement for all of these rows.
    Run(&'static Statement, Vec<Vec<SqlValue>>),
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
