//! Test databases, and direct SQL against them.

use std::path::Path;

use remit_evidence::service::Service;
use remit_service::random::new_serial;
use sqlx::{AnyConnection, AssertSqlSafe, Connection, PgConnection};

/// The kind of database that a test runs on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Database {
    Sqlite,
    Postgres,
}

impl Database {
    /// The URL of a new, empty database.
    pub(crate) async fn create(self, folder: &Path) -> String {
        let name = format!("remit_test_{:x}", new_serial());
        if self == Self::Sqlite {
            return format!("sqlite:{}", folder.join(name).display());
        }
        let server =
            std::env::var("REMIT_TEST_POSTGRES").expect("set REMIT_TEST_POSTGRES to postgres://USER@HOST:PORT");
        let mut admin = PgConnection::connect(&format!("{server}/postgres")).await.unwrap();
        sqlx::raw_sql(AssertSqlSafe(format!("CREATE DATABASE {name}"))).execute(&mut admin).await.unwrap();
        format!("{server}/{name}")
    }

    /// Backs up a database that nothing is using, and returns the copy's URL.
    pub(crate) async fn copy(self, url: &str, folder: &Path) -> String {
        let (server, name) = url.rsplit_once('/').unwrap();
        match self {
            Self::Sqlite => execute_sql(url, &format!("VACUUM INTO '{}_copy'", folder.join(name).display())).await,
            Self::Postgres => {
                execute_sql(&format!("{server}/postgres"), &format!("CREATE DATABASE {name}_copy TEMPLATE {name}"))
                    .await
            }
        }
        format!("{url}_copy")
    }

    /// All that the database stores, to search for leaks: every row of PostgreSQL, or every byte of SQLite's files,
    /// including free pages.
    pub(crate) async fn dump(self, url: &str) -> String {
        let Some(path) = url.strip_prefix("sqlite:") else {
            return query_column(url, "SELECT CAST(schema_to_xml('public', true, false, '') AS TEXT)").await.concat();
        };
        // In another process: closing a file here would drop the locks that SQLite holds on it.
        let files = std::process::Command::new("cat").args([path, &format!("{path}-wal")]).output().unwrap();
        String::from_utf8_lossy(&files.stdout).into_owned()
    }
}

/// Creates the services' PostgreSQL roles. Does nothing for SQLite.
pub(crate) async fn create_roles(url: &str) {
    if url.starts_with("postgres:") {
        execute_sql(url, include_str!("../../../../deploy/roles.sql")).await;
    }
}

/// The URL of the same database under that service's own role. An SQLite URL is returned unchanged.
pub(crate) fn url_for_role(service: Service, url: &str) -> String {
    match url.strip_prefix("postgres://").and_then(|rest| rest.split_once('@')) {
        Some((_, place)) => format!("postgres://remit_{}@{place}", service.to_string().rsplit('-').next().unwrap()),
        None => url.to_owned(),
    }
}

/// Runs SQL statements directly, bypassing Remit.
pub(crate) async fn execute_sql(url: &str, sql: &str) {
    sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut connect(url).await).await.unwrap();
}

/// The first column of each row, which must be text.
pub(crate) async fn query_column(url: &str, sql: &'static str) -> Vec<String> {
    sqlx::query_scalar(sql).fetch_all(&mut connect(url).await).await.unwrap()
}

async fn connect(url: &str) -> AnyConnection {
    sqlx::any::install_default_drivers();
    let creating = if url.starts_with("sqlite:") { "?mode=rwc" } else { "" };
    AnyConnection::connect(&format!("{url}{creating}")).await.unwrap()
}
