//! A standby that has every commit is promoted.

use std::time::Duration;

use remit_evidence::Service;
use tokio::time::sleep;

use super::rig::{Rig, deployment_on, files, new_invoice};
use super::within;
use crate::support::command::run;
use crate::support::postgres::Postgres;
use crate::support::{eventually, insist};

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs: set REMIT_TEST_POSTGRES_BIN"]
async fn after_a_synchronous_failover_writes_leave_the_old_primary_within_5_s_and_need_no_operator() {
    let primary = Postgres::start().await;
    let rig = Rig::on(&primary).await;
    let standby = primary.add_standby().await;
    primary.replicate_synchronously().await;
    sleep(Duration::from_secs(3)).await;
    let task = rig.open("north").await;
    let paid_before = new_invoice();
    rig.pay(&task, &paid_before, 1).await;

    rig.fleet.to_database.point_nowhere();
    let old_primary = primary.stop().await;
    standby.promote().await;
    // The database's name still leads to the old primary, which comes back as a standby.
    let old_primary = old_primary.start_as_standby(Some(&standby)).await;
    rig.fleet.to_database.point_at(old_primary.address);
    let invoice = new_invoice();
    let attempts = async { tokio::join!(rig.try_pay(&task, &invoice, 1), rig.try_open("south"), rig.try_stop()) };
    if let Ok((paid, opened, stopped)) = tokio::time::timeout(Duration::from_secs(2), attempts).await {
        for error in [paid.unwrap_err(), opened.unwrap_err(), stopped.unwrap_err()] {
            assert!(error.is_passing(), "{error:?}");
        }
    }
    assert_eq!(rig.times_paid(&invoice), 0);

    // Nothing breaks the connections that are open.
    rig.fleet.to_database.point_at(standby.address);
    tokio::join!(
        within(5, "a write commits", rig.commit_a_payment(&task)),
        within(5, "a task opens", rig.open("south")),
        within(5, "a switch is on", async { insist(async || rig.try_stop().await).await.unwrap() }),
    );
    assert!(!rig.is_on_hold().await);
    assert!(rig.pay(&task, &paid_before, 1).await.replayed);
    rig.verified_states().await;
}

/// Remit cannot know that nothing was lost: a revocation leaves no trace outside the ledger.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs: set REMIT_TEST_POSTGRES_BIN"]
async fn an_asynchronous_failover_gives_a_hold_though_nothing_is_lost() {
    let primary = Postgres::start().await;
    let rig = Rig::on(&primary).await;
    let standby = primary.add_standby().await;
    let task = rig.open("north").await;
    rig.commit_a_payment(&task).await;

    rig.fleet.to_database.point_nowhere();
    primary.stop().await;
    standby.promote().await;
    rig.fleet.to_database.point_at(standby.address);
    let invoice = new_invoice();
    let refusal = async || rig.try_pay(&task, &invoice, 1).await.unwrap_err().to_string();
    eventually("the hold is given as the reason", async || refusal().await.contains("restore show").then_some(()))
        .await;
    assert!(rig.is_on_hold().await);
    assert_eq!(rig.times_paid(&invoice), 0);

    rig.operator.accept_restore("the standby had caught up").await.unwrap();
    rig.commit_a_payment(&rig.open("north").await).await;
    assert_eq!(rig.verified_states().await, ["committed"; 2]);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs: set REMIT_TEST_POSTGRES_BIN"]
async fn doctor_finds_a_synchronous_server_that_has_lost_its_standby() {
    let primary = Postgres::start().await;
    let deployment = deployment_on(&primary, files()).await;
    deployment.migrate().await;
    let standby = primary.add_standby().await;
    primary.replicate_synchronously().await;
    let finds_it = async || {
        let checked = run(deployment.doctor(Service::Executor, Service::Executor)).await;
        checked.stdout.contains("no standby is connected")
    };
    assert!(!finds_it().await);
    standby.stop().await;
    eventually("doctor says so", async || finds_it().await.then_some(())).await;
}
