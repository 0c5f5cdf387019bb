//! Why a call to Remit failed.

use std::error::Error;

use remit_evidence::person::PersonError;
use remit_evidence::service::Service;
use remit_identity::svid::IdentityError;
use remit_proto::convert::InvalidField;
use tonic::{Code, Status};

/// Why a call gave no answer. [`Self::is_passing`] says whether to try it again.
#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    /// No replica could be reached, or the connection broke. The call may still have been acted on.
    #[error("cannot reach Remit: {0}. Check that it is running: under `remit mcp`, the client must be open")]
    Unreachable(String),
    /// Remit refused the call, or could not answer it. A denied proposal is an outcome, and not one of these.
    #[error("{message}")]
    Refused {
        /// The gRPC status code.
        code: Code,
        /// What went wrong, in words that can be shown to the caller.
        message: String,
    },
    /// The client was given no address for the service that this call goes to.
    #[error("there is no address for {0}")]
    NoAddress(Service),
    /// The call needs a [`Signer`](crate::Signer), and the client has none.
    #[error("a vote is signed, and no key was given")]
    NoKey,
    /// A field of the response is missing or cannot be parsed.
    #[error("Remit's answer cannot be read: {0}")]
    Malformed(#[from] InvalidField),
    /// The signer's key could not sign a vote or a proof.
    #[error("cannot sign: {0}")]
    Signing(#[from] PersonError),
    /// The client's own SVID cannot be used.
    #[error(transparent)]
    Identity(#[from] IdentityError),
}

/// The result of a call to Remit.
pub type Result<T, E = ClientError> = std::result::Result<T, E>;

impl ClientError {
    /// Whether the same call may work if it is sent again.
    pub fn is_passing(&self) -> bool {
        use Code::{DeadlineExceeded, ResourceExhausted, Unavailable};
        matches!(
            self,
            Self::Unreachable(_) | Self::Refused { code: Unavailable | ResourceExhausted | DeadlineExceeded, .. }
        )
    }
}

impl From<Status> for ClientError {
    fn from(status: Status) -> Self {
        // Only a status that was made on this side, for a failed connection, has a source.
        let root_cause = std::iter::successors(status.source(), |cause| (*cause).source()).last();
        if let Some(cause) = root_cause {
            return Self::Unreachable(cause.to_string());
        }
        let message = match status.code() {
            Code::OutOfRange => format!("the request is too large ({})", status.message()),
            _ => status.message().to_owned(),
        };
        Self::Refused { code: status.code(), message }
    }
}
