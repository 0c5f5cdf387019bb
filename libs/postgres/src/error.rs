//! Why settings cannot be used, why a connection could not be made, and whether to try again.

use std::error::Error as _;
use std::io::{self, ErrorKind};
use std::path::PathBuf;

use remit_types::database_location::DatabaseLocationError;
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

/// An address, a variable or a file that cannot be used. Its text holds the whole cause and what to write instead, and
/// never a password.
#[derive(Debug, thiserror::Error)]
pub enum PostgresSettingsError {
    /// The address and the variables contradict each other.
    #[error("{0}")]
    Address(DatabaseLocationError),
    /// A variable's value cannot be written as a parameter of an address.
    #[error("{0}")]
    Url(url::ParseError),
    /// One of libpq's variables asks for something that Remit would not honour.
    #[error("the variable {name} cannot be used: {cause}")]
    Variable {
        /// Such as `PGSSLMODE`.
        name: &'static str,
        /// Why an address could not have that value either.
        cause: DatabaseLocationError,
    },
    /// The port is not a number from 0 to 65535.
    #[error("`port` must be a number")]
    Port,
    /// The part of the address that gives this parameter is not UTF-8, once its escapes are decoded.
    #[error("`{0}` must be UTF-8")]
    NotUtf8(&'static str),
    /// Neither the address, `PGUSER` nor the operating system gives a user's name.
    #[error("the address names no user. Write `postgres://USER@HOST/DATABASE`")]
    NoUser,

    /// Without a name to check, this machine's authorities would vouch for anybody's server.
    #[error("`sslmode=verify-ca` needs `sslrootcert=FILE`. Add that, or write `sslmode=verify-full`")]
    VerifyCaWithoutFile,
    /// libpq would check this list of revoked certificates, and Remit cannot.
    #[error("Remit would not honour ~/.postgresql/root.crl. Run it with another HOME")]
    RevocationList,
    /// A file of certificates cannot be read, or is empty.
    #[error("`{parameter}` must be a file of certificates in PEM form. {}: {cause}", .path.display())]
    Certificates {
        /// The parameter that names the file.
        parameter: &'static str,
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// There is a client certificate and no key, or a key and no certificate.
    #[error("give `sslcert` and `sslkey` together")]
    IncompleteClientCertificate,
    /// The client's key cannot be read.
    #[error("`sslkey` must be a file with an unencrypted key in PEM form")]
    ClientKey,
    /// rustls refused the client certificate, for example because the key is not its own.
    #[error("`sslcert` and `sslkey` cannot be used: {0}")]
    ClientCertificate(rustls::Error),
    /// rustls could not be set up.
    #[error("{0}")]
    Tls(rustls::Error),

    /// The relay to a pinned server has nowhere to put its socket.
    #[error("`sslrootcert` needs a folder for a socket. Set TMPDIR to a short path that can be written: {0}")]
    RelaySocket(io::Error),
    /// The path of the relay's socket cannot be written in an address.
    #[error("set TMPDIR to a path that is UTF-8")]
    RelayPath,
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
