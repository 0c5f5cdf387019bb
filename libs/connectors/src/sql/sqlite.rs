//! SQLite. Each statement has a connection of its own, and a read's is opened read-only.

use std::path::Path;

use futures_util::TryStreamExt;
use remit_types::json::Json;
use remit_types::number::Number;
use remit_types::raw_json::RawJson;
use sqlx::sqlite::{SqliteColumn, SqliteConnectOptions, SqliteRow};
use sqlx::{
    AssertSqlSafe, Column, ConnectOptions, Either, Executor, Row, SqlSafeStr, SqliteConnection, Statement, TypeInfo,
    ValueRef,
};
use tokio::time::Instant;

use super::columns::{self, JSON_SUFFIX};
use super::error::StatementError;
use super::rows::RowCollector;
use super::run::{OpenTransaction, StatementRun, text_of};

/// How many steps SQLite takes between looks at the clock.
const STEPS_BETWEEN_CHECKS: i32 = 10_000;

// SQLite's primary result codes.
const ERROR: u32 = 1;
const BUSY: u32 = 5;
const READONLY: u32 = 8;
const TOOBIG: u32 = 18;
const CONSTRAINT: u32 = 19;
const MISMATCH: u32 = 20;

/// Begins a transaction and runs the statement in it. The caller decides whether to commit.
pub(super) async fn start<'a>(
    path: &Path,
    run: &StatementRun<'a>,
) -> Result<(SqliteConnection, RowCollector<'a>), StatementError> {
    let mut connection = run.get_ready(begin(path, run)).await?;
    let mut rows = RowCollector::new(run.reader);

    // As text, a fraction would sort above every number.
    let placeholder = |index: usize| match run.values.get(index) {
        Some(Json::Number(_)) => format!("CAST(${} AS NUMERIC)", index + 1),
        _ => format!("${}", index + 1),
    };
    let text = AssertSqlSafe(run.statement.to_sql(placeholder)).into_sql_str();
    let described = run.get_ready(connection.prepare(text.clone())).await?;
    columns::require_distinct(described.columns().iter().map(Column::name))?;

    let mut query = sqlx::query(text);
    for value in run.values {
        query = if let Json::Bool(value) = value { query.bind(*value) } else { query.bind(text_of(value)) };
    }
    let mut steps = connection.fetch_many(query);
    while let Some(step) = steps.try_next().await? {
        match step {
            Either::Left(done) => rows.note_changed(done.rows_affected()),
            Either::Right(row) => {
                if !rows.add(&to_json(&row)?).await? {
                    break;
                }
            }
        }
    }
    drop(steps);
    Ok((connection, rows))
}

async fn begin(path: &Path, run: &StatementRun<'_>) -> sqlx::Result<SqliteConnection> {
    let options = SqliteConnectOptions::new().filename(path).read_only(!run.access.is_write());
    let mut connection = options.busy_timeout(run.time_to_send()).disable_statement_logging().connect().await?;
    let deadline = run.statement_deadline();
    connection.lock_handle().await?.set_progress_handler(STEPS_BETWEEN_CHECKS, move || Instant::now() < deadline);
    connection.execute(if run.access.is_write() { "BEGIN IMMEDIATE" } else { "BEGIN" }).await?;
    Ok(connection)
}

impl OpenTransaction for SqliteConnection {
    /// Without a write-ahead log, `COMMIT` waits for readers before it writes anything. That wait ends at `send_by` too.
    async fn commit(mut self, run: &StatementRun<'_>) -> sqlx::Result<()> {
        let commit = format!("PRAGMA busy_timeout = {}; COMMIT", run.time_to_send().as_millis());
        self.execute(AssertSqlSafe(commit)).await.map(drop)
    }

    fn leaves_uncommitted(code: &str) -> bool {
        primary_code(code) == Some(BUSY)
    }

    fn is_refusal(code: &str) -> bool {
        matches!(primary_code(code), Some(ERROR | READONLY | TOOBIG | CONSTRAINT | MISMATCH))
    }
}

/// The driver gives an extended result code, whose lowest byte is the primary one.
fn primary_code(code: &str) -> Option<u32> {
    Some(code.parse::<u32>().ok()? & 0xff)
}

/// The text of a JSON object.
fn to_json(row: &SqliteRow) -> Result<String, StatementError> {
    let mut text = "{".to_owned();
    for column in row.columns() {
        let name = column.name().strip_suffix(JSON_SUFFIX).unwrap_or(column.name());
        let separator = if column.ordinal() == 0 { "" } else { "," };
        text.extend([separator, &Json::from(name).to_string(), ":", &cell_to_json(row, column)?]);
    }
    Ok(text + "}")
}

fn cell_to_json(row: &SqliteRow, column: &SqliteColumn) -> Result<String, StatementError> {
    let index = column.ordinal();
    let raw = row.try_get_raw(index)?;
    if raw.is_null() {
        return Ok(Json::Null.to_string());
    }
    if column.name().ends_with(JSON_SUFFIX) {
        // The text is pasted into its row, so it must be exactly one value, or it could add fields.
        let json = RawJson::parse(row.try_get(index)?).map_err(sqlx::Error::decode)?;
        return Ok(json.text().to_owned());
    }
    let value = match raw.type_info().name() {
        "INTEGER" => Json::from(row.try_get::<i64, _>(index)?),
        "REAL" => Number::parse(&row.try_get::<f64, _>(index)?.to_string()).map_or(Json::Null, Json::Number),
        "BLOB" => Json::String(hex::encode(row.try_get::<&[u8], _>(index)?)),
        _ => Json::String(row.try_get(index).map_err(|_| StatementError::NotText(column.name().to_owned()))?),
    };
    Ok(value.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_code_says_whether_the_statement_was_refused_or_a_commit_undone() {
        for (name, code, is_refusal, leaves_uncommitted) in [
            ("ERROR", "1", true, false),
            ("READONLY", "8", true, false),
            ("CONSTRAINT", "19", true, false),
            ("CONSTRAINT_UNIQUE", "2067", true, false),
            ("BUSY", "5", false, true),
            ("BUSY_SNAPSHOT", "517", false, true),
            ("INTERRUPT", "9", false, false),
            ("IOERR_FSYNC", "1034", false, false),
            ("FULL", "13", false, false),
            ("not a number", "busy", false, false),
        ] {
            assert_eq!(SqliteConnection::is_refusal(code), is_refusal, "{name}");
            assert_eq!(SqliteConnection::leaves_uncommitted(code), leaves_uncommitted, "{name}");
        }
    }
}
