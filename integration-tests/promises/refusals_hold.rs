//! What a person has refused does not get through in another shape.

use remit_client::OpenedTask;
use remit_contract::ReasonCode::{ApprovalRefused, StateChanged};
use remit_contract::decision::RefusedAction;
use remit_contract::{Outcome, State};
use remit_evidence::Verdict::{Approve, Reject};

use crate::support::{Database, Files, World, assert_denied, assert_state};

on_both_ledgers!(
    a_refused_identity_stays_denied_in_its_task_and_needs_a_person_elsewhere,
    a_refusal_covers_its_object_and_outlives_erasure,
    a_vote_does_not_count_past_a_refusal_that_its_voter_never_saw,
);

async fn refuse(world: &World, task: &OpenedTask, payment: &str) -> Outcome {
    let waiting = world.refund_of(task, payment, "230").await;
    world.vote("deputy", &waiting, Reject).await.unwrap();
    let refused = world.settled(task, &waiting).await;
    assert_denied(&refused, ApprovalRefused);
    refused
}

/// It waits for the refuser's role, and its approver is shown `refused`.
async fn assert_waits_on(world: &World, outcome: &Outcome, refused: &Outcome) {
    assert_state(outcome, State::PendingApproval);
    let shown = world.client("supervisor").await.waiting_action(outcome.action.as_ref().unwrap()).await.unwrap();
    assert_eq!(shown.needs, ["1 person with the role refund_approver"]);
    let told = shown.summary.facts[RefusedAction::FACT].to_string();
    let expected = format!("{}, for 230.00 GBP, was refused by deputy at ", refused.action.as_ref().unwrap());
    assert!(told.contains(&expected), "{told}");
    assert!(!format!("{:?}", outcome.reason).contains("deputy"));
}

async fn a_refused_identity_stays_denied_in_its_task_and_needs_a_person_elsewhere(database: Database) {
    let world = World::start(database, &Files::refunds().replace("object: [payment_id]", "object: []")).await;
    let (task, payment) = (world.open().await, "7c9e6679-7425-40de-944b-e07fc1f90ae7");
    for spelling in [payment, &payment.to_uppercase()] {
        world.set_payment(spelling, crate::support::world::CUSTOMER, "500.00");
    }
    let refused = refuse(&world, &task, payment).await;
    for (spelling, amount) in [(payment, "199"), (payment, "231"), (&payment.to_uppercase(), "0.01")] {
        assert_denied(&world.refund_of(&task, spelling, amount).await, ApprovalRefused);
    }

    let other = world.open().await;
    let again = world.refund_of(&other, &payment.to_uppercase(), "199").await;
    assert_waits_on(&world, &again, &refused).await;
    assert_state(&world.refund(&task, "10").await, State::Committed);
    assert_eq!(world.desk.refunded(), [1_000]);
    world.vote("supervisor", &again, Approve).await.unwrap();
    assert_state(&world.settled(&other, &again).await, State::Committed);
}

async fn a_refusal_covers_its_object_and_outlives_erasure(database: Database) {
    let world = World::start(database, &Files::refunds().replace("once_per: [payment_id]", "once_per: task")).await;
    let (task, payment) = (world.open().await, world.payment("500.00"));
    let refused = refuse(&world, &task, &payment).await;
    assert_waits_on(&world, &world.refund_of(&task, &payment, "199").await, &refused).await;

    let erased = world.open().await;
    let payment = world.payment("500.00");
    let refused = refuse(&world, &erased, &payment).await;
    world.router.end_task(&erased.task, false, None).await.unwrap();
    world
        .client("operator")
        .await
        .erase(&remit_client::Trees::Of(erased.task.clone()), "a request", drop)
        .await
        .unwrap();
    assert_waits_on(&world, &world.refund_of(&world.open().await, &payment, "5").await, &refused).await;
    assert!(world.desk.effects().is_empty());
}

async fn a_vote_does_not_count_past_a_refusal_that_its_voter_never_saw(database: Database) {
    let world = World::refunds(database).await;
    let (task, payment) = (world.open().await, world.payment("500.00"));
    let earlier = world.refund_of(&task, &payment, "220").await;
    let refused = refuse(&world, &world.open().await, &payment).await;
    world.vote("supervisor", &earlier, Approve).await.unwrap();
    assert_denied(&world.settled(&task, &earlier).await, StateChanged);
    let explanation = world.receipts().await.pop().unwrap()["payload"]["explanation"].to_string();
    assert!(explanation.contains("a person has since refused"), "{explanation}");
    assert_waits_on(&world, &world.refund_of(&task, &payment, "220").await, &refused).await;
    assert!(world.desk.effects().is_empty());
}
