//! What a person has refused does not get through in another shape.

use remit_client::OpenedTask;
use remit_evidence::vote::VoteVerdict::{Approve, Reject};
use remit_types::outcome::ReasonCode::{ApprovalRefused, StateChanged};
use remit_types::outcome::{Outcome, State};
use remit_types::refused_action::RefusedAction;

use crate::support::test_env::CUSTOMER;
use crate::support::{BundleFiles, Database, TestEnv, assert_denied, assert_state};

on_both_ledgers!(
    a_refused_identity_stays_denied_in_its_task_and_needs_a_person_elsewhere,
    a_refusal_covers_its_object_and_outlives_erasure,
    a_vote_does_not_count_past_a_refusal_that_its_voter_never_saw,
);

async fn refuse(env: &TestEnv, task: &OpenedTask, payment: &str) -> Outcome {
    let waiting = env.refund_of(task, payment, "230").await;
    env.vote("deputy", &waiting, Reject).await.unwrap();
    let refused = env.final_outcome(task, &waiting).await;
    assert_denied(&refused, ApprovalRefused);
    refused
}

/// It waits for the refuser's role, and its approver is shown `refused`.
async fn assert_waits_on(env: &TestEnv, outcome: &Outcome, refused: &Outcome) {
    assert_state(outcome, State::PendingApproval);
    let shown = env.client("supervisor").await.waiting_action(outcome.action.as_ref().unwrap()).await.unwrap();
    assert_eq!(shown.needs, ["1 person with the role refund_approver"]);
    let told = shown.summary.facts[RefusedAction::FACT].to_string();
    let expected = format!("{}, for 230.00 GBP, was refused by deputy at ", refused.action.as_ref().unwrap());
    assert!(told.contains(&expected), "{told}");
    assert!(!format!("{:?}", outcome.reason).contains("deputy"));
}

async fn a_refused_identity_stays_denied_in_its_task_and_needs_a_person_elsewhere(database: Database) {
    let env = TestEnv::start(database, &BundleFiles::refunds().set("tools.refund_payment.object", "[]")).await;
    let task = env.open_task().await;
    let payment = "7c9e6679-7425-40de-944b-e07fc1f90ae7";
    for spelling in [payment, &payment.to_uppercase()] {
        env.set_payment(spelling, CUSTOMER, "500.00");
    }
    let refused = refuse(&env, &task, payment).await;
    for (spelling, amount) in [(payment, "199"), (payment, "231"), (&payment.to_uppercase(), "0.01")] {
        assert_denied(&env.refund_of(&task, spelling, amount).await, ApprovalRefused);
    }

    let other = env.open_task().await;
    let again = env.refund_of(&other, &payment.to_uppercase(), "199").await;
    assert_waits_on(&env, &again, &refused).await;
    assert_state(&env.refund(&task, "10").await, State::Committed);
    assert_eq!(env.system.refunded(), [1_000]);
    env.vote("supervisor", &again, Approve).await.unwrap();
    assert_state(&env.final_outcome(&other, &again).await, State::Committed);
}

async fn a_refusal_covers_its_object_and_outlives_erasure(database: Database) {
    let env = TestEnv::start(database, &BundleFiles::refunds().set("tools.refund_payment.once_per", "task")).await;
    let task = env.open_task().await;
    let payment = env.new_payment("500.00");
    let refused = refuse(&env, &task, &payment).await;
    assert_waits_on(&env, &env.refund_of(&task, &payment, "199").await, &refused).await;

    let erased = env.open_task().await;
    let payment = env.new_payment("500.00");
    let refused = refuse(&env, &erased, &payment).await;
    env.router.end_task(&erased.task, false, None).await.unwrap();
    env.client("operator").await.erase(&remit_client::Trees::Of(erased.task.clone()), "a request", drop).await.unwrap();
    assert_waits_on(&env, &env.refund_of(&env.open_task().await, &payment, "5").await, &refused).await;
    assert!(env.system.effects().is_empty());
}

async fn a_vote_does_not_count_past_a_refusal_that_its_voter_never_saw(database: Database) {
    let env = TestEnv::refunds(database).await;
    let task = env.open_task().await;
    let payment = env.new_payment("500.00");
    let earlier = env.refund_of(&task, &payment, "220").await;
    let refused = refuse(&env, &env.open_task().await, &payment).await;
    env.vote("supervisor", &earlier, Approve).await.unwrap();
    assert_denied(&env.final_outcome(&task, &earlier).await, StateChanged);
    let explanation = env.receipts().await.pop().unwrap()["payload"]["explanation"].to_string();
    assert!(explanation.contains("a person has since refused"), "{explanation}");
    assert_waits_on(&env, &env.refund_of(&task, &payment, "220").await, &refused).await;
    assert!(env.system.effects().is_empty());
}
