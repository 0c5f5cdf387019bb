//! A system that answers 429 to an action that needed no approval.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use remit_types::outcome::{ReasonCode, State};
use remit_types::time::Period;
use serde_json::json;

use super::{assert_told, slow_down_next_write};
use crate::support::http_client::result_text;
use crate::support::stopped_clock::start;
use crate::support::test_env::refund_arguments;
use crate::support::{BundleFiles, Database, ScriptedReply, assert_denied, assert_state};

on_both_ledgers!(
    it_uses_up_nothing_but_the_bytes_that_left,
    it_neither_spends_nor_forgives_an_earlier_failure,
    an_agent_that_does_not_wait_reaches_no_system_and_adds_no_receipt,
    a_system_that_never_relents_cannot_fill_the_ledger,
    a_call_that_was_under_way_is_held_back_too,
    a_read_has_still_reached_its_recipient,
    a_lookup_or_a_reconcile_query_has_just_failed,
);

const GRANT: &str = "profiles.refund.tools.refund_payment";

async fn it_uses_up_nothing_but_the_bytes_that_left(database: Database) {
    let files = BundleFiles::refunds()
        .set(&format!("{GRANT}.budget"), "{calls: 1, sum_amount: 40, retries: 0, objects: 1, bytes_sent: 10000}")
        .add("profiles.refund.budget", "{failures: 1}");
    let (env, task) = start(database, &files).await;
    let payment = env.new_payment("40.00");
    let mut bytes_left = BTreeSet::new();
    for _ in 0..3 {
        slow_down_next_write(&env, 7);
        let slowed = env.refund_of(&task, &payment, "40").await;
        assert_state(&slowed, State::FailedBeforeEffect);
        assert_eq!(slowed.retry_after_s, Some(7));
        assert_told(&slowed, "Wait 7 s, and then propose this again.");
        assert_eq!(env.current_outcome(&task, &slowed).await, slowed);
        bytes_left.insert(env.budget_left(&task, "refund_payment.budget.bytes_sent").await);
        env.clock.advance(Period::seconds(7));
    }
    assert_eq!(bytes_left.len(), 3);

    assert_eq!(env.refund_of(&task, &payment, "40").await.retry_after_s, None);
    assert_eq!(env.system.refunded(), [4_000]);
    assert_eq!(BTreeSet::from_iter(env.system.idempotency_keys()).len(), 1);
    assert_eq!(env.budget_left(&task, "budgets.refunds_per_day.sum_amount").await, "560.00 GBP");
    assert_eq!(env.receipt_states().await, [vec!["failed_before_effect"; 3], vec!["committed"]].concat());
}

async fn it_neither_spends_nor_forgives_an_earlier_failure(database: Database) {
    let (env, task) = start(database, &BundleFiles::refunds().add("profiles.refund.budget", "{retries: 1}")).await;
    let payment = env.new_payment("40.00");
    for (status, retries_left) in [(422, "1"), (429, "1"), (422, "0")] {
        env.system.queue_reply(ScriptedReply::without_applying(status));
        assert!(env.refund_of(&task, &payment, "40").await.state.is_failure());
        assert_eq!(env.budget_left(&task, "budget.retries").await, retries_left, "{status}");
        env.clock.advance(Period::seconds(5));
    }
    assert_denied(&env.refund_of(&task, &payment, "40").await, ReasonCode::BudgetExhausted);
}

async fn an_agent_that_does_not_wait_reaches_no_system_and_adds_no_receipt(database: Database) {
    let (env, task) = start(database, &BundleFiles::refunds()).await;
    let other_task = env.open_task().await;
    let payment = env.new_payment("40.00");
    slow_down_next_write(&env, 60);
    env.refund_of(&task, &payment, "40").await;
    env.clock.advance(Period::seconds(15));

    let requests = env.system.state().requests.len();
    let early = env.refund_of(&task, &payment, "40").await;
    assert_eq!((early.state, &early.action, early.retry_after_s), (State::FailedBeforeEffect, &None, Some(45)));
    // A call that its rules would deny gets the same answer, so the answer tells nothing.
    for amount in ["40", "41", "900"].repeat(10) {
        assert_eq!(env.refund_of(&task, &payment, amount).await, early);
    }
    assert_eq!(env.system.state().requests.len(), requests);
    assert_eq!(env.receipt_states().await.len(), 1);

    assert_state(&env.propose(&task, "read_ticket", json!({"ticket_id": "T-1"})).await, State::Committed);
    assert_state(&env.refund(&other_task, "10").await, State::Committed);
    env.clock.advance(Period::seconds(45));
    assert_state(&env.refund_of(&task, &payment, "40").await, State::Committed);
}

async fn a_system_that_never_relents_cannot_fill_the_ledger(database: Database) {
    let (env, task) = start(database, &BundleFiles::refunds()).await;
    let payment = env.new_payment("40.00");
    let mut waits = Vec::new();
    for _ in 0..26 {
        slow_down_next_write(&env, 1);
        let slowed = env.refund_of(&task, &payment, "40").await;
        assert!(slowed.action.is_some(), "the wait that it was told is enough: {slowed:?}");
        waits.extend(slowed.retry_after_s);
        env.clock.advance(Period::seconds(slowed.retry_after_s.unwrap()));
    }
    // Once the allowance for setbacks is empty, it sets the pace.
    assert_eq!(waits[..20], [1; 20]);
    assert_eq!(waits[23..], [10; 3]);
    assert_state(&env.refund_of(&task, &payment, "40").await, State::Committed);
    assert_eq!(env.budget_left(&task, "budget.denials").await, "20");
    assert_eq!(env.budget_left(&task, "budget.failures").await, "20");
}

async fn a_call_that_was_under_way_is_held_back_too(database: Database) {
    let (env, task) = start(database, &BundleFiles::refunds()).await;
    slow_down_next_write(&env, 30);
    let held = env.system.during_a_read(env.refund(&task, "10"), env.refund(&task, "20")).await;
    assert_eq!((held.state, held.action, held.retry_after_s), (State::FailedBeforeEffect, None, Some(30)));
    assert_eq!(env.system.idempotency_keys().len(), 1);
}

async fn a_read_has_still_reached_its_recipient(database: Database) {
    let files = BundleFiles::refunds()
        .add("tools.read_ticket.sends_to", "[ticket_id]")
        .set("profiles.refund.tools.read_ticket.budget", "{calls: 1, contacts: 2}");
    let (env, task) = start(database, &files).await;
    env.system.state().outage = Some("/tickets");
    env.system.state().outage_is_a_rate_limit = true;
    for advice in ["propose this again.", "`contacts` budget has no room for it. Tell the person you act for."] {
        let slowed = env.propose(&task, "read_ticket", json!({"ticket_id": "T-1"})).await;
        assert_eq!(slowed.retry_after_s, Some(5));
        assert_told(&slowed, advice);
        env.clock.advance(Period::seconds(5));
    }
    assert_eq!(env.budget_left(&task, "read_ticket.budget.calls").await, "1");
    assert_eq!(env.budget_left(&task, "read_ticket.budget.contacts").await, "0");
}

async fn a_lookup_or_a_reconcile_query_has_just_failed(database: Database) {
    let (env, task) = start(database, &BundleFiles::refunds()).await;
    assert_state(&env.refund(&task, "1").await, State::Committed);
    let arguments = refund_arguments(&env.new_payment("40.00"), "40").to_string();
    env.system.state().outage_is_a_rate_limit = true;
    env.system.state().outage = Some("/payments");
    assert!(env.agent.propose(&task.contract, "refund_payment", &arguments, "").await.unwrap_err().is_passing());

    env.system.state().outage = Some("/refunds");
    env.system.queue_reply(ScriptedReply::after_applying(504));
    let unknown = env.agent.propose(&task.contract, "refund_payment", &arguments, "").await.unwrap();
    env.wait_for_two_queries("GET /refunds", Period::seconds(20)).await;
    assert_state(&env.current_outcome(&task, &unknown).await, State::Unknown);
    env.system.state().outage = None;
    env.clock.advance(Period::minutes(10));
    assert_state(&env.final_outcome(&task, &unknown).await, State::Committed);
}

#[tokio::test(flavor = "multi_thread")]
async fn every_transport_gives_the_wait() {
    let (env, task) = start(Database::Sqlite, &BundleFiles::refunds()).await;
    let intake = env.intake(&task).await;
    let arguments = refund_arguments(&env.new_payment("40.00"), "40");
    let proposal = json!({"tool": "refund_payment", "args": arguments});
    slow_down_next_write(&env, 9);
    assert_eq!(intake.post("/v1/proposals", &proposal).await.expect_json(200)["retry_after_s"], 9);

    let over_mcp = intake.call_tool("refund_payment", arguments).await;
    assert_eq!(over_mcp["_meta"]["remit/outcome"]["retry_after_s"], 9);
    assert!(result_text(&over_mcp).ends_with("Wait 9 s, and then propose this again."), "{over_mcp}");

    let message = json!({"message": {"parts": [{"data": proposal}]}});
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": message});
    let over_a2a = intake.post_with("/a2a", &[("a2a-version", "1.0")], call).await.expect_json(200);
    assert_eq!(over_a2a["result"]["message"]["parts"][1]["data"]["retry_after_s"], 9, "{over_a2a}");
}

#[tokio::test(flavor = "multi_thread")]
async fn calls_that_race_into_a_429_are_all_paid_for() {
    let files = BundleFiles::refunds()
        .set("profiles.refund.tools.read_ticket.budget.calls", "30")
        .set("systems.desk.timeout", "25s");
    let (env, task) = start(Database::Sqlite, &files).await;
    env.system.state().outage = Some("/tickets");
    env.system.state().outage_is_a_rate_limit = true;
    let read = async |_| env.propose(&task, "read_ticket", json!({"ticket_id": "T-1"})).await;
    let slowed = env.system.with_reads_at_once(24, join_all((0..24).map(read))).await;
    let waits = slowed.into_iter().map(|slowed| slowed.retry_after_s);
    assert_eq!(waits.max(), Some(Some(50)));
}
