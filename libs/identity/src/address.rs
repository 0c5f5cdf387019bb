//! Where a service listens.

use std::fmt;
use std::net::SocketAddr;
use std::str::FromStr;

use remit_evidence::service::Service;

/// Written `SERVICE=HOST:PORT`. Each of the host's IP addresses is taken for a replica.
#[derive(Clone, Debug)]
pub struct ServiceAddress {
    /// The service that listens there.
    pub service: Service,
    pub(crate) host_and_port: String,
}

/// Text that is not of the form `SERVICE=HOST:PORT`.
#[derive(Debug, thiserror::Error)]
#[error("an address is written SERVICE=HOST:PORT, such as `executor=10.0.0.7:7400`")]
pub struct AddressError;

impl ServiceAddress {
    /// The address of one replica.
    pub fn new(service: Service, socket: SocketAddr) -> Self {
        Self { service, host_and_port: socket.to_string() }
    }
}

impl FromStr for ServiceAddress {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        let (service, host_and_port) = text.trim().split_once('=').ok_or(AddressError)?;
        host_and_port
            .parse::<http::uri::Authority>()
            .ok()
            .and_then(|authority| authority.port_u16())
            .ok_or(AddressError)?;
        Ok(Self { service: service.parse().map_err(|_| AddressError)?, host_and_port: host_and_port.to_owned() })
    }
}

impl fmt::Display for ServiceAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.service, self.host_and_port)
    }
}
