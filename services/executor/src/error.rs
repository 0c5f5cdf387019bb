//! Why the executor could not answer. A denial is not one of these.

use remit_connectors::LookupError;
use remit_contract::{ActionId, Denial, Timestamp};
use remit_ledger::LedgerError;
use remit_policy::NoAnswer;
use remit_stage::{no_room_for_result, unavailable};
use tonic::Status;

const TOO_SLOW: &str = "recheck this action in time, and sent nothing";

/// Turned into a status once, at the edge.
#[derive(Debug, thiserror::Error)]
pub enum ExecutorError {
    #[error(transparent)]
    Ledger(#[from] LedgerError),
    #[error(transparent)]
    Lookup(#[from] LookupError),
    #[error(transparent)]
    Outside(#[from] NoAnswer),
    #[error("a record cannot be written as JSON: {0}")]
    Encoding(#[from] serde_json::Error),
    #[error("the credential ran out before the action was reserved")]
    CredentialExpired,
    #[error("there is no memory to read an action's result")]
    NoMemory,
    #[error("no such action belongs to this task")]
    UnknownAction,
    #[error("{0}")]
    Inconsistent(&'static str),
    #[error("there is no {0}. It may be mistyped, erased, archived, or in a tenant that is not yours")]
    NotFound(String),
    #[error(
        "the ledger has no receipt of {0}. Those up to {1} have been archived: try `remit receipts prove {0} --archive FILE`. \
         Otherwise it may be mistyped, or in a tenant that is not yours"
    )]
    Archived(ActionId, Timestamp),
    #[error("{0}")]
    Forbidden(String),
    /// What a person asked for cannot be done.
    #[error("{0}")]
    Refused(String),
}

impl ExecutorError {
    pub(crate) fn not_found(what: impl ToString) -> Self {
        Self::NotFound(what.to_string())
    }

    /// How it is recorded, if it left a proposal without an answer and the ledger can still be written.
    pub(crate) fn as_denial(&self) -> Option<Denial> {
        match self {
            Self::Lookup(lookup) => Some(Denial::unanswered("lookups", &lookup.what_failed())),
            Self::Outside(_) => Some(Denial::unanswered("decision_point", NoAnswer::WHAT_FAILED)),
            Self::CredentialExpired => Some(Denial::unanswered("recheck", TOO_SLOW)),
            _ => None,
        }
    }
}

pub(crate) type Result<T, E = ExecutorError> = std::result::Result<T, E>;

impl From<ExecutorError> for Status {
    fn from(error: ExecutorError) -> Self {
        match &error {
            ExecutorError::Ledger(ledger) => unavailable(ledger.what_failed(), &error),
            ExecutorError::Encoding(_) => unavailable("use its ledger", error),
            ExecutorError::Lookup(lookup) => unavailable(&lookup.what_failed(), &error),
            ExecutorError::Outside(_) => unavailable(NoAnswer::WHAT_FAILED, error),
            ExecutorError::CredentialExpired => unavailable(TOO_SLOW, error),
            ExecutorError::NoMemory => no_room_for_result(),
            ExecutorError::Forbidden(_) => Self::permission_denied(error.to_string()),
            ExecutorError::UnknownAction | ExecutorError::NotFound(_) | ExecutorError::Archived(..) => {
                Self::not_found(error.to_string())
            }
            ExecutorError::Inconsistent(_) | ExecutorError::Refused(_) => Self::failed_precondition(error.to_string()),
        }
    }
}
