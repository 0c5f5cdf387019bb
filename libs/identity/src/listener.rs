//! The server's side of mutual TLS.

use std::convert::Infallible;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::SystemTime;

use futures_util::{Stream, StreamExt, stream};
use remit_types::limits;
use remit_types::names::WorkloadId;
use remit_types::time::Timestamp;
use rustls::pki_types::CertificateDer;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;
use tokio_util::sync::WaitForCancellationFutureOwned;
use tonic::transport::server::Connected;

use crate::acceptor::TcpAcceptor;
use crate::slots::ConnectionSlot;
use crate::svid::{Identity, IdentityError};

/// The workload at the other end of a connection, as its certificate proved.
#[derive(Clone, Debug)]
pub struct VerifiedPeer {
    pub(crate) id: WorkloadId,
    pub(crate) expires_at: Timestamp,
}

/// An accepted mutual TLS connection, whose peer has been verified. Reads and writes fail once it is evicted to make
/// room for another.
#[derive(Debug)]
pub struct Connection {
    stream: TlsStream<TcpStream>,
    peer: VerifiedPeer,
    evicted: Pin<Box<WaitForCancellationFutureOwned>>,
    _slot: ConnectionSlot,
}

impl VerifiedPeer {
    /// `None` once its certificate has expired, which an open connection outlives.
    pub fn id_at(&self, now: Timestamp) -> Option<&WorkloadId> {
        (now <= self.expires_at).then_some(&self.id)
    }

    pub(crate) fn of(chain: &[CertificateDer<'_>]) -> Option<Self> {
        let expiry = |der: &CertificateDer<'_>| {
            Some(x509_parser::parse_x509_certificate(der).ok()?.1.validity().not_after.timestamp())
        };
        let expires_s = chain.iter().map(expiry).min()??;
        let id = spiffe::cert::spiffe_id_from_der(chain.first()?).ok()?.to_string().parse().ok()?;
        Some(Self { id, expires_at: Timestamp::from_millis(expires_s.saturating_mul(1_000)) })
    }
}

/// Certificates are dated by other machines, so only the real time will do.
pub(crate) fn now() -> Timestamp {
    let elapsed = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    Timestamp::from_millis(elapsed.as_millis().try_into().unwrap_or(i64::MAX))
}

/// Connections from any workload that the trust bundles vouch for. What each may call is decided call by call.
pub fn accept(
    identity: &Identity,
    listener: TcpListener,
    protocol: &str,
) -> Result<impl Stream<Item = Result<Connection, Infallible>> + use<>, IdentityError> {
    let config = spiffe_rustls::mtls_server(identity.source.clone())
        .authorize(spiffe_rustls::any())
        .with_alpn_protocols([protocol]);
    let acceptor = TlsAcceptor::from(Arc::new(config.build()?));
    let sockets =
        stream::unfold(TcpAcceptor::new(listener), |mut sockets| async { Some((sockets.next().await, sockets)) });
    // Their places bound them. A bound here would make a new caller wait for those that say nothing.
    let handshakes =
        sockets.map(move |(socket, slot)| handshake(acceptor.clone(), socket, slot)).buffer_unordered(usize::MAX);
    Ok(handshakes.filter_map(|done| async {
        done.inspect_err(|error| tracing::debug!(%error, "handshake failed")).ok().map(Ok)
    }))
}

async fn handshake(acceptor: TlsAcceptor, socket: TcpStream, slot: ConnectionSlot) -> io::Result<Connection> {
    socket.set_nodelay(true)?;
    let stream = tokio::select! {
        stream = tokio::time::timeout(limits::HANDSHAKE_TIMEOUT.duration(), acceptor.accept(socket)) => stream??,
        () = slot.evicted() => return Err(evicted()),
    };
    let peer = stream.get_ref().1.peer_certificates().and_then(VerifiedPeer::of);
    let peer = peer.ok_or_else(|| io::Error::other("the peer has no SPIFFE ID"))?;
    if !slot.hold_for(&peer.id) {
        return Err(io::Error::other(format!("the listener is full, and {} has its share", peer.id)));
    }
    Ok(Connection { stream, peer, evicted: Box::pin(slot.evicted()), _slot: slot })
}

fn evicted() -> io::Error {
    io::Error::new(io::ErrorKind::ConnectionAborted, "closed to make room for another caller")
}

impl Connection {
    /// Fails once the connection is evicted, and wakes whoever is waiting on it then.
    fn stream(&mut self, cx: &mut Context<'_>) -> io::Result<Pin<&mut TlsStream<TcpStream>>> {
        if self.evicted.as_mut().poll(cx).is_ready() {
            return Err(evicted());
        }
        Ok(Pin::new(&mut self.stream))
    }
}

impl Connected for Connection {
    type ConnectInfo = VerifiedPeer;

    fn connect_info(&self) -> VerifiedPeer {
        self.peer.clone()
    }
}

impl AsyncRead for Connection {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        self.stream(cx)?.poll_read(cx, buffer)
    }
}

impl AsyncWrite for Connection {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.stream(cx)?.poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.stream(cx)?.poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.stream(cx)?.poll_shutdown(cx)
    }
}
