//! Background jobs that stop working, and stopping a process whose work does not end.

use std::time::Duration;

use remit_contract::State;
use remit_evidence::Service::{Executor, StateResolver};
use remit_stage::{Job, JobError};
use serde_json::Value;

use crate::support::command::{Server, run};
use crate::support::deployment::Deployment;
use crate::support::world::refund;
use crate::support::{Database, Files, Relay, World, assert_state, eventually};

#[tokio::test(flavor = "multi_thread")]
async fn an_unfit_replica_takes_no_work_and_still_answers_people() {
    let world = World::refunds(Database::Sqlite).await;
    let task = world.open().await;
    let job = Job { name: "self-test", interval: Duration::from_secs(60), deadline: Duration::from_secs(60) };
    let status = world.context(Executor).job_status(job);
    status.report(Err(JobError::Unfit("it has failed".to_owned())));

    let arguments = refund(&world.payment("500.00"), "30").to_string();
    assert!(world.agent.propose(&task.contract, "refund_payment", &arguments, "").await.unwrap_err().is_passing());
    assert!(world.desk.effects().is_empty());
    assert!(world.listed("compliance", State::Committed).await.is_empty());

    status.succeeded();
    assert_state(&world.refund(&task, "30").await, State::Committed);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: set REMIT_TEST_POSTGRES"]
async fn probes_metrics_and_doctor_show_a_job_that_keeps_failing() {
    let deployment = Deployment::prepare(Database::Postgres, Files::example("refund")).await;
    deployment.migrate().await;
    let mut url: url::Url = deployment.database.parse().unwrap();
    let database = url.socket_addrs(|| None).unwrap()[0];
    let relay = Relay::to(database).await;
    url.set_port(Some(relay.address.port())).unwrap();
    let mut serve = deployment.serve(Executor, Executor);
    serve.env("REMIT_DATABASE", url.as_str());
    let executor = Server::start(serve).await;
    let doctor = async || {
        let mut doctor = deployment.doctor(Executor, Executor);
        doctor.env("REMIT_STATUS_LISTEN", executor.named("status"));
        run(doctor).await
    };
    let until_ready_says = async |code: u16| {
        let says = async || Some(executor.status("/ready").await).filter(|response| response.status() == code);
        serde_json::from_str::<Value>(&eventually("readiness changes", says).await.text().await.unwrap()).unwrap()
    };
    doctor().await.says("ok    job checkpoints");

    relay.point_nowhere();
    relay.cut();
    let readiness = until_ready_says(503).await;
    assert!(readiness["problem"].as_str().unwrap().starts_with("the job `"), "{readiness}");
    assert_eq!(executor.status("/live").await.status(), 200);
    let has_failed = async || (executor.metric(&["remit_job_working", "checkpoints"]).await == 0.0).then_some(());
    eventually("the metric shows it", has_failed).await;
    doctor().await.exits(1).says("FAULT job checkpoints");
    let log = executor.log();
    let warnings = log.lines().filter(|line| line.contains("a job has failed") && line.contains("checkpoints"));
    assert!((1..=2).contains(&warnings.count()), "{log}");

    relay.point_at(database);
    until_ready_says(200).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_process_ends_at_its_deadline_though_a_call_is_stuck() {
    let mut deployment = Deployment::prepare(Database::Sqlite, Files::example("refund")).await;
    deployment.variables.push(("REMIT_STOP_WITHIN", "1".to_owned()));
    let mut deployment = deployment.start().await;
    let contract = deployment.open("queue").await;
    let asked_before = deployment.desk.books().requests.len();
    deployment.desk.books().read_delay = Duration::from_secs(60);
    let arguments = refund("pay_1", "30").to_string();
    let words = ["propose", "refund_payment", "--contract", &contract, "--args", &arguments];
    let proposal = tokio::spawn(run(deployment.command("agent/support", &words)));
    eventually("a lookup hangs", async || (deployment.desk.books().requests.len() > asked_before).then_some(())).await;

    deployment.server(StateResolver).tell_to_stop().await;
    let resolver = deployment.servers.iter_mut().find(|server| server.ready.starts_with("state-resolver")).unwrap();
    assert_eq!(eventually("it ends", async || resolver.child.try_wait().unwrap()).await.code(), Some(1));
    assert!(resolver.log().contains("some work did not finish in 1s"), "{}", resolver.log());
    proposal.await.unwrap().exits(1);
}
