//! The system has replied, and the ledger cannot be written.

use std::time::{Duration, Instant};

use remit_evidence::service::Service;
use remit_types::outcome::State;
use tokio::time::sleep;

use super::fixture::{FaultFixture, deployment_on, files, new_invoice};
use crate::support::postgres::TestPostgres;
use crate::support::{ScriptedReply, eventually, wait_until};

const READ_ONLY_FOR: Duration = Duration::from_secs(12);
/// Long enough for recovery to find the action overdue, and to ask the bank twice.
const WATCHED_FOR: Duration = Duration::from_secs(6);

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's programs: set REMIT_TEST_POSTGRES_BIN"]
async fn a_202_is_kept_while_the_ledger_is_read_only() {
    let two_executors = [Service::ALL.as_slice(), &[Service::Executor]].concat();
    tokio::join!(answer_202_while_read_only(&Service::ALL), answer_202_while_read_only(&two_executors));
}

/// The bank queues the payment, so its records say "not found". Only the 202 shows that it must not be sent again.
async fn answer_202_while_read_only(services: &[Service]) {
    let primary = TestPostgres::start().await;
    let deployment = deployment_on(&primary, files().set("systems.bank.timeout", "3s")).await;
    let fixture = FaultFixture::with_services(deployment, services).await;
    let standby = primary.add_standby().await;
    let task = fixture.open_task("north").await;
    // "Not found" counts only once the query has found something.
    fixture.commit_a_payment(&task).await;

    let invoice = new_invoice();
    fixture.bank.queue_reply(ScriptedReply::without_applying(202));
    fixture.bank.hold_write_replies();
    let fault = async {
        wait_until("the bank has it", async || fixture.bank.idempotency_keys().len() == 2).await;
        fixture.fleet.switch_database(standby.address);
        fixture.bank.release_write_replies();
        sleep(READ_ONLY_FOR).await;
        fixture.fleet.switch_database(primary.address);
    };
    let (first_answer, ()) = tokio::join!(fixture.try_pay(&task, &invoice, 1), fault);
    match first_answer {
        Ok(outcome) => assert!(outcome.state.is_unsettled(), "{outcome:?}"),
        Err(error) => assert!(error.is_passing(), "{error:?}"),
    }

    let writable_since = Instant::now();
    while writable_since.elapsed() < WATCHED_FOR {
        let outcome = fixture.pay(&task, &invoice, 1).await;
        assert!(outcome.replayed, "{outcome:?}");
        assert!(outcome.state.is_unsettled(), "{outcome:?}");
        sleep(Duration::from_millis(500)).await;
    }
    let is_recorded = async || (fixture.pay(&task, &invoice, 1).await.state == State::Accepted).then_some(());
    eventually("the kept answer is recorded", is_recorded).await;
    assert_eq!(fixture.bank.idempotency_keys().len(), 2);
    let states = fixture.verified_states().await;
    assert!(!states.contains(&State::FailedBeforeEffect.to_string()), "{states:?}");
}
