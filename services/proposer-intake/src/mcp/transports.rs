//! Serves MCP over Streamable HTTP and over stdio.

use std::io;
use std::sync::Arc;

use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use remit_edge::body::JsonBody;
use remit_types::limits;
use rmcp::ServiceExt;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use serde_json::value::RawValue;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};
use tokio_util::io::StreamReader;

use super::exact_arguments::wrap_arguments;
use super::server::ToolServer;
use crate::agent::{Agent, HttpAgent};

/// Answers one request. The edge has checked the origin and the token, so the `Host` header need not be.
pub(crate) async fn serve_http(
    agent: HttpAgent,
    mut parts: Parts,
    JsonBody(message): JsonBody<Box<RawValue>>,
) -> Response {
    let config = StreamableHttpServerConfig::default()
        .disable_allowed_hosts()
        .with_legacy_session_mode(false)
        .with_json_response(true);
    let service = StreamableHttpService::new(
        move || Ok(ToolServer { agent: agent.clone(), notes: String::new() }),
        Arc::new(NeverSessionManager::default()),
        config,
    );
    parts.headers.remove(axum::http::header::CONTENT_LENGTH);
    service.handle(axum::http::Request::from_parts(parts, wrap_arguments(message.get()))).await.into_response()
}

/// Serves one client, until it closes `input`.
pub async fn serve_stdio(
    agent: impl Agent,
    notes: String,
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
) -> io::Result<()> {
    let lines = AnyDelimiterCodec::new_with_max_length(b"\n".into(), Vec::new(), limits::REPLY_BYTES);
    let lines = FramedRead::new(input, lines).map(|line| {
        let line = line.inspect_err(|_| tracing::error!("stopping at a message of over {} bytes", limits::REPLY_BYTES));
        // What is not UTF-8 is no JSON, and is passed over as such.
        let message = str::from_utf8(&line.map_err(io::Error::other)?).map_or("?".to_owned(), wrap_arguments);
        Ok::<_, io::Error>(io::Cursor::new(message + "\n"))
    });
    match (ToolServer { agent, notes }).serve((StreamReader::new(lines), output)).await {
        Ok(running) => running.waiting().await.map(drop).map_err(io::Error::other),
        Err(rmcp::service::ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(io::Error::other(error)),
    }
}
