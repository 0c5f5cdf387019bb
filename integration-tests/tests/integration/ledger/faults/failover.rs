//! A standby that has every commit is promoted.

use std::time::Duration;

use remit_evidence::service::Service;
use tokio::time::sleep;

use super::fixture::{FaultFixture, deployment_on, files, new_invoice};
use super::within;
use crate::support::command::run;
use crate::support::postgres::TestPostgres;
use crate::support::{wait_until, with_retries};

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs: set REMIT_TEST_POSTGRES_BIN"]
async fn after_a_synchronous_failover_writes_leave_the_old_primary_within_5_s_and_need_no_operator() {
    let primary = TestPostgres::start().await;
    let fixture = FaultFixture::on(&primary).await;
    let standby = primary.add_standby().await;
    primary.replicate_synchronously().await;
    sleep(Duration::from_secs(3)).await;
    let task = fixture.open_task("north").await;
    let paid_before = new_invoice();
    fixture.pay(&task, &paid_before, 1).await;

    fixture.fleet.to_database.point_nowhere();
    let old_primary = primary.stop().await;
    standby.promote().await;
    // The database's name still leads to the old primary, which comes back as a standby.
    let old_primary = old_primary.start_as_standby(Some(&standby)).await;
    fixture.fleet.to_database.point_at(old_primary.address);
    let invoice = new_invoice();
    let attempts =
        async { tokio::join!(fixture.try_pay(&task, &invoice, 1), fixture.try_open_task("south"), fixture.try_stop()) };
    if let Ok((paid, opened, stopped)) = tokio::time::timeout(Duration::from_secs(2), attempts).await {
        for error in [paid.unwrap_err(), opened.unwrap_err(), stopped.unwrap_err()] {
            assert!(error.is_passing(), "{error:?}");
        }
    }
    assert_eq!(fixture.times_paid(&invoice), 0);

    // Nothing breaks the connections that are open.
    fixture.fleet.to_database.point_at(standby.address);
    tokio::join!(
        within(5, "a write commits", fixture.commit_a_payment(&task)),
        within(5, "a task opens", fixture.open_task("south")),
        within(5, "a switch is on", async { with_retries(async || fixture.try_stop().await).await.unwrap() }),
    );
    assert!(!fixture.is_on_hold().await);
    assert!(fixture.pay(&task, &paid_before, 1).await.replayed);
    fixture.verified_states().await;
}

/// Remit cannot know that nothing was lost: a revocation leaves no trace outside the ledger.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs: set REMIT_TEST_POSTGRES_BIN"]
async fn an_asynchronous_failover_gives_a_hold_though_nothing_is_lost() {
    let primary = TestPostgres::start().await;
    let fixture = FaultFixture::on(&primary).await;
    let standby = primary.add_standby().await;
    let task = fixture.open_task("north").await;
    fixture.commit_a_payment(&task).await;

    fixture.fleet.to_database.point_nowhere();
    primary.stop().await;
    standby.promote().await;
    fixture.fleet.to_database.point_at(standby.address);
    let invoice = new_invoice();
    let refusal = async || fixture.try_pay(&task, &invoice, 1).await.unwrap_err().to_string();
    wait_until("the hold is given as the reason", async || refusal().await.contains("restore show")).await;
    assert!(fixture.is_on_hold().await);
    assert_eq!(fixture.times_paid(&invoice), 0);

    fixture.operator.accept_restore("the standby had caught up").await.unwrap();
    fixture.commit_a_payment(&fixture.open_task("north").await).await;
    assert_eq!(fixture.verified_states().await, ["committed"; 2]);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs: set REMIT_TEST_POSTGRES_BIN"]
async fn doctor_finds_a_synchronous_server_that_has_lost_its_standby() {
    let primary = TestPostgres::start().await;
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
    wait_until("doctor says so", async || finds_it().await).await;
}
