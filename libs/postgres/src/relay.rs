//! Carries sqlx's connections from a private Unix socket to a pinned server.
//!
//! sqlx adds `sslrootcert` to the machine's authorities, where libpq trusts it alone, and it takes no other TLS settings
//! or socket from its caller. So the relay does the TLS.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use remit_types::limits;
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::net::{UnixListener, UnixStream};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use crate::endpoint::{PostgresEndpoint, socket_name};
use crate::error::PostgresSettingsError;

/// The SQLSTATE that the driver gets when the server fails its pin. Its standard meaning is "unable to connect".
pub const TLS_REFUSED: &str = "08001";
/// "Cannot connect now", after which a pool tries again.
const UNREACHABLE: &str = "57P03";
const AFTER_A_FAILED_ACCEPT: Duration = Duration::from_millis(100);

/// Dropping it removes the socket. Connections that are open carry on.
#[derive(Debug)]
pub(crate) struct TlsRelay {
    folder: TempDir,
    _accepting: AbortOnDropHandle<()>,
}

impl TlsRelay {
    pub(crate) fn start(endpoint: PostgresEndpoint) -> Result<Self, PostgresSettingsError> {
        let port = endpoint.port();
        // A container with a read-only root can still write to its shared memory.
        let bound = listen_in(&std::env::temp_dir(), port).or_else(|_| listen_in(Path::new("/dev/shm"), port));
        let (folder, listener) = bound.map_err(PostgresSettingsError::RelaySocket)?;
        Ok(Self { folder, _accepting: AbortOnDropHandle::new(tokio::spawn(accept(listener, Arc::new(endpoint)))) })
    }

    /// What the driver takes for its `host`.
    pub(crate) fn folder(&self) -> Result<&str, PostgresSettingsError> {
        self.folder.path().to_str().ok_or(PostgresSettingsError::RelayPath)
    }
}

fn listen_in(parent: &Path, port: u16) -> io::Result<(TempDir, UnixListener)> {
    let folder =
        tempfile::Builder::new().prefix("remit-").permissions(Permissions::from_mode(0o700)).tempdir_in(parent)?;
    let listener = UnixListener::bind(folder.path().join(socket_name(port)))?;
    Ok((folder, listener))
}

async fn accept(listener: UnixListener, endpoint: Arc<PostgresEndpoint>) {
    loop {
        let Ok((driver, _)) = listener.accept().await else {
            tokio::time::sleep(AFTER_A_FAILED_ACCEPT).await;
            continue;
        };
        // Any other process would get to use this one's client certificate.
        if is_from_this_process(&driver) {
            tokio::spawn(relay_connection(driver, endpoint.clone()));
        }
    }
}

fn is_from_this_process(socket: &UnixStream) -> bool {
    let peer = socket.peer_cred().ok().and_then(|peer| u32::try_from(peer.pid()?).ok());
    peer == Some(std::process::id())
}

/// Nothing is read from the driver until the server has proved who it is.
async fn relay_connection(mut driver: UnixStream, endpoint: Arc<PostgresEndpoint>) -> io::Result<()> {
    let time_limit = limits::HANDSHAKE_TIMEOUT.duration();
    let connected = timeout(time_limit, endpoint.open()).await.unwrap_or_else(|late| Err(io::Error::from(late).into()));
    let error = match connected {
        Ok(mut server) => return tokio::io::copy_bidirectional(&mut driver, &mut server).await.map(drop),
        Err(error) => error,
    };
    let code = if error.is_transient() { UNREACHABLE } else { TLS_REFUSED };
    let problem = error.to_string();
    tracing::warn!(host = endpoint.pinned_tls().map(|tls| &tls.name), problem, "cannot connect to PostgreSQL");
    driver.write_all(&error_response(code, &problem)).await?;
    // The driver writes before it reads, and would take a closed socket for the cause.
    timeout(time_limit, tokio::io::copy(&mut driver, &mut tokio::io::sink())).await?.map(drop)
}

/// PostgreSQL's `ErrorResponse`, so that the cause reaches whoever asked for the connection.
fn error_response(code: &str, problem: &str) -> Vec<u8> {
    let fields = format!("SFATAL\0VFATAL\0C{code}\0M{}\0\0", problem.replace('\0', ""));
    let length = u32::try_from(fields.len() + size_of::<u32>()).unwrap_or(u32::MAX);
    [b"E".as_slice(), &length.to_be_bytes(), fields.as_bytes()].concat()
}
