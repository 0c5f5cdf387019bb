//! A database that is tuned for speed does not make Remit's commits asynchronous.

use remit_evidence::service::Service;
use remit_evidence::vote::VoteVerdict;
use remit_types::outcome::State;

use super::fixture::{FaultFixture, files, new_invoice};
use crate::support::database::{execute_sql, query_column};
use crate::support::deployment::Deployment;
use crate::support::test_env::final_outcome;
use crate::support::{Database, assert_state};

const TURN_IT_OFF: &str =
    "DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET synchronous_commit = off', current_database()); END $$";

/// A deferred trigger runs as its transaction commits, so it sees the setting that the commit goes by.
const WATCH_EVERY_COMMIT: &str = "
CREATE SCHEMA watch;
CREATE TABLE watch.commits (setting text, changed text);
CREATE FUNCTION watch.note() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$ BEGIN
    INSERT INTO watch.commits VALUES (current_setting('synchronous_commit'), TG_TABLE_NAME);
    RETURN NULL;
END $$;
DO $$ DECLARE name text; BEGIN
    FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = 'public' LOOP
        EXECUTE format('CREATE CONSTRAINT TRIGGER watch AFTER INSERT OR UPDATE OR DELETE ON %I
            INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION watch.note()', name);
    END LOOP;
END $$";

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: set REMIT_TEST_POSTGRES"]
async fn every_commit_is_synchronous_though_the_database_says_otherwise() {
    let deployment = Deployment::prepare(Database::Postgres, files()).await;
    let url = deployment.database_url.clone();
    deployment.migrate().await;
    execute_sql(&url, TURN_IT_OFF).await;
    execute_sql(&url, WATCH_EVERY_COMMIT).await;
    assert_eq!(query_column(&url, "SHOW synchronous_commit").await, ["off"]);

    let fixture = FaultFixture::with_services(deployment, &Service::ALL).await;
    let task = fixture.open_task("north").await;
    fixture.commit_a_payment(&task).await;
    assert_state(&fixture.pay(&task, &new_invoice(), 2_000).await, State::Denied);
    let large = fixture.pay(&task, &new_invoice(), 600).await;
    let waiting = fixture.operator.waiting_action(large.action.as_ref().unwrap()).await.unwrap();
    fixture.operator.vote(&waiting, VoteVerdict::Approve).await.unwrap();
    assert_state(&final_outcome(&fixture.agent, &task, &large).await, State::Committed);
    fixture.try_stop().await.unwrap();
    fixture.router.end_task(&task.task, true, None).await.unwrap();
    fixture.verified_states().await;

    let changes = query_column(&url, "SELECT DISTINCT changed || ': ' || setting FROM watch.commits").await;
    assert!(!changes.is_empty(), "{changes:?}");
    assert!(changes.iter().all(|change| change.ends_with(": on")), "{changes:?}");
}
