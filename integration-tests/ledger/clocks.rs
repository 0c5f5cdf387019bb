//! The services' clock jumps, and the ledger's does not.

use std::time::Duration;

use remit_client::Trees;
use remit_contract::ReasonCode::BudgetExhausted;
use remit_contract::{Period, State};
use remit_evidence::Service;

use crate::support::world::{Ground, refund};
use crate::support::{Database, Fault, Files, World, assert_denied, assert_state, eventually};

on_both_ledgers!(
    a_clock_that_jumps_during_a_write_causes_no_second_effect,
    a_clock_that_jumps_a_day_gets_no_second_daily_budget,
    a_replica_whose_clock_disagrees_with_the_ledgers_stops_until_it_agrees,
    nothing_is_erased_while_the_clocks_disagree,
);

async fn start(database: Database, files: &Files) -> World {
    Ground { ledger_keeps_its_own_time: true, ..Ground::new(database).await }.start(files).await
}

async fn until_the_executor_is(world: &World, ready: bool) {
    let is_ready = || !world.context(Service::Executor).jobs().reports().iter().any(|job| job.makes_unready());
    eventually("the executor has compared the clocks", async || (is_ready() == ready).then_some(())).await;
}

async fn a_clock_that_jumps_during_a_write_causes_no_second_effect(database: Database) {
    let files =
        Files::refunds().replace("settles_within: 30s", "settles_within: 1s").replace("timeout: 5s", "timeout: 15s");
    let world = start(database, &files).await;
    let (task, payment) = (world.open().await, world.payment("500.00"));
    // This one shows that the reconcile query works, so that "not found" would be believed.
    assert_state(&world.refund(&task, "1").await, State::Committed);

    world.desk.answers_writes.send_replace(false);
    world.desk.fail_next(Fault::without_applying(200));
    let jump = async {
        eventually("the write has arrived", async || (world.desk.keys().len() == 2).then_some(())).await;
        world.clock.advance(Period::seconds(20));
        until_the_executor_is(&world, false).await;
        tokio::time::sleep(Duration::from_secs(2)).await;
        assert_eq!(world.listed("operator", State::Executing).await.len(), 1, "recovery went by the wrong clock");
        world.desk.answers_writes.send_replace(true);
    };
    let (outcome, ()) = tokio::join!(world.refund_of(&task, &payment, "40"), jump);
    assert_state(&outcome, State::Committed);

    world.clock.set_back(Period::seconds(20));
    until_the_executor_is(&world, true).await;
    assert!(world.refund_of(&task, &payment, "40").await.replayed);
    assert_eq!(world.desk.keys().len(), 2);
    assert_eq!(world.states().await, ["committed", "committed"]);
}

async fn a_clock_that_jumps_a_day_gets_no_second_daily_budget(database: Database) {
    let files = Files::refunds().replace("lifetime_s: 1200", "lifetime_s: 200000");
    let world = start(database, &files).await;
    let task = world.open().await;
    for _ in 0..3 {
        assert_state(&world.refund(&task, "200").await, State::Committed);
    }
    let jump = Period::minutes(25 * 60);
    world.clock.advance(jump);
    let arguments = refund(&world.payment("500.00"), "200").to_string();
    let refusal = world.agent.propose(&task.contract, "refund_payment", &arguments, "").await.unwrap_err();
    assert!(refusal.to_string().contains("clock"), "{refusal}");
    assert_eq!(world.left(&task, "budgets.refunds_per_day.sum_amount").await, "0.00 GBP");

    world.clock.set_back(jump);
    until_the_executor_is(&world, true).await;
    assert_denied(&world.refund(&task, "200").await, BudgetExhausted);
    assert_eq!(world.desk.refunded(), [20_000; 3]);
}

async fn a_replica_whose_clock_disagrees_with_the_ledgers_stops_until_it_agrees(database: Database) {
    let world = start(database, &Files::refunds()).await;
    world.clock.set_back(Period::seconds(20));
    until_the_executor_is(&world, false).await;
    let refusal = world.try_open("refund", "agent/support", "queue", &[("ticket_id", "T-1")]).await.unwrap_err();
    assert!(refusal.to_string().contains("its clock disagrees with its ledger's"), "{refusal}");
    let switch = remit_contract::StopSwitch { tool: Some("read_ticket".parse().unwrap()), ..Default::default() };
    world.client("operator").await.set_stop(switch, true, "it still answers people").await.unwrap();

    world.clock.advance(Period::seconds(20));
    until_the_executor_is(&world, true).await;
    assert_state(&world.refund(&world.open().await, "10").await, State::Committed);
}

async fn nothing_is_erased_while_the_clocks_disagree(database: Database) {
    let world = start(database, &Files::refunds()).await;
    let task = world.open().await;
    world.router.end_task(&task.task, false, None).await.unwrap();
    let operator = world.client("operator").await;
    let erase = async || operator.erase(&Trees::Of(task.task.clone()), "retention", drop).await;

    world.clock.set_back(Period::minutes(60));
    assert!(erase().await.unwrap_err().to_string().contains("clock"));
    world.clock.advance(Period::minutes(60));
    assert_eq!(erase().await.unwrap().erased, 1);
}
