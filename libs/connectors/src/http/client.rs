//! The HTTP client for every system. It follows no redirect, uses no proxy unasked, and resends nothing that may have
//! left.
//!
//! It is hyper's own, since reqwest lets each connection's buffer grow to 400 KB and has no setting for that.

use std::error::Error;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use http::Request;
use http::header::{ACCEPT, HeaderMap, HeaderValue, USER_AGENT};
use http_body_util::combinators::BoxBody;
use hyper::body::Bytes;
use hyper_rustls::{HttpsConnector, MaybeHttpsStream};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::{self, ResponseFuture};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use remit_types::limits;
use rustls::ClientConfig;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceBuilder, ServiceExt, service_fn};

use super::proxy::{EgressProxy, Transport};

/// A write on a connection that the server is closing ends as `unknown`, since nothing shows whether it was read. So no
/// connection is used near that moment. Servers close after as little as 1 s, and their count includes a round trip
/// that this one does not.
const IDLE_TIMEOUT: Duration = Duration::from_millis(250);
/// Keeps a firewall from forgetting a connection whose answer is slow, and finds a server that has vanished.
const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(15);
const KEEPALIVE_PROBES: u32 = 3;
/// Finds such a server while a request is being written, when no probes are sent.
#[cfg(target_os = "linux")]
const UNACKNOWLEDGED_TIMEOUT: Duration = Duration::from_secs(30);

/// A reply that waits for memory is not read. It must then take little, and must not stall others on its connection.
const STREAM_WINDOW_BYTES: u32 = 128 * 1024;
/// For as many streams as a replica has calls in flight.
const CONNECTION_WINDOW_BYTES: u32 = 1_024 * STREAM_WINDOW_BYTES;

pub(super) type OutgoingBody = BoxBody<Bytes, io::Error>;
type TlsConnectService = BoxCloneSyncService<http::Uri, MaybeHttpsStream<Transport>, BoxError>;

/// Clones share their connections.
#[derive(Clone, Debug)]
pub(crate) struct HttpClient(legacy::Client<TlsConnectService, OutgoingBody>);

/// The version of HTTP that a system speaks. Nothing else is offered to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum HttpVersion {
    Http1,
    Http2,
}

impl HttpVersion {
    /// Its name in a TLS handshake.
    pub(super) fn alpn(self) -> &'static str {
        match self {
            Self::Http1 => "http/1.1",
            Self::Http2 => "h2",
        }
    }
}

impl HttpClient {
    /// `proxy` comes with the TLS settings for the proxy itself.
    pub(super) fn new(
        tls: ClientConfig,
        protocol: HttpVersion,
        proxy: Option<(Arc<EgressProxy>, ClientConfig)>,
    ) -> Self {
        let transport = match proxy {
            Some((proxy, tls)) => through(proxy, tls),
            None => BoxCloneSyncService::new(tcp_connector().map_response(Transport::Http).map_err(BoxError::from)),
        };
        // For a connection that is still being made after its request has taken another.
        let connector = ServiceBuilder::new()
            .timeout(limits::SYSTEM_TIMEOUT.duration())
            .service(HttpsConnector::from((transport, tls)));
        let client = legacy::Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(IDLE_TIMEOUT)
            .http1_max_buf_size(limits::REPLY_HEAD_BYTES)
            .http2_only(protocol == HttpVersion::Http2)
            .http2_initial_stream_window_size(STREAM_WINDOW_BYTES)
            .http2_initial_connection_window_size(CONNECTION_WINDOW_BYTES)
            .build(BoxCloneSyncService::new(connector));
        Self(client)
    }

    /// It has no deadline of its own.
    pub(super) fn send(&self, mut request: Request<OutgoingBody>) -> ResponseFuture {
        add_usual_headers(request.headers_mut());
        self.0.request(request)
    }
}

/// Adds those that every request has, unless it has its own.
pub(super) fn add_usual_headers(headers: &mut HeaderMap) {
    for (name, usual) in [(USER_AGENT, concat!("remit/", env!("CARGO_PKG_VERSION"))), (ACCEPT, "*/*")] {
        headers.entry(name).or_insert(HeaderValue::from_static(usual));
    }
}

fn through(proxy: Arc<EgressProxy>, tls: ClientConfig) -> BoxCloneSyncService<http::Uri, Transport, BoxError> {
    let connector = HttpsConnector::from((tcp_connector(), tls));
    BoxCloneSyncService::new(service_fn(move |server| {
        let proxy = proxy.clone();
        let connector = connector.clone();
        async move { proxy.tunnel(connector, server).await }
    }))
}

fn tcp_connector() -> HttpConnector {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    // It is divided among a name's addresses, so that one which is silent does not use it all.
    tcp.set_connect_timeout(Some(limits::SYSTEM_TIMEOUT.duration()));
    tcp.set_keepalive(Some(KEEPALIVE_INTERVAL));
    tcp.set_keepalive_interval(Some(KEEPALIVE_INTERVAL));
    tcp.set_keepalive_retries(Some(KEEPALIVE_PROBES));
    #[cfg(target_os = "linux")]
    tcp.set_tcp_user_timeout(Some(UNACKNOWLEDGED_TIMEOUT));
    tcp
}

/// The errors above it say only that a request failed.
pub(super) fn root_cause(error: &legacy::Error) -> &(dyn Error + 'static) {
    causes(error).last().unwrap_or(error)
}

pub(super) fn is_timeout(error: &legacy::Error) -> bool {
    causes(error)
        .filter_map(<dyn Error>::downcast_ref::<io::Error>)
        .any(|cause| cause.kind() == io::ErrorKind::TimedOut)
}

fn causes(error: &legacy::Error) -> impl Iterator<Item = &(dyn Error + 'static)> {
    std::iter::successors(error.source(), |cause| (*cause).source())
}

#[cfg(test)]
mod tests {
    use http_body_util::BodyExt;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpListener;
    use url::Url;

    use super::*;
    use crate::http::client_set::plain_client;

    const BODY_BYTES: usize = 8_000_000;

    async fn get_with_header_of(header_bytes: usize) -> Result<http::Response<hyper::body::Incoming>, legacy::Error> {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url: Url = format!("http://{}", listener.local_addr().unwrap()).parse().unwrap();
        let [cookie, body] = [header_bytes, BODY_BYTES].map(|bytes| "x".repeat(bytes));
        let reply = format!("HTTP/1.1 200 OK\r\nset-cookie: {cookie}\r\ncontent-length: {BODY_BYTES}\r\n\r\n{body}");
        tokio::spawn(async move {
            let mut socket = listener.accept().await.unwrap().0;
            socket.read_buf(&mut Vec::with_capacity(1_024)).await.unwrap();
            drop(socket.write_all(reply.as_bytes()).await);
        });
        plain_client(&url).unwrap().send(Request::get(url.as_str()).body(OutgoingBody::default()).unwrap()).await
    }

    #[tokio::test]
    async fn a_connection_holds_little_of_a_reply_at_a_time() {
        let mut body = get_with_header_of(60_000).await.unwrap().into_body();
        let mut sizes = Vec::new();
        while let Some(frame) = body.frame().await {
            sizes.push(frame.unwrap().into_data().unwrap().len());
        }
        assert_eq!(sizes.iter().sum::<usize>(), BODY_BYTES);
        // A buffer's capacity may be rounded up.
        assert!(sizes.iter().all(|size| *size <= 2 * limits::REPLY_HEAD_BYTES), "{sizes:?}");

        let error = get_with_header_of(2 * limits::REPLY_HEAD_BYTES).await.unwrap_err();
        assert_eq!(root_cause(&error).to_string(), "message head is too large");
    }
}
