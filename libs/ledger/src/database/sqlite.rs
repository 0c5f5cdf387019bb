//! Steps on SQLite, on a thread that may block.

use std::path::Path;
use std::time::{Duration, Instant};

use remit_types::limits;
use rusqlite::types::{ToSqlOutput, ValueRef};
use rusqlite::{ErrorCode, ToSql, params_from_iter};

use super::value::{Row, SqlValue};
use super::{Step, TransactionMode};
use crate::error::DatabaseError;

const WRITER_PRAGMAS: &str =
    "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON";
const READER_PRAGMAS: &str = "PRAGMA query_only = ON";
/// More statements than the ledger has, so that none is prepared twice.
const STATEMENT_CACHE_SIZE: usize = 128;
const PRAGMA_RETRY_DELAY: Duration = Duration::from_millis(10);

/// It holds `None` while steps run on another thread, and for good if their caller stops waiting.
#[derive(Debug)]
pub(super) struct SqliteConnection(Option<rusqlite::Connection>);

impl SqliteConnection {
    pub(super) async fn open(path: &Path, writes: bool) -> Result<Self, DatabaseError> {
        let path = path.to_owned();
        blocking(move || {
            let connection = rusqlite::Connection::open(path)?;
            connection.busy_timeout(limits::LEDGER_STATEMENT.duration())?;
            connection.set_prepared_statement_cache_capacity(STATEMENT_CACHE_SIZE);
            set_pragmas(&connection, if writes { WRITER_PRAGMAS } else { READER_PRAGMAS })?;
            Ok(Self(Some(connection)))
        })
        .await
    }

    /// Gives the rows of each step.
    pub(super) async fn run(&mut self, steps: Vec<Step>) -> Result<Vec<Vec<Row>>, DatabaseError> {
        let connection = self.0.take().ok_or_else(|| DatabaseError::Disconnected("it was given up on".to_owned()))?;
        let (answers, connection) = blocking(move || {
            let answers = steps.iter().map(|step| run(&connection, step)).collect::<Result<_, _>>()?;
            Ok((answers, connection))
        })
        .await?;
        self.0 = Some(connection);
        Ok(answers)
    }
}

/// A restored copy is not in WAL mode, and SQLite does not wait for the lock that changing the mode takes. So services
/// that start together would fail on each other.
fn set_pragmas(connection: &rusqlite::Connection, pragmas: &str) -> rusqlite::Result<()> {
    let give_up_at = Instant::now() + limits::LEDGER_STATEMENT.duration();
    loop {
        match connection.execute_batch(pragmas) {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && Instant::now() < give_up_at => {
                std::thread::sleep(PRAGMA_RETRY_DELAY);
            }
            done => return done,
        }
    }
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> rusqlite::Result<T> + Send + 'static,
) -> Result<T, DatabaseError> {
    Ok(tokio::task::spawn_blocking(work).await.map_err(|error| DatabaseError::Disconnected(error.to_string()))??)
}

fn run(connection: &rusqlite::Connection, step: &Step) -> rusqlite::Result<Vec<Row>> {
    let mut found = Vec::new();
    match step {
        Step::Begin(TransactionMode::Write, _) => connection.execute_batch("BEGIN IMMEDIATE")?,
        Step::Begin(..) => connection.execute_batch("BEGIN")?,
        Step::Lock(_) => {}
        Step::Script(text) => connection.execute_batch(text)?,
        Step::Commit => connection.execute_batch("COMMIT")?,
        Step::Select(select) => query(&mut connection.prepare(&select.text)?, &select.values, &mut found)?,
        Step::Run(statement, rows) => {
            let mut prepared = connection.prepare_cached(&statement.for_sqlite())?;
            for (row, place) in rows.iter().zip(1_i64..) {
                query(&mut prepared, row.iter().chain([&SqlValue::Integer(place)]), &mut found)?;
            }
        }
    }
    Ok(found)
}

fn query<'a>(
    statement: &mut rusqlite::Statement<'_>,
    values: impl IntoIterator<Item = &'a SqlValue>,
    found: &mut Vec<Row>,
) -> rusqlite::Result<()> {
    let columns = statement.column_count();
    let mut rows = statement.query(params_from_iter(values))?;
    while let Some(row) = rows.next()? {
        found.push(Row::new((0..columns).map(|at| read(row, at)).collect::<Result<_, _>>()?));
    }
    Ok(())
}

fn read(row: &rusqlite::Row<'_>, at: usize) -> rusqlite::Result<SqlValue> {
    Ok(match row.get_ref(at)? {
        ValueRef::Null => SqlValue::Null,
        ValueRef::Text(_) => SqlValue::Text(row.get(at)?),
        ValueRef::Blob(bytes) => SqlValue::Bytes(bytes.to_vec()),
        // A float, which a sum that has overflowed becomes, is an error.
        ValueRef::Integer(_) | ValueRef::Real(_) => SqlValue::Integer(row.get(at)?),
    })
}

impl ToSql for SqlValue {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok(ToSqlOutput::Borrowed(match self {
            Self::Null => ValueRef::Null,
            Self::Integer(integer) => ValueRef::Integer(*integer),
            Self::Text(text) => ValueRef::Text(text.as_bytes()),
            Self::Bytes(bytes) => ValueRef::Blob(bytes),
        }))
    }
}

impl From<rusqlite::Error> for DatabaseError {
    fn from(error: rusqlite::Error) -> Self {
        // Displaying the first kind would quote the whole statement.
        let message =
            if let rusqlite::Error::SqlInputError { msg, .. } = &error { msg.clone() } else { error.to_string() };
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy) => Self::Busy(message),
            Some(ErrorCode::SystemIoFailure | ErrorCode::CannotOpen) => Self::Disconnected(message),
            // It has no code of its own.
            _ if message.starts_with("no such table") => Self::MissingTable(message),
            _ => Self::Rejected(message),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_restored_file_opens_while_another_process_is_opening_it() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("ledger.db");
        let other = rusqlite::Connection::open(&path).unwrap();
        other.execute_batch("CREATE TABLE a (b); BEGIN IMMEDIATE").unwrap();

        let finish = async {
            tokio::time::sleep(Duration::from_millis(200)).await;
            other.execute_batch("COMMIT").unwrap();
        };
        let (opened, ()) = tokio::join!(SqliteConnection::open(&path, true), finish);
        opened.unwrap();
    }
}
