//! Connections to the ledger go silent, as when a firewall forgets them, while new ones work.

use std::cell::Cell;
use std::time::Duration;

use futures_util::future::join_all;
use remit_server::wiring::needs_ledger;
use remit_types::limits;
use tokio::time::sleep;

use super::fixture::{FaultFixture, new_invoice};
use super::within;
use crate::support::{Database, wait_until, with_retries};

/// Longer than any of these tests.
const FOR_GOOD: Duration = Duration::from_secs(600);

/// Some connections go silent inside a transaction, whose locks the server then still holds.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: set REMIT_TEST_POSTGRES"]
async fn writes_and_stop_switches_resume_within_15_s_of_a_silence() {
    let fixture = FaultFixture::start(Database::Postgres).await;
    let tasks = join_all((0..48).map(|_| fixture.open_task("north"))).await;
    fixture.set_ledger_latency_ms(50);
    let is_silent = Cell::new(false);
    let load = join_all(tasks.iter().map(async |task| {
        while !is_silent.get() {
            drop(fixture.try_pay(task, &new_invoice(), 1).await);
        }
    }));
    let fault = async {
        wait_until("the load runs", async || fixture.bank.effects().len() >= 5).await;
        fixture.fleet.to_database.silence_for(FOR_GOOD);
        is_silent.set(true);
        fixture.set_ledger_latency_ms(0);
        tokio::join!(
            within(15, "a write commits", fixture.commit_a_payment(&tasks[0])),
            within(15, "a task opens", fixture.open_task("south")),
            within(15, "a switch is on", async { with_retries(async || fixture.try_stop().await).await.unwrap() }),
        );
    };
    tokio::join!(within(60, "every caller has an answer", load), fault);

    for effect in fixture.bank.effects() {
        assert_eq!(fixture.times_paid(effect.body["invoice"].as_str().unwrap()), 1);
    }
    fixture.verified_states().await;
}

/// With no load, it is the background jobs that meet the silent connections.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: set REMIT_TEST_POSTGRES"]
async fn checkpoints_go_on_after_a_silence_and_sigterm_is_honoured_during_one() {
    let fixture = FaultFixture::start(Database::Postgres).await;
    let task = fixture.open_task("north").await;
    fixture.commit_a_payment(&task).await;
    fixture.until_checkpointed_past(1).await;

    let before = fixture.checkpointed();
    fixture.fleet.to_database.silence_for(FOR_GOOD);
    sleep(Duration::from_secs(2)).await;
    within(13, "a write commits", fixture.commit_a_payment(&task)).await;
    within(5, "it is in a checkpoint", fixture.until_checkpointed_past(before)).await;

    fixture.fleet.to_database.silence_for(FOR_GOOD);
    sleep(Duration::from_secs(1)).await;
    let replicas = fixture.fleet.replicas.iter().filter(|replica| needs_ledger(replica.service));
    let stopping = join_all(replicas.map(async |replica| {
        let mut server = replica.detach().unwrap();
        server.terminate().await;
        server.wait_for_exit().await;
    }));
    within(limits::SHUTDOWN_GRACE.duration().as_secs(), "every service has stopped", stopping).await;
}
