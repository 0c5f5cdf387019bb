//! MCP over HTTP, message by message.

use remit_evidence::vote::VoteVerdict;
use remit_types::outcome::Outcome;
use serde_json::{Value, json};

use crate::support::http_client::{TestHttpClient, result_text};
use crate::support::test_env::{CUSTOMER, refund_arguments};
use crate::support::{BundleFiles, Database, ScriptedReply, TestEnv};

fn outcome(result: &Value) -> Outcome {
    serde_json::from_str(&result["_meta"]["remit/outcome"].to_string()).unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn the_tool_list_holds_only_granted_tools_and_no_bound_value() {
    let env = TestEnv::refunds(Database::Sqlite).await;
    let task = env.open_task().await;
    let listed = env.intake(&task).await.mcp("tools/list", "{}").await;
    let tools = listed.expect_json(200)["result"]["tools"].take();
    let names = Vec::from_iter(tools.as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap()));
    assert_eq!(names, ["read_ticket", "refund_payment", "remit_wait"]);
    assert_eq!(tools[1]["inputSchema"]["required"], json!(["payment_id", "amount", "reason"]));
    for secret in [CUSTOMER, "T-1", "240", "200", &task.contract] {
        assert!(!listed.text.contains(secret), "{secret}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn whatever_did_not_commit_is_an_error_that_says_what_to_do() {
    let env = TestEnv::refunds(Database::Sqlite).await;
    let intake = env.intake(&env.open_task().await).await;
    env.system.queue_reply(ScriptedReply::without_applying(402));
    env.system.queue_reply(ScriptedReply::without_applying(504));
    for (tool, amount, advice) in [
        ("refund_payment", "241", "`amount` is above what this task allows"),
        ("approve", "1", "It may use: read_ticket, refund_payment"),
        ("refund_payment", "1", "rejected"),
        ("refund_payment", "1", "unknown"),
        ("remit_wait", "1", "Give `action`"),
    ] {
        let result = intake.call_tool(tool, refund_arguments(&env.new_payment("500.00"), amount)).await;
        assert_eq!(result["isError"], true, "{result}");
        assert!(result_text(&result).contains(advice), "{result}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn no_digit_is_lost_and_a_repeated_key_is_refused() {
    let env = TestEnv::refunds(Database::Sqlite).await;
    let intake = env.intake(&env.open_task().await).await;
    env.set_payment("9007199254740993123", CUSTOMER, "500.00");
    let call = async |more: &str| {
        let arguments = format!(r#"{{"payment_id": 9007199254740993123, "reason": "charged_twice", {more}}}"#);
        let answer =
            intake.mcp("tools/call", format!(r#"{{"name": "refund_payment", "arguments": {arguments}}}"#)).await;
        result_text(&answer.expect_json(200)["result"])
    };
    assert!(call(r#""amount": 900, "amount": 1"#).await.contains("appears twice"));
    assert!(call(r#""amount": 19.9000000000000000001"#).await.contains("invalid_arguments"));
    assert_eq!(call(r#""amount": 19.90"#).await, r#"{"id":"fx_1"}"#);
    assert_eq!(env.system.effects()[0].target, "/payments/9007199254740993123/refunds");
    assert_eq!(env.system.refunded(), [1_990]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_waiting_action_answers_at_once_with_a_way_to_wait() {
    let env = TestEnv::refunds(Database::Sqlite).await;
    let intake = env.intake(&env.open_task().await).await;
    let result = intake.call_tool("refund_payment", refund_arguments(&env.new_payment("500.00"), "230")).await;
    assert_eq!(result["isError"], true, "{result}");
    assert!(result_text(&result).contains("call remit_wait"), "{result}");
    let waiting = outcome(&result);
    let arguments = json!({"action": waiting.action});

    let stranger = env.intake(&env.open_task().await).await.call_tool("remit_wait", arguments.clone()).await;
    assert_eq!(stranger["isError"], true, "{stranger}");
    assert!(stranger["_meta"].is_null(), "{stranger}");
    let (done, _) =
        tokio::join!(intake.call_tool("remit_wait", arguments), env.vote("supervisor", &waiting, VoteVerdict::Approve));
    assert_eq!(result_text(&done).as_str(), r#"{"id":"fx_1"}"#);
    assert_eq!(env.system.refunded(), [23_000]);
}

/// As a client of 2026-07-28 sends it, with no handshake.
async fn with_tasks(intake: &TestHttpClient, method: &str, name: &str, mut params: Value) -> Value {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {"extensions": {"io.modelcontextprotocol/tasks": {}}},
    });
    let accept = ("accept", "application/json, text/event-stream");
    let headers = [accept, ("mcp-protocol-version", "2026-07-28"), ("mcp-method", method), ("mcp-name", name)];
    let message = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
    intake.post_with("/mcp", &headers, message).await.expect_json(200)["result"].take()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_client_that_has_tasks_gets_one_and_it_outlives_a_restart() {
    let env = TestEnv::refunds(Database::Sqlite).await;
    let task = env.open_task().await;
    let call = json!({"name": "refund_payment", "arguments": refund_arguments(&env.new_payment("500.00"), "230")});
    let created = with_tasks(&env.intake(&task).await, "tools/call", "refund_payment", call).await;
    assert_eq!(created["resultType"].as_str(), Some("task"));
    assert_eq!(created["status"].as_str(), Some("working"));

    let env = env.stop().await.start(&BundleFiles::refunds()).await;
    let intake = env.intake(&task).await;
    let id = created["taskId"].as_str().unwrap();
    assert_eq!(with_tasks(&intake, "tasks/get", id, json!({"taskId": id})).await["status"], "working");
    let waiting = env.agent.outcome(&task.contract, &id.parse().unwrap()).await.unwrap();
    env.vote("supervisor", &waiting, VoteVerdict::Approve).await.unwrap();
    env.final_outcome(&task, &waiting).await;
    let done = with_tasks(&intake, "tasks/get", id, json!({"taskId": id})).await;
    assert_eq!(done["status"].as_str(), Some("completed"));
    assert_eq!(result_text(&done["result"]).as_str(), r#"{"id":"fx_1"}"#);
}
