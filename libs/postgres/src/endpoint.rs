//! Opens the socket to a server, with TLS where the address asks for it.

use std::path::PathBuf;
use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};
use tokio::net::{TcpStream, UnixStream};

use crate::error::ConnectError;
use crate::stream::Stream;
use crate::tls::{TlsSettings, TrustedAuthorities};

/// Probes keep a firewall from forgetting an idle connection, and close one whose server has gone.
const KEEPALIVE: TcpKeepalive =
    TcpKeepalive::new().with_time(Duration::from_secs(15)).with_interval(Duration::from_secs(5)).with_retries(3);

/// Where a server listens.
#[derive(Clone, Debug)]
pub(crate) enum PostgresEndpoint {
    Unix { folder: PathBuf, port: u16 },
    Tcp { host: String, port: u16, tls: Option<TlsSettings> },
}

impl PostgresEndpoint {
    /// The stream is ready for PostgreSQL's startup message.
    pub(crate) async fn open(&self) -> Result<Box<dyn Stream>, ConnectError> {
        match self {
            Self::Unix { folder, port } => Ok(Box::new(UnixStream::connect(folder.join(socket_name(*port))).await?)),
            Self::Tcp { host, port, tls } => {
                let socket = TcpStream::connect((host.as_str(), *port)).await?;
                socket.set_nodelay(true)?;
                SockRef::from(&socket).set_tcp_keepalive(&KEEPALIVE)?;
                match tls {
                    Some(tls) => tls.negotiate(socket).await,
                    None => Ok(Box::new(socket)),
                }
            }
        }
    }

    pub(crate) fn port(&self) -> u16 {
        match self {
            Self::Unix { port, .. } | Self::Tcp { port, .. } => *port,
        }
    }

    /// Its TLS, if only the authorities in one file may vouch for the server.
    pub(crate) fn pinned_tls(&self) -> Option<&TlsSettings> {
        match self {
            Self::Tcp { tls: Some(tls @ TlsSettings { authorities: TrustedAuthorities::File(_), .. }), .. } => {
                Some(tls)
            }
            _ => None,
        }
    }
}

/// The name of a server's Unix socket, in its folder.
pub(crate) fn socket_name(port: u16) -> String {
    format!(".s.PGSQL.{port}")
}
