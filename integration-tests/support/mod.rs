pub(crate) mod clients;
pub(crate) mod command;
pub(crate) mod database;
pub(crate) mod deployment;
pub(crate) mod desk;
pub(crate) mod dev;
pub(crate) mod door;
pub(crate) mod files;
pub(crate) mod fleet;
pub(crate) mod postgres;
pub(crate) mod relay;
pub(crate) mod stdio;
pub(crate) mod tables;
pub(crate) mod tls;
pub(crate) mod world;

use std::time::Duration;

pub(crate) use database::Database;
pub(crate) use desk::{Desk, Fault};
pub(crate) use files::Files;
pub(crate) use relay::Relay;
use remit_client::ClientError;
use remit_contract::{Outcome, ReasonCode, State};
pub(crate) use world::World;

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

#[track_caller]
pub(crate) fn assert_state(outcome: &Outcome, state: State) {
    assert_eq!(outcome.state, state, "{outcome:?}");
}

#[track_caller]
pub(crate) fn assert_denied(outcome: &Outcome, code: ReasonCode) {
    assert_eq!((outcome.state, outcome.reason.as_ref().map(|it| it.code)), (State::Denied, Some(code)), "{outcome:?}");
}

/// Makes the call again after each error that invites that, for a minute at least.
pub(crate) async fn insist<T>(call: impl AsyncFn() -> Result<T, ClientError>) -> Result<T, ClientError> {
    for _ in 0..600 {
        match call().await {
            Err(error) if error.is_passing() => tokio::time::sleep(Duration::from_millis(100)).await,
            answer => return answer,
        }
    }
    call().await
}

/// Polls until `probe` gives something. The bound only keeps a broken test from hanging.
pub(crate) async fn eventually<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    for _ in 0..2_000 {
        if let Some(found) = probe().await {
            return found;
        }
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
    panic!("gave up waiting until {what}");
}
