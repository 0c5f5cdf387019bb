//! PostgreSQL. Values go in as text and rows come out as JSON, so the server does every conversion, exactly.

use futures_util::TryStreamExt;
use remit_postgres::PostgresServer;
use remit_types::json::Json;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions, PgStatement, PgTypeInfo};
use sqlx::{
    AssertSqlSafe, Column, ConnectOptions, Either, Executor, PgConnection, PgPool, Postgres, Row, SqlSafeStr,
    Statement, Transaction,
};
use tokio::time::Instant;
use url::Url;

use super::error::StatementError;
use super::rows::RowCollector;
use super::run::{OpenTransaction, StatementRun, text_of};
use super::{columns, procedure};
use crate::access::SystemAccess;
use crate::environment::Environment;
use crate::setup_error::SettingError;

const CONNECTIONS: u32 = 8;
/// The SQLSTATE class of a value that does not fit its type.
const DATA_EXCEPTION_CLASS: &str = "22";

/// It keeps nothing in a session, so a pooler may stand in front.
#[derive(Debug)]
pub(crate) struct PostgresSystemPool {
    connections: PgPool,
    /// Kept for as long as the pool connects, which may be through its relay.
    _server: Box<PostgresServer>,
}

impl PostgresSystemPool {
    pub(super) fn new(address: &Url, environment: Environment<'_>) -> Result<Self, SettingError> {
        let mut server = PostgresServer::new(address, environment).map_err(SettingError::PostgresSettings)?;
        let options = PgConnectOptions::from_url(server.driver_url().map_err(SettingError::PostgresSettings)?);
        let options = options.map_err(|_| SettingError::PostgresDriver)?;
        let options = options.statement_cache_capacity(0).disable_statement_logging();
        let connections = PgPoolOptions::new().max_connections(CONNECTIONS).connect_lazy_with(options);
        Ok(Self { connections, _server: Box::new(server) })
    }
}

/// Begins a transaction and runs the statement in it. The caller decides whether to commit.
pub(super) async fn start<'a>(
    pool: &PostgresSystemPool,
    run: &StatementRun<'a>,
) -> Result<(Transaction<'static, Postgres>, RowCollector<'a>), StatementError> {
    let mut transaction = run.get_ready(pool.connections.begin_with(AssertSqlSafe(begin(run)))).await?;
    let described =
        run.get_ready(transaction.prepare(AssertSqlSafe(run.statement.to_numbered_sql()).into_sql_str())).await?;
    columns::require_distinct(described.columns().iter().map(Column::name))?;
    let types = run.get_ready(parameter_types(&mut transaction, &described)).await?;

    let mut rows = RowCollector::new(run.reader);
    let cast = |index: usize| format!("CAST(${} AS {})", index + 1, types.get(index).map_or("text", String::as_str));
    let bound = |text: String| {
        let values = run.values.iter().zip(&types).map(|(value, kind)| literal(value, kind));
        values.fold(sqlx::query(AssertSqlSafe(text)), |query, value| query.bind(value))
    };

    // No row has `abc` in a column of numbers, so that is no such record and not a failure.
    if run.access == SystemAccess::Lookup && types.iter().any(|kind| kind != "text") {
        let casts: Vec<_> = (0..types.len()).map(|index| format!("{} IS NULL", cast(index))).collect();
        let tried = bound(format!("SELECT {}", casts.join(", "))).execute(&mut *transaction).await;
        let code = tried.as_ref().err().and_then(|error| error.as_database_error()?.code());
        if code.is_some_and(|code| code.starts_with(DATA_EXCEPTION_CLASS)) {
            return Ok((transaction, rows));
        }
        tried?;
    }

    let text = run.statement.to_sql(cast);
    if procedure::is_call(&text) {
        for outputs in bound(text).fetch_all(&mut *transaction).await? {
            rows.add(&procedure::outputs_as_json(&mut transaction, &outputs).await?).await?;
        }
        // The server does not say how many rows a procedure changed, so one that raises no error is committed.
        rows.note_changed(run.access.is_write().into());
        return Ok((transaction, rows));
    }
    if described.columns().is_empty() {
        rows.note_changed(bound(text).execute(&mut *transaction).await?.rows_affected());
        return Ok((transaction, rows));
    }

    let limit = if run.access.is_write() { "ALL".to_owned() } else { rows.wanted().to_string() };
    let as_json =
        format!("WITH remit_row AS (\n{text}\n) SELECT row_to_json(remit_row.*)::text FROM remit_row LIMIT {limit}");
    let mut found = bound(as_json).fetch(&mut *transaction);
    while let Some(row) = found.try_next().await? {
        if !rows.add(row.try_get(0)?).await? {
            break;
        }
    }
    drop(found);
    Ok((transaction, rows))
}

/// The server itself ends a statement that Remit has stopped waiting for, and a transaction that Remit has left open.
fn begin(run: &StatementRun<'_>) -> String {
    let mode = if run.access.is_write() { "" } else { "READ ONLY" };
    let statement_ms = run.statement_deadline().saturating_duration_since(Instant::now()).as_millis().max(1);
    let idle_ms = run.timeout.millis().max(1);
    format!(
        "BEGIN {mode}; SET LOCAL statement_timeout = {statement_ms}; SET LOCAL idle_in_transaction_session_timeout = {idle_ms}"
    )
}

impl OpenTransaction for Transaction<'_, Postgres> {
    async fn commit(self, _: &StatementRun<'_>) -> sqlx::Result<()> {
        Transaction::commit(self).await
    }

    /// A serialization failure, or a deadlock.
    fn leaves_uncommitted(code: &str) -> bool {
        matches!(code, "40001" | "40P01")
    }

    /// By SQLSTATE class: unsupported, cardinality, data, constraint, read-only, a procedure's own `COMMIT`, syntax or
    /// access, view check, raised.
    fn is_refusal(code: &str) -> bool {
        ["0A", "21", "22", "23", "25006", "2D", "42", "44", "P0"].iter().any(|class| code.starts_with(class))
    }
}

/// The type that the server infers for each parameter, with no length, scale or domain that a cast would cut to.
async fn parameter_types(connection: &mut PgConnection, described: &PgStatement) -> sqlx::Result<Vec<String>> {
    let types = described.parameters().and_then(Either::left).unwrap_or_default();
    let names = "SELECT (
        WITH RECURSIVE base (id, brackets, depth) AS (
            SELECT types.id, '', 0
            UNION ALL SELECT CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END,
                             CASE typtype WHEN 'd' THEN brackets ELSE '[]' END, depth + 1
            FROM base JOIN pg_type ON oid = base.id WHERE typtype = 'd' OR typcategory = 'A')
        SELECT format_type(id, -1) || brackets FROM base ORDER BY depth DESC LIMIT 1)
        FROM unnest($1) WITH ORDINALITY AS types (id, place) ORDER BY place";
    sqlx::query_scalar(names).bind(Vec::from_iter(types.iter().map(PgTypeInfo::oid))).fetch_all(connection).await
}

fn literal(value: &Json, kind: &str) -> Option<String> {
    let quote = |text: String| format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\""));
    match value {
        Json::Array(items) if kind.ends_with("[]") => {
            let items: Vec<_> = items.iter().map(|item| text_of(item).map_or("NULL".to_owned(), quote)).collect();
            Some(format!("{{{}}}", items.join(",")))
        }
        // Or text that looks like an array, or like JSON, would be read as one.
        Json::String(text) if kind.ends_with("[]") => Some(format!("{{{}}}", quote(text.clone()))),
        Json::String(_) if matches!(kind, "json" | "jsonb") => Some(value.to_string()),
        _ => text_of(value),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_code_says_whether_the_statement_was_refused_or_a_commit_undone() {
        for (name, code, is_refusal, leaves_uncommitted) in [
            ("unique_violation", "23505", true, false),
            ("check_violation", "23514", true, false),
            ("invalid_text_representation", "22P02", true, false),
            ("read_only_sql_transaction", "25006", true, false),
            ("invalid_transaction_termination", "2D000", true, false),
            ("insufficient_privilege", "42501", true, false),
            ("raise_exception", "P0001", true, false),
            ("serialization_failure", "40001", false, true),
            ("deadlock_detected", "40P01", false, true),
            ("statement_completion_unknown", "40003", false, false),
            ("idle_in_transaction_session_timeout", "25P03", false, false),
            ("query_canceled", "57014", false, false),
            ("admin_shutdown", "57P01", false, false),
            ("connection_failure", "08006", false, false),
            ("disk_full", "53100", false, false),
        ] {
            assert_eq!(Transaction::<Postgres>::is_refusal(code), is_refusal, "{name}");
            assert_eq!(Transaction::<Postgres>::leaves_uncommitted(code), leaves_uncommitted, "{name}");
        }
    }
}
