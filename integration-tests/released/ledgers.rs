//! Work that 7648ace began goes on, and nothing that it did happens again.

use remit_client::Trees;
use remit_contract::ReasonCode::{
    ApprovalRefused, BudgetExhausted, DuplicateAction, ObjectBusy, PolicyDenied, RuleFailed, TaskEnded,
};
use remit_contract::{Outcome, Period, State};
use remit_evidence::{Audit, Verdict};
use serde_json::json;

use super::sample::{
    BOUNCED, ERASED, FLAGGED_IN_CAPITALS, FOLLOWED, FORBIDDEN, HALF_APPROVED, PAID_IN_CAPITALS, PAID_IN_LOWER_CASE,
    PAID_IN_MIXED_CASE, READ, RECALL, REFUSED, Sample, UNKNOWN, WAITING, payment,
};
use crate::support::{Database, assert_denied, assert_state};

on_both_ledgers!(
    a_released_task_goes_on_within_what_is_left_of_its_budgets,
    a_released_task_keeps_its_rules_and_what_it_has_read,
    what_a_release_committed_is_not_done_again,
    what_a_release_left_waiting_is_approved_and_runs_once,
    what_was_refused_under_a_release_stays_refused,
    what_a_release_left_unknown_is_reconciled_and_never_sent_again,
    what_a_system_rejected_under_a_release_goes_again_with_a_new_key,
    what_a_release_followed_cannot_be_followed_again,
    what_a_release_erased_cannot_happen_twice,
    a_released_log_grows_from_its_checkpoint,
);

async fn a_released_task_goes_on_within_what_is_left_of_its_budgets(database: Database) {
    let sample = Sample::open(database).await;
    let task = &sample.work(READ).task;
    assert_eq!(sample.world.left(task, "pay_invoice.budget.calls").await, "7");
    assert_eq!(sample.world.left(task, "budgets.payments_per_day.sum_amount").await, "18800.00 GBP");

    assert_denied(&sample.pay(task, "INV-NEW", "400.01").await, BudgetExhausted);
    assert_state(&sample.pay(task, "INV-NEW", "400").await, State::Committed);
    assert_denied(&sample.pay(task, "INV-NEXT", "0.01").await, BudgetExhausted);
    assert_eq!(sample.world.desk.refunded(), [40_000]);

    sample.world.clock.advance(Period::days(1));
    assert_denied(&sample.pay(task, "INV-NEXT", "0.01").await, TaskEnded);
}

async fn a_released_task_keeps_its_rules_and_what_it_has_read(database: Database) {
    let sample = Sample::open(database).await;
    let world = &sample.world;
    let task = &sample.work(READ).task;
    assert!(world.router.task(&task.task).await.unwrap().tainted);
    assert_denied(&sample.outcome(FORBIDDEN).await, PolicyDenied);
    assert_denied(&sample.repeat(FORBIDDEN).await, PolicyDenied);

    // The record's pence are still read as pence.
    world.desk.put("/invoices/INV-SMALL", json!({"supplier": "S-1", "unpaid": 4_000}));
    let allowed = payment("INV-SMALL", "40");
    for (name, value) in [("amount", "40.01"), ("account", "XX-6666"), ("pay_on", "2027-03-12")] {
        let mut arguments = allowed.clone();
        arguments[name] = json!(value);
        assert_denied(&world.propose(task, "pay_invoice", arguments).await, RuleFailed);
    }
    assert_state(&world.propose(task, "pay_invoice", allowed).await, State::Committed);

    let flag = |order| json!({"invoice_id": "INV-SMALL", "order": order});
    assert_denied(&world.propose(task, "flag_invoice", flag("PO-8")).await, RuleFailed);
    assert_state(&world.propose(task, "flag_invoice", flag("PO-7")).await, State::Committed);
}

async fn what_a_release_committed_is_not_done_again(database: Database) {
    let sample = Sample::open(database).await;
    for name in [PAID_IN_CAPITALS, PAID_IN_LOWER_CASE, PAID_IN_MIXED_CASE, FLAGGED_IN_CAPITALS] {
        let repeat = sample.repeat(name).await;
        assert_state(&repeat, State::Committed);
        assert!(repeat.replayed, "{name}");
        assert_eq!(repeat.action.as_ref(), Some(&sample.work(name).action));
    }
    let other_task = sample.new_task().await;
    for name in [PAID_IN_CAPITALS, PAID_IN_LOWER_CASE, PAID_IN_MIXED_CASE] {
        let work = sample.work(name);
        assert_denied(&sample.pay(&work.task, work.invoice(), "1").await, DuplicateAction);
        assert_denied(&sample.pay(&other_task, work.invoice(), "300").await, DuplicateAction);
    }
    assert_eq!(sample.world.desk.effects(), []);
}

async fn what_a_release_left_waiting_is_approved_and_runs_once(database: Database) {
    let sample = Sample::open(database).await;
    // For the second, the manager's stored vote counts with the controller's new one.
    for (name, person) in [(WAITING, "manager"), (HALF_APPROVED, "controller")] {
        assert_state(&sample.repeat(name).await, State::PendingApproval);
        assert!(sample.vote(person, &sample.work(name).action, Verdict::Approve).await, "{name}");
        assert_state(&sample.settled(name).await, State::Committed);
        assert!(sample.repeat(name).await.replayed, "{name}");
    }
    assert_eq!(sample.world.desk.refunded(), [60_000, 120_000]);
}

async fn what_was_refused_under_a_release_stays_refused(database: Database) {
    let sample = Sample::open(database).await;
    let work = sample.work(REFUSED);
    assert_denied(&sample.outcome(REFUSED).await, ApprovalRefused);
    assert_denied(&sample.repeat(REFUSED).await, ApprovalRefused);
    assert_denied(&sample.pay(&work.task, work.invoice(), "799").await, ApprovalRefused);
    assert_eq!(sample.world.desk.effects(), []);
}

async fn what_a_release_left_unknown_is_reconciled_and_never_sent_again(database: Database) {
    let sample = Sample::open(database).await;
    let world = &sample.world;
    let work = sample.work(UNKNOWN);
    let other_task = sample.new_task().await;
    let flag = json!({"invoice_id": work.invoice()});
    assert_state(&sample.repeat(UNKNOWN).await, State::Unknown);
    assert_denied(&sample.pay(&other_task, work.invoice(), "100").await, DuplicateAction);
    assert_denied(&world.propose(&other_task, "flag_invoice", flag.clone()).await, ObjectBusy);

    world.desk.put(&format!("/by-key/{}", work.key.as_ref().unwrap()), json!({"id": "found"}));
    world.clock.advance(Period::minutes(10));
    let found = sample.settled(UNKNOWN).await;
    assert_state(&found, State::Committed);
    assert_eq!(found.result.unwrap().to_string(), r#"{"id":"found"}"#);
    assert_eq!(world.left(&work.task, "pay_invoice.budget.sum_amount").await, "1200.00 GBP");
    assert_eq!(world.desk.keys(), [""; 0]);

    assert_state(&world.propose(&other_task, "flag_invoice", flag).await, State::Committed);
}

async fn what_a_system_rejected_under_a_release_goes_again_with_a_new_key(database: Database) {
    let sample = Sample::open(database).await;
    assert_state(&sample.outcome(BOUNCED).await, State::Rejected);
    assert_state(&sample.repeat(BOUNCED).await, State::Committed);
    let [key] = sample.world.desk.keys().try_into().unwrap();
    assert_ne!(&key, sample.work(BOUNCED).key.as_ref().unwrap());
}

async fn what_a_release_followed_cannot_be_followed_again(database: Database) {
    let sample = Sample::open(database).await;
    let again = recall(&sample, FOLLOWED).await;
    assert_denied(&again, DuplicateAction);
    assert_eq!(again.reason.unwrap().rule, "recall_payment.follows");
    assert_eq!(sample.world.desk.effects(), []);

    assert_state(&recall(&sample, PAID_IN_LOWER_CASE).await, State::Committed);
    let operator = sample.world.client("compliance").await;
    assert_eq!(operator.reviews().await.unwrap().len(), 2);
    let series = operator.receipts_of(&sample.work(FOLLOWED).action).await.unwrap().concat();
    assert!(series.contains(sample.work(RECALL).action.as_str()), "{series}");
}

/// In a new task.
async fn recall(sample: &Sample, name: &str) -> Outcome {
    let inputs = [("sent_id", sample.work(name).action.as_str())];
    let task = sample.world.try_open("recall", "agent/recovery", "clerk", &inputs).await.unwrap();
    let paid = sample.outcome(name).await.result.unwrap();
    let arguments = json!({"payment_id": paid.get("id")}).to_string();
    let agent = sample.world.client("agent/recovery").await;
    agent.propose(&task.contract, "recall_payment", &arguments, "").await.unwrap()
}

async fn what_a_release_erased_cannot_happen_twice(database: Database) {
    let sample = Sample::open(database).await;
    let work = sample.work(ERASED);
    assert_state(&sample.repeat(ERASED).await, State::Denied);
    assert_denied(&sample.pay(&sample.new_task().await, work.invoice(), "100").await, DuplicateAction);
    let inputs = [("sent_id", work.action.as_str())];
    assert!(sample.world.try_open("recall", "agent/recovery", "clerk", &inputs).await.is_err());
    assert_eq!(sample.world.desk.effects(), []);
}

async fn a_released_log_grows_from_its_checkpoint(database: Database) {
    let sample = Sample::open(database).await;
    let world = &sample.world;
    let operator = world.client("compliance").await;
    assert_eq!(operator.hold().await.unwrap(), None);
    let [stop] = operator.stops().await.unwrap().try_into().unwrap();
    assert_eq!(stop.reason, "not its job");

    // One of its chains goes on and is then erased, and a new one begins.
    let task = &sample.work(READ).task;
    assert_state(&sample.pay(task, "INV-NEW", "10").await, State::Committed);
    world.router.end_task(&task.task, false, None).await.unwrap();
    assert_eq!(operator.erase(&Trees::Of(task.task.clone()), "asked", drop).await.unwrap().erased, 1);
    assert_state(&sample.pay(&sample.new_task().await, "INV-NEXT", "10").await, State::Committed);

    let [kept] = sample.checkpoints.as_slice() else { panic!("{:?}", sample.checkpoints) };
    let mut audit = Audit::new(&world.state.keyring).against(sample.checkpoints.clone());
    for line in world.export().await {
        audit.check_line(&line).unwrap();
    }
    assert!(audit.finish().unwrap().checkpoint.size > kept.size);
}
