//! The router picks the profile, and bindings come from systems of record.

use remit_types::outcome::{ReasonCode, State};
use serde_json::json;

use crate::support::test_env::new_task;
use crate::support::{Database, TestEnv, assert_denied, assert_state};

on_both_ledgers!(only_a_router_opens_a_task_and_only_within_its_routes, a_binding_is_fixed_when_the_task_opens);

async fn only_a_router_opens_a_task_and_only_within_its_routes(database: Database) {
    let env = TestEnv::refunds(database).await;
    let ticket = [("ticket_id", "T-1")];
    let principal = "queue".parse().unwrap();
    let task = || new_task("refund", "agent/support", &ticket);
    assert!(env.agent.open_task(task(), &principal, &Default::default()).await.is_err());
    assert!(env.router.open_task(task(), &principal, &"other-shop".parse().unwrap()).await.is_err());
    for (profile, workload, inputs, words) in [
        ("admin", "agent/support", &ticket[..], "no route"),
        ("refund", "spiffe://elsewhere.example/agent/support", &ticket, "no route"),
        ("refund", "agent/support", &[], "`ticket_id` is missing"),
        ("refund", "agent/support", &[("ticket_id", "T-1"), ("customer", "c-9")], "`customer` is unknown"),
        ("refund", "agent/support", &[("ticket_id", "T-404")], "has no value"),
    ] {
        let error = env.try_open_task(profile, workload, "queue", inputs).await.unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
    assert!(env.receipts().await.is_empty());
    env.try_open_task("refund", "spiffe://remit.local/agent/support", "queue", &ticket).await.unwrap();
}

async fn a_binding_is_fixed_when_the_task_opens(database: Database) {
    let env = TestEnv::refunds(database).await;
    let task = env.open_task().await;
    env.system.put("/tickets/T-1", json!({"customer": "somebody-else"}));
    env.set_payment("theirs", "somebody-else", "500.00");
    assert_denied(&env.refund_of(&task, "theirs", "10").await, ReasonCode::RuleFailed);
    assert_state(&env.refund(&task, "10").await, State::Committed);
}
