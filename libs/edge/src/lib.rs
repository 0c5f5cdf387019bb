//! HTTP in front of the intake and the issuer.
//!
//! A handler makes a gRPC request from its `HttpCaller` and gives it to the service's own gRPC handler. So HTTP and
//! gRPC have the same caller table, load shedding and code behind them.

pub mod body;
pub mod caller;
pub mod error;
pub mod listener;

mod idle;
mod oauth;

use std::sync::Arc;
use std::time::Instant;

use axum::extract::{Request, State};
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, ORIGIN};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::{Next, from_fn, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use remit_service::context::ServiceContext;
use serde_json::json;
use tonic::{Code, Status};

use self::error::ApiError;

/// The description of the JSON API.
pub const OPENAPI: &str = include_str!("../../../proto/openapi.yaml");

/// One service's HTTP side.
#[derive(Clone, Debug)]
pub struct Edge {
    context: Arc<ServiceContext>,
    /// The origin by which callers know it, and so the audience of their tokens.
    url: Arc<str>,
    providers: Arc<[oauth::AccessTokenVerifier]>,
}

impl Edge {
    /// `url` is the address by which callers know the service. It must have no path.
    pub fn new(context: Arc<ServiceContext>, url: &url::Url) -> Result<Self, String> {
        if url.path() != "/" {
            return Err(format!("{url} has a path. Give each service a host or a port of its own"));
        }
        let providers = context.bundle.oauth.iter().map(oauth::AccessTokenVerifier::new).collect::<Result<_, _>>()?;
        Ok(Self { context, url: url.origin().ascii_serialization().into(), providers })
    }

    /// The origin by which callers know the service, with no trailing slash.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Adds the common endpoints and middleware to `routes`. A handler that takes no `HttpCaller` is open to anybody.
    pub fn into_router(self, routes: Router<Self>) -> Router {
        let metadata = |path: &'static str| get(move |State(edge): State<Self>| async move { edge.metadata(path) });
        routes
            .route("/openapi.yaml", get(([(CONTENT_TYPE, "application/yaml")], OPENAPI)))
            .route("/.well-known/oauth-protected-resource", metadata(""))
            .route("/.well-known/oauth-protected-resource/mcp", metadata("/mcp"))
            .fallback(async || ApiError::from(Status::not_found("there is nothing here. See /openapi.yaml")))
            .method_not_allowed_fallback(async || {
                ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "this path takes another method. See /openapi.yaml")
            })
            .layer(from_fn_with_state(self.clone(), refuse_other_origins))
            .layer(from_fn(caller::hold_result_permit))
            .layer(from_fn(record_metrics))
            .with_state(self)
    }

    /// RFC 9728.
    fn metadata(&self, path: &str) -> Response {
        let servers: Vec<_> = self.context.bundle.oauth.iter().map(|provider| &provider.issuer).collect();
        let mut metadata = json!({"resource": format!("{}{path}", self.url), "bearer_methods_supported": ["header"]});
        if let Some(fields) = metadata.as_object_mut().filter(|_| !servers.is_empty()) {
            fields.insert("authorization_servers".to_owned(), json!(servers));
        }
        Json(metadata).into_response()
    }
}

/// A page could otherwise use its visitor's client certificate.
async fn refuse_other_origins(State(edge): State<Edge>, request: Request, next: Next) -> Response {
    if request.headers().get(ORIGIN).is_some_and(|origin| origin != edge.url()) {
        return ApiError::new(StatusCode::FORBIDDEN, "pages of another origin may not call Remit").into_response();
    }
    let mut response = next.run(request).await;
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

async fn record_metrics(request: Request, next: Next) -> Response {
    let began_at = Instant::now();
    let response = next.run(request).await;
    let code = match response.status() {
        StatusCode::TOO_MANY_REQUESTS => Code::ResourceExhausted,
        status if status.is_server_error() => Code::Unavailable,
        status if status.is_client_error() => Code::InvalidArgument,
        _ => Code::Ok,
    };
    remit_service::server::record_call_metrics("http", code, began_at);
    response
}
