//! Systems that are databases. Each statement runs in a transaction of its own, which only a write ever commits.

mod columns;
mod postgres;
mod rows;
mod sqlite;

use std::path::PathBuf;
use std::time::Duration;

use futures_util::future::{BoxFuture, FutureExt};
use remit_contract::{Json, Location, Period, State, Statement};
use tokio::time::{Instant, timeout_at};

use self::rows::Rows;
use crate::environment::expand;
use crate::reading::{Reading, Unread};
use crate::time_limits::{TimeLimits, before};
use crate::{Access, Environment, Reply};

#[derive(Debug)]
pub(crate) enum Sql {
    Postgres(postgres::Pool),
    Sqlite(PathBuf),
}

/// One run of one statement.
struct Run<'a> {
    statement: &'a Statement,
    values: &'a [Json],
    access: Access<'a>,
    reading: &'a Reading<'a>,
    timeout: Period,
    /// From then on no statement is sent, and no `COMMIT`.
    send_by: Instant,
    answer_by: Instant,
}

/// Why a statement gave no rows that can be used. Its transaction is undone.
#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Database(#[from] sqlx::Error),
    #[error("its statement gives more than one column named `{0}`. Name each with `AS`")]
    RepeatedColumn(String),
    #[error("its column `{0}` holds bytes that are not text")]
    NotText(String),
    #[error(transparent)]
    Unread(#[from] Unread),
    #[error("it was too slow to reach, or too busy, for the statement to be sent in time")]
    NotReadyInTime,
}

/// A transaction in which the statement has run. Dropping it undoes the statement.
trait Uncommitted: Send {
    fn commit(self, run: &Run<'_>) -> impl Future<Output = sqlx::Result<()>> + Send;

    /// Whether a `COMMIT` that fails with this code has certainly stored nothing.
    fn leaves_uncommitted(code: &str) -> bool;

    /// Whether the database would refuse the same again, and is not merely busy or gone.
    fn is_refusal(code: &str) -> bool;
}

impl Sql {
    pub(crate) fn new(address: &str, environment: Environment<'_>) -> Result<Self, String> {
        match expand(address, environment)?.parse::<Location>().map_err(|error| error.to_string())? {
            Location::Postgres(url) => postgres::Pool::new(&url, environment).map(Self::Postgres),
            Location::Sqlite(path) => Ok(Self::Sqlite(path)),
        }
    }

    pub(crate) async fn send(
        &self,
        statement: &Statement,
        values: &[Json],
        reading: &Reading<'_>,
        time: TimeLimits,
    ) -> Reply {
        let run = Run {
            statement,
            values,
            access: reading.access,
            reading,
            timeout: time.timeout,
            send_by: time.send_by(),
            answer_by: time.answer_by(),
        };
        match self {
            Self::Postgres(pool) => run.finish(postgres::start(pool, &run).boxed()).await,
            Self::Sqlite(path) => run.finish(sqlite::start(path, &run).boxed()).await,
        }
    }
}

impl Run<'_> {
    /// Until `COMMIT` is sent, whatever goes wrong has had no effect.
    async fn finish<T: Uncommitted>(&self, started: BoxFuture<'_, Result<(T, Rows<'_>), Failure>>) -> Reply {
        let late = |state| Reply::new(state, format!("it did not answer within {}", self.timeout));
        let uncommitted = || Reply::new(State::FailedBeforeEffect, "its statement did not end in time to be committed");
        let (transaction, rows) = match before(self.statement_deadline(), started).await {
            Some(Ok(started)) => started,
            Some(Err(Failure::Database(error))) => return failure::<T>(&error, State::FailedBeforeEffect),
            Some(Err(problem)) => {
                tracing::warn!(%problem, "a statement failed");
                return Reply::new(State::FailedBeforeEffect, problem.to_string());
            }
            None if self.access.is_write() => return uncommitted(),
            None => return late(State::FailedBeforeEffect),
        };
        if !rows.has_changes() {
            // Parsing may wait for memory, and must not keep a connection meanwhile.
            drop(transaction);
            return rows.into_reply().await;
        }
        // `COMMIT` is what has the effect, so a stop switch holds only if it never leaves late.
        if Instant::now() >= self.send_by {
            return uncommitted();
        }
        match timeout_at(self.answer_by, transaction.commit(self)).await {
            Ok(Ok(())) => rows.into_reply().await,
            Ok(Err(error)) => {
                let code = error.as_database_error().and_then(|error| error.code());
                let is_undone = code.is_some_and(|code| T::leaves_uncommitted(&code));
                failure::<T>(&error, if is_undone { State::FailedBeforeEffect } else { State::Unknown })
            }
            Err(_) => late(State::Unknown),
        }
    }

    /// A write that ends after `send_by` could not be committed, so it is stopped then, and frees its locks.
    fn statement_deadline(&self) -> Instant {
        if self.access.is_write() { self.send_by } else { self.answer_by }
    }

    fn time_to_send(&self) -> Duration {
        self.send_by.saturating_duration_since(Instant::now())
    }

    /// For all that comes before the statement: a place in the pool, connecting, and beginning.
    async fn get_ready<T>(&self, steps: impl Future<Output = sqlx::Result<T>>) -> Result<T, Failure> {
        Ok(before(self.send_by, steps).await.ok_or(Failure::NotReadyInTime)??)
    }
}

fn failure<T: Uncommitted>(error: &sqlx::Error, otherwise: State) -> Reply {
    match error.as_database_error() {
        // Its words may quote an argument.
        Some(refusal) => tracing::warn!(code = refusal.code().as_deref(), "a statement failed"),
        None => tracing::warn!(%error, "a statement failed"),
    }
    match error.as_database_error().and_then(|error| Some((error.code()?, error.message()))) {
        Some((code, words)) if T::is_refusal(&code) => {
            Reply::new(State::Rejected, format!("it answered with the error {code}")).with_body(Json::from(words))
        }
        Some((code, _)) if code == remit_postgres::TLS_REFUSED => {
            Reply::new(otherwise, "it could not be connected to, or is not the server that `sslrootcert` vouches for")
        }
        Some((code, _)) => Reply::new(otherwise, format!("it answered with the error {code}")),
        None => Reply::new(otherwise, "it could not be reached, or its answer could not be read"),
    }
}

/// Lists and records are bound as JSON.
fn text_of(value: &Json) -> Option<String> {
    (*value != Json::Null).then(|| value.to_plain_text())
}
