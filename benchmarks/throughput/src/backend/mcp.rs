//! An MCP server at `/mcp/N`, which lists `refund` among N tools.
//!
//! Like many, it has no session, gives its list no lifetime, and never says that the list has changed.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use super::state::FakeBackend;

#[derive(Deserialize)]
struct JsonRpcRequest {
    id: Option<Value>,
    method: String,
    #[serde(default)]
    params: Value,
}

/// Each list is written once, so that its length costs the server little.
#[derive(Clone, Default)]
struct ToolLists(Arc<Mutex<HashMap<usize, Arc<str>>>>);

pub(super) fn routes() -> Router<FakeBackend> {
    let lists = ToolLists::default();
    let handler = async move |State(backend), Path(tools), Json(message)| answer(&backend, &lists, tools, message);
    Router::new().route("/mcp/{tools}", post(handler))
}

fn answer(
    backend: &FakeBackend,
    lists: &ToolLists,
    tools: usize,
    JsonRpcRequest { id, method, params }: JsonRpcRequest,
) -> Response {
    let Some(id) = id else { return StatusCode::ACCEPTED.into_response() };
    let charge = params.pointer("/arguments/charge_id").and_then(Value::as_str);
    let result: Arc<str> = match (method.as_str(), charge) {
        ("initialize", _) => {
            let server = json!({"name": "shop", "version": "1"});
            let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": server});
            hello.to_string().into()
        }
        ("tools/list", _) => lists.with(tools),
        ("tools/call", Some(charge)) => {
            backend.record(charge);
            json!({"content": [], "structuredContent": {"id": format!("re_{charge}")}}).to_string().into()
        }
        _ => return StatusCode::BAD_REQUEST.into_response(),
    };
    let body = format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#);
    ([(CONTENT_TYPE, "application/json")], body).into_response()
}

impl ToolLists {
    fn with(&self, tools: usize) -> Arc<str> {
        let write = || {
            let names = (1..tools).map(|index| format!("tool_{index}")).chain(["refund".to_owned()]);
            json!({"tools": Value::from_iter(names.map(|name| definition(&name)))}).to_string().into()
        };
        self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(tools).or_insert_with(write).clone()
    }
}

fn definition(name: &str) -> Value {
    json!({
        "name": name,
        "description": format!("Apply {name} to one charge of a customer, and return the id of the record that it makes."),
        "inputSchema": {
            "type": "object",
            "properties": {
                "charge_id": {"type": "string", "description": "The charge, as the shop names it"},
                "amount": {"type": "number", "description": "In pounds"},
                "note": {"type": "string", "description": "What the customer is told"},
            },
            "required": ["charge_id", "amount"],
        },
    })
}
