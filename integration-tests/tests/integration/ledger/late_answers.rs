//! An executor records its system's answer after recovery has given up on it.

use remit_types::limits;
use remit_types::outcome::ReasonCode::{DuplicateAction, ObjectBusy};
use remit_types::outcome::State;
use remit_types::time::Period;

use crate::support::{
    BundleFiles, Database, ScriptedReply, TestEnv, assert_denied, assert_state, eventually, wait_until,
};

on_both_ledgers!(
    an_acceptance_that_is_recorded_late_takes_its_reservation_back,
    a_late_success_is_charged_once_and_gives_what_fits,
);

async fn an_acceptance_that_is_recorded_late_takes_its_reservation_back(database: Database) {
    for (once_per, code) in [("[payment_id]", DuplicateAction), ("task", ObjectBusy)] {
        let files =
            BundleFiles::refunds().set("systems.desk.timeout", "40s").set("tools.refund_payment.once_per", once_per);
        let env = TestEnv::start(database, &files).await;
        let task = env.open_task().await;
        let payment = env.new_payment("500.00");
        assert_state(&env.refund(&task, "1").await, State::Committed);

        env.system.hold_write_replies();
        env.system.queue_reply(ScriptedReply::without_applying(202));
        let give_up = async {
            wait_until("the write has arrived", async || env.system.idempotency_keys().len() == 2).await;
            let overdue_at = env.clock.now() + Period::minutes(2);
            env.clock.advance(Period::minutes(2));
            eventually("it is taken for failed", async || {
                env.clock.advance(Period::from_millis(200));
                env.actions_in_state("operator", State::FailedBeforeEffect).await.pop()
            })
            .await;
            assert!(env.clock.now() >= overdue_at + limits::KEPT_ANSWER_GRACE);
            env.system.release_write_replies();
        };
        let (outcome, ()) = tokio::join!(env.refund_of(&task, &payment, "40"), give_up);

        assert_state(&outcome, State::Accepted);
        assert!(env.refund_of(&task, &payment, "40").await.replayed);
        assert_eq!(env.budget_left(&task, "refund_payment.budget.sum_amount").await, "959.00 GBP");
        assert_eq!(env.client("operator").await.reviews().await.unwrap().len(), 1);
        let env = env.stop().await.start(&files.set("systems.desk.timeout", "1s")).await;
        assert_denied(&env.refund_of(&env.open_task().await, &payment, "41").await, code);
        assert_eq!(env.system.idempotency_keys().len(), 2);
    }
}

async fn a_late_success_is_charged_once_and_gives_what_fits(database: Database) {
    let files = BundleFiles::refunds()
        .set("systems.desk.timeout", "2m")
        .add("profiles.refund.tools.refund_payment.budget.bytes_sent", "500")
        .add("profiles.refund.tools.refund_payment.budget.bytes_read", "100")
        .remove("tools.refund_payment.reconcile");
    let env = TestEnv::start(database, &files).await;
    let task = env.open_task().await;
    let operator = env.client("operator").await;
    let left = async |dimension| env.budget_left(&task, &format!("refund_payment.budget.{dimension}")).await;

    env.system.hold_write_replies();
    let give_up = async {
        eventually("it arrives", async || env.system.effects().pop()).await;
        env.clock.advance(Period::minutes(3));
        let action =
            eventually("it is overdue", async || env.actions_in_state("operator", State::Unknown).await.pop()).await;
        operator.resolve(&action.parse().unwrap(), State::Rejected, "not in the statement", None).await.unwrap();
        let unsent = left("bytes_sent").await;
        env.system.release_write_replies();
        unsent
    };
    let (late, unsent) = tokio::join!(env.refund(&task, "1"), give_up);
    assert_eq!(late.result.unwrap().to_string(), r#"{"id":"fx_1"}"#);
    assert_eq!([left("sum_amount").await, left("bytes_read").await], ["999.00 GBP", "88"]);
    assert_eq!(left("bytes_sent").await, unsent);
}
