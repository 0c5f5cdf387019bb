//! An executor records its system's answer after recovery has given up on it.

use remit_contract::ReasonCode::{DuplicateAction, ObjectBusy};
use remit_contract::{Period, State, limits};

use crate::support::{Database, Fault, Files, World, assert_denied, assert_state, eventually};

on_both_ledgers!(
    an_acceptance_that_is_recorded_late_takes_its_reservation_back,
    a_late_success_is_charged_once_and_gives_what_fits,
);

async fn an_acceptance_that_is_recorded_late_takes_its_reservation_back(database: Database) {
    for (once_per, code) in [("[payment_id]", DuplicateAction), ("task", ObjectBusy)] {
        let files = Files::refunds()
            .replace("timeout: 5s", "timeout: 40s")
            .replace("once_per: [payment_id]", &format!("once_per: {once_per}"));
        let world = World::start(database, &files).await;
        let (task, payment) = (world.open().await, world.payment("500.00"));
        assert_state(&world.refund(&task, "1").await, State::Committed);

        world.desk.answers_writes.send_replace(false);
        world.desk.fail_next(Fault::without_applying(202));
        let give_up = async {
            eventually("the write has arrived", async || (world.desk.keys().len() == 2).then_some(())).await;
            let overdue_at = world.clock.now() + Period::minutes(2);
            world.clock.advance(Period::minutes(2));
            eventually("it is taken for failed", async || {
                world.clock.advance(Period::from_millis(200));
                world.listed("operator", State::FailedBeforeEffect).await.pop()
            })
            .await;
            assert!(world.clock.now() >= overdue_at + limits::KEPT_ANSWER_GRACE);
            world.desk.answers_writes.send_replace(true);
        };
        let (outcome, ()) = tokio::join!(world.refund_of(&task, &payment, "40"), give_up);

        assert_state(&outcome, State::Accepted);
        assert!(world.refund_of(&task, &payment, "40").await.replayed);
        assert_eq!(world.left(&task, "refund_payment.budget.sum_amount").await, "959.00 GBP");
        assert_eq!(world.client("operator").await.reviews().await.unwrap().len(), 1);
        let world = world.stop().await.start(&files.replace("timeout: 40s", "timeout: 1s")).await;
        assert_denied(&world.refund_of(&world.open().await, &payment, "41").await, code);
        assert_eq!(world.desk.keys().len(), 2);
    }
}

async fn a_late_success_is_charged_once_and_gives_what_fits(database: Database) {
    let files = Files::refunds()
        .replace("timeout: 5s", "timeout: 2m")
        .replace("sum_amount: 1000}", "sum_amount: 1000, bytes_sent: 500, bytes_read: 100}")
        .replace("  reconcile: {system: desk, get: \"/refunds/{key}\", settles_within: 30s}\n", "");
    let world = World::start(database, &files).await;
    let (task, operator) = (world.open().await, world.client("operator").await);
    let left = async |dimension| world.left(&task, &format!("refund_payment.budget.{dimension}")).await;

    world.desk.answers_writes.send_replace(false);
    let give_up = async {
        eventually("it arrives", async || world.desk.effects().pop()).await;
        world.clock.advance(Period::minutes(3));
        let action = eventually("it is overdue", async || world.listed("operator", State::Unknown).await.pop()).await;
        operator.resolve(&action.parse().unwrap(), State::Rejected, "not in the statement", None).await.unwrap();
        let unsent = left("bytes_sent").await;
        world.desk.answers_writes.send_replace(true);
        unsent
    };
    let (late, unsent) = tokio::join!(world.refund(&task, "1"), give_up);
    assert_eq!(late.result.unwrap().to_string(), r#"{"id":"fx_1"}"#);
    assert_eq!([left("sum_amount").await, left("bytes_read").await], ["999.00 GBP", "88"]);
    assert_eq!(left("bytes_sent").await, unsent);
}
