//! What the tests share: ways to run Remit, mock systems, bundles and assertions.

pub(crate) mod api_server;
mod assertions;
pub(crate) mod bundle_files;
pub(crate) mod clients;
pub(crate) mod command;
pub(crate) mod database;
pub(crate) mod deployment;
pub(crate) mod dev_project;
pub(crate) mod fleet;
pub(crate) mod http_client;
mod loopback;
pub(crate) mod mcp_stdio;
pub(crate) mod mock_system;
pub(crate) mod paths;
pub(crate) mod postgres;
pub(crate) mod relay;
pub(crate) mod stopped_clock;
pub(crate) mod tables;
pub(crate) mod test_env;
pub(crate) mod tls;
mod waiting;
mod yaml;

pub(crate) use self::assertions::{assert_denied, assert_state};
pub(crate) use self::bundle_files::BundleFiles;
pub(crate) use self::database::Database;
pub(crate) use self::loopback::{free_address, serve_http};
pub(crate) use self::mock_system::{MockSystem, ScriptedReply};
pub(crate) use self::relay::FaultRelay;
pub(crate) use self::test_env::TestEnv;
pub(crate) use self::waiting::{eventually, wait_until, with_retries};

/// Runs each `async fn(Database)` once on SQLite and once on PostgreSQL.
macro_rules! on_both_ledgers {
    ($($test:ident),* $(,)?) => {
        mod sqlite {$(
            #[tokio::test(flavor = "multi_thread")]
            async fn $test() {
                super::$test(crate::support::Database::Sqlite).await;
            }
        )*}

        mod postgres {$(
            #[tokio::test(flavor = "multi_thread")]
            #[ignore = "needs PostgreSQL: set REMIT_TEST_POSTGRES"]
            async fn $test() {
                super::$test(crate::support::Database::Postgres).await;
            }
        )*}
    };
}
