//! Why a connection could not be made, and whether to try again.

use std::error::Error as _;
use std::io::{self, ErrorKind};

use tokio_postgres::error::SqlState;

/// What a server says while it starts, stops or is full.
const TRANSIENT_STATES: [SqlState; 4] =
    [SqlState::CANNOT_CONNECT_NOW, SqlState::ADMIN_SHUTDOWN, SqlState::CRASH_SHUTDOWN, SqlState::TOO_MANY_CONNECTIONS];

/// Why a connection could not be made. Its text holds the whole cause, and never a password.
#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    /// Nothing answered, or the connection broke.
    #[error("the server cannot be reached: {0}")]
    Unreachable(io::Error),
    /// The server is starting, stopping or full.
    #[error("the server takes no connection now: {0}")]
    Unavailable(String),
    /// The server did not prove who it is, or a file for TLS cannot be used.
    #[error("{0}")]
    Tls(String),
    /// The server did not accept the user, the password, the database or an option.
    #[error("cannot log in: {0}")]
    Login(String),
}

impl ConnectError {
    /// Whether another try may succeed with nobody's help.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::Unavailable(_))
    }
}

impl From<io::Error> for ConnectError {
    fn from(error: io::Error) -> Self {
        Self::Unreachable(error)
    }
}

impl From<tokio_postgres::Error> for ConnectError {
    fn from(error: tokio_postgres::Error) -> Self {
        if let Some(refusal) = error.as_db_error() {
            if TRANSIENT_STATES.contains(refusal.code()) {
                return Self::Unavailable(refusal.message().to_owned());
            }
            return Self::Login(refusal.message().to_owned());
        }
        if error.is_closed() {
            return Self::Unreachable(ErrorKind::UnexpectedEof.into());
        }
        let Some(cause) = error.source() else { return Self::Login(error.to_string()) };
        match cause.downcast_ref::<io::Error>().map(io::Error::kind) {
            // A TLS alert, a failed SCRAM exchange and a malformed message come as I/O errors of these kinds.
            None | Some(ErrorKind::InvalidData | ErrorKind::InvalidInput | ErrorKind::Other) => {
                Self::Login(format!("{error}: {cause}"))
            }
            Some(kind) => Self::Unreachable(io::Error::new(kind, cause.to_string())),
        }
    }
}
