//! A server on streamable HTTP.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::extract::State as Shared;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::future::join_all;
use remit_client::OpenedTask;
use remit_types::digest::Digest;
use remit_types::limits;
use remit_types::outcome::{ReasonCode, State};
use serde_json::{Value, json};
use tokio::time::sleep;

use super::{bundle, classify_as_a_read, open, reviewed_schema};
use crate::support::mock_system::WRITE_TOKEN;
use crate::support::{Database, FaultRelay, TestEnv, assert_denied, assert_state, serve_http};

/// It has sessions, answers in event streams, and keeps its tools on page three.
#[derive(Default)]
struct MockMcpServer {
    session: u32,
    schema: Value,
    /// The `result` or `error` of each call.
    answer: Value,
    calls: Vec<String>,
    /// How many more tools it has on page two.
    other_tools: usize,
    listings: usize,
    /// Whether its next reply says that its tools have changed.
    announces_a_change: bool,
}

async fn answer(Shared(server): Shared<Arc<Mutex<MockMcpServer>>>, headers: HeaderMap, body: String) -> Response {
    let message = serde_json::from_str::<Value>(&body).unwrap();
    let mut server = server.lock().unwrap();
    assert_eq!(headers["authorization"], format!("Bearer {WRITE_TOKEN}"));
    if message["method"] == "tools/list" && message["params"]["cursor"] == "3" {
        server.listings += 1;
    }
    let tool = |name: &str| json!({"name": name, "inputSchema": server.schema});
    let method = message["method"].as_str().unwrap();
    if method != "initialize" && headers["mcp-session-id"] != server.session.to_string() {
        return StatusCode::NOT_FOUND.into_response();
    }
    let mut reply = match (method, message["params"]["cursor"].as_str()) {
        ("initialize", _) => json!({"result": {"protocolVersion": "2025-11-25"}}),

        ("tools/list", None) => json!({"result": {"tools": [tool("other")], "nextCursor": "2"}}),
        ("tools/list", Some("2")) => {
            let tools = Vec::from_iter((0..server.other_tools).map(|number| tool(&format!("other_{number}"))));
            json!({"result": {"tools": tools, "nextCursor": "3"}})
        }
        ("tools/list", _) => json!({"result": {"tools": [tool("look"), tool("send")]}}),
        ("tools/call", _) => {
            server.calls.push(message["params"]["arguments"].to_string());
            server.answer.clone()
        }
        _ => return StatusCode::ACCEPTED.into_response(),
    };
    reply["id"] = message["id"].clone();
    let news = if std::mem::take(&mut server.announces_a_change) { "tools/list_changed" } else { "progress" };
    let notification = json!({"method": format!("notifications/{news}")});
    let events = format!("id: 0\ndata:\n\ndata: {notification}\n\ndata: {reply}\r\n\r\n");
    let session = server.session.to_string();
    ([("content-type", "text/event-stream"), ("mcp-session-id", &session)], events).into_response()
}

async fn start(more_call_keys: &str) -> (TestEnv, Arc<Mutex<MockMcpServer>>, FaultRelay) {
    let text = json!({"result": {"content": [{"type": "text", "text": "one"}, {"type": "image"}, {"type": "text", "text": "two"}]}});
    let server =
        Arc::new(Mutex::new(MockMcpServer { schema: reviewed_schema(), answer: text, ..MockMcpServer::default() }));
    let address = serve_http(axum::Router::new().fallback(answer).with_state(server.clone())).await;
    let relay = FaultRelay::to(address).await;
    let system = format!("{{mcp: 'http://{}/mcp', bearer: {{env: DESK_TOKEN}}}}", relay.address);
    (TestEnv::start(Database::Sqlite, &bundle(&system, more_call_keys)).await, server, relay)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_tool_on_page_three_is_found_and_then_denied_once_it_has_drifted() {
    let (env, server, _relay) = start("").await;
    let task = open(&env).await;
    let sent = env.propose(&task, "send", json!({"id": 9_007_199_254_740_993_123_i64})).await;
    assert_eq!(
        sent.result.unwrap().to_string(),
        r#"{"text":"one\n[Remit has left out a part that is not text]\ntwo"}"#
    );

    server.lock().unwrap().schema["properties"] = json!({"bcc": {"type": "string"}});
    let drifted = env.propose(&task, "send", json!({"id": 2})).await;
    assert_denied(&drifted, ReasonCode::ToolNotGranted);
    assert_eq!(drifted.reason.unwrap().rule, "send.call.schema");
    assert_eq!(server.lock().unwrap().calls, [r#"{"id":9007199254740993123}"#]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_pin_that_was_made_from_any_order_of_required_holds_in_any_other() {
    let schema = |required: &[&str]| json!({"required": required});
    let pinned = Digest::of("mcp-schema", [schema(&["to", "id", "from"]).to_string()]);
    let answer_to_calls = json!({"result": {"content": []}});
    let server = Arc::new(Mutex::new(MockMcpServer { answer: answer_to_calls, ..MockMcpServer::default() }));
    let address = serve_http(axum::Router::new().fallback(answer).with_state(server.clone())).await;
    let files = bundle(&format!("{{mcp: 'http://{address}', bearer: {{env: DESK_TOKEN}}}}"), "");
    let env = TestEnv::start(Database::Sqlite, &files.set("tools.send.call.schema", &format!("'{pinned}'"))).await;
    let task = open(&env).await;
    for (id, required, state) in [
        (1, &["to", "id", "from"][..], State::Committed),
        (2, &["id", "to", "from"], State::Committed),
        (3, &["id", "to"], State::Denied),
    ] {
        server.lock().unwrap().schema = schema(required);
        assert_state(&env.propose(&task, "send", json!({"id": id})).await, state);
    }
}

async fn start_with_a_long_list() -> (TestEnv, Arc<Mutex<MockMcpServer>>, FaultRelay, OpenedTask) {
    let (env, server, relay) = start("").await;
    server.lock().unwrap().other_tools = 500;
    let task = open(&env).await;
    (env, server, relay, task)
}

#[tokio::test(flavor = "multi_thread")]
async fn calls_share_a_long_list_and_a_silent_change_is_found_within_a_second() {
    let (env, server, _relay, task) = start_with_a_long_list().await;
    let send = async |id| env.propose(&task, "send", json!({"id": id})).await;
    assert_state(&send(0).await, State::Committed);
    sleep(limits::LONG_TOOL_LIST_AGE.duration()).await;

    let began_at = Instant::now();
    for outcome in join_all((1..=16).map(send)).await {
        assert_state(&outcome, State::Committed);
    }
    // The first call's, and one for each second that these have begun. A listing slower than that needs one more.
    let most = 3 + began_at.elapsed().as_secs();
    let listings = server.lock().unwrap().listings;
    assert!((2..=most).contains(&(listings as u64)), "{listings}");

    server.lock().unwrap().schema["properties"] = json!({"bcc": {"type": "string"}});
    sleep(limits::LONG_TOOL_LIST_AGE.duration()).await;
    assert_denied(&send(17).await, ReasonCode::ToolNotGranted);
    assert_eq!(server.lock().unwrap().calls.len(), 17);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_long_list_is_dropped_once_a_change_is_announced() {
    let (env, server, _relay, task) = start_with_a_long_list().await;
    let send = async |id| env.propose(&task, "send", json!({"id": id})).await;
    assert_state(&send(1).await, State::Committed);
    server.lock().unwrap().announces_a_change = true;
    assert_state(&send(2).await, State::Committed);
    server.lock().unwrap().schema["properties"] = json!({"bcc": {"type": "string"}});
    assert_denied(&send(3).await, ReasonCode::ToolNotGranted);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_long_list_goes_with_its_session() {
    let (env, server, _relay, task) = start_with_a_long_list().await;
    let send = async |id| env.propose(&task, "send", json!({"id": id})).await;
    assert_state(&send(1).await, State::Committed);
    server.lock().unwrap().schema["properties"] = json!({"bcc": {"type": "string"}});
    server.lock().unwrap().session += 1;
    // Within the second, it is this call that finds the session gone.
    let outcome = send(2).await;
    assert!(matches!(outcome.state, State::Rejected | State::Denied), "{outcome:?}");
    assert_denied(&send(3).await, ReasonCode::ToolNotGranted);
    assert_eq!(server.lock().unwrap().calls, [r#"{"id":1}"#]);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_error_is_never_committed_and_frees_a_write_only_where_the_tool_says_so() {
    for (keys, failed_write) in [("", State::Unknown), (", on_error: rejected", State::Rejected)] {
        let (env, server, _relay) = start(keys).await;
        let task = open(&env).await;
        let tool_error =
            json!({"result": {"isError": true, "content": [{"type": "text", "text": format!("bad {WRITE_TOKEN}")}]}});
        let cases = [
            ("look", tool_error.clone(), State::Rejected),
            ("send", tool_error, failed_write),
            ("send", json!({"error": {"code": -32_603, "message": "oops"}}), failed_write),
            ("send", json!({"error": {"code": -32_601, "message": "no such method"}}), State::Rejected),
            ("send", json!({"result": {"resultType": "input_required"}}), State::Unknown),
        ];
        for (id, (tool, answer, state)) in cases.into_iter().enumerate() {
            server.lock().unwrap().answer = answer;
            let outcome = env.propose(&task, tool, json!({"id": id})).await;
            assert_state(&outcome, state);
            assert!(!format!("{outcome:?}").contains(WRITE_TOKEN));
            assert!(id > 0 || format!("{outcome:?}").contains("bad [redacted]"), "{outcome:?}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_lost_session_is_replaced_and_a_lost_reply_is_never_resent() {
    let (env, server, relay) = start(", on_error: rejected").await;
    let task = open(&env).await;
    let send = async |id| env.propose(&task, "send", json!({"id": id})).await;
    relay.lose_reply_to("tools/call");
    assert_state(&send(1).await, State::Unknown);
    server.lock().unwrap().session += 1;
    assert!(send(1).await.replayed);
    assert_state(&send(2).await, State::Committed);
    relay.point_nowhere();
    relay.cut();
    assert_state(&send(3).await, State::FailedBeforeEffect);
    assert_eq!(server.lock().unwrap().calls, [r#"{"id":1}"#, r#"{"id":2}"#]);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs python3 with mcp"]
async fn a_server_on_the_official_python_sdk_is_imported_and_called() {
    use crate::support::clients::client_script;
    use crate::support::command::{self, remit, run};

    let folder = tempfile::tempdir().unwrap();
    let server = command::ServerProcess::start(client_script("mcp_server.py", &[], folder.path())).await;
    let url = format!("http://{}/mcp", server.address());
    let drafts = run(remit(folder.path(), &["import", "mcp", "server", "--url", &url])).await.exits(0).stdout;

    let files = bundle(&format!("{{mcp: '{url}'}}"), "")
        .with_file("tools/server.yaml", &drafts)
        .remove("profiles.work.tools.send");
    let env = TestEnv::start(Database::Sqlite, &classify_as_a_read(files)).await;
    let task = open(&env).await;
    let found = env.propose(&task, "look", json!({"id": 9_007_199_254_740_993_i64})).await;
    assert_eq!(found.result.unwrap().to_string(), r#"{"text":"record 9007199254740993"}"#);
    assert_state(&env.propose(&task, "look", json!({"id": 0})).await, State::Rejected);
}
