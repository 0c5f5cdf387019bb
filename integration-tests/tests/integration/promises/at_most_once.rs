//! Repeats, races, restarts and lost replies never make Remit send an action that may have happened.

use std::time::Duration;

use futures_util::future::join_all;
use remit_types::outcome::ReasonCode::{BudgetExhausted, DuplicateAction, ObjectBusy, RuleFailed};
use remit_types::outcome::State;
use remit_types::time::Period;

use crate::support::test_env::{CUSTOMER, TestEnvBuilder, refund_arguments};
use crate::support::{BundleFiles, Database, ScriptedReply, TestEnv, assert_denied, assert_state, eventually};

on_both_ledgers!(
    a_repeat_gets_the_first_outcome_whatever_has_changed,
    copies_that_race_cause_one_effect,
    a_caller_that_leaves_cancels_nothing,
    a_lost_reply_is_reconciled_and_never_resent,
    not_found_is_believed_only_late_and_from_a_query_that_works,
    a_refusal_frees_the_identity_under_a_new_key,
    an_object_has_one_writer,
    every_spelling_of_a_uuid_is_one_action_and_one_object,
    once_per_says_which_repeats_are_real,
);

async fn a_repeat_gets_the_first_outcome_whatever_has_changed(database: Database) {
    let env = TestEnv::refunds(database).await;
    let task = env.open_task().await;
    let payment = env.new_payment("100.00");
    let first = env.refund_of(&task, &payment, "40.00").await;
    assert_denied(&env.refund_of(&task, &payment, "41").await, DuplicateAction);
    assert_denied(&env.refund_of(&env.open_task().await, &payment, "40").await, DuplicateAction);

    let env = env.stop().await.start(&BundleFiles::refunds()).await;
    env.system.state().outage = Some("/");
    let again = env.refund_of(&task, &payment, "4e1").await;
    assert!(again.replayed);
    assert_eq!(again.action, first.action);
    assert_eq!(again.result, first.result);
    assert_eq!(env.system.refunded(), [4_000]);
}

async fn copies_that_race_cause_one_effect(database: Database) {
    let env = TestEnv::refunds(database).await;
    let task = env.open_task().await;
    let payment = env.new_payment("40.00");
    env.system.state().read_delay = Duration::from_millis(200);
    let outcomes = join_all((0..12).map(|_| env.refund_of(&task, &payment, "40"))).await;
    assert!(
        outcomes.iter().all(|outcome| outcome.state == State::Committed && outcome.action == outcomes[0].action),
        "{outcomes:#?}"
    );
    assert_eq!(outcomes.iter().filter(|outcome| !outcome.replayed).count(), 1);

    let tasks = join_all((0..12).map(|_| env.open_task())).await;
    let payment = env.new_payment("500.00");
    join_all(tasks.iter().map(|task| env.refund_of(task, &payment, "7"))).await;
    assert_eq!(env.system.refunded(), [4_000, 700]);
}

async fn a_caller_that_leaves_cancels_nothing(database: Database) {
    let env = TestEnv::refunds(database).await;
    let task = env.open_task().await;
    let payment = env.new_payment("40.00");
    env.system.hold_write_replies();
    tokio::select! {
        outcome = env.refund_of(&task, &payment, "40") => panic!("{outcome:?}"),
        _ = eventually("the refund is paid", async || env.system.effects().pop()) => {}
    }
    env.system.release_write_replies();
    assert_state(&env.refund_of(&task, &payment, "40").await, State::Committed);
    assert_eq!(env.receipt_states().await, ["committed"]);
    assert_eq!(env.system.refunded(), [4_000]);
}

async fn a_lost_reply_is_reconciled_and_never_resent(database: Database) {
    let env = TestEnv::start(database, &BundleFiles::refunds().set("systems.desk.timeout", "2s")).await;
    let task = env.open_task().await;
    let payment = env.new_payment("500.00");
    env.system.state().outage = Some("/refunds");
    env.system.hold_write_replies();
    let lost = env.refund_of(&task, &payment, "40").await;
    assert_state(&lost, State::Unknown);
    assert_eq!(env.refund_of(&task, &payment, "40").await.action, lost.action);
    env.system.state().outage = None;
    assert_eq!(env.final_outcome(&task, &lost).await.result.unwrap().to_string(), r#"{"id":"fx_1"}"#);
    assert_eq!(env.system.idempotency_keys().len(), 1);
    assert_eq!(env.budget_left(&task, "refund_payment.budget.calls").await, "4");
}

async fn not_found_is_believed_only_late_and_from_a_query_that_works(database: Database) {
    let env = TestEnv::refunds(database).await;
    let task = env.open_task().await;
    let payment = env.new_payment("500.00");
    let asked_again = async || env.wait_for_two_queries("GET /refunds", Period::from_millis(100)).await;
    env.system.queue_reply(ScriptedReply::without_applying(503));
    let early = env.refund_of(&task, &payment, "40").await;
    env.clock.advance(Period::minutes(1));
    asked_again().await;
    assert_state(&env.current_outcome(&task, &early).await, State::Unknown);

    assert_state(&env.refund(&task, "1").await, State::Committed);
    env.system.queue_reply(ScriptedReply::without_applying(503));
    let recent = env.refund(&task, "2").await;
    asked_again().await;
    assert_state(&env.current_outcome(&task, &recent).await, State::Unknown);

    env.clock.advance(Period::minutes(11));
    assert_state(&env.final_outcome(&task, &early).await, State::FailedBeforeEffect);
    assert_state(&env.refund_of(&task, &payment, "40").await, State::Committed);
    let keys = env.system.idempotency_keys();
    assert_eq!(keys.first(), keys.last(), "a request that never arrived keeps its key");
}

async fn a_refusal_frees_the_identity_under_a_new_key(database: Database) {
    let env = TestEnv::refunds(database).await;
    let task = env.open_task().await;
    let payment = env.new_payment("500.00");
    for _ in 0..2 {
        env.system.queue_reply(ScriptedReply::without_applying(402));
        assert_state(&env.refund_of(&task, &payment, "40").await, State::Rejected);
    }
    assert_denied(&env.refund_of(&task, &payment, "40").await, BudgetExhausted);
    assert_state(&env.refund_of(&env.open_task().await, &payment, "40").await, State::Committed);
    assert_eq!(std::collections::BTreeSet::from_iter(env.system.idempotency_keys()).len(), 3);
}

async fn an_object_has_one_writer(database: Database) {
    let files = BundleFiles::refunds().set("tools.refund_payment.once_per", "task").set("systems.desk.timeout", "3s");
    let env = TestEnv::start(database, &files).await;
    let tasks = join_all((0..3).map(|_| env.open_task())).await;
    let payment = env.new_payment("100.00");
    env.system.state().read_delay = Duration::from_millis(200);
    let outcomes = join_all(tasks.iter().map(|task| env.refund_of(task, &payment, "60"))).await;
    assert_eq!(env.system.refunded(), [6_000], "two refunds saw one balance: {outcomes:#?}");
    assert_denied(&env.refund_of(&tasks[0], &payment, "41").await, RuleFailed);

    env.system.state().outage = Some("/refunds");
    env.system.queue_reply(ScriptedReply::after_applying(504));
    let lost = env.refund_of(&tasks[0], &payment, "10").await;
    assert_denied(&env.refund_of(&tasks[1], &payment, "11").await, ObjectBusy);
    env.system.state().outage = None;
    env.final_outcome(&tasks[0], &lost).await;
    assert_state(&env.refund_of(&tasks[1], &payment, "11").await, State::Committed);
}

async fn once_per_says_which_repeats_are_real(database: Database) {
    let lapsing =
        BundleFiles::refunds().set("tools.refund_payment.once_per", "{refs: [payment(payment_id).id], within: 5m}");
    let env = TestEnv::start(database, &lapsing).await;
    let task = env.open_task().await;
    for spelling in ["P-1", "p1"] {
        env.system.put(
            &format!("/payments/{spelling}"),
            serde_json::json!({"id": 1, "customer": CUSTOMER, "unrefunded": "500.00"}),
        );
    }
    assert!(!env.refund_of(&task, "P-1", "12").await.replayed);
    assert_denied(&env.refund_of(&task, "p1", "12").await, DuplicateAction);
    env.clock.advance(Period::minutes(5));
    assert!(!env.refund_of(&task, "P-1", "12").await.replayed);

    let free = BundleFiles::refunds()
        .set("tools.refund_payment.once_per", "call")
        .set("tools.refund_payment.duty", "prepare")
        .remove("tools.refund_payment.cost")
        .remove("profiles.refund.tools.refund_payment.budget.sum_amount")
        .set("profiles.refund.tools.refund_payment.approval.when", "amount > 200");
    let env = env.stop().await.start(&free).await;
    let task = env.open_task().await;
    for _ in 0..2 {
        assert!(!env.propose(&task, "refund_payment", refund_arguments("p1", "3")).await.replayed);
    }
    assert_eq!(env.system.refunded(), [1_200, 1_200, 300, 300]);
    assert_eq!(std::collections::BTreeSet::from_iter(env.system.idempotency_keys()).len(), 4);
}

async fn every_spelling_of_a_uuid_is_one_action_and_one_object(database: Database) {
    let id = "7c9e6679-7425-40de-944b-e07fc1f90ae7";
    let others = [id.to_uppercase(), id.replacen('c', "C", 1), id.replace('-', ""), format!("{{{id}}}")];
    for (once_per, status, amount, code) in [
        ("[payment_id]", 200, "10", DuplicateAction),
        ("task", 200, "10", DuplicateAction),
        ("task", 503, "20", ObjectBusy),
    ] {
        let files = BundleFiles::refunds().set("tools.refund_payment.once_per", once_per);
        let mut builder = TestEnvBuilder::new(database).await;
        builder.clock = remit_types::clock::Clock::stopped_at(builder.clock.now());
        let env = builder.start(&files).await;
        let task = env.open_task().await;
        env.set_payment(id, CUSTOMER, "500.00");
        env.system.queue_reply(ScriptedReply { applied: status == 200, ..ScriptedReply::after_applying(status) });
        env.refund_of(&task, id, "10").await;
        for spelling in &others {
            env.set_payment(spelling, CUSTOMER, "500.00");
            assert_denied(&env.refund_of(&task, spelling, amount).await, code);
        }
        assert_eq!(env.system.idempotency_keys().len(), 1);
    }
}
