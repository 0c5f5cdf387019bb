//! The ledger is replaced by a copy that lacks the last five payments.

use std::fs;

use futures_util::future::join_all;
use remit_client::OpenedTask;
use remit_evidence::service::Service;
use remit_server::wiring::needs_ledger;
use remit_types::outcome::ReasonCode::TaskEnded;
use remit_types::outcome::State;

use super::fixture::{FaultFixture, deployment_on, files, new_invoice};
use crate::support::fleet::Replica;
use crate::support::postgres::{DataFolder, TestPostgres};
use crate::support::{Database, assert_denied, assert_state, eventually, wait_until, with_retries};

/// How far the five payments had come.
#[derive(Clone, Copy, Debug)]
enum PaymentProgress {
    /// A checkpoint covers their receipts.
    Checkpointed,
    /// The bank has paid, and has not answered. They have no receipts, so no checkpoint knows of them.
    Sent,
}

/// Whether the executor that sent the payments survives the loss.
#[derive(Clone, Copy, Debug, PartialEq)]
enum ExecutorFate {
    Lives,
    IsKilled,
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs: set REMIT_TEST_POSTGRES_BIN"]
async fn a_failover_to_a_replica_that_lags_gives_a_hold() {
    lose_payments_on_postgres(async |copy| {
        let replica = copy.start_as_standby(None).await;
        replica.promote().await;
        replica
    })
    .await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs: set REMIT_TEST_POSTGRES_BIN"]
async fn a_restored_copy_on_the_same_timeline_gives_a_hold() {
    lose_payments_on_postgres(DataFolder::start).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs: set REMIT_TEST_POSTGRES_BIN"]
async fn one_executor_misses_what_another_has_sent_and_died_with() {
    let primary = TestPostgres::start().await;
    let services = [&Service::ALL[..], &[Service::Executor]].concat();
    let fixture = FaultFixture::with_services(deployment_on(&primary, files()).await, &services).await;
    let [sender, other] = Vec::from_iter(fixture.fleet.replicas.iter().filter(|replica| replica.is_executor()))[..]
    else {
        panic!("there are two executors");
    };
    let bystander = other.detach().unwrap();
    other.relay.cut();
    let task = open_and_use_a_task(&fixture).await;
    let copy = primary.back_up().await;
    let invoices = pay_five(&fixture, &task, PaymentProgress::Sent).await;

    sender.kill();
    fixture.fleet.to_database.point_nowhere();
    drop(primary);
    let restored = copy.start().await;
    fixture.fleet.switch_database(restored.address);
    other.relay.point_at(bystander.address());
    sender.relay.point_at(bystander.address());
    assert_held_until_accepted(&fixture, &task, &invoices).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_restored_sqlite_file_gives_a_hold() {
    let fixture = FaultFixture::start(Database::Sqlite).await;
    let url = &fixture.fleet.deployment.database_url;
    let file = url.strip_prefix("sqlite:").unwrap();
    let replicas = Vec::from_iter(fixture.fleet.replicas.iter().filter(|replica| needs_ledger(replica.service)));
    for progress in [PaymentProgress::Checkpointed, PaymentProgress::Sent] {
        let task = open_and_use_a_task(&fixture).await;
        let copy = Database::Sqlite.copy(url, fixture.fleet.deployment.path()).await;
        let invoices = pay_five(&fixture, &task, progress).await;

        replicas.iter().copied().for_each(Replica::kill);
        fs::rename(copy.strip_prefix("sqlite:").unwrap(), file).unwrap();
        for suffix in ["-wal", "-shm"] {
            fs::remove_file(format!("{file}{suffix}")).unwrap();
        }
        join_all(replicas.iter().map(|replica| fixture.fleet.start_replica(replica))).await;
        assert_held_until_accepted(&fixture, &task, &invoices).await;
    }
}

/// One deployment goes through every case, so each also starts from a ledger whose last loss was accepted.
async fn lose_payments_on_postgres(bring_up: impl AsyncFn(DataFolder) -> TestPostgres) {
    let mut primary = TestPostgres::start().await;
    let fixture = FaultFixture::on(&primary).await;
    let replica = fixture.fleet.replicas.iter().find(|replica| replica.is_executor()).unwrap();
    for progress in [PaymentProgress::Checkpointed, PaymentProgress::Sent] {
        for executor in [ExecutorFate::Lives, ExecutorFate::IsKilled] {
            eprintln!("{progress:?}, {executor:?}");
            let task = open_and_use_a_task(&fixture).await;
            let copy = primary.back_up().await;
            let invoices = pay_five(&fixture, &task, progress).await;

            if executor == ExecutorFate::IsKilled {
                replica.kill();
            }
            fixture.fleet.to_database.point_nowhere();
            drop(primary);
            primary = bring_up(copy).await;
            fixture.fleet.switch_database(primary.address);
            if executor == ExecutorFate::IsKilled {
                fixture.fleet.start_replica(replica).await;
            }
            assert_held_until_accepted(&fixture, &task, &invoices).await;
        }
    }
}

/// Returns once nothing more is on its way into a checkpoint, so that only the five payments can show the loss.
async fn open_and_use_a_task(fixture: &FaultFixture) -> OpenedTask {
    let task = fixture.open_task("north").await;
    fixture.commit_a_payment(&task).await;
    until_all_is_checkpointed(fixture).await;
    task
}

async fn pay_five(fixture: &FaultFixture, task: &OpenedTask, progress: PaymentProgress) -> [String; 5] {
    let invoices = std::array::from_fn(|_| new_invoice());
    let payments = join_all(invoices.iter().map(|invoice: &String| fixture.pay(task, invoice, 1)));
    match progress {
        PaymentProgress::Checkpointed => {
            for outcome in payments.await.iter() {
                assert_state(outcome, State::Committed);
            }
            until_all_is_checkpointed(fixture).await;
        }
        PaymentProgress::Sent => {
            fixture.bank.hold_write_replies();
            let are_paid = async || invoices.iter().all(|invoice| fixture.times_paid(invoice) == 1).then_some(());
            tokio::select! {
                outcomes = payments => panic!("the bank has not answered: {outcomes:?}"),
                () = eventually("the bank has paid them", are_paid) => {}
            }
        }
    }
    invoices
}

async fn until_all_is_checkpointed(fixture: &FaultFixture) {
    let signed = with_retries(async || fixture.operator.checkpoint().await).await.unwrap();
    let size = fixture.keyring().read_checkpoints(&signed).unwrap()[0].size;
    wait_until("the executor has kept it", async || fixture.checkpointed() == size).await;
}

/// The agent sends all five again at once, and does not wait for Remit to notice.
async fn assert_held_until_accepted(fixture: &FaultFixture, task: &OpenedTask, invoices: &[String; 5]) {
    fixture.bank.release_write_replies();
    join_all(invoices.iter().map(|invoice| {
        eventually("the hold is given as the reason", async move || {
            let answer = fixture.try_pay(task, invoice, 1).await;
            assert_eq!(fixture.times_paid(invoice), 1, "{answer:?}");
            answer.unwrap_err().to_string().contains("restore show").then_some(())
        })
    }))
    .await;
    assert!(fixture.is_on_hold().await);

    fixture.operator.accept_restore("checked against the bank's statement").await.unwrap();
    assert_denied(&fixture.pay(task, &invoices[0], 1).await, TaskEnded);
    fixture.commit_a_payment(&fixture.open_task("north").await).await;
    assert!(invoices.iter().all(|invoice| fixture.times_paid(invoice) == 1));
    fixture.verified_states().await;
}
