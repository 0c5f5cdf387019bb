//! No budget is overspent, and a reservation whose outcome is unknown stays spent.

use std::time::Duration;

use futures_util::future::join_all;
use remit_evidence::vote::VoteVerdict;
use remit_types::outcome::ReasonCode::{BudgetExhausted, OutcomeUnknown};
use remit_types::outcome::State;
use remit_types::time::Period;
use serde_json::json;

use crate::support::test_env::{CUSTOMER, TestEnvBuilder, new_task, refund_arguments};
use crate::support::{
    BundleFiles, Database, ScriptedReply, TestEnv, assert_denied, assert_state, eventually, wait_until,
};

on_both_ledgers!(
    a_shared_budget_rolls_and_is_kept_for_each_principal,
    use_is_not_pruned_while_a_lengthened_window_covers_it,
    an_unknown_outcome_stays_spent_for_ever,
    racing_tasks_share_one_cap,
    another_spelling_of_a_uuid_gets_no_second_allowance,
    a_childs_inputs_count_as_sent_and_cannot_probe_for_free,
    what_a_rule_passes_to_a_lookup_counts_as_sent,
    a_result_that_comes_after_its_refund_is_not_released,
    waiting_reserves_nothing_but_a_place,
);

async fn a_shared_budget_rolls_and_is_kept_for_each_principal(database: Database) {
    let env = TestEnv::refunds(database).await;
    let refund = async |principal, amount| env.refund(&env.open_task_for(principal).await, amount).await;
    assert_state(&refund("ana", "200").await, State::Committed);
    env.clock.advance(Period::minutes(12 * 60));
    for _ in 0..2 {
        assert_state(&refund("ana", "200").await, State::Committed);
    }
    assert_denied(&refund("ANA", "0.01").await, BudgetExhausted);
    assert_state(&refund("ben", "200").await, State::Committed);

    env.clock.advance(Period::minutes(12 * 60 - 2));
    assert_denied(&refund("ana", "0.01").await, BudgetExhausted);
    // A bucket is a sixtieth of the window.
    env.clock.advance(Period::minutes(2 + 24));
    assert_state(&refund("ana", "200").await, State::Committed);
    assert_denied(&refund("ana", "0.01").await, BudgetExhausted);
}

async fn use_is_not_pruned_while_a_lengthened_window_covers_it(database: Database) {
    let env = TestEnv::refunds(database).await;
    assert_state(&env.refund(&env.open_task().await, "200").await, State::Committed);
    let env = env.stop().await.start(&BundleFiles::refunds().set("budgets.refunds_per_day.window", "72h")).await;
    env.clock.advance(Period::days(2));
    env.prune().await;
    assert_eq!(env.budget_left(&env.open_task().await, "budgets.refunds_per_day.sum_amount").await, "400.00 GBP");
}

async fn an_unknown_outcome_stays_spent_for_ever(database: Database) {
    let files = BundleFiles::refunds().set("budgets.refunds_per_day.sum_amount", "200 GBP");
    let env = TestEnv::start(database, &files).await;
    env.system.state().outage = Some("/refunds");
    env.system.queue_reply(ScriptedReply::after_applying(504));
    let unknown = env.refund(&env.open_task().await, "200").await;
    assert_eq!(unknown.state, State::Unknown);
    assert_eq!(unknown.reason.unwrap().code, OutcomeUnknown);
    env.clock.advance(Period::days(400));
    assert_denied(&env.refund(&env.open_task().await, "0.01").await, BudgetExhausted);
}

async fn racing_tasks_share_one_cap(database: Database) {
    let files = BundleFiles::refunds().set("budgets.refunds_per_day.sum_amount", "100 GBP");
    let env = TestEnv::start(database, &files).await;
    let tasks = join_all((0..20).map(|_| env.open_task())).await;
    env.system.state().read_delay = Duration::from_millis(500);
    let outcomes = join_all(tasks.iter().map(|task| env.refund(task, "30"))).await;
    for outcome in outcomes.iter().filter(|outcome| outcome.state != State::Committed) {
        assert_denied(outcome, BudgetExhausted);
    }
    assert_eq!(env.system.refunded(), [3_000; 3]);
}

async fn waiting_reserves_nothing_but_a_place(database: Database) {
    let env = TestEnv::refunds(database).await;
    let task = env.open_task().await;
    let waiting = join_all((0..3).map(|_| env.refund(&task, "230"))).await;
    assert_denied(&env.refund(&task, "230").await, BudgetExhausted);
    assert_state(&env.refund(&task, "100").await, State::Committed);
    let mut outcomes = Vec::new();
    for action in &waiting {
        env.vote("supervisor", action, VoteVerdict::Approve).await.unwrap();
        outcomes.push(env.final_outcome(&task, action).await);
    }
    assert_denied(&outcomes[2], BudgetExhausted);
    assert_eq!(env.system.refunded(), [10_000, 23_000, 23_000]);
    assert_eq!(env.budget_left(&task, "budget.pending").await, "3");
}

async fn what_a_rule_passes_to_a_lookup_counts_as_sent(database: Database) {
    let files = BundleFiles::refunds().add("profiles.refund.budget", "{bytes_sent: 500}");
    let env = TestEnv::start(database, &files).await;
    let task = env.open_task().await;
    // Each lookup's path takes 160 bytes. They are all denied, and they race.
    let ids = Vec::from_iter((0..12).map(|guess| format!("{guess:x}").repeat(150)));
    let outcomes = join_all(ids.iter().map(|id| env.refund_of(&task, id, "10"))).await;
    let rules = Vec::from_iter(outcomes.iter().map(|outcome| outcome.reason.as_ref().unwrap().rule.as_str()));
    let count = |rule| rules.iter().filter(|given| **given == rule).count();
    assert_eq!(count("refund_payment.records"), 3);
    assert_eq!(count("budget.bytes_sent"), 9);
    assert_eq!(env.system.requests_for("GET /payments").len(), 3);
    assert_eq!(env.budget_left(&task, "budget.bytes_sent").await, "20");

    // A lookup is charged once, though an outage and the recheck send it again. One that holds no argument is free.
    let task = env.open_task().await;
    env.system.state().outage = Some("/payments");
    let arguments = refund_arguments("p", "10").to_string();
    for _ in 0..60 {
        assert!(env.agent.propose(&task.contract, "refund_payment", &arguments, "").await.is_err());
    }
    env.system.state().outage = None;
    env.set_payment("p", CUSTOMER, "500.00");
    assert_state(&env.refund_of(&task, "p", "10").await, State::Committed);
    let sent = "/payments/p".len() + "/payments/p/refunds".len() + r#"{"pence":1000,"reason":"charged_twice"}"#.len();
    assert_eq!(env.budget_left(&task, "budget.bytes_sent").await, (500 - sent).to_string());
}

async fn a_result_that_comes_after_its_refund_is_not_released(database: Database) {
    let files = BundleFiles::refunds()
        .set("systems.desk.timeout", "2m")
        .set("tools.read_ticket.call", "{system: desk, post: /search}")
        .set("tools.read_ticket.returns.fields", "[id]")
        .set("profiles.refund.tools.read_ticket.budget.calls", "1")
        .add("profiles.refund.tools.refund_payment.budget.bytes_read", "15")
        .remove("tools.refund_payment.reconcile");
    let env = TestEnv::start(database, &files).await;
    let task = env.open_task().await;
    let operator = env.client("operator").await;
    let overdue = async |effects: usize, state| {
        wait_until("it arrives", async || env.system.effects().len() == effects).await;
        env.clock.advance(Period::minutes(3));
        eventually("it is overdue", async || env.actions_in_state("operator", state).await.pop()).await
    };

    // Recovery gives a read's call back, and another read spends it.
    let read = async || env.propose(&task, "read_ticket", json!({"ticket_id": "T-1"})).await;
    env.system.hold_write_replies();
    let second = async {
        overdue(1, State::FailedBeforeEffect).await;
        let release = async {
            wait_until("it arrives", async || env.system.effects().len() == 2).await;
            env.system.release_write_replies();
        };
        tokio::join!(read(), release).0
    };
    let (late, second) = tokio::join!(read(), second);
    assert_eq!(late.state, State::FailedBeforeEffect);
    assert_eq!(late.result, None);
    assert_state(&second, State::Committed);

    // A write that succeeds late has happened, and is charged. Its result no longer fits.
    env.system.hold_write_replies();
    let second = async {
        let action = overdue(3, State::Unknown).await.parse().unwrap();
        operator.resolve(&action, State::Rejected, "not in the statement", None).await.unwrap();
        let release = async {
            wait_until("it arrives", async || env.system.effects().len() == 4).await;
            env.system.release_write_replies();
        };
        tokio::join!(env.refund(&task, "2"), release).0
    };
    let (late, second) = tokio::join!(env.refund(&task, "1"), second);
    assert_eq!(late.state, State::Committed);
    assert_eq!(late.result, None);
    assert_eq!(second.result.unwrap().to_string(), r#"{"id":"fx_4"}"#);
    assert_eq!(env.budget_left(&task, "refund_payment.budget.sum_amount").await, "997.00 GBP");
    assert_eq!(env.budget_left(&task, "refund_payment.budget.bytes_read").await, "3");
}

async fn another_spelling_of_a_uuid_gets_no_second_allowance(database: Database) {
    let files = BundleFiles::refunds()
        .set("budgets.refunds_per_day.per", "[args.payment_id]")
        .set("budgets.refunds_per_day.calls", "1")
        .set("tools.refund_payment.once_per", "task");
    let env = TestEnv::start(database, &files).await;
    let task = env.open_task().await;
    let id = "7c9e6679-7425-40de-944b-e07fc1f90ae7";
    let bare = id.replace('-', "");
    for spelling in [id, &bare] {
        env.set_payment(spelling, CUSTOMER, "500.00");
    }
    assert_state(&env.refund_of(&task, id, "1").await, State::Committed);
    assert_denied(&env.refund_of(&task, &bare, "2").await, BudgetExhausted);
    let budget = "refunds_per_day".parse().unwrap();
    let tenant = Default::default();
    let share = remit_client::BudgetHolder::Share { budget, tenant, per: vec![bare] };
    assert_eq!(env.client("operator").await.budgets(&share).await.unwrap()[0].used, "1");
}

async fn a_childs_inputs_count_as_sent_and_cannot_probe_for_free(database: Database) {
    let mut builder = TestEnvBuilder::new(database).await;
    builder.clock = remit_types::clock::Clock::stopped_at(builder.clock.now());
    let files = BundleFiles::refunds()
        .add("profiles.refund.budget", "{bytes_sent: 500}")
        .add("profiles.refund.delegation", "{profiles: [refund], workloads: [agent/other]}");
    let env = builder.start(&files).await;
    let task = env.open_task().await;
    let delegate = async |ticket: &str| {
        let child = new_task("refund", "agent/other", &[("ticket_id", ticket)]);
        env.agent.delegate_task(&task.contract, child).await.map_err(|error| error.to_string())
    };
    assert!(delegate(&"x".repeat(501)).await.unwrap_err().contains("`bytes_sent`"));

    env.system.state().outage = Some("/tickets");
    for attempt in 0..25 {
        let error = delegate("T-1").await.unwrap_err();
        assert!(error.contains(if attempt < 20 { "look up a record" } else { "Send this again in" }), "{error}");
    }
    assert_eq!(env.system.state().requests.len(), 1 + 20);
    env.system.state().outage = None;
    env.clock.advance(Period::seconds(10));
    delegate("T-1").await.unwrap();
    assert_eq!(env.budget_left(&task, "budget.bytes_sent").await, "497");
}
