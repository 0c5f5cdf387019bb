//! Why a handler stops early, and the answer from which Remit reads the right outcome.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use remit_evidence::token::{ACTION_HEADER, CLOSED_HEADER};
use serde_json::{Value, json};
use tonic::Status;

/// Why a handler stops without doing the action. As a response or a status, it tells Remit which outcome to record.
#[derive(Debug, thiserror::Error)]
pub enum Halt {
    /// With its first result. A tonic handler answers with that itself.
    #[error("this action has already been done")]
    Done(Done),
    /// The action has had no effect, and never will. Remit records `rejected`.
    #[error("{why}")]
    Closed {
        /// The idempotency key.
        key: String,
        /// The reason that was recorded when it was closed.
        why: String,
    },
    /// The action has no idempotency key, so it cannot be journalled. Remit records `rejected`.
    #[error("this tool is a read in the bundle, so it may change nothing")]
    NotAWrite,
    /// Remit records `unknown`, and then sends a reconcile query.
    #[error("this idempotency key or this action has come before, with another request")]
    Reused,
    /// Remit records `unknown`, and then sends a reconcile query.
    #[error("the database failed")]
    Database(#[from] sqlx::Error),
}

/// An action that has had its effect, as the journal recorded it.
#[derive(Debug)]
pub struct Done {
    /// The action that had the effect. In the answer to a reconcile query, it goes under `remit-action`.
    pub action: String,
    /// What the handler passed to `Work::commit`.
    pub result: Value,
}

impl IntoResponse for Done {
    fn into_response(self) -> Response {
        ([(ACTION_HEADER, self.action)], Json(self.result)).into_response()
    }
}

impl IntoResponse for Halt {
    fn into_response(self) -> Response {
        let error = Json(json!({"error": self.to_string()}));
        match self {
            Self::Done(done) => done.into_response(),
            Self::Closed { key, .. } => (StatusCode::GONE, [(CLOSED_HEADER, key)], error).into_response(),
            Self::NotAWrite => (StatusCode::FORBIDDEN, error).into_response(),
            Self::Reused => (StatusCode::CONFLICT, error).into_response(),
            Self::Database(cause) => {
                tracing::error!(%cause, "the database failed");
                (StatusCode::INTERNAL_SERVER_ERROR, error).into_response()
            }
        }
    }
}

impl From<Halt> for Status {
    fn from(halt: Halt) -> Self {
        let message = halt.to_string();
        match halt {
            Halt::Done(_) | Halt::Reused => Self::already_exists(message),
            Halt::Closed { key, .. } => {
                let mut status = Self::failed_precondition(message);
                if let Ok(key) = key.parse() {
                    status.metadata_mut().insert(CLOSED_HEADER, key);
                }
                status
            }
            Halt::NotAWrite => Self::permission_denied(message),
            Halt::Database(cause) => {
                tracing::error!(%cause, "the database failed");
                Self::internal(message)
            }
        }
    }
}
