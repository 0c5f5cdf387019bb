//! Why a system, a webhook or a decision point cannot be set up.

use std::io;

use remit_config::signing::{JwsAlgorithm, KeyEncoding};
use remit_identity::svid::IdentityError;
use remit_postgres::error::PostgresSettingsError;
use remit_types::database_location::DatabaseLocationError;
use remit_types::names::SystemName;

use crate::environment::EnvironmentError;

/// A system's address, credential or certificate cannot be used, so the service does not start.
#[derive(Debug, thiserror::Error)]
#[error("the system `{system}` cannot be set up: {problem}")]
pub struct SetupError {
    pub(crate) system: SystemName,
    pub(crate) problem: SettingError,
}

/// One setting that cannot be used. Its text holds the whole cause, so it has no `source`. The text may name a file,
/// and is for the operator only.
#[derive(Debug, thiserror::Error)]
pub enum SettingError {
    /// A variable or a file that the bundle names is missing or malformed.
    #[error(transparent)]
    Environment(#[from] EnvironmentError),
    /// The base address breaks the rule that this states.
    #[error("its address cannot be used: {0}")]
    Address(&'static str),
    /// The OAuth server's address breaks the rule that this states.
    #[error("its `token_url` cannot be used: {0}")]
    TokenUrl(&'static str),
    /// The proxy's address breaks the rule that this states.
    #[error("its `proxy` cannot be used: {0}")]
    Proxy(&'static str),
    /// A user of HTTP Basic has a colon, at which the server would take it to end.
    #[error("the user under its `basic` has a colon. Give what follows it as the `password`")]
    BasicUser,
    /// A key for an HMAC is not in the encoding that the bundle names.
    #[error("its HMAC key is not in {0}. Check `key_encoding`")]
    HmacKey(KeyEncoding),
    /// A private key cannot be read, or is of another kind than its algorithm takes.
    #[error(
        "its private key cannot sign {0}. Give an unencrypted key in PEM form: RSA of 2,048 to 4,096 bits for RS and \
         PS, P-256 for ES256, P-384 for ES384 or Ed25519 for EdDSA"
    )]
    PrivateKey(JwsAlgorithm),
    /// A JSON endpoint was given a system of another kind.
    #[error("it does not speak HTTP")]
    NotHttp,
    /// One of the system's own headers has a name or a value that HTTP does not allow.
    #[error("one of its headers cannot be sent")]
    Header,
    /// `auth_header` is not a header's name.
    #[error("its `auth_header` is no name")]
    AuthHeader,
    /// The file under `protobuf` cannot be decoded, or lacks a file that it imports.
    #[error("{path} is no whole descriptor set: {cause}")]
    Descriptors {
        /// The file.
        path: String,
        /// What the decoder said.
        cause: String,
    },

    /// The system has a guard, or takes the SVID as a client certificate, and this process has none.
    #[error("this process has no SVID")]
    NoSvid,
    /// This process's SVID cannot be used at present.
    #[error("{0}")]
    Svid(Box<IdentityError>),
    /// A client certificate was given for a plain HTTP address, where it would never be presented.
    #[error("its certificates need an https address")]
    CertificateWithoutHttps,
    /// The file under `ca` or `extra_ca` holds no certificate, or one that cannot be read.
    #[error("its `ca` or `extra_ca` file must hold certificates in PEM form")]
    CaFile,
    /// The identity file lacks a certificate or a key.
    #[error("its identity file must hold a certificate and its unencrypted key, in PEM form")]
    IdentityFile,
    /// rustls refused the client certificate, for example because the key is not its own.
    #[error("its identity cannot be used: {0}")]
    ClientCertificate(rustls::Error),
    /// rustls could not be set up, for example because this machine has no root certificates.
    #[error("{0}")]
    Tls(rustls::Error),

    /// The address is neither PostgreSQL's nor SQLite's.
    #[error("{0}")]
    DatabaseAddress(DatabaseLocationError),
    /// The address, libpq's variables or its files ask for something that Remit cannot honour.
    #[error("{0}")]
    PostgresSettings(PostgresSettingsError),
    /// The driver refused an address that had passed Remit's own checks.
    #[error("its address is not one that PostgreSQL takes")]
    PostgresDriver,

    /// A child process has no program to run.
    #[error("its command is empty")]
    EmptyCommand,
    /// A child process could not be started.
    #[error(
        "cannot run `{program}`: {cause}. Install it, and give its whole path or a `PATH` under `env` that leads to it"
    )]
    Spawn {
        /// The first word of the command.
        program: String,
        /// What the operating system said.
        cause: io::Error,
    },
    /// A child process started without its standard output or its standard error.
    #[error("it has no pipes")]
    NoPipes,

    /// A webhook's URL breaks the rule that this states.
    #[error("{0}")]
    WebhookUrl(&'static str),
    /// A webhook's secret is too short to sign with, or is not base64.
    #[error("its secret must be at least 24 bytes, in base64. Make one with `openssl rand -base64 32`")]
    WebhookSecret,
}

impl From<IdentityError> for SettingError {
    fn from(error: IdentityError) -> Self {
        Self::Svid(Box::new(error))
    }
}
