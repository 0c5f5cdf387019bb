//! One HTTP/2 connection over mutual TLS, to one replica.

use std::error::Error;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::client::conn::http2::{Builder, SendRequest};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use remit_types::clock::Clock;
use remit_types::limits;
use tokio::io::AsyncBufReadExt;
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use crate::peer::VerifiedPeer;

/// Finds a peer that has vanished without closing its connection.
const PING_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Clone, Debug)]
pub(crate) struct ReplicaConnection {
    sender: SendRequest<Full<Bytes>>,
    peer: VerifiedPeer,
    is_spent: Arc<AtomicBool>,
}

/// Why a request got no response. Only one that is `Unsent` may be sent again.
pub(crate) enum ReplicaSendError {
    /// The peer has certainly not acted on it.
    Unsent(io::Error),
    Unanswered(io::Error),
}

impl ReplicaConnection {
    pub(crate) async fn open(connector: TlsConnector, address: SocketAddr) -> io::Result<Self> {
        let opened = tokio::time::timeout(limits::HANDSHAKE_TIMEOUT.duration(), Self::handshake(connector, address));
        let opened = opened.await.unwrap_or_else(|late| Err(late.into()));
        opened.map_err(|error| io::Error::new(error.kind(), format!("{address}: {error}")))
    }

    /// False once it has closed or has refused a request, or once the peer's certificate has expired.
    pub(crate) fn is_usable(&self) -> bool {
        !self.sender.is_closed()
            && !self.is_spent.load(Ordering::Relaxed)
            && self.peer.id_at(Clock::system_now()).is_some()
    }

    pub(crate) async fn send(
        mut self,
        request: http::Request<Full<Bytes>>,
    ) -> Result<http::Response<Incoming>, ReplicaSendError> {
        self.sender.send_request(request).await.map_err(|error| {
            if !is_unsent(&error) {
                return ReplicaSendError::Unanswered(io::Error::other(error));
            }
            self.is_spent.store(true, Ordering::Relaxed);
            ReplicaSendError::Unsent(io::Error::other(error))
        })
    }

    async fn handshake(connector: TlsConnector, address: SocketAddr) -> io::Result<Self> {
        let socket = TcpStream::connect(address).await?;
        socket.set_nodelay(true)?;
        // The SPIFFE ID is what is verified. An address as the name keeps it out of the handshake.
        let mut stream = connector.connect(address.ip().into(), socket).await?;
        // In TLS 1.3 a client learns that it was refused only when it reads. An HTTP/2 server speaks first.
        if stream.fill_buf().await?.is_empty() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }

        let (_, session) = stream.get_ref();
        let peer = session.peer_certificates().and_then(VerifiedPeer::of);
        let peer = peer.ok_or_else(|| io::Error::other("the peer has no SPIFFE ID"))?;

        let mut builder = Builder::new(TokioExecutor::new());
        builder.timer(TokioTimer::new()).keep_alive_interval(PING_INTERVAL);
        let (sender, connection) = builder.handshake(TokioIo::new(stream)).await.map_err(io::Error::other)?;
        tokio::spawn(connection);
        Ok(Self { sender, peer, is_spent: Arc::default() })
    }
}

/// Whether the peer has certainly not acted on the request.
fn is_unsent(error: &hyper::Error) -> bool {
    // hyper cancels only a request whose body it has not begun to send.
    if error.is_canceled() {
        return true;
    }
    let Some(cause) = error.source().and_then(|cause| cause.downcast_ref::<h2::Error>()) else { return false };
    if !cause.is_remote() {
        return false;
    }
    // The two ways in which a server says that it has not processed a stream: RFC 9113, section 8.7.
    match cause.reason() {
        Some(h2::Reason::NO_ERROR) => cause.is_go_away(),
        Some(h2::Reason::REFUSED_STREAM) => true,
        _ => false,
    }
}
