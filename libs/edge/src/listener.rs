//! Accepts connections, and speaks HTTP/1.1 on each.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;

use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use remit_identity::acceptor::TcpAcceptor;
use remit_identity::https::HttpsAcceptor;
use remit_identity::slots::ConnectionSlot;
use remit_types::limits;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tower::{ServiceExt, service_fn};

use crate::idle;

/// A socket on which HTTP/1.1 is served, with or without TLS.
#[derive(Debug)]
pub struct HttpListener {
    socket: TcpListener,
    tls: Option<HttpsAcceptor>,
}

impl HttpListener {
    /// HTTPS. A caller may present an SVID in slot of a token.
    pub fn with_tls(socket: TcpListener, tls: HttpsAcceptor) -> Self {
        Self { socket, tls: Some(tls) }
    }

    /// Plain HTTP. Beyond loopback, it is only for what takes no token and tells no secret.
    pub fn plain(socket: TcpListener) -> Self {
        Self { socket, tls: None }
    }

    /// Plain HTTP, which can be had on loopback alone. Callers still need a token. Also gives the port.
    pub async fn on_loopback(port: u16) -> std::io::Result<(Self, u16)> {
        let socket = TcpListener::bind((std::net::Ipv4Addr::LOCALHOST, port)).await?;
        let port = socket.local_addr()?.port();
        Ok((Self { socket, tls: None }, port))
    }

    /// Returns once `shutdown` has come, and the requests in flight have been answered.
    pub async fn serve(self, latest: watch::Receiver<Router>, shutdown: CancellationToken) {
        let routes =
            Router::new().fallback_service(service_fn(move |request| latest.borrow().clone().oneshot(request)));
        let mut acceptor = TcpAcceptor::new(self.socket);
        let connections = TaskTracker::new();
        while let Some((socket, slot)) = shutdown.run_until_cancelled(acceptor.next()).await {
            let slot = Arc::new(slot);
            let serving = serve_socket(socket, self.tls.clone(), routes.clone(), slot.clone(), shutdown.clone());
            connections.spawn(async move {
                tokio::select! {
                    biased;
                    () = slot.evicted() => {}
                    () = serving => {}
                }
            });
        }
        drop(acceptor);
        connections.close();
        connections.wait().await;
    }
}

async fn serve_socket(
    socket: TcpStream,
    tls: Option<HttpsAcceptor>,
    routes: Router,
    slot: Arc<ConnectionSlot>,
    shutdown: CancellationToken,
) {
    drop(socket.set_nodelay(true));
    let Some(tls) = tls else { return serve_connection(&shutdown, socket, routes, slot).await };
    match tls.accept(socket).await {
        Ok((stream, Some(peer))) => serve_connection(&shutdown, stream, routes.layer(Extension(peer)), slot).await,
        Ok((stream, None)) => serve_connection(&shutdown, stream, routes, slot).await,
        Err(error) => tracing::debug!(%error, "handshake failed"),
    }
}

async fn serve_connection(
    shutdown: &CancellationToken,
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    routes: Router,
    slot: Arc<ConnectionSlot>,
) {
    let mut builder = http1::Builder::new();
    builder
        .timer(TokioTimer::new())
        .header_read_timeout(limits::HTTP_READ.duration())
        .max_buf_size(limits::HTTP_HEAD_BYTES);
    let service = service_fn(move |request| {
        let response = idle::handle_request(routes.clone(), slot.clone(), request);
        async { Ok::<_, Infallible>(response.await) }
    });
    let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), TowerToHyperService::new(service)));
    tokio::select! {
        _ = &mut connection => return,
        _ = shutdown.run_until_cancelled(sleep(limits::CONNECTION_AGE.duration())) => {}
    }
    // This closes a connection that is idle, and lets a request in flight have its answer.
    connection.as_mut().graceful_shutdown();
    drop(timeout(limits::CALL_DEADLINE.duration(), connection).await);
}
