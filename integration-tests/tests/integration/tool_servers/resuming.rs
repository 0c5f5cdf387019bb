//! Streams that a server closes before it has answered.

use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use remit_types::outcome::State;
use serde_json::{Value, json};

use super::{bundle, open, reviewed_schema};
use crate::support::clients::client_script;
use crate::support::command::ServerProcess;
use crate::support::{Database, TestEnv, assert_state, serve_http};

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs node 22 with the MCP SDK"]
async fn a_stream_that_the_official_sdk_closes_is_resumed_and_its_call_is_not_sent_again() {
    let folder = tempfile::tempdir().unwrap();
    let server = ServerProcess::start(client_script("mcp_resuming_server.cjs", &[], folder.path())).await;
    let env =
        TestEnv::start(Database::Sqlite, &bundle(&format!("{{mcp: 'http://{}/mcp'}}", server.address()), "")).await;
    let task = open(&env).await;
    for (closes, text) in [(0, "1 calls, 0 resumptions"), (1, "2 calls, 1 resumptions"), (3, "3 calls, 4 resumptions")]
    {
        let outcome = env.propose(&task, "send", json!({"id": closes})).await;
        assert_eq!(json!(outcome.result), json!({"text": text}), "{outcome:?}\n{}", server.log());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_write_whose_stream_cannot_be_resumed_is_unknown_whatever_the_server_then_says() {
    // The stream, the status of each `GET`, and how many of those there may be within the timeout.
    for (stream, status, resumptions) in [
        ("id: e1\ndata:\n\n", 404, 1..=1),
        ("id: e1\ndata:\n\n", 429, 1..=1),
        ("id: e1\nretry: 0\ndata:\n\n", 503, 2..=80),
        ("id: e1\nretry: 18446744073709551615\ndata:\n\n", 200, 0..=0),
        ("id: e1\ndata:\n\nid:\ndata:\n\n", 200, 0..=0),
        ("data:\n\n", 200, 0..=0),
    ] {
        let requests = Arc::new(Mutex::new(Vec::new()));
        let seen = requests.clone();
        let answer = async move |headers: HeaderMap, body: String| {
            if let Some(id) = headers.get("last-event-id") {
                seen.lock().unwrap().push(id.to_str().unwrap().to_owned());
                return StatusCode::from_u16(status).unwrap().into_response();
            }
            let message: Value = serde_json::from_str(&body).unwrap();
            if message["method"] == "tools/call" {
                seen.lock().unwrap().push("call".to_owned());
                return ([("content-type", "text/event-stream")], stream).into_response();
            }
            let tools = json!([{"name": "send", "inputSchema": reviewed_schema()}]);
            axum::Json(json!({"id": message["id"], "result": {"tools": tools}})).into_response()
        };
        let address = serve_http(axum::Router::new().fallback(answer)).await;
        let system = format!("{{mcp: 'http://{address}', timeout: 4s}}");
        let env = TestEnv::start(Database::Sqlite, &bundle(&system, ", on_error: rejected")).await;
        assert_state(&env.propose(&open(&env).await, "send", json!({"id": 1})).await, State::Unknown);

        let requests = requests.lock().unwrap();
        let (first, rest) = requests.split_first().unwrap();
        assert!(first == "call" && rest.iter().all(|id| id == "e1"), "{requests:?}");
        assert!(resumptions.contains(&rest.len()), "{stream:?} {status}: {requests:?}");
    }
}
