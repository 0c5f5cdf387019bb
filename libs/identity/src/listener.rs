//! The server's side of mutual TLS.

use std::convert::Infallible;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::{Stream, StreamExt, stream};
use remit_types::limits;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;
use tokio_util::sync::WaitForCancellationFutureOwned;
use tonic::transport::server::Connected;

use crate::acceptor::TcpAcceptor;
use crate::peer::VerifiedPeer;
use crate::slots::ConnectionSlot;
use crate::svid::{Identity, IdentityError};

/// An accepted mutual TLS connection, whose peer has been verified. Reads and writes fail once it is evicted to make
/// room for another.
#[derive(Debug)]
pub struct Connection {
    stream: TlsStream<TcpStream>,
    peer: VerifiedPeer,
    evicted: Pin<Box<WaitForCancellationFutureOwned>>,
    _slot: ConnectionSlot,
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
    // Their slots bound the handshakes in progress. A bound here would make a new caller wait for those that say nothing.
    let handshakes =
        sockets.map(move |(socket, slot)| handshake(acceptor.clone(), socket, slot)).buffer_unordered(usize::MAX);
    Ok(handshakes.filter_map(|handshake| async {
        match handshake {
            Ok(connection) => Some(Ok(connection)),
            Err(error) => {
                tracing::debug!(%error, "handshake failed");
                None
            }
        }
    }))
}

async fn handshake(acceptor: TlsAcceptor, socket: TcpStream, slot: ConnectionSlot) -> io::Result<Connection> {
    socket.set_nodelay(true)?;
    let stream = tokio::select! {
        stream = tokio::time::timeout(limits::HANDSHAKE_TIMEOUT.duration(), acceptor.accept(socket)) => stream??,
        () = slot.evicted() => return Err(evicted()),
    };

    let (_, session) = stream.get_ref();
    let peer = session.peer_certificates().and_then(VerifiedPeer::of);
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
