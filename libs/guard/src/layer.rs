//! The guard as a tower layer, for axum and tonic.

use std::task::{Context, Poll};

use axum::body::{Body, Bytes, HttpBody};
use axum::http::header::CONTENT_TYPE;
use axum::http::{Request, Response, StatusCode};
use axum::response::IntoResponse;
use futures_util::future::BoxFuture;
use http_body_util::{BodyExt, Full, Limited};
use remit_evidence::service::Service;
use remit_types::limits;
use serde_json::json;
use tonic::Status;

use crate::verify::{Refusal, RequestVerifier};

/// A tower layer that refuses every request which does not meet the guard's requirement. [`Guard`](crate::Guard) makes one for each
/// kind of route.
#[derive(Clone, Debug)]
pub struct GuardLayer {
    verifier: RequestVerifier,
    requirement: Requirement,
}

/// A service behind a [`GuardLayer`].
#[derive(Clone, Debug)]
pub struct Guarded<S> {
    layer: GuardLayer,
    inner: S,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Requirement {
    /// The executor, with a permit for exactly this request.
    Permit,
    /// Any of these services, by its certificate alone.
    Caller(&'static [Service]),
}

/// A body that can be made again, once it has been read for its digest.
pub trait WholeBody: HttpBody<Data = Bytes, Error: Into<tower::BoxError>> + Send + 'static {
    /// A body that holds exactly `bytes`.
    fn of(bytes: Bytes) -> Self;
}

impl WholeBody for Body {
    fn of(bytes: Bytes) -> Self {
        bytes.into()
    }
}

impl WholeBody for tonic::body::Body {
    fn of(bytes: Bytes) -> Self {
        Self::new(Full::new(bytes))
    }
}

impl GuardLayer {
    pub(crate) fn new(verifier: &RequestVerifier, requirement: Requirement) -> Self {
        Self { verifier: verifier.clone(), requirement }
    }

    async fn admit<B: WholeBody>(&self, request: Request<B>) -> Result<Request<B>, Refusal> {
        let (mut head, body) = request.into_parts();
        if let Requirement::Caller(allowed) = self.requirement {
            self.verifier.require_caller(&head, allowed)?;
            return Ok(Request::from_parts(head, body));
        }

        // The caller is checked first, so that nobody but the executor can make the guard hold a body in memory.
        self.verifier.require_caller(&head, &[Service::Executor])?;
        let body = Limited::new(body, limits::GUARDED_BODY_BYTES).collect().await.or(Err(Refusal::Body))?.to_bytes();
        let action = self.verifier.verify(&head, &body)?;
        head.extensions.insert(action);
        Ok(Request::from_parts(head, B::of(body)))
    }
}

impl<S> tower::Layer<S> for GuardLayer {
    type Service = Guarded<S>;

    fn layer(&self, inner: S) -> Guarded<S> {
        Guarded { layer: self.clone(), inner }
    }
}

impl<S, In: WholeBody, Out> tower::Service<Request<In>> for Guarded<S>
where
    S: tower::Service<Request<In>, Response = Response<Out>, Future: Send> + Clone + Send + 'static,
    Out: HttpBody<Data = Bytes, Error: Into<tower::BoxError>> + Send + 'static,
{
    type Response = Response<Body>;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<Self::Response, S::Error>>;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.inner.poll_ready(cx)
    }

    fn call(&mut self, request: Request<In>) -> Self::Future {
        // Only the service that was polled is ready, so that one takes the request and its clone stays behind.
        let fresh = self.clone();
        let Self { layer, mut inner } = std::mem::replace(self, fresh);
        let is_grpc =
            request.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"application/grpc"));
        Box::pin(async move {
            match layer.admit(request).await {
                Ok(request) => Ok(inner.call(request).await?.map(Body::new)),
                Err(refusal) => Ok(refuse(&refusal, is_grpc)),
            }
        })
    }
}

impl<S: tonic::server::NamedService> tonic::server::NamedService for Guarded<S> {
    const NAME: &'static str = S::NAME;
}

fn refuse(refusal: &Refusal, is_grpc: bool) -> Response<Body> {
    tracing::warn!(%refusal, "the guard refused a request");
    if is_grpc {
        return Status::permission_denied(refusal.to_string()).into_http();
    }
    (StatusCode::FORBIDDEN, axum::Json(json!({"error": refusal.to_string()}))).into_response()
}
