//! Turns a PostgreSQL address into one that the driver treats as libpq treats the original.
//!
//! The driver adds `sslrootcert` to the machine's authorities, where libpq trusts it alone, and it takes no other TLS
//! settings or socket from its caller. So a pinned server is reached through a relay in this process, which does the TLS.

mod relay;
mod settings;
mod tls;

use std::fmt;

use url::Url;

use crate::relay::Relay;
pub use crate::relay::TLS_REFUSED;
use crate::settings::Settings;

/// A server, as the driver is to be told of it. New connections can be made for as long as this is kept.
pub struct Server {
    driver_url: Url,
    _relay: Option<Relay>,
}

impl Server {
    /// `environment` gives libpq's variables, and `HOME`. Nothing connects yet. The error says what to write.
    pub fn new(address: &Url, environment: &dyn Fn(&str) -> Option<String>) -> Result<Self, String> {
        let Settings { mut driver_url, pin } = Settings::resolve(address, environment)?;
        let relay = pin.map(Relay::start).transpose()?;
        if let Some(relay) = &relay {
            driver_url.query_pairs_mut().append_pair("host", relay.folder()?);
        }
        Ok(Self { driver_url, _relay: relay })
    }

    pub fn driver_url(&self) -> &Url {
        &self.driver_url
    }
}

/// Leaves out the URL, which may hold a password.
impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").finish_non_exhaustive()
    }
}
