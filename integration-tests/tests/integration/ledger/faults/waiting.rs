//! An action waits for an object that another one holds.

use std::time::Duration;

use remit_types::outcome::State;
use tokio::time::sleep;

use super::fixture::{FaultFixture, new_invoice};
use crate::support::{Database, assert_state, wait_until};

const WAIT: Duration = Duration::from_secs(10);

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: set REMIT_TEST_POSTGRES"]
async fn a_wait_for_a_busy_object_backs_off() {
    let fixture = FaultFixture::start(Database::Postgres).await;
    let task = fixture.open_task("north").await;
    fixture.commit_a_payment(&task).await;
    let round_trips_in = async |period| {
        let before = fixture.fleet.to_database.round_trips();
        sleep(period).await;
        fixture.fleet.to_database.round_trips() - before
    };

    let invoice = new_invoice();
    fixture.bank.hold_write_replies();
    let wait = async {
        wait_until("the first part is sent", async || fixture.times_paid(&invoice) == 1).await;
        // The background jobs make round trips of their own.
        sleep(Duration::from_secs(1)).await;
        let usual = round_trips_in(WAIT / 2).await * 2;
        let count_and_release = async {
            let while_waiting = round_trips_in(WAIT).await;
            assert_eq!(fixture.times_paid(&invoice), 1);
            fixture.bank.release_write_replies();
            while_waiting
        };
        let (second, while_waiting) = tokio::join!(fixture.pay(&task, &invoice, 2), count_and_release);
        assert_state(&second, State::Committed);
        assert!(while_waiting <= usual + 60, "{while_waiting} round trips, and {usual} with nobody waiting");
    };
    let (first, ()) = tokio::join!(fixture.pay(&task, &invoice, 1), wait);
    assert_state(&first, State::Committed);
}
