//! Systems that are databases. Each statement runs in a transaction of its own, which only a write ever commits.

mod columns;
mod postgres;
mod rows;
mod sqlite;

use std::path::PathBuf;
use std::time::Duration;

use futures_util::future::{BoxFuture, FutureExt};
use remit_contract::language::sql::SqlStatement;
use remit_types::database_location::DatabaseLocation;
use remit_types::json::Json;
use remit_types::outcome::State;
use remit_types::time::Period;
use tokio::time::{Instant, timeout_at};

use self::rows::RowCollector;
use crate::environment::{Environment, expand};
use crate::reply::{RawReply, SystemAccess};
use crate::reply_reader::{BodyError, ReplyReader};
use crate::time_limits::{TimeLimits, run_before};

#[derive(Debug)]
pub(crate) enum SqlClient {
    Postgres(postgres::PostgresSystemPool),
    Sqlite(PathBuf),
}

/// One run of one statement.
struct StatementRun<'a> {
    statement: &'a SqlStatement,
    values: &'a [Json],
    access: SystemAccess<'a>,
    reader: &'a ReplyReader<'a>,
    timeout: Period,
    /// From then on no statement is sent, and no `COMMIT`.
    send_by: Instant,
    answer_by: Instant,
}

/// Why a statement gave no rows that can be used. Its transaction is undone.
#[derive(Debug, thiserror::Error)]
enum StatementError {
    #[error(transparent)]
    Database(#[from] sqlx::Error),
    #[error("its statement gives more than one column named `{0}`. Name each with `AS`")]
    RepeatedColumn(String),
    #[error("its column `{0}` holds bytes that are not text")]
    NotText(String),
    #[error(transparent)]
    Body(#[from] BodyError),
    #[error("it was too slow to reach, or too busy, for the statement to be sent in time")]
    NotReadyInTime,
}

/// A transaction in which the statement has run. Dropping it undoes the statement.
trait OpenTransaction: Send {
    fn commit(self, run: &StatementRun<'_>) -> impl Future<Output = sqlx::Result<()>> + Send;

    /// Whether a `COMMIT` that fails with this code has certainly stored nothing.
    fn leaves_uncommitted(code: &str) -> bool;

    /// Whether the database would refuse the same again, and is not merely busy or gone.
    fn is_refusal(code: &str) -> bool;
}

impl SqlClient {
    pub(crate) fn new(address: &str, environment: Environment<'_>) -> Result<Self, String> {
        match expand(address, environment)?.parse::<DatabaseLocation>().map_err(|error| error.to_string())? {
            DatabaseLocation::Postgres(url) => postgres::PostgresSystemPool::new(&url, environment).map(Self::Postgres),
            DatabaseLocation::Sqlite(path) => Ok(Self::Sqlite(path)),
        }
    }

    pub(crate) async fn send(
        &self,
        statement: &SqlStatement,
        values: &[Json],
        reader: &ReplyReader<'_>,
        time: TimeLimits,
    ) -> RawReply {
        let run = StatementRun {
            statement,
            values,
            access: reader.access,
            reader,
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

impl StatementRun<'_> {
    /// Until `COMMIT` is sent, whatever goes wrong has had no effect.
    async fn finish<T: OpenTransaction>(
        &self,
        started: BoxFuture<'_, Result<(T, RowCollector<'_>), StatementError>>,
    ) -> RawReply {
        let late = |state| RawReply::new(state, format!("it did not answer within {}", self.timeout));
        let uncommitted =
            || RawReply::new(State::FailedBeforeEffect, "its statement did not end in time to be committed");
        let (transaction, rows) = match run_before(self.statement_deadline(), started).await {
            Some(Ok(started)) => started,
            Some(Err(StatementError::Database(error))) => {
                return reply_for_error::<T>(&error, State::FailedBeforeEffect);
            }
            Some(Err(problem)) => {
                tracing::warn!(%problem, "a statement failed");
                return RawReply::new(State::FailedBeforeEffect, problem.to_string());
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
                reply_for_error::<T>(&error, if is_undone { State::FailedBeforeEffect } else { State::Unknown })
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
    async fn get_ready<T>(&self, steps: impl Future<Output = sqlx::Result<T>>) -> Result<T, StatementError> {
        Ok(run_before(self.send_by, steps).await.ok_or(StatementError::NotReadyInTime)??)
    }
}

fn reply_for_error<T: OpenTransaction>(error: &sqlx::Error, otherwise: State) -> RawReply {
    match error.as_database_error() {
        // Its words may quote an argument.
        Some(refusal) => tracing::warn!(code = refusal.code().as_deref(), "a statement failed"),
        None => tracing::warn!(%error, "a statement failed"),
    }
    match error.as_database_error().and_then(|error| Some((error.code()?, error.message()))) {
        Some((code, words)) if T::is_refusal(&code) => {
            RawReply::new(State::Rejected, format!("it answered with the error {code}")).with_body(Json::from(words))
        }
        Some((code, _)) if code == remit_postgres::relay::TLS_REFUSED => RawReply::new(
            otherwise,
            "it could not be connected to, or is not the server that `sslrootcert` vouches for",
        ),
        Some((code, _)) => RawReply::new(otherwise, format!("it answered with the error {code}")),
        None => RawReply::new(otherwise, "it could not be reached, or its answer could not be read"),
    }
}

/// Lists and records are bound as JSON.
fn text_of(value: &Json) -> Option<String> {
    (*value != Json::Null).then(|| value.to_plain_text())
}
