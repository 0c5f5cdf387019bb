//! HTTP in front of the intake and the issuer.
//!
//! A handler makes a gRPC request with [`Visitor::request`] and gives it to the service's own gRPC handler, so every
//! door has the same caller table, load shedding and code behind it.

mod body;
mod failure;
mod in_use;
mod oauth;
mod server;
mod visitor;

use std::sync::Arc;
use std::time::Instant;

use axum::extract::{Request, State};
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, ORIGIN};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::{Next, from_fn, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
pub use body::Body;
pub use failure::Failure;
use remit_stage::Context;
use serde_json::json;
pub use server::Listener;
use tonic::{Code, Status};
pub use visitor::{CONTRACT_HEADER, Visitor};

/// The description of the JSON API.
pub const OPENAPI: &str = include_str!("../../../proto/openapi.yaml");

/// One service's HTTP side.
#[derive(Clone, Debug)]
pub struct Edge {
    context: Arc<Context>,
    /// The origin by which callers know it, and so the audience of their tokens.
    url: Arc<str>,
    providers: Arc<[oauth::Provider]>,
}

impl Edge {
    pub fn new(context: Arc<Context>, url: &url::Url) -> Result<Self, String> {
        if url.path() != "/" {
            return Err(format!("{url} has a path. Give each service a host or a port of its own"));
        }
        let providers = context.bundle.oauth.iter().map(oauth::Provider::new).collect::<Result<_, _>>()?;
        Ok(Self { context, url: url.origin().ascii_serialization().into(), providers })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// A handler that takes no [`Visitor`] is open to anybody.
    pub fn around(self, routes: Router<Self>) -> Router {
        let metadata = |path: &'static str| get(move |State(edge): State<Self>| async move { edge.metadata(path) });
        routes
            .route("/openapi.yaml", get(([(CONTENT_TYPE, "application/yaml")], OPENAPI)))
            .route("/.well-known/oauth-protected-resource", metadata(""))
            .route("/.well-known/oauth-protected-resource/mcp", metadata("/mcp"))
            .fallback(async || Failure::from(Status::not_found("there is nothing here. See /openapi.yaml")))
            .method_not_allowed_fallback(async || {
                Failure::new(StatusCode::METHOD_NOT_ALLOWED, "this path takes another method. See /openapi.yaml")
            })
            .layer(from_fn_with_state(self.clone(), keep_browsers_out))
            .layer(from_fn(visitor::keep_result_memory))
            .layer(from_fn(count))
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
async fn keep_browsers_out(State(edge): State<Edge>, request: Request, next: Next) -> Response {
    if request.headers().get(ORIGIN).is_some_and(|origin| origin != edge.url()) {
        return Failure::new(StatusCode::FORBIDDEN, "pages of another origin may not call Remit").into_response();
    }
    let mut response = next.run(request).await;
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

async fn count(request: Request, next: Next) -> Response {
    let (began_at, response) = (Instant::now(), next.run(request).await);
    let code = match response.status() {
        StatusCode::TOO_MANY_REQUESTS => Code::ResourceExhausted,
        status if status.is_server_error() => Code::Unavailable,
        status if status.is_client_error() => Code::InvalidArgument,
        _ => Code::Ok,
    };
    remit_stage::count_call("http", code, began_at);
    response
}
