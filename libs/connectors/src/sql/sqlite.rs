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
use super::rows::RowCollector;
use super::{OpenTransaction, StatementError, StatementRun, text_of};

/// How many steps SQLite takes between looks at the clock.
const STEPS_BETWEEN_CHECKS: i32 = 10_000;
const BUSY: u32 = 5;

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
        code.parse::<u32>().is_ok_and(|code| code & 0xff == BUSY)
    }

    /// By primary result code: an error in the statement, read-only, too big, constraint, mismatch.
    fn is_refusal(code: &str) -> bool {
        code.parse::<u32>().is_ok_and(|code| matches!(code & 0xff, 1 | 8 | 18 | 19 | 20))
    }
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
    let value = match raw.type_info().name() {
        _ if raw.is_null() => Json::Null,
        // It must be one value, or it could add fields to its row.
        _ if column.name().ends_with(JSON_SUFFIX) => {
            return Ok(RawJson::parse(row.try_get(index)?).map_err(sqlx::Error::decode)?.text().to_owned());
        }
        "INTEGER" => Json::from(row.try_get::<i64, _>(index)?),
        "REAL" => Number::parse(&row.try_get::<f64, _>(index)?.to_string()).map_or(Json::Null, Json::Number),
        "BLOB" => Json::String(hex::encode(row.try_get::<&[u8], _>(index)?)),
        _ => Json::String(row.try_get(index).map_err(|_| StatementError::NotText(column.name().to_owned()))?),
    };
    Ok(value.to_string())
}
