//! What a gRPC client sends through. It spreads calls over a service's replicas, and resends only what none has had.

use std::io;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::TryFutureExt;
use futures_util::future::BoxFuture;
use http::uri::{Authority, Scheme};
use http::{HeaderMap, HeaderName, HeaderValue, Request, Response, Uri};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use opentelemetry::propagation::{Extractor, Injector};
use remit_evidence::service::Service;
use tonic::Status;
use tonic::body::Body;

use crate::address::ServiceAddress;
use crate::replica_connection::ReplicaSendError;
use crate::replicas::Replicas;
use crate::svid::{Identity, IdentityError, service_id};

/// A handshake fails if either side is just taking up a new certificate. Nothing has been sent, so it is tried again.
pub const HANDSHAKE_PAUSES: [Duration; 3] =
    [Duration::from_millis(5), Duration::from_millis(50), Duration::from_millis(250)];

/// The one header of a trace that Remit reads or passes on. The others hold free text.
const TRACE_PARENT: &str = "traceparent";

/// A gRPC channel to one service, over mutual TLS. Clones share their connections.
#[derive(Clone, Debug)]
pub struct Channel {
    replicas: Arc<Replicas>,
    header: Option<(HeaderName, HeaderValue)>,
}

/// Headers, as OpenTelemetry sees them.
#[derive(Debug)]
pub struct TraceHeaders<H>(pub H);

impl Channel {
    /// `None` if `addresses` has none for `service`. Nothing connects until the first call, and then only to a peer
    /// with exactly that service's SPIFFE ID in `trust_domain`.
    pub fn to(
        service: Service,
        addresses: &[ServiceAddress],
        identity: &Identity,
        trust_domain: &str,
    ) -> Result<Option<Self>, IdentityError> {
        let hosts = Vec::from_iter(
            addresses.iter().filter(|address| address.service == service).map(|address| address.host_and_port.clone()),
        );
        if hosts.is_empty() {
            return Ok(None);
        }
        let tls = identity.client_tls(&service_id(trust_domain, service), "h2")?;
        Ok(Some(Self { replicas: Arc::new(Replicas::new(identity.clone(), tls, hosts)), header: None }))
    }

    /// The same connections, with this header on each call.
    pub fn with_header(self, name: HeaderName, value: HeaderValue) -> Self {
        Self { header: Some((name, value)), ..self }
    }

    async fn send(self, request: Request<Body>) -> io::Result<Response<Incoming>> {
        let (mut head, body) = request.into_parts();
        let mut target = head.uri.into_parts();
        target.scheme = Some(Scheme::HTTPS);
        target.authority = Some(Authority::from_static("remit"));
        head.uri = Uri::from_parts(target).map_err(io::Error::other)?;
        opentelemetry::global::get_text_map_propagator(|propagator| {
            propagator.inject(&mut TraceHeaders(&mut head.headers))
        });
        if let Some((name, value)) = self.header {
            head.headers.insert(name, value);
        }
        // No call of Remit's streams its request.
        let request = Request::from_parts(head, Full::new(body.collect().await.map_err(io::Error::other)?.to_bytes()));

        let mut pauses = HANDSHAKE_PAUSES.into_iter();
        loop {
            let error = match self.replicas.next_connection().await {
                Ok(connection) => match connection.send(request.clone()).await {
                    Ok(response) => return Ok(response),
                    Err(ReplicaSendError::Unanswered(error)) => return Err(error),
                    Err(ReplicaSendError::Unsent(error)) => error,
                },
                Err(error) => error,
            };
            // Another try after a timeout would keep the caller waiting as long again.
            if error.kind() == io::ErrorKind::TimedOut {
                return Err(error);
            }
            match pauses.next() {
                Some(pause) => tokio::time::sleep(pause).await,
                None => return Err(error),
            }
        }
    }
}

impl tower::Service<Request<Body>> for Channel {
    type Response = Response<Incoming>;
    type Error = Status;
    type Future = BoxFuture<'static, Result<Self::Response, Status>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Status>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        Box::pin(self.clone().send(request).map_err(unreachable))
    }
}

/// The status keeps `error` as its source, by which a caller can tell it from a status that the peer sent.
fn unreachable(error: io::Error) -> Status {
    let mut status = Status::unavailable(error.to_string());
    status.set_source(Arc::new(error));
    status
}

impl Injector for TraceHeaders<&mut HeaderMap> {
    fn set(&mut self, key: &str, value: String) {
        if key == TRACE_PARENT
            && let Ok(value) = value.parse()
        {
            self.0.insert(TRACE_PARENT, value);
        }
    }
}

impl Extractor for TraceHeaders<&HeaderMap> {
    fn get(&self, key: &str) -> Option<&str> {
        if key != TRACE_PARENT {
            return None;
        }
        self.0.get(key)?.to_str().ok()
    }

    fn keys(&self) -> Vec<&str> {
        vec![TRACE_PARENT]
    }
}
