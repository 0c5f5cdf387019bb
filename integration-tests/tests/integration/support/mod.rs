//! What the tests share: ways to run Remit, mock systems, bundles and assertions.

pub(crate) mod bundle_files;
pub(crate) mod clients;
pub(crate) mod command;
pub(crate) mod database;
pub(crate) mod deployment;
pub(crate) mod dev_project;
pub(crate) mod fleet;
pub(crate) mod http_caller;
pub(crate) mod mcp_stdio;
pub(crate) mod mock_system;
pub(crate) mod postgres;
pub(crate) mod relay;
pub(crate) mod tables;
pub(crate) mod test_env;
pub(crate) mod tls;

use std::time::Duration;

use remit_client::ClientError;
use remit_types::outcome::{Outcome, ReasonCode, State};

pub(crate) use self::bundle_files::BundleFiles;
pub(crate) use self::database::Database;
pub(crate) use self::mock_system::{MockSystem, ScriptedReply};
pub(crate) use self::relay::FaultRelay;
pub(crate) use self::test_env::TestEnv;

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

/// Asserts the outcome's state, and shows the whole outcome if it differs.
#[track_caller]
pub(crate) fn assert_state(outcome: &Outcome, state: State) {
    assert_eq!(outcome.state, state, "{outcome:?}");
}

/// Asserts that the proposal was denied, and for this reason.
#[track_caller]
pub(crate) fn assert_denied(outcome: &Outcome, code: ReasonCode) {
    assert_eq!(
        (outcome.state, outcome.reason.as_ref().map(|reason| reason.code)),
        (State::Denied, Some(code)),
        "{outcome:?}"
    );
}

/// Repeats the call after each transient error, for at least a minute.
pub(crate) async fn with_retries<T>(call: impl AsyncFn() -> Result<T, ClientError>) -> Result<T, ClientError> {
    for _ in 0..600 {
        match call().await {
            Err(error) if error.is_passing() => tokio::time::sleep(Duration::from_millis(100)).await,
            answer => return answer,
        }
    }
    call().await
}

/// Polls until `probe` returns `Some`. `what` completes the failure message "gave up waiting until ...".
///
/// The bound of about 50 seconds only keeps a broken test from hanging.
pub(crate) async fn eventually<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    for _ in 0..2_000 {
        if let Some(found) = probe().await {
            return found;
        }
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
    panic!("gave up waiting until {what}");
}
