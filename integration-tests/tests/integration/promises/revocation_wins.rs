//! Once a task is revoked or has expired, nothing more is reserved for it.

use std::time::Duration;

use remit_evidence::service::Service;
use remit_evidence::vote::VoteVerdict;
use remit_types::outcome::ReasonCode::TaskEnded;
use remit_types::outcome::State;
use remit_types::time::Period;
use tonic::service::Routes;

use crate::support::database::query_column;
use crate::support::test_env::TestEnvBuilder;
use crate::support::{BundleFiles, Database, TestEnv, assert_denied, assert_state, eventually, wait_until};

on_both_ledgers!(
    it_stops_an_action_that_has_passed_every_other_check,
    it_ends_what_waits_and_what_repeats,
    it_stops_an_approved_action_on_another_replica,
    so_does_expiry,
);

async fn it_stops_an_action_that_has_passed_every_other_check(database: Database) {
    let env = TestEnv::refunds(database).await;
    let task = env.open_task().await;
    env.system.state().read_delay = Duration::from_millis(1_500);
    let revoke = async {
        // The third read is the executor's own, after which only the reservation is left.
        wait_until("the executor rechecks", async || env.system.state().requests.len() == 3).await;
        env.router.end_task(&task.task, true, None).await.unwrap()
    };
    let (outcome, _) = tokio::join!(env.refund(&task, "10"), revoke);
    assert_denied(&outcome, TaskEnded);
    assert!(env.system.effects().is_empty());
}

async fn it_ends_what_waits_and_what_repeats(database: Database) {
    let env = TestEnv::refunds(database).await;
    let task = env.open_task().await;
    let payment = env.new_payment("500.00");
    let done = env.refund_of(&task, &payment, "10").await;
    let waiting = env.refund(&task, "230").await;
    assert!(env.client("auditor").await.end_task(&task.task, true, None).await.is_err());
    assert_eq!(env.client("operator").await.end_task(&task.task, true, None).await.unwrap(), "revoked");
    assert_eq!(env.router.end_task(&task.task, false, None).await.unwrap(), "revoked");

    assert!(env.vote("supervisor", &waiting, VoteVerdict::Approve).await.is_err());
    assert_denied(&env.current_outcome(&task, &waiting).await, TaskEnded);
    assert_state(&env.current_outcome(&task, &done).await, State::Committed);
    assert_denied(&env.refund_of(&task, &payment, "10").await, TaskEnded);
    assert_eq!(env.receipts().await.len(), 5, "an ended task gains no rows");
}

async fn it_stops_an_approved_action_on_another_replica(database: Database) {
    // With no broker, the approved action stays in the outbox for the next replica.
    let mut builder = TestEnvBuilder::new(database).await;
    builder.replaced_service = Some((Service::CredentialBroker, Routes::default()));
    let env = builder.start(&BundleFiles::refunds()).await;
    let task = env.open_task().await;
    let approved = env.refund(&task, "230").await;
    assert!(env.vote("supervisor", &approved, VoteVerdict::Approve).await.unwrap());
    env.router.end_task(&task.task, true, None).await.unwrap();

    let env = env.stop().await.start(&BundleFiles::refunds()).await;
    let outbox = async || query_column(&env.ledger_url, "SELECT action FROM releases").await;
    wait_until("it has been sent on", async || outbox().await.is_empty()).await;
    assert_denied(&env.current_outcome(&task, &approved).await, TaskEnded);
    assert!(env.system.effects().is_empty());
}

async fn so_does_expiry(database: Database) {
    let env = TestEnv::refunds(database).await;
    let task = env.open_task().await;
    env.refund(&task, "230").await;
    env.clock.advance(Period::minutes(20));
    assert_denied(&env.refund(&task, "10").await, TaskEnded);
    let denial =
        eventually("the waiting action is denied unasked", async || env.receipts().await.get(2).cloned()).await;
    assert_eq!(denial["receipt"]["action"]["reason"]["code"], "task_ended");
}
