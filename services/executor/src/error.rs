//! Why the executor could not answer. A denial is not one of these.

use remit_connectors::lookups::LookupError;
use remit_ledger::error::LedgerError;
use remit_policy::decision_point::DecisionPointError;
use remit_service::result_memory::no_room_for_result;
use remit_service::status::{failed, unavailable};
use remit_types::names::ActionId;
use remit_types::outcome::Denial;
use remit_types::time::Timestamp;
use tonic::Status;

const TOO_SLOW: &str = "recheck this action in time, and sent nothing";

/// Why the executor could not answer. It is turned into a gRPC status once, at the edge.
#[derive(Debug, thiserror::Error)]
pub enum ExecutorError {
    /// The ledger could not be read or written.
    #[error(transparent)]
    Ledger(#[from] LedgerError),
    /// A system did not answer a lookup or a reconcile query.
    #[error(transparent)]
    Lookup(#[from] LookupError),
    /// The external decision point did not answer.
    #[error(transparent)]
    DecisionPoint(#[from] DecisionPointError),
    /// A receipt, payload or checkpoint could not be serialised.
    #[error("a record cannot be written as JSON: {0}")]
    Encoding(#[from] serde_json::Error),
    /// The broker's credential expired while the action waited. Nothing was sent.
    #[error("the credential ran out before the action was reserved")]
    CredentialExpired,
    /// The memory that is set aside for results is used up. The caller can ask again later.
    #[error("there is no memory to read an action's result")]
    NoMemory,
    /// The action does not exist, or belongs to another task. The caller is not told which.
    #[error("no such action belongs to this task")]
    UnknownAction,
    /// The request contradicts what the ledger holds, or an internal invariant does not hold.
    #[error("{0}")]
    Inconsistent(&'static str),
    /// What a person named does not exist, or is in a tenant where they have no role. They are not told which.
    #[error("there is no {0}. It may be mistyped, erased, archived, or in a tenant that is not yours")]
    NotFound(String),
    /// The action has no receipt in the ledger, and the receipts up to this time are in archives.
    #[error(
        "the ledger has no receipt of {0}. Those up to {1} have been archived: try `remit receipts prove {0} --archive FILE`. \
         Otherwise it may be mistyped, or in a tenant that is not yours"
    )]
    Archived(ActionId, Timestamp),
    /// The person's roles do not allow what they asked for.
    #[error("{0}")]
    Forbidden(String),
    /// What a person asked for cannot be done.
    #[error("{0}")]
    InvalidOperation(String),
}

impl ExecutorError {
    pub(crate) fn not_found(what: impl ToString) -> Self {
        Self::NotFound(what.to_string())
    }

    /// The denial that records this error, if it left a proposal unanswered while the ledger can still be written.
    pub(crate) fn as_denial(&self) -> Option<Denial> {
        match self {
            Self::Lookup(lookup) => Some(Denial::system_unavailable("lookups", &lookup.what_failed())),
            Self::DecisionPoint(_) => {
                Some(Denial::system_unavailable("decision_point", DecisionPointError::WHAT_FAILED))
            }
            Self::CredentialExpired => Some(Denial::system_unavailable("recheck", TOO_SLOW)),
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
            ExecutorError::Lookup(lookup) => failed(&lookup.what_failed(), &error, lookup.reply.is_lasting),
            ExecutorError::DecisionPoint(_) => unavailable(DecisionPointError::WHAT_FAILED, error),
            ExecutorError::CredentialExpired => unavailable(TOO_SLOW, error),
            ExecutorError::NoMemory => no_room_for_result(),
            ExecutorError::Forbidden(_) => Self::permission_denied(error.to_string()),
            ExecutorError::UnknownAction | ExecutorError::NotFound(_) | ExecutorError::Archived(..) => {
                Self::not_found(error.to_string())
            }
            ExecutorError::Inconsistent(_) | ExecutorError::InvalidOperation(_) => {
                Self::failed_precondition(error.to_string())
            }
        }
    }
}
