//! MCP servers whose lists of tools do not end, change their order, or are refused for now.

use std::sync::{Arc, Mutex};

use axum::http::StatusCode;
use axum::response::IntoResponse;
use remit_config::system::Backend;
use remit_contract::language::request::{McpRequest, Operation};
use remit_types::digest::Digest;
use remit_types::json::Json;
use remit_types::outcome::State;
use remit_types::time::Period;
use serde_json::{Value, json};

use super::{TestConnector, WRITE, http_system, mcp_call};
use crate::support::serve_http;

/// A connector to a server that answers 429 to the method `slowed`, and the methods that the server has been sent.
async fn server(
    slowed: &'static str,
    page: impl Fn(usize) -> Value + Clone + Send + Sync + 'static,
) -> (TestConnector, Arc<Mutex<Vec<String>>>) {
    let methods = Arc::new(Mutex::new(Vec::new()));
    let seen = methods.clone();
    let answer = async move |axum::Json(message): axum::Json<Value>| {
        let method = message["method"].as_str().unwrap();
        let mut seen = seen.lock().unwrap();
        seen.push(method.to_owned());
        if method == slowed {
            return (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "7")]).into_response();
        }
        let result = if method == "tools/call" { json!({"content": []}) } else { page(seen.len() - 1) };
        axum::Json(json!({"id": message["id"], "result": result})).into_response()
    };
    let address = serve_http(axum::Router::new().fallback(answer)).await;
    (TestConnector::to(Backend::Mcp(http_system(format!("http://{address}")))), methods)
}

fn page(schema: &Value, cursor: &Value) -> Value {
    json!({"tools": [{"name": "do", "inputSchema": schema}], "nextCursor": cursor})
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cursor_that_is_empty_or_comes_again_ends_the_list() {
    type CursorOfPage = fn(usize) -> Value;
    let cases: [(CursorOfPage, _, _); 4] = [
        (|_| json!(""), 1, Some(1)),
        (|_| json!("same"), 2, Some(1)),
        (|number| json!((number % 3).to_string()), 4, Some(1)),
        (|number| json!(number.to_string()), 1_000, None),
    ];
    for (cursor, pages, tools) in cases {
        let (connector, methods) = server("", move |number| page(&json!({}), &cursor(number))).await;
        let listed = connector.0.list_tools(&"it".parse().unwrap()).await;
        assert_eq!(listed.ok().map(|listed| listed.len()), tools);
        assert_eq!(methods.lock().unwrap().len(), 1 + pages);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_pin_holds_whatever_the_order_of_required() {
    let (connector, _) = server("", |_| page(&json!({"required": ["to", "amount", "from"]}), &Value::Null)).await;
    connector.list_tools().await;
    for (pinned, state) in [
        (json!(["to", "amount", "from"]), State::Committed),
        (json!(["amount", "from", "to"]), State::Committed),
        (json!(["from", "to", "amount"]), State::Committed),
        (json!(["from", "to"]), State::FailedBeforeEffect),
    ] {
        let schema = Digest::of("mcp-schema", [json!({"required": pinned}).to_string()]);
        let call = McpRequest { tool: "do".to_owned(), schema, arguments: Json::Null, error_is_refusal: false };
        assert_eq!(connector.send(Operation::Mcp(call), WRITE).await.state, state, "{pinned}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_429_at_any_step_tells_the_call_how_long_to_wait() {
    let steps = ["initialize", "tools/list", "tools/call"];
    for (index, slowed) in steps.into_iter().enumerate() {
        let (connector, methods) = server(slowed, |_| page(&json!({}), &Value::Null)).await;
        drop(connector.0.list_tools(&"it".parse().unwrap()).await);
        let reply = connector.send(mcp_call(""), WRITE).await;
        assert_eq!(reply.state, State::FailedBeforeEffect, "{slowed}");
        assert_eq!(reply.retry_after, Some(Period::seconds(7)), "{slowed}");
        assert_eq!(*methods.lock().unwrap(), steps[..=index]);
    }
}
