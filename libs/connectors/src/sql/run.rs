//! The deadlines of one statement, when it is committed, and what each failure says of its effect.

use std::time::Duration;

use futures_util::future::BoxFuture;
use remit_contract::language::sql::SqlStatement;
use remit_types::json::Json;
use remit_types::outcome::State;
use remit_types::time::Period;
use tokio::time::{Instant, timeout_at};

use super::error::StatementError;
use super::rows::RowCollector;
use crate::access::SystemAccess;
use crate::reply::RawReply;
use crate::reply_reader::ReplyReader;
use crate::time_limits::run_before;

/// One run of one statement.
pub(super) struct StatementRun<'a> {
    pub(super) statement: &'a SqlStatement,
    pub(super) values: &'a [Json],
    pub(super) access: SystemAccess<'a>,
    pub(super) reader: &'a ReplyReader<'a>,
    pub(super) timeout: Period,
    /// From then on no statement is sent, and no `COMMIT`.
    pub(super) send_by: Instant,
    pub(super) answer_by: Instant,
}

/// A transaction in which the statement has run. Dropping it undoes the statement.
pub(super) trait OpenTransaction: Send {
    fn commit(self, run: &StatementRun<'_>) -> impl Future<Output = sqlx::Result<()>> + Send;

    /// Whether a `COMMIT` that fails with this code has certainly stored nothing.
    fn leaves_uncommitted(code: &str) -> bool;

    /// Whether the database would refuse the same again, and is not merely busy or gone.
    fn is_refusal(code: &str) -> bool;
}

impl StatementRun<'_> {
    /// Until `COMMIT` is sent, whatever goes wrong has had no effect.
    pub(super) async fn finish<T: OpenTransaction>(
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
    pub(super) fn statement_deadline(&self) -> Instant {
        if self.access.is_write() { self.send_by } else { self.answer_by }
    }

    pub(super) fn time_to_send(&self) -> Duration {
        self.send_by.saturating_duration_since(Instant::now())
    }

    /// For all that comes before the statement: a connection from the pool, connecting, and beginning.
    pub(super) async fn get_ready<T>(&self, steps: impl Future<Output = sqlx::Result<T>>) -> Result<T, StatementError> {
        Ok(run_before(self.send_by, steps).await.ok_or(StatementError::NotReadyInTime)??)
    }
}

/// `rejected` if the database refused the statement itself. Any other error leaves the write in the state `otherwise`.
fn reply_for_error<T: OpenTransaction>(error: &sqlx::Error, otherwise: State) -> RawReply {
    let unreachable = || RawReply::new(otherwise, "it could not be reached, or its answer could not be read");
    let Some(answer) = error.as_database_error() else {
        tracing::warn!(%error, "a statement failed");
        return unreachable();
    };
    // Only the code is logged, because the message may quote an argument.
    tracing::warn!(code = answer.code().as_deref(), "a statement failed");
    let Some(code) = answer.code() else { return unreachable() };

    let remark = format!("it answered with the error {code}");
    if T::is_refusal(&code) {
        return RawReply::new(State::Rejected, remark).with_body(Json::from(answer.message()));
    }
    if code == remit_postgres::relay::TLS_REFUSED {
        return RawReply::new(
            otherwise,
            "it could not be connected to, or is not the server that `sslrootcert` vouches for",
        );
    }
    RawReply::new(otherwise, remark)
}

/// The text that a value is bound as, or `None` for SQL's `NULL`. Lists and records are bound as JSON.
pub(super) fn text_of(value: &Json) -> Option<String> {
    (*value != Json::Null).then(|| value.to_plain_text())
}
