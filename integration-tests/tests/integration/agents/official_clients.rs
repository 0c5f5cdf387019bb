//! Clients that others wrote.

use std::process::Command;

use axum::extract::{Request, State as Shared};
use axum::response::{IntoResponse, Response};
use remit_evidence::service::Service;
use remit_evidence::vote::VoteVerdict;
use serde_json::json;

use crate::support::clients::{client_script, run_mcp_session};
use crate::support::command::{ServerProcess, run};
use crate::support::http_client::{TestHttpClient, result_text};
use crate::support::test_env::{CUSTOMER, refund_arguments};
use crate::support::{BundleFiles, Database, TestEnv, eventually, serve_http};

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs python3 with mcp, and node with @modelcontextprotocol/sdk"]
async fn a_refund_repeated_from_new_sessions_of_the_official_clients_happens_once() {
    let env = TestEnv::refunds(Database::Sqlite).await;
    let task = env.open_task().await;
    let payment = env.new_payment("500.00");
    let intake = env.intake(&task).await;
    let headers =
        json!({"Authorization": format!("Bearer {}", intake.token.unwrap()), "Remit-Contract": task.contract});
    let http = |mode| json!({"url": format!("{}/mcp", intake.url), "headers": headers, "mode": mode});
    let stdio = json!({
        "command": env!("CARGO_BIN_EXE_remit-under-test"),
        "args": ["mcp", "--as", "agent/support", "--state", env.state.path()],
        "env": {"REMIT_CONTRACT": task.contract},
    });
    let sessions = [
        ("mcp_client.py", http("auto"), Some("2026-07-28")),
        ("mcp_client.py", http("legacy"), Some("2025-11-25")),
        ("mcp_client.py", stdio.clone(), Some("2026-07-28")),
        ("mcp_client.cjs", http("auto"), Some("2025-11-25")),
        ("mcp_client.cjs", stdio, None),
    ];
    for (index, (client, server, version)) in sessions.into_iter().enumerate() {
        let calls =
            json!([["refund_payment", refund_arguments(&payment, "40")], ["read_ticket", {"ticket_id": "T-2"}]]);
        let seen = run_mcp_session(client, &server, calls, env.folder.path()).await;
        assert_eq!(seen["version"].as_str(), version, "{seen}");
        assert_eq!(seen["tools"], json!(["read_ticket", "refund_payment", "remit_wait"]));
        let refunded = &seen["results"][0];
        let denied = &seen["results"][1];
        assert_eq!(refunded["isError"], false, "{seen}");
        assert!(result_text(refunded).contains("fx_1"), "{seen}");
        assert_eq!(refunded["_meta"]["remit/outcome"]["replayed"], index > 0);
        assert_eq!(denied["isError"], true, "{seen}");
        assert!(result_text(denied).contains("rule_failed"), "{seen}");
    }
    assert_eq!(env.system.refunded(), [4_000]);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs python3 with a2a-sdk"]
async fn the_a2a_sdk_discovers_proposes_and_waits_for_approval() {
    let env = TestEnv::refunds(Database::Sqlite).await;
    for payment in ["1", "2"] {
        env.set_payment(payment, CUSTOMER, "500.00");
    }
    let task = env.open_task().await;
    let intake = env.intake(&task).await;
    let args = [intake.url.as_str(), intake.token.as_ref().unwrap(), &task.contract];
    let mut client = ServerProcess::start(client_script("a2a_client.py", &args, env.folder.path())).await;
    assert_eq!(env.system.refunded(), [1_990]);

    let waiting = env.agent.outcome(&task.contract, &client.ready_line.parse().unwrap()).await.unwrap();
    env.vote("supervisor", &waiting, VoteVerdict::Approve).await.unwrap();
    assert!(eventually("it has seen the outcome", async || client.child.try_wait().unwrap()).await.success());
    assert_eq!(env.system.refunded(), [1_990, 23_000]);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs python3 with mcp"]
async fn the_python_package_hands_a_framework_the_granted_tools() {
    let files = BundleFiles::refunds()
        .add("tools.read_ticket.args.from", "{type: list, of: integer, optional: true}")
        .add("profiles.refund.tools.read_ticket.args.from", "{any: true}");
    let env = TestEnv::start(Database::Sqlite, &files).await;
    for payment in ["1", "2"] {
        env.set_payment(payment, CUSTOMER, "500.00");
    }
    let issuer = env.http_client(Service::ContractIssuer, "helpdesk").await;
    let intake = env.http_client(Service::ProposerIntake, "agent/support").await;
    let words =
        [&issuer.url, issuer.token.as_ref().unwrap(), &intake.url, intake.token.as_ref().unwrap()].map(String::as_str);
    run(client_script("python_package.py", &words, env.folder.path())).await.exits(0);
    assert_eq!(env.system.refunded(), [1_990]);
}

/// The suite calls tools of these names.
const FIXTURES: &str = "
test_simple_text: &text
  {version: 1, owner: tests, description: A fixture, duty: read, risk: low, call: {system: desk, get: /text},
   returns: {text: true, errors: true}}
test_error_handling: {<<: *text, call: {system: desk, get: /missing}}";

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs node 22 with @modelcontextprotocol/conformance"]
async fn the_conformance_suite_passes_its_handshake_list_text_and_error_scenarios() {
    let grant = "{budget: {calls: 1}}";
    let files = BundleFiles::refunds()
        .with_file("tools/fixtures.yaml", FIXTURES)
        .add("profiles.refund.tools.test_simple_text", grant)
        .add("profiles.refund.tools.test_error_handling", grant);
    let env = TestEnv::start(Database::Sqlite, &files).await;
    env.system.put("/text", json!("Hello"));
    let proxy = axum::Router::new().fallback(add_bearer).with_state(env.intake(&env.open_task().await).await);
    let url = format!("http://{}/mcp", serve_http(proxy).await);

    for scenario in ["server-initialize", "ping", "tools-list", "tools-call-simple-text", "tools-call-error"] {
        let mut suite = Command::new("conformance");
        suite.args(["server", "--url", &url, "--scenario", scenario]).current_dir(env.folder.path());
        run(suite).await.exits(0).says(", 0 failed");
    }
    // Either scenario would also pass on a denial.
    assert_eq!(env.receipt_states().await, ["committed", "rejected"]);
}

async fn add_bearer(Shared(intake): Shared<TestHttpClient>, request: Request) -> Response {
    let (parts, body) = request.into_parts();
    let request = intake.client.request(parts.method, format!("{}/mcp", intake.url)).headers(parts.headers);
    let request = request.bearer_auth(intake.token.unwrap()).header("remit-contract", intake.contract.unwrap());
    let response = request.body(axum::body::to_bytes(body, 1 << 20).await.unwrap()).send().await.unwrap();
    (response.status(), response.headers().clone(), response.bytes().await.unwrap()).into_response()
}
