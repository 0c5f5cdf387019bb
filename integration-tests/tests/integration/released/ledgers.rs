//! Work that 7648ace began goes on, and nothing that it did happens again.

use remit_client::Trees;
use remit_evidence::audit::Audit;
use remit_evidence::vote::VoteVerdict;
use remit_types::outcome::ReasonCode::{
    ApprovalRefused, BudgetExhausted, DuplicateAction, ObjectBusy, PolicyDenied, RuleFailed, TaskEnded,
};
use remit_types::outcome::{Outcome, State};
use remit_types::time::Period;
use serde_json::json;

use super::snapshot::{
    BOUNCED, ERASED, FLAGGED_IN_CAPITALS, FOLLOWED, FORBIDDEN, HALF_APPROVED, PAID_IN_CAPITALS, PAID_IN_LOWER_CASE,
    PAID_IN_MIXED_CASE, READ, RECALL, REFUSED, Snapshot, UNKNOWN, WAITING, payment,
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
    let snapshot = Snapshot::open(database).await;
    let task = &snapshot.action(READ).task;
    assert_eq!(snapshot.env.budget_left(task, "pay_invoice.budget.calls").await, "7");
    assert_eq!(snapshot.env.budget_left(task, "budgets.payments_per_day.sum_amount").await, "18800.00 GBP");

    assert_denied(&snapshot.pay(task, "INV-NEW", "400.01").await, BudgetExhausted);
    assert_state(&snapshot.pay(task, "INV-NEW", "400").await, State::Committed);
    assert_denied(&snapshot.pay(task, "INV-NEXT", "0.01").await, BudgetExhausted);
    assert_eq!(snapshot.env.system.refunded(), [40_000]);

    snapshot.env.clock.advance(Period::days(1));
    assert_denied(&snapshot.pay(task, "INV-NEXT", "0.01").await, TaskEnded);
}

async fn a_released_task_keeps_its_rules_and_what_it_has_read(database: Database) {
    let snapshot = Snapshot::open(database).await;
    let env = &snapshot.env;
    let task = &snapshot.action(READ).task;
    assert!(env.router.task(&task.task).await.unwrap().tainted);
    assert_denied(&snapshot.outcome(FORBIDDEN).await, PolicyDenied);
    assert_denied(&snapshot.repeat(FORBIDDEN).await, PolicyDenied);

    // The record's pence are still read as pence.
    env.system.put("/invoices/INV-SMALL", json!({"supplier": "S-1", "unpaid": 4_000}));
    let allowed = payment("INV-SMALL", "40");
    for (name, value) in [("amount", "40.01"), ("account", "XX-6666"), ("pay_on", "2027-03-12")] {
        let mut arguments = allowed.clone();
        arguments[name] = json!(value);
        assert_denied(&env.propose(task, "pay_invoice", arguments).await, RuleFailed);
    }
    assert_state(&env.propose(task, "pay_invoice", allowed).await, State::Committed);

    let flag = |order| json!({"invoice_id": "INV-SMALL", "order": order});
    assert_denied(&env.propose(task, "flag_invoice", flag("PO-8")).await, RuleFailed);
    assert_state(&env.propose(task, "flag_invoice", flag("PO-7")).await, State::Committed);
}

async fn what_a_release_committed_is_not_done_again(database: Database) {
    let snapshot = Snapshot::open(database).await;
    for name in [PAID_IN_CAPITALS, PAID_IN_LOWER_CASE, PAID_IN_MIXED_CASE, FLAGGED_IN_CAPITALS] {
        let repeat = snapshot.repeat(name).await;
        assert_state(&repeat, State::Committed);
        assert!(repeat.replayed, "{name}");
        assert_eq!(repeat.action.as_ref(), Some(&snapshot.action(name).action));
    }
    let other_task = snapshot.new_task().await;
    for name in [PAID_IN_CAPITALS, PAID_IN_LOWER_CASE, PAID_IN_MIXED_CASE] {
        let work = snapshot.action(name);
        assert_denied(&snapshot.pay(&work.task, work.invoice(), "1").await, DuplicateAction);
        assert_denied(&snapshot.pay(&other_task, work.invoice(), "300").await, DuplicateAction);
    }
    assert_eq!(snapshot.env.system.effects(), []);
}

async fn what_a_release_left_waiting_is_approved_and_runs_once(database: Database) {
    let snapshot = Snapshot::open(database).await;
    // For the second, the manager's stored vote counts with the controller's new one.
    for (name, person) in [(WAITING, "manager"), (HALF_APPROVED, "controller")] {
        assert_state(&snapshot.repeat(name).await, State::PendingApproval);
        assert!(snapshot.vote(person, &snapshot.action(name).action, VoteVerdict::Approve).await, "{name}");
        assert_state(&snapshot.final_outcome(name).await, State::Committed);
        assert!(snapshot.repeat(name).await.replayed, "{name}");
    }
    assert_eq!(snapshot.env.system.refunded(), [60_000, 120_000]);
}

async fn what_was_refused_under_a_release_stays_refused(database: Database) {
    let snapshot = Snapshot::open(database).await;
    let work = snapshot.action(REFUSED);
    assert_denied(&snapshot.outcome(REFUSED).await, ApprovalRefused);
    assert_denied(&snapshot.repeat(REFUSED).await, ApprovalRefused);
    assert_denied(&snapshot.pay(&work.task, work.invoice(), "799").await, ApprovalRefused);
    assert_eq!(snapshot.env.system.effects(), []);
}

async fn what_a_release_left_unknown_is_reconciled_and_never_sent_again(database: Database) {
    let snapshot = Snapshot::open(database).await;
    let env = &snapshot.env;
    let work = snapshot.action(UNKNOWN);
    let other_task = snapshot.new_task().await;
    let flag = json!({"invoice_id": work.invoice()});
    assert_state(&snapshot.repeat(UNKNOWN).await, State::Unknown);
    assert_denied(&snapshot.pay(&other_task, work.invoice(), "100").await, DuplicateAction);
    assert_denied(&env.propose(&other_task, "flag_invoice", flag.clone()).await, ObjectBusy);

    env.system.put(&format!("/by-key/{}", work.key.as_ref().unwrap()), json!({"id": "found"}));
    env.clock.advance(Period::minutes(10));
    let found = snapshot.final_outcome(UNKNOWN).await;
    assert_state(&found, State::Committed);
    assert_eq!(found.result.unwrap().to_string(), r#"{"id":"found"}"#);
    assert_eq!(env.budget_left(&work.task, "pay_invoice.budget.sum_amount").await, "1200.00 GBP");
    assert_eq!(env.system.idempotency_keys(), [""; 0]);

    assert_state(&env.propose(&other_task, "flag_invoice", flag).await, State::Committed);
}

async fn what_a_system_rejected_under_a_release_goes_again_with_a_new_key(database: Database) {
    let snapshot = Snapshot::open(database).await;
    assert_state(&snapshot.outcome(BOUNCED).await, State::Rejected);
    assert_state(&snapshot.repeat(BOUNCED).await, State::Committed);
    let [key] = snapshot.env.system.idempotency_keys().try_into().unwrap();
    assert_ne!(&key, snapshot.action(BOUNCED).key.as_ref().unwrap());
}

async fn what_a_release_followed_cannot_be_followed_again(database: Database) {
    let snapshot = Snapshot::open(database).await;
    let again = recall(&snapshot, FOLLOWED).await;
    assert_denied(&again, DuplicateAction);
    assert_eq!(again.reason.unwrap().rule, "recall_payment.follows");
    assert_eq!(snapshot.env.system.effects(), []);

    assert_state(&recall(&snapshot, PAID_IN_LOWER_CASE).await, State::Committed);
    let operator = snapshot.env.client("compliance").await;
    assert_eq!(operator.reviews().await.unwrap().len(), 2);
    let series = operator.receipts_of(&snapshot.action(FOLLOWED).action).await.unwrap().concat();
    assert!(series.contains(snapshot.action(RECALL).action.as_str()), "{series}");
}

/// In a new task.
async fn recall(snapshot: &Snapshot, name: &str) -> Outcome {
    let inputs = [("sent_id", snapshot.action(name).action.as_str())];
    let task = snapshot.env.try_open_task("recall", "agent/recovery", "clerk", &inputs).await.unwrap();
    let paid = snapshot.outcome(name).await.result.unwrap();
    let arguments = json!({"payment_id": paid.get("id")}).to_string();
    let agent = snapshot.env.client("agent/recovery").await;
    agent.propose(&task.contract, "recall_payment", &arguments, "").await.unwrap()
}

async fn what_a_release_erased_cannot_happen_twice(database: Database) {
    let snapshot = Snapshot::open(database).await;
    let work = snapshot.action(ERASED);
    assert_state(&snapshot.repeat(ERASED).await, State::Denied);
    assert_denied(&snapshot.pay(&snapshot.new_task().await, work.invoice(), "100").await, DuplicateAction);
    let inputs = [("sent_id", work.action.as_str())];
    assert!(snapshot.env.try_open_task("recall", "agent/recovery", "clerk", &inputs).await.is_err());
    assert_eq!(snapshot.env.system.effects(), []);
}

async fn a_released_log_grows_from_its_checkpoint(database: Database) {
    let snapshot = Snapshot::open(database).await;
    let env = &snapshot.env;
    let operator = env.client("compliance").await;
    assert_eq!(operator.hold().await.unwrap(), None);
    let [stop] = operator.stops().await.unwrap().try_into().unwrap();
    assert_eq!(stop.reason, "not its job");

    // One of its chains goes on and is then erased, and a new one begins.
    let task = &snapshot.action(READ).task;
    assert_state(&snapshot.pay(task, "INV-NEW", "10").await, State::Committed);
    env.router.end_task(&task.task, false, None).await.unwrap();
    assert_eq!(operator.erase(&Trees::Of(task.task.clone()), "asked", drop).await.unwrap().erased, 1);
    assert_state(&snapshot.pay(&snapshot.new_task().await, "INV-NEXT", "10").await, State::Committed);

    let [kept] = snapshot.checkpoints.as_slice() else { panic!("{:?}", snapshot.checkpoints) };
    let mut audit = Audit::new(&env.state.keyring).against(snapshot.checkpoints.clone());
    for line in env.export().await {
        audit.check_line(&line).unwrap();
    }
    assert!(audit.finish().unwrap().checkpoint.size > kept.size);
}
