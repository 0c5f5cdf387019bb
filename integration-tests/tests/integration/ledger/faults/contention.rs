//! One tenant asks for far more than the ledger or its own system can give. Another tenant and the operator are served.

use std::time::Duration;

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use remit_client::OpenedTask;
use remit_evidence::service::Service;
use remit_types::outcome::State;
use serde_json::json;
use tokio::time::sleep;

use super::fixture::{FaultFixture, files, new_invoice};
use super::within;
use crate::support::database::execute_sql;
use crate::support::deployment::Deployment;
use crate::support::test_env::final_outcome;
use crate::support::{Database, MockSystem, ScriptedReply, assert_state, wait_until, with_retries};

const CALLERS: usize = 250;
const HUNG_QUERIES: usize = 640;
/// With room for a debug build on a busy machine. The benchmark has the real figure.
const PROMPTLY_S: u64 = 5;

/// Keeps the crowd waiting for the ledger, and not for the CPU, of which a debug build has too little.
const SLOW_IN_THE_NORTH: &str = "
CREATE FUNCTION linger() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(0.05); RETURN NEW; END $$;
CREATE TRIGGER linger BEFORE INSERT ON actions FOR EACH ROW WHEN (NEW.tenant = 'north') EXECUTE FUNCTION linger()";

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: set REMIT_TEST_POSTGRES"]
async fn a_crowd_on_one_budget_holds_up_nobody_else() {
    let fixture = FaultFixture::start(Database::Postgres).await;
    let tasks = join_all((0..50).map(|_| fixture.open_task("north"))).await;
    assert_crowd_holds_up_nobody(&fixture, &tasks).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: set REMIT_TEST_POSTGRES"]
async fn a_crowd_on_one_task_holds_up_nobody_else() {
    let fixture = FaultFixture::start(Database::Postgres).await;
    assert_crowd_holds_up_nobody(&fixture, &[fixture.open_task("north").await]).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: set REMIT_TEST_POSTGRES"]
async fn hung_reconcile_queries_of_one_system_hold_up_nobody_else() {
    let archive = MockSystem::start().await;
    archive.state().read_delay = Duration::from_secs(600);
    archive.state().queued_replies.extend(vec![ScriptedReply::without_applying(202); HUNG_QUERIES]);
    let system =
        "{http: '${ARCHIVE_URL}', bearer: {env: DESK_TOKEN}, lookup_bearer: {env: DESK_READ_TOKEN}, timeout: 60s}";
    let grant = "{args: {invoice_id: {any: true}, amount: {max: 1}}, budget: {calls: 1000, sum_amount: 1000}}";

    let files = files()
        .add("systems.archive", system)
        .add("profiles.pay.tools.file", grant)
        .copy("tools.pay", "file")
        .set("tools.file.call.system", "archive")
        .set("tools.file.reconcile.system", "archive");
    let mut deployment = Deployment::prepare(Database::Postgres, files).await;
    deployment.variables.push(("ARCHIVE_URL", archive.url.clone()));
    let fixture = FaultFixture::with_services(deployment, &Service::ALL).await;

    let tasks = join_all((0..16).map(|_| fixture.open_task("north"))).await;
    let file = async |task: &OpenedTask| {
        let arguments = json!({"invoice_id": new_invoice(), "amount": 1}).to_string();
        let outcome = with_retries(async || fixture.agent.propose(&task.contract, "file", &arguments, "").await).await;
        assert_state(&outcome.unwrap(), State::Accepted);
    };
    stream::iter(tasks.iter().cycle().take(HUNG_QUERIES)).for_each_concurrent(tasks.len(), file).await;
    let is_asked = || !archive.requests_for("GET /by-key").is_empty();
    wait_until("the queries hang", async || is_asked()).await;

    assert_others_are_served(&fixture, &fixture.open_task("south").await).await;
}

async fn assert_crowd_holds_up_nobody(fixture: &FaultFixture, tasks: &[OpenedTask]) {
    let other = fixture.open_task("south").await;
    fixture.commit_a_payment(&other).await;
    execute_sql(&fixture.fleet.deployment.database_url, SLOW_IN_THE_NORTH).await;
    let crowd = join_all(tasks.iter().cycle().take(CALLERS).map(async |task| {
        loop {
            if fixture.try_pay(task, &new_invoice(), 1).await.is_err() {
                sleep(Duration::from_secs(1)).await;
            }
        }
    }));
    let others = async {
        wait_until("the crowd is being served", async || fixture.bank.effects().len() > 20).await;
        // This one comes behind the crowd's arrival, which takes a debug build seconds.
        fixture.try_pay(&other, &new_invoice(), 1).await.unwrap();
        assert_others_are_served(fixture, &other).await;
    };
    tokio::select! {
        _ = crowd => {}
        () = others => {}
    }
}

/// No call is sent twice, so a refusal for overload would show.
async fn assert_others_are_served(fixture: &FaultFixture, task: &OpenedTask) {
    let paid = within(PROMPTLY_S, "another tenant's write commits", fixture.try_pay(task, &new_invoice(), 1)).await;
    assert_state(&paid.unwrap(), State::Committed);
    within(PROMPTLY_S, "a switch is on", fixture.try_stop()).await.unwrap();

    let invoice = new_invoice();
    fixture.bank.state().loses_reply_to = Some(invoice.clone());
    let lost = within(PROMPTLY_S, "its next write is sent", fixture.try_pay(task, &invoice, 1)).await.unwrap();
    assert_state(&lost, State::Unknown);
    let found = within(2 * PROMPTLY_S, "its lost reply is settled", final_outcome(&fixture.agent, task, &lost)).await;
    assert_state(&found, State::Committed);
}
