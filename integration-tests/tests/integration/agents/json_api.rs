//! The JSON API, held against its own description.

use remit_evidence::service::Service;
use remit_evidence::vote::VoteVerdict;
use serde_json::{Value, json};

use crate::support::test_env::refund_arguments;
use crate::support::{Database, TestEnv};

/// Asserts that `body` matches this schema of the OpenAPI description, and returns it.
#[track_caller]
fn assert_schema(schema: &str, body: Value) -> Value {
    let mut compiler = boon::Compiler::new();
    let mut schemas = boon::Schemas::new();
    compiler.add_resource("urn:openapi", serde_saphyr::from_str(remit_edge::router::OPENAPI).unwrap()).unwrap();
    let index = compiler.compile(&format!("urn:openapi#/components/schemas/{schema}"), &mut schemas).unwrap();
    schemas.validate(&body, index).unwrap_or_else(|error| panic!("{error:#}"));
    body
}

#[tokio::test(flavor = "multi_thread")]
async fn a_task_opens_waits_commits_and_ends_as_the_description_says() {
    let env = TestEnv::refunds(Database::Sqlite).await;
    let router = env.http_client(Service::ContractIssuer, "helpdesk").await;
    let wanted =
        json!({"profile": "refund", "workload": "agent/support", "principal": "q", "inputs": {"ticket_id": "T-1"}});
    assert_schema(
        "Failure",
        env.http_client(Service::ContractIssuer, "agent/support")
            .await
            .post("/v1/tasks", &wanted)
            .await
            .expect_json(403),
    );
    let opened = assert_schema("OpenedTask", router.post("/v1/tasks", &wanted).await.expect_json(200));
    let agent = env
        .http_client(Service::ProposerIntake, "agent/support")
        .await
        .with_contract(opened["contract"].as_str().unwrap());
    assert_schema("Tools", agent.get("/v1/tools").await.expect_json(200));

    let proposal =
        json!({"tool": "refund_payment", "args": refund_arguments(&env.new_payment("500.00"), "230"), "why": "twice"});
    let waiting = assert_schema("Outcome", agent.post("/v1/proposals", &proposal).await.expect_json(200));
    assert_eq!(waiting["state"], "pending_approval");
    let path = format!("/v1/actions/{}?wait=45", waiting["action"].as_str().unwrap());
    let outcome = serde_json::from_str(&waiting.to_string()).unwrap();
    let (done, voted) = tokio::join!(agent.get(&path), env.vote("supervisor", &outcome, VoteVerdict::Approve));
    assert_eq!(assert_schema("Outcome", done.expect_json(200))["state"].as_str(), Some("committed"));
    assert!(voted.unwrap());

    let task = format!("/v1/tasks/{}", opened["task"].as_str().unwrap());
    assert!(
        assert_schema("Task", router.get(&task).await.expect_json(200))["budgets"].to_string().contains("770.00 GBP")
    );
    assert_eq!(
        assert_schema("Task", router.post(&format!("{task}/revoke"), "").await.expect_json(200))["state"],
        "revoked"
    );
    let late = assert_schema("Outcome", agent.post("/v1/proposals", &proposal).await.expect_json(200));
    assert_eq!(late["reason"]["code"].as_str(), Some("task_ended"));
    assert_eq!(env.system.refunded(), [23_000]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_body_that_cannot_be_used_gets_its_cause() {
    let env = TestEnv::refunds(Database::Sqlite).await;
    let agent = env.intake(&env.open_task().await).await;
    for (body, status, cause) in [
        (r#"{"tool": "read_ticket", "arguments": {}}"#.to_owned(), 400, "unknown field `arguments`"),
        (r#"{"tool": "a", "tool": "b"}"#.to_owned(), 400, "duplicate field"),
        ("tool=read_ticket".to_owned(), 400, "line 1"),
        (" ".repeat((1 << 20) + 1), 413, "1048576 bytes"),
    ] {
        let failure = assert_schema("Failure", agent.post("/v1/proposals", body).await.expect_json(status));
        assert!(failure["error"].as_str().unwrap().contains(cause), "{failure}");
    }
    let marked = "\u{feff}{\"tool\": \"read_ticket\",\r\n\"args\": {\"ticket_id\": \"T-1\"}}\r\n";
    assert_eq!(agent.post("/v1/proposals", marked).await.expect_json(200)["state"], "committed");
    assert_schema("Failure", agent.get("/v1/proposals").await.expect_json(405));
}
