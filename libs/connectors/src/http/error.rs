//! Why an HTTP request could not be built or sent.

use http::StatusCode;
use hyper_util::client::legacy;

use super::client::root_cause;
use super::send::SendError;
use crate::setup_error::SettingError;

/// Why a request could not be given its body, its token or its permit. Nothing has been sent. The text becomes a
/// reply's remark, which anybody may see, so it names no file and quotes no system.
#[derive(Debug, thiserror::Error)]
pub(crate) enum PrepareError {
    #[error("it has no such unary method")]
    NoSuchMethod,
    #[error("the request does not fit its message")]
    MessageMismatch,
    #[error("its address is too long, or cannot be sent")]
    Address,
    #[error("a header cannot be sent")]
    Header,
    #[error("its credential cannot be read")]
    UnreadableCredential,
    #[error("its credential is no longer in the bundle")]
    CredentialRemoved,
    #[error("it no longer uses OAuth")]
    OAuthRemoved,
    #[error("no grant gives a scope for it")]
    NoGrant,
    #[error(transparent)]
    OAuth(AccessTokenError),
    #[error("its token cannot be sent in a header")]
    TokenNotAHeader,
    #[error("it could not be signed")]
    Signature,
    #[error("it has a query parameter that its signature sets too")]
    SignedParameter,
    #[error("its permit could not be signed")]
    Permit,
}

/// Why a probe or a webhook's request failed. The text is for the operator.
#[derive(Debug, thiserror::Error)]
pub(crate) enum RequestError {
    #[error(transparent)]
    Setting(#[from] SettingError),
    #[error(transparent)]
    Invalid(#[from] http::Error),
    #[error("{}", root_cause(.0))]
    Connection(legacy::Error),
    #[error(transparent)]
    Send(#[from] SendError),
    #[error("it answered {0}")]
    Status(StatusCode),
}

impl PrepareError {
    /// Whether only a person can mend it. An OAuth server that is down or busy may come back by itself.
    pub(crate) fn is_lasting(&self) -> bool {
        match self {
            Self::OAuth(AccessTokenError::Unreachable | AccessTokenError::NoBearerToken) => false,
            Self::OAuth(AccessTokenError::Status(status)) => {
                (400..500).contains(status) && ![408, 429].contains(status)
            }
            _ => true,
        }
    }

    /// `cause` names a file, so it goes only to the log.
    pub(super) fn unreadable_credential(cause: impl std::error::Error) -> Self {
        tracing::warn!(problem = cause.to_string(), "cannot read a credential");
        Self::UnreadableCredential
    }
}

/// Why no OAuth access token could be had. None quotes the server, whose words could hold a secret.
#[derive(Debug, thiserror::Error)]
pub(crate) enum AccessTokenError {
    #[error("this task's grant has no scope for it")]
    NoScope,
    #[error("its OAuth server is not set up")]
    NotSetUp,
    #[error("its OAuth server needs a secret or a key that cannot be read")]
    UnreadableSecret,
    #[error("its OAuth server needs a JWT that could not be signed")]
    Unsigned,
    #[error("its OAuth server has an address that cannot be sent")]
    InvalidAddress,
    #[error("its OAuth server could not be reached in time")]
    Unreachable,
    /// Holds one of the standard error codes.
    #[error("its OAuth server refused, with {0}")]
    Refused(&'static str),
    #[error("its OAuth server answered {0}")]
    Status(u16),
    #[error("its OAuth server gave a wider scope than was asked for")]
    WiderScope,
    #[error("its OAuth server gave no `access_token` with the `token_type` Bearer")]
    NoBearerToken,
}
