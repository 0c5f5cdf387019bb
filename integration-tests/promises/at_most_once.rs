use std::time::Duration;

use futures_util::future::join_all;
use remit_contract::ReasonCode::{BudgetExhausted, DuplicateAction, ObjectBusy, RuleFailed};
use remit_contract::{Period, State};

use crate::support::world::{CUSTOMER, refund};
use crate::support::{Database, Fault, Files, World, assert_denied, assert_state, eventually};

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
    let world = World::refunds(database).await;
    let (task, payment) = (world.open().await, world.payment("100.00"));
    let first = world.refund_of(&task, &payment, "40.00").await;
    assert_denied(&world.refund_of(&task, &payment, "41").await, DuplicateAction);
    assert_denied(&world.refund_of(&world.open().await, &payment, "40").await, DuplicateAction);

    let world = world.stop().await.start(&Files::refunds()).await;
    world.desk.books().down = Some("/");
    let again = world.refund_of(&task, &payment, "4e1").await;
    assert_eq!((again.replayed, &again.action, &again.result), (true, &first.action, &first.result));
    assert_eq!(world.desk.refunded(), [4_000]);
}

async fn copies_that_race_cause_one_effect(database: Database) {
    let world = World::refunds(database).await;
    let (task, payment) = (world.open().await, world.payment("40.00"));
    world.desk.books().read_delay = Duration::from_millis(200);
    let outcomes = join_all((0..12).map(|_| world.refund_of(&task, &payment, "40"))).await;
    assert!(outcomes.iter().all(|it| it.state == State::Committed && it.action == outcomes[0].action), "{outcomes:#?}");
    assert_eq!(outcomes.iter().filter(|outcome| !outcome.replayed).count(), 1);

    let (tasks, payment) = (join_all((0..12).map(|_| world.open())).await, world.payment("500.00"));
    join_all(tasks.iter().map(|task| world.refund_of(task, &payment, "7"))).await;
    assert_eq!(world.desk.refunded(), [4_000, 700]);
}

async fn a_caller_that_leaves_cancels_nothing(database: Database) {
    let world = World::refunds(database).await;
    let (task, payment) = (world.open().await, world.payment("40.00"));
    world.desk.answers_writes.send_replace(false);
    tokio::select! {
        outcome = world.refund_of(&task, &payment, "40") => panic!("{outcome:?}"),
        _ = eventually("the refund is paid", async || world.desk.effects().pop()) => {}
    }
    world.desk.answers_writes.send_replace(true);
    assert_state(&world.refund_of(&task, &payment, "40").await, State::Committed);
    assert_eq!((world.states().await, world.desk.refunded()), (vec!["committed".into()], vec![4_000]));
}

async fn a_lost_reply_is_reconciled_and_never_resent(database: Database) {
    let world = World::start(database, &Files::refunds().replace("timeout: 5s", "timeout: 2s")).await;
    let (task, payment) = (world.open().await, world.payment("500.00"));
    world.desk.books().down = Some("/refunds");
    world.desk.answers_writes.send_replace(false);
    let lost = world.refund_of(&task, &payment, "40").await;
    assert_state(&lost, State::Unknown);
    assert_eq!(world.refund_of(&task, &payment, "40").await.action, lost.action);
    world.desk.books().down = None;
    assert_eq!(world.settled(&task, &lost).await.result.unwrap().to_string(), r#"{"id":"fx_1"}"#);
    assert_eq!((world.desk.keys().len(), world.left(&task, "refund_payment.budget.calls").await), (1, "4".to_owned()));
}

async fn not_found_is_believed_only_late_and_from_a_query_that_works(database: Database) {
    let world = World::refunds(database).await;
    let (task, payment) = (world.open().await, world.payment("500.00"));
    let asked_again = async || world.until_asked_twice("GET /refunds", Period::from_millis(100)).await;
    world.desk.fail_next(Fault::without_applying(503));
    let early = world.refund_of(&task, &payment, "40").await;
    world.clock.advance(Period::minutes(1));
    asked_again().await;
    assert_state(&world.now(&task, &early).await, State::Unknown);

    assert_state(&world.refund(&task, "1").await, State::Committed);
    world.desk.fail_next(Fault::without_applying(503));
    let recent = world.refund(&task, "2").await;
    asked_again().await;
    assert_state(&world.now(&task, &recent).await, State::Unknown);

    world.clock.advance(Period::minutes(11));
    assert_state(&world.settled(&task, &early).await, State::FailedBeforeEffect);
    assert_state(&world.refund_of(&task, &payment, "40").await, State::Committed);
    let keys = world.desk.keys();
    assert_eq!(keys.first(), keys.last(), "a request that never arrived keeps its key");
}

async fn a_refusal_frees_the_identity_under_a_new_key(database: Database) {
    let world = World::refunds(database).await;
    let (task, payment) = (world.open().await, world.payment("500.00"));
    for _ in 0..2 {
        world.desk.fail_next(Fault::without_applying(402));
        assert_state(&world.refund_of(&task, &payment, "40").await, State::Rejected);
    }
    assert_denied(&world.refund_of(&task, &payment, "40").await, BudgetExhausted);
    assert_state(&world.refund_of(&world.open().await, &payment, "40").await, State::Committed);
    assert_eq!(std::collections::BTreeSet::from_iter(world.desk.keys()).len(), 3);
}

async fn an_object_has_one_writer(database: Database) {
    let files =
        Files::refunds().replace("once_per: [payment_id]", "once_per: task").replace("timeout: 5s", "timeout: 3s");
    let world = World::start(database, &files).await;
    let (tasks, payment) = (join_all((0..3).map(|_| world.open())).await, world.payment("100.00"));
    world.desk.books().read_delay = Duration::from_millis(200);
    let outcomes = join_all(tasks.iter().map(|task| world.refund_of(task, &payment, "60"))).await;
    assert_eq!(world.desk.refunded(), [6_000], "two refunds saw one balance: {outcomes:#?}");
    assert_denied(&world.refund_of(&tasks[0], &payment, "41").await, RuleFailed);

    world.desk.books().down = Some("/refunds");
    world.desk.fail_next(Fault::after_applying(504));
    let lost = world.refund_of(&tasks[0], &payment, "10").await;
    assert_denied(&world.refund_of(&tasks[1], &payment, "11").await, ObjectBusy);
    world.desk.books().down = None;
    world.settled(&tasks[0], &lost).await;
    assert_state(&world.refund_of(&tasks[1], &payment, "11").await, State::Committed);
}

async fn once_per_says_which_repeats_are_real(database: Database) {
    let lapsing =
        Files::refunds().replace("once_per: [payment_id]", "once_per: {refs: [payment(payment_id).id], within: 5m}");
    let world = World::start(database, &lapsing).await;
    let task = world.open().await;
    for spelling in ["P-1", "p1"] {
        world.desk.put(
            &format!("/payments/{spelling}"),
            serde_json::json!({"id": 1, "customer": CUSTOMER, "unrefunded": "500.00"}),
        );
    }
    assert!(!world.refund_of(&task, "P-1", "12").await.replayed);
    assert_denied(&world.refund_of(&task, "p1", "12").await, DuplicateAction);
    world.clock.advance(Period::minutes(5));
    assert!(!world.refund_of(&task, "P-1", "12").await.replayed);

    let free =
        Files::refunds().replace("once_per: [payment_id]", "once_per: call").replace("duty: commit", "duty: prepare");
    let free = free
        .replace("  cost: amount\n", "")
        .replace("calls: 5, sum_amount: 1000", "calls: 5")
        .replace("cost > 200", "amount > 200");
    let world = world.stop().await.start(&free).await;
    let task = world.open().await;
    for _ in 0..2 {
        assert!(!world.propose(&task, "refund_payment", refund("p1", "3")).await.replayed);
    }
    assert_eq!(world.desk.refunded(), [1_200, 1_200, 300, 300]);
    assert_eq!(std::collections::BTreeSet::from_iter(world.desk.keys()).len(), 4);
}

async fn every_spelling_of_a_uuid_is_one_action_and_one_object(database: Database) {
    let id = "7c9e6679-7425-40de-944b-e07fc1f90ae7";
    let others = [id.to_uppercase(), id.replacen('c', "C", 1), id.replace('-', ""), format!("{{{id}}}")];
    for (once_per, status, amount, code) in [
        ("[payment_id]", 200, "10", DuplicateAction),
        ("task", 200, "10", DuplicateAction),
        ("task", 503, "20", ObjectBusy),
    ] {
        let files = Files::refunds().replace("once_per: [payment_id]", &format!("once_per: {once_per}"));
        let mut ground = crate::support::world::Ground::new(database).await;
        ground.clock = remit_stage::Clock::stopped_at(ground.clock.now());
        let world = ground.start(&files).await;
        let task = world.open().await;
        world.set_payment(id, CUSTOMER, "500.00");
        world.desk.fail_next(Fault { applied: status == 200, ..Fault::after_applying(status) });
        world.refund_of(&task, id, "10").await;
        for spelling in &others {
            world.set_payment(spelling, CUSTOMER, "500.00");
            assert_denied(&world.refund_of(&task, spelling, amount).await, code);
        }
        assert_eq!(world.desk.keys().len(), 1);
    }
}
