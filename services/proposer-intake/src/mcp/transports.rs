//! Streamable HTTP and stdio.
//!
//! rmcp would round numbers and drop repeated keys. So on the way in, a call's arguments are wrapped as one string.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use remit_edge::body::JsonBody;
use remit_types::limits;
use rmcp::model::JsonObject;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, ServiceExt};
use serde_json::json;
use serde_json::value::{RawValue, to_raw_value};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};
use tokio_util::io::StreamReader;

use super::ToolServer;
use crate::agent::{Agent, HttpAgent};

const WRAPPER_KEY: &str = "exactly";

type Members<'a> = BTreeMap<String, &'a RawValue>;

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

/// The arguments as the client wrote them, from inside the wrapper that [`wrap_arguments`] made.
pub(super) fn unwrap_arguments(arguments: Option<&JsonObject>) -> Result<&str, ErrorData> {
    let Some(wrapper) = arguments else { return Ok("{}") };
    wrapper
        .get(WRAPPER_KEY)
        .and_then(|text| text.as_str())
        .ok_or_else(|| ErrorData::invalid_params("send one call in one message", None))
}

/// Wraps the arguments of a tool call as one string. Any other message stays as it is.
fn wrap_arguments(message: &str) -> String {
    let wrap = || {
        let mut members: Members<'_> = serde_json::from_str(message).ok()?;
        (serde_json::from_str::<String>(members.get("method")?.get()).ok()? == "tools/call").then_some(())?;
        let mut params: Members<'_> = serde_json::from_str(members.get("params")?.get()).ok()?;
        let arguments = params.get("arguments").map(|raw| raw.get()).filter(|text| *text != "null")?;
        let wrapper = to_raw_value(&json!({WRAPPER_KEY: arguments})).ok()?;
        params.insert("arguments".to_owned(), &wrapper);
        let params = to_raw_value(&params).ok()?;
        members.insert("params".to_owned(), &params);
        serde_json::to_string(&members).ok()
    };
    wrap().unwrap_or_else(|| message.to_owned())
}
