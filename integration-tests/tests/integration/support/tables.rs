//! What a ledger holds, in every table that its schema has.

use std::collections::BTreeMap;

use sqlx::{AnyConnection, AssertSqlSafe, Connection};

use super::database::query_column;

/// The rows that may outlive the tasks that made them, as a table and an SQL condition.
const RETAINED_ROWS: [(&str, &str); 10] = [
    ("_sqlx_migrations", "true"),
    ("identities", "true"),
    ("log", "true"),
    ("log_nodes", "true"),
    ("members", "meter LIKE 'shared/%'"),
    ("receipts", "payload IS NULL OR chain = 'deployment'"),
    ("refusals", "true"),
    ("signers", "true"),
    ("stops", "true"),
    ("usage", "meter LIKE 'shared/%'"),
];

/// Counts `rows`, which is a table's name and an optional `WHERE` clause.
pub(crate) async fn count_rows(url: &str, rows: &str) -> i64 {
    sqlx::any::install_default_drivers();
    let mut connection = AnyConnection::connect(url).await.unwrap();
    sqlx::query_scalar(AssertSqlSafe(format!("SELECT COUNT(*) FROM {rows}"))).fetch_one(&mut connection).await.unwrap()
}

/// How many rows each table has that must go with their tasks. Tables with none are left out.
pub(crate) async fn erasable_rows(url: &str) -> BTreeMap<String, i64> {
    let tables = if url.starts_with("sqlite:") {
        "SELECT name FROM sqlite_schema WHERE type = 'table'"
    } else {
        "SELECT CAST(tablename AS TEXT) FROM pg_tables WHERE schemaname = 'public'"
    };
    let mut counts = BTreeMap::new();
    for table in query_column(url, tables).await {
        let lasting = RETAINED_ROWS.iter().find(|(name, _)| *name == table).map_or("false", |(_, condition)| condition);
        let rows = count_rows(url, &format!("{table} WHERE NOT ({lasting})")).await;
        counts.insert(table, rows);
    }
    counts.retain(|_, rows| *rows > 0);
    counts
}
