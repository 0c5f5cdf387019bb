//! Why the approval service did not show an action or take a vote.

use remit_evidence::person::PersonError;
use remit_ledger::error::LedgerError;
use remit_service::status::unavailable;
use remit_types::limits;
use remit_types::names::ActionId;
use remit_types::stop_switch::StopSwitch;
use tonic::Status;

/// Turned into a gRPC status once, at the edge.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ApprovalError {
    #[error(transparent)]
    Ledger(#[from] LedgerError),
    /// The OpenID provider could not be asked. The status is the one that every service gives for that.
    #[error(transparent)]
    LoginProvider(Status),
    #[error("its tool is not in its terms")]
    ToolNotInTerms,
    #[error(transparent)]
    Encoding(#[from] serde_json::Error),
    /// One answer for several causes, so that it does not reveal whether the action exists.
    #[error(
        "the action {0} is not waiting for you: you have no say in it, it has been decided, its task has ended, or \
         its id is mistyped"
    )]
    NotWaiting(ActionId),
    #[error("{caller} has no say: it needs {needs} in its tenant, and nobody approves what they asked for or prepared")]
    NoSay { caller: String, needs: String },
    #[error("the vote does not count: {0}")]
    Vote(#[from] VoteError),
    #[error("too many people are voting on this action at once. Send it again")]
    TooManyVoters,
}

/// Why a vote does not count, though its sender has a say.
#[derive(Debug, thiserror::Error)]
pub(crate) enum VoteError {
    #[error(transparent)]
    Unverified(PersonError),
    #[error("it has lapsed, or somebody else signed it. Check this machine's clock")]
    LapsedOrNotOwn,
    #[error("a login is not enough for this. Approve it with a passkey or an SSH key")]
    NeedsKey,
    #[error("its comment is over {} bytes. Say less", limits::REASON_BYTES)]
    CommentTooLong,
    #[error("you have approved this already, and it needs somebody else too")]
    AlreadyApproved,
    #[error("an operator has stopped {0}. Vote again once that is over")]
    Stopped(Box<StopSwitch>),
}

pub(crate) type Result<T, E = ApprovalError> = std::result::Result<T, E>;

impl From<ApprovalError> for Status {
    fn from(error: ApprovalError) -> Self {
        match error {
            ApprovalError::Ledger(error) => unavailable(error.what_failed(), error),
            ApprovalError::LoginProvider(status) => status,
            ApprovalError::ToolNotInTerms | ApprovalError::Encoding(_) => unavailable("show this action", error),
            ApprovalError::NotWaiting(_) => Self::not_found(error.to_string()),
            ApprovalError::NoSay { .. } => Self::permission_denied(error.to_string()),
            ApprovalError::Vote(_) => Self::failed_precondition(error.to_string()),
            ApprovalError::TooManyVoters => Self::aborted(error.to_string()),
        }
    }
}
