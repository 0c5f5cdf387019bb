//! The ledger is replaced by a copy that lacks the last five payments.

use std::fs;

use futures_util::future::join_all;
use remit::node::needs_ledger;
use remit_client::OpenedTask;
use remit_contract::ReasonCode::TaskEnded;
use remit_contract::State;
use remit_evidence::Service;

use super::rig::{Rig, deployment_on, files, new_invoice};
use crate::support::fleet::Replica;
use crate::support::postgres::{DataFolder, Postgres};
use crate::support::{Database, assert_denied, assert_state, eventually, insist};

/// How far the five payments had come.
#[derive(Clone, Copy, Debug)]
enum Progress {
    /// A checkpoint covers their receipts.
    Checkpointed,
    /// The bank has paid, and has not answered. They have no receipts, so no checkpoint knows of them.
    Sent,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Executor {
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
    let primary = Postgres::start().await;
    let services = [&Service::ALL[..], &[Service::Executor]].concat();
    let rig = Rig::of(deployment_on(&primary, files()).await, &services).await;
    let [sender, other] = Vec::from_iter(rig.fleet.replicas.iter().filter(|replica| replica.is_executor()))[..] else {
        panic!("there are two executors");
    };
    let bystander = other.take_out().unwrap();
    other.relay.cut();
    let task = open_and_use_a_task(&rig).await;
    let copy = primary.back_up().await;
    let invoices = pay_five(&rig, &task, Progress::Sent).await;

    sender.kill();
    rig.fleet.to_database.point_nowhere();
    drop(primary);
    let restored = copy.start().await;
    rig.fleet.switch_to(restored.address);
    other.relay.point_at(bystander.address());
    sender.relay.point_at(bystander.address());
    assert_held_until_accepted(&rig, &task, &invoices).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_restored_sqlite_file_gives_a_hold() {
    let rig = Rig::start(Database::Sqlite).await;
    let url = &rig.fleet.deployment.database;
    let file = url.strip_prefix("sqlite:").unwrap();
    let replicas = Vec::from_iter(rig.fleet.replicas.iter().filter(|replica| needs_ledger(replica.service)));
    for progress in [Progress::Checkpointed, Progress::Sent] {
        let task = open_and_use_a_task(&rig).await;
        let copy = Database::Sqlite.copy(url, rig.fleet.deployment.path()).await;
        let invoices = pay_five(&rig, &task, progress).await;

        replicas.iter().copied().for_each(Replica::kill);
        fs::rename(copy.strip_prefix("sqlite:").unwrap(), file).unwrap();
        for suffix in ["-wal", "-shm"] {
            fs::remove_file(format!("{file}{suffix}")).unwrap();
        }
        join_all(replicas.iter().map(|replica| rig.fleet.revive(replica))).await;
        assert_held_until_accepted(&rig, &task, &invoices).await;
    }
}

/// One deployment goes through every case, so each also starts from a ledger whose last loss was accepted.
async fn lose_payments_on_postgres(bring_up: impl AsyncFn(DataFolder) -> Postgres) {
    let mut primary = Postgres::start().await;
    let rig = Rig::on(&primary).await;
    let replica = rig.fleet.replicas.iter().find(|replica| replica.is_executor()).unwrap();
    for progress in [Progress::Checkpointed, Progress::Sent] {
        for executor in [Executor::Lives, Executor::IsKilled] {
            eprintln!("{progress:?}, {executor:?}");
            let task = open_and_use_a_task(&rig).await;
            let copy = primary.back_up().await;
            let invoices = pay_five(&rig, &task, progress).await;

            if executor == Executor::IsKilled {
                replica.kill();
            }
            rig.fleet.to_database.point_nowhere();
            drop(primary);
            primary = bring_up(copy).await;
            rig.fleet.switch_to(primary.address);
            if executor == Executor::IsKilled {
                rig.fleet.revive(replica).await;
            }
            assert_held_until_accepted(&rig, &task, &invoices).await;
        }
    }
}

/// Returns once nothing more is on its way into a checkpoint, so that only the five payments can show the loss.
async fn open_and_use_a_task(rig: &Rig) -> OpenedTask {
    let task = rig.open("north").await;
    rig.commit_a_payment(&task).await;
    until_all_is_checkpointed(rig).await;
    task
}

async fn pay_five(rig: &Rig, task: &OpenedTask, progress: Progress) -> [String; 5] {
    let invoices = std::array::from_fn(|_| new_invoice());
    let payments = join_all(invoices.iter().map(|invoice: &String| rig.pay(task, invoice, 1)));
    match progress {
        Progress::Checkpointed => {
            payments.await.iter().for_each(|outcome| assert_state(outcome, State::Committed));
            until_all_is_checkpointed(rig).await;
        }
        Progress::Sent => {
            rig.bank.answers_writes.send_replace(false);
            let are_paid = async || invoices.iter().all(|invoice| rig.times_paid(invoice) == 1).then_some(());
            tokio::select! {
                outcomes = payments => panic!("the bank has not answered: {outcomes:?}"),
                () = eventually("the bank has paid them", are_paid) => {}
            }
        }
    }
    invoices
}

async fn until_all_is_checkpointed(rig: &Rig) {
    let signed = insist(async || rig.operator.checkpoint().await).await.unwrap();
    let size = rig.keyring().read_checkpoints(&signed).unwrap()[0].size;
    eventually("the executor has kept it", async || (rig.checkpointed() == size).then_some(())).await;
}

/// The agent sends all five again at once, and does not wait for Remit to notice.
async fn assert_held_until_accepted(rig: &Rig, task: &OpenedTask, invoices: &[String; 5]) {
    rig.bank.answers_writes.send_replace(true);
    join_all(invoices.iter().map(|invoice| {
        eventually("the hold is given as the reason", async move || {
            let answer = rig.try_pay(task, invoice, 1).await;
            assert_eq!(rig.times_paid(invoice), 1, "{answer:?}");
            answer.unwrap_err().to_string().contains("restore show").then_some(())
        })
    }))
    .await;
    assert!(rig.is_on_hold().await);

    rig.operator.accept_restore("checked against the bank's statement").await.unwrap();
    assert_denied(&rig.pay(task, &invoices[0], 1).await, TaskEnded);
    rig.commit_a_payment(&rig.open("north").await).await;
    assert!(invoices.iter().all(|invoice| rig.times_paid(invoice) == 1));
    rig.verified_states().await;
}
