use std::time::Duration;

use futures_util::future::join_all;
use remit_contract::ReasonCode::{BudgetExhausted, OutcomeUnknown};
use remit_contract::{Period, State};
use remit_evidence::Verdict;
use serde_json::json;

use crate::support::{Database, Fault, Files, World, assert_denied, assert_state, eventually};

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
    let world = World::refunds(database).await;
    let refund = async |principal, amount| world.refund(&world.open_for(principal).await, amount).await;
    assert_state(&refund("ana", "200").await, State::Committed);
    world.clock.advance(Period::minutes(12 * 60));
    for _ in 0..2 {
        assert_state(&refund("ana", "200").await, State::Committed);
    }
    assert_denied(&refund("ANA", "0.01").await, BudgetExhausted);
    assert_state(&refund("ben", "200").await, State::Committed);

    world.clock.advance(Period::minutes(12 * 60 - 2));
    assert_denied(&refund("ana", "0.01").await, BudgetExhausted);
    // A bucket is a sixtieth of the window.
    world.clock.advance(Period::minutes(2 + 24));
    assert_state(&refund("ana", "200").await, State::Committed);
    assert_denied(&refund("ana", "0.01").await, BudgetExhausted);
}

async fn use_is_not_pruned_while_a_lengthened_window_covers_it(database: Database) {
    let world = World::refunds(database).await;
    assert_state(&world.refund(&world.open().await, "200").await, State::Committed);
    let world = world.stop().await.start(&Files::refunds().replace("window: 24h", "window: 72h")).await;
    world.clock.advance(Period::days(2));
    world.prune().await;
    assert_eq!(world.left(&world.open().await, "budgets.refunds_per_day.sum_amount").await, "400.00 GBP");
}

async fn an_unknown_outcome_stays_spent_for_ever(database: Database) {
    let world = World::start(database, &Files::refunds().replace("600 GBP", "200 GBP")).await;
    world.desk.books().down = Some("/refunds");
    world.desk.fail_next(Fault::after_applying(504));
    let unknown = world.refund(&world.open().await, "200").await;
    assert_eq!((unknown.state, unknown.reason.unwrap().code), (State::Unknown, OutcomeUnknown));
    world.clock.advance(Period::days(400));
    assert_denied(&world.refund(&world.open().await, "0.01").await, BudgetExhausted);
}

async fn racing_tasks_share_one_cap(database: Database) {
    let world = World::start(database, &Files::refunds().replace("600 GBP", "100 GBP")).await;
    let tasks = join_all((0..20).map(|_| world.open())).await;
    world.desk.books().read_delay = Duration::from_millis(500);
    let outcomes = join_all(tasks.iter().map(|task| world.refund(task, "30"))).await;
    outcomes.iter().filter(|it| it.state != State::Committed).for_each(|it| assert_denied(it, BudgetExhausted));
    assert_eq!(world.desk.refunded(), [3_000; 3]);
}

async fn waiting_reserves_nothing_but_a_place(database: Database) {
    let world = World::refunds(database).await;
    let task = world.open().await;
    let waiting = join_all((0..3).map(|_| world.refund(&task, "230"))).await;
    assert_denied(&world.refund(&task, "230").await, BudgetExhausted);
    assert_state(&world.refund(&task, "100").await, State::Committed);
    let mut outcomes = Vec::new();
    for action in &waiting {
        world.vote("supervisor", action, Verdict::Approve).await.unwrap();
        outcomes.push(world.settled(&task, action).await);
    }
    assert_denied(&outcomes[2], BudgetExhausted);
    assert_eq!(
        (world.desk.refunded(), world.left(&task, "budget.pending").await),
        (vec![10_000, 23_000, 23_000], "3".to_owned())
    );
}

async fn what_a_rule_passes_to_a_lookup_counts_as_sent(database: Database) {
    let files = Files::refunds().replace("lifetime_s: 1200", "lifetime_s: 1200\nbudget: {bytes_sent: 500}");
    let world = World::start(database, &files).await;
    let task = world.open().await;
    // Each lookup's path takes 160 bytes. They are all denied, and they race.
    let ids = Vec::from_iter((0..12).map(|guess| format!("{guess:x}").repeat(150)));
    let outcomes = join_all(ids.iter().map(|id| world.refund_of(&task, id, "10"))).await;
    let rules = Vec::from_iter(outcomes.iter().map(|outcome| outcome.reason.as_ref().unwrap().rule.as_str()));
    let count = |rule| rules.iter().filter(|given| **given == rule).count();
    assert_eq!((count("refund_payment.records"), count("budget.bytes_sent")), (3, 9));
    assert_eq!(world.desk.books().requests.iter().filter(|sent| sent.0.starts_with("GET /payments")).count(), 3);
    assert_eq!(world.left(&task, "budget.bytes_sent").await, "20");

    // A lookup is charged once, though an outage and the recheck send it again. One that holds no argument is free.
    let task = world.open().await;
    world.desk.books().down = Some("/payments");
    let arguments = crate::support::world::refund("p", "10").to_string();
    for _ in 0..60 {
        assert!(world.agent.propose(&task.contract, "refund_payment", &arguments, "").await.is_err());
    }
    world.desk.books().down = None;
    world.set_payment("p", crate::support::world::CUSTOMER, "500.00");
    assert_state(&world.refund_of(&task, "p", "10").await, State::Committed);
    let sent = "/payments/p".len() + "/payments/p/refunds".len() + r#"{"pence":1000,"reason":"charged_twice"}"#.len();
    assert_eq!(world.left(&task, "budget.bytes_sent").await, (500 - sent).to_string());
}

async fn a_result_that_comes_after_its_refund_is_not_released(database: Database) {
    let files = Files::refunds()
        .replace("timeout: 5s", "timeout: 2m")
        .replace(
            "get: \"/tickets/{ticket_id}\"}\n  returns: {fields: [message]}",
            "post: /search}\n  returns: {fields: [id]}",
        )
        .replace("budget: {calls: 3}", "budget: {calls: 1}")
        .replace("sum_amount: 1000}", "sum_amount: 1000, bytes_read: 15}")
        .replace("  reconcile: {system: desk, get: \"/refunds/{key}\", settles_within: 30s}\n", "");
    let world = World::start(database, &files).await;
    let (task, operator) = (world.open().await, world.client("operator").await);
    let overdue = async |effects: usize, state| {
        eventually("it arrives", async || (world.desk.effects().len() == effects).then_some(())).await;
        world.clock.advance(Period::minutes(3));
        eventually("it is overdue", async || world.listed("operator", state).await.pop()).await
    };

    // Recovery gives a read's call back, and another read spends it.
    let read = async || world.propose(&task, "read_ticket", json!({"ticket_id": "T-1"})).await;
    world.desk.answers_writes.send_replace(false);
    let second = async {
        overdue(1, State::FailedBeforeEffect).await;
        let release = async {
            eventually("it arrives", async || (world.desk.effects().len() == 2).then_some(())).await;
            world.desk.answers_writes.send_replace(true);
        };
        tokio::join!(read(), release).0
    };
    let (late, second) = tokio::join!(read(), second);
    assert_eq!((late.state, late.result), (State::FailedBeforeEffect, None));
    assert_state(&second, State::Committed);

    // A write that succeeds late has happened, and is charged. Its result no longer fits.
    world.desk.answers_writes.send_replace(false);
    let second = async {
        let action = overdue(3, State::Unknown).await.parse().unwrap();
        operator.resolve(&action, State::Rejected, "not in the statement", None).await.unwrap();
        let release = async {
            eventually("it arrives", async || (world.desk.effects().len() == 4).then_some(())).await;
            world.desk.answers_writes.send_replace(true);
        };
        tokio::join!(world.refund(&task, "2"), release).0
    };
    let (late, second) = tokio::join!(world.refund(&task, "1"), second);
    assert_eq!((late.state, late.result), (State::Committed, None));
    assert_eq!(second.result.unwrap().to_string(), r#"{"id":"fx_4"}"#);
    assert_eq!(world.left(&task, "refund_payment.budget.sum_amount").await, "997.00 GBP");
    assert_eq!(world.left(&task, "refund_payment.budget.bytes_read").await, "3");
}

async fn another_spelling_of_a_uuid_gets_no_second_allowance(database: Database) {
    let files = Files::refunds()
        .replace("per: [principal], window: 24h, calls: 5", "per: [args.payment_id], window: 24h, calls: 1")
        .replace("once_per: [payment_id]", "once_per: task");
    let world = World::start(database, &files).await;
    let (task, id) = (world.open().await, "7c9e6679-7425-40de-944b-e07fc1f90ae7");
    let bare = id.replace('-', "");
    for spelling in [id, &bare] {
        world.set_payment(spelling, crate::support::world::CUSTOMER, "500.00");
    }
    assert_state(&world.refund_of(&task, id, "1").await, State::Committed);
    assert_denied(&world.refund_of(&task, &bare, "2").await, BudgetExhausted);
    let (budget, tenant) = ("refunds_per_day".parse().unwrap(), Default::default());
    let share = remit_client::BudgetHolder::Share { budget, tenant, per: vec![bare] };
    assert_eq!(world.client("operator").await.budgets(&share).await.unwrap()[0].used, "1");
}

async fn a_childs_inputs_count_as_sent_and_cannot_probe_for_free(database: Database) {
    let more =
        "lifetime_s: 1200\nbudget: {bytes_sent: 500}\ndelegation: {profiles: [refund], workloads: [agent/other]}";
    let mut ground = crate::support::world::Ground::new(database).await;
    ground.clock = remit_stage::Clock::stopped_at(ground.clock.now());
    let world = ground.start(&Files::refunds().replace("lifetime_s: 1200", more)).await;
    let task = world.open().await;
    let delegate = async |ticket: &str| {
        let child = crate::support::world::new_task("refund", "agent/other", &[("ticket_id", ticket)]);
        world.agent.delegate_task(&task.contract, child).await.map_err(|error| error.to_string())
    };
    assert!(delegate(&"x".repeat(501)).await.unwrap_err().contains("`bytes_sent`"));

    world.desk.books().down = Some("/tickets");
    for attempt in 0..25 {
        let error = delegate("T-1").await.unwrap_err();
        assert!(error.contains(if attempt < 20 { "look up a record" } else { "Send this again in" }), "{error}");
    }
    assert_eq!(world.desk.books().requests.len(), 1 + 20);
    world.desk.books().down = None;
    world.clock.advance(Period::seconds(10));
    delegate("T-1").await.unwrap();
    assert_eq!(world.left(&task, "budget.bytes_sent").await, "497");
}
