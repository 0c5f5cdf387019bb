//! The endpoints and middleware that every HTTP side has.

use std::time::Instant;

use axum::extract::{Request, State};
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, ORIGIN};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::{Next, from_fn, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use serde_json::json;
use tonic::{Code, Status};

use crate::caller::hold_result_permit;
use crate::error::ApiError;
use crate::state::Edge;

/// The description of the JSON API.
pub const OPENAPI: &str = include_str!("../../../proto/openapi.yaml");

impl Edge {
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
            .layer(from_fn(hold_result_permit))
            .layer(from_fn(record_metrics))
            .with_state(self)
    }

    /// Tells a client where to get a token for the resource at `path` (RFC 9728).
    fn metadata(&self, path: &str) -> Response {
        let servers: Vec<_> = self.context.bundle.oauth.iter().map(|provider| &provider.issuer).collect();
        let mut metadata = json!({"resource": format!("{}{path}", self.url()), "bearer_methods_supported": ["header"]});
        if !servers.is_empty()
            && let Some(fields) = metadata.as_object_mut()
        {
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
