//! The services' clock jumps, and the ledger's does not.

use std::time::Duration;

use remit_client::Trees;
use remit_evidence::service::Service;
use remit_types::outcome::ReasonCode::BudgetExhausted;
use remit_types::outcome::State;
use remit_types::time::Period;

use crate::support::test_env::{TestEnvBuilder, refund_arguments};
use crate::support::{BundleFiles, Database, ScriptedReply, TestEnv, assert_denied, assert_state, wait_until};

on_both_ledgers!(
    a_clock_that_jumps_during_a_write_causes_no_second_effect,
    a_clock_that_jumps_a_day_gets_no_second_daily_budget,
    a_replica_whose_clock_disagrees_with_the_ledgers_stops_until_it_agrees,
    nothing_is_erased_while_the_clocks_disagree,
);

async fn start(database: Database, files: &BundleFiles) -> TestEnv {
    TestEnvBuilder { ledger_uses_database_clock: true, ..TestEnvBuilder::new(database).await }.start(files).await
}

async fn until_the_executor_is(env: &TestEnv, ready: bool) {
    let is_ready = || !env.context(Service::Executor).jobs().reports().iter().any(|job| job.makes_unready());
    wait_until("the executor has compared the clocks", async || is_ready() == ready).await;
}

async fn a_clock_that_jumps_during_a_write_causes_no_second_effect(database: Database) {
    let files = BundleFiles::refunds()
        .set("tools.refund_payment.reconcile.settles_within", "1s")
        .set("systems.desk.timeout", "15s");
    let env = start(database, &files).await;
    let task = env.open_task().await;
    let payment = env.new_payment("500.00");
    // This one shows that the reconcile query works, so that "not found" would be believed.
    assert_state(&env.refund(&task, "1").await, State::Committed);

    env.system.hold_write_replies();
    env.system.queue_reply(ScriptedReply::without_applying(200));
    let jump = async {
        wait_until("the write has arrived", async || env.system.idempotency_keys().len() == 2).await;
        env.clock.advance(Period::seconds(20));
        until_the_executor_is(&env, false).await;
        tokio::time::sleep(Duration::from_secs(2)).await;
        assert_eq!(
            env.actions_in_state("operator", State::Executing).await.len(),
            1,
            "recovery went by the wrong clock"
        );
        env.system.release_write_replies();
    };
    let (outcome, ()) = tokio::join!(env.refund_of(&task, &payment, "40"), jump);
    assert_state(&outcome, State::Committed);

    env.clock.set_back(Period::seconds(20));
    until_the_executor_is(&env, true).await;
    assert!(env.refund_of(&task, &payment, "40").await.replayed);
    assert_eq!(env.system.idempotency_keys().len(), 2);
    assert_eq!(env.receipt_states().await, ["committed", "committed"]);
}

async fn a_clock_that_jumps_a_day_gets_no_second_daily_budget(database: Database) {
    let files = BundleFiles::refunds().set("profiles.refund.lifetime_s", "200000");
    let env = start(database, &files).await;
    let task = env.open_task().await;
    for _ in 0..3 {
        assert_state(&env.refund(&task, "200").await, State::Committed);
    }
    let jump = Period::minutes(25 * 60);
    env.clock.advance(jump);
    let arguments = refund_arguments(&env.new_payment("500.00"), "200").to_string();
    let refusal = env.agent.propose(&task.contract, "refund_payment", &arguments, "").await.unwrap_err();
    assert!(refusal.to_string().contains("clock"), "{refusal}");
    assert_eq!(env.budget_left(&task, "budgets.refunds_per_day.sum_amount").await, "0.00 GBP");

    env.clock.set_back(jump);
    until_the_executor_is(&env, true).await;
    assert_denied(&env.refund(&task, "200").await, BudgetExhausted);
    assert_eq!(env.system.refunded(), [20_000; 3]);
}

async fn a_replica_whose_clock_disagrees_with_the_ledgers_stops_until_it_agrees(database: Database) {
    let env = start(database, &BundleFiles::refunds()).await;
    env.clock.set_back(Period::seconds(20));
    until_the_executor_is(&env, false).await;
    let refusal = env.try_open_task("refund", "agent/support", "queue", &[("ticket_id", "T-1")]).await.unwrap_err();
    assert!(refusal.to_string().contains("its clock disagrees with its ledger's"), "{refusal}");
    let switch =
        remit_types::stop_switch::StopSwitch { tool: Some("read_ticket".parse().unwrap()), ..Default::default() };
    env.client("operator").await.set_stop(switch, true, "it still answers people").await.unwrap();

    env.clock.advance(Period::seconds(20));
    until_the_executor_is(&env, true).await;
    assert_state(&env.refund(&env.open_task().await, "10").await, State::Committed);
}

async fn nothing_is_erased_while_the_clocks_disagree(database: Database) {
    let env = start(database, &BundleFiles::refunds()).await;
    let task = env.open_task().await;
    env.router.end_task(&task.task, false, None).await.unwrap();
    let operator = env.client("operator").await;
    let erase = async || operator.erase(&Trees::Of(task.task.clone()), "retention", drop).await;

    env.clock.set_back(Period::minutes(60));
    assert!(erase().await.unwrap_err().to_string().contains("clock"));
    env.clock.advance(Period::minutes(60));
    assert_eq!(erase().await.unwrap().erased, 1);
}
