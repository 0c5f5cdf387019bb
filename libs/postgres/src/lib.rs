//! Connects to PostgreSQL as libpq would, with the same address, variables and files.
//!
//! The ledger calls [`PostgresServer::connect`]. SQL systems connect with sqlx, to [`PostgresServer::driver_url`].

pub mod connection;
pub mod error;
pub mod relay;

mod endpoint;
mod login;
mod password_file;
mod settings;
mod stream;
mod tls;

use std::fmt;

use remit_types::limits;
use tokio::time::timeout;
use url::Url;

use self::connection::PostgresConnection;
use self::endpoint::PostgresEndpoint;
use self::error::{ConnectError, PostgresSettingsError};
use self::relay::TlsRelay;
use self::settings::ConnectionSettings;

/// Where a server is, how it proves who it is, and how to log in to it.
pub struct PostgresServer {
    endpoint: PostgresEndpoint,
    login: tokio_postgres::Config,
    driver_url: Url,
    relay: Option<TlsRelay>,
}

impl PostgresServer {
    /// `environment` gives libpq's variables, and `HOME`. Nothing connects yet.
    pub fn new(address: &Url, environment: &dyn Fn(&str) -> Option<String>) -> Result<Self, PostgresSettingsError> {
        let ConnectionSettings { driver_url, endpoint, parameters } =
            ConnectionSettings::resolve(address, environment)?;
        // A file that cannot be used stops the service now, and not its first action.
        if let Some(tls) = endpoint.pinned_tls() {
            tls.config()?;
        }
        let login = login::resolve(address, &parameters, &endpoint, environment)?;
        Ok(Self { endpoint, login, driver_url, relay: None })
    }

    /// Opens one connection and logs in. It tries once, and gives up on a server that does not answer.
    pub async fn connect(&self) -> Result<PostgresConnection, ConnectError> {
        let connecting = async { PostgresConnection::log_in(self.endpoint.open().await?, &self.login).await };
        let connected = timeout(limits::HANDSHAKE_TIMEOUT.duration(), connecting).await;
        connected.unwrap_or_else(|late| Err(ConnectError::Unreachable(late.into())))
    }

    /// The address to give to sqlx. It works for as long as this is kept, since a pinned server is behind a relay.
    pub fn driver_url(&mut self) -> Result<&Url, PostgresSettingsError> {
        if self.endpoint.pinned_tls().is_some() && self.relay.is_none() {
            let relay = TlsRelay::start(self.endpoint.clone())?;
            self.driver_url.query_pairs_mut().append_pair("host", relay.folder()?);
            self.relay = Some(relay);
        }
        Ok(&self.driver_url)
    }
}

/// Leaves out the URL, which may hold a password.
impl fmt::Debug for PostgresServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PostgresServer").field("endpoint", &self.endpoint).finish_non_exhaustive()
    }
}
