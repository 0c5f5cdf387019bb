//! Background jobs that stop working, and stopping a process whose work does not end.

use std::time::Duration;

use remit_evidence::service::Service::{Executor, StateResolver};
use remit_service::jobs::{Job, JobError};
use remit_types::outcome::State;
use serde_json::Value;

use crate::support::command::{ServerProcess, run};
use crate::support::deployment::Deployment;
use crate::support::test_env::refund_arguments;
use crate::support::{BundleFiles, Database, FaultRelay, TestEnv, assert_state, eventually, wait_until};

#[tokio::test(flavor = "multi_thread")]
async fn an_unfit_replica_takes_no_work_and_still_answers_people() {
    let env = TestEnv::refunds(Database::Sqlite).await;
    let task = env.open_task().await;
    let job = Job { name: "self-test", interval: Duration::from_secs(60), deadline: Duration::from_secs(60) };
    let status = env.context(Executor).register_job(job);
    status.report(Err(JobError::Unfit("it has failed".to_owned())));

    let arguments = refund_arguments(&env.new_payment("500.00"), "30").to_string();
    assert!(env.agent.propose(&task.contract, "refund_payment", &arguments, "").await.unwrap_err().is_passing());
    assert!(env.system.effects().is_empty());
    assert!(env.actions_in_state("compliance", State::Committed).await.is_empty());

    status.succeeded();
    assert_state(&env.refund(&task, "30").await, State::Committed);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: set REMIT_TEST_POSTGRES"]
async fn probes_metrics_and_doctor_show_a_job_that_keeps_failing() {
    let deployment = Deployment::prepare(Database::Postgres, BundleFiles::example("refund")).await;
    deployment.migrate().await;
    let mut url: url::Url = deployment.database_url.parse().unwrap();
    let database = url.socket_addrs(|| None).unwrap()[0];
    let relay = FaultRelay::to(database).await;
    url.set_port(Some(relay.address.port())).unwrap();
    let mut serve = deployment.serve(Executor, Executor);
    serve.env("REMIT_DATABASE", url.as_str());
    let executor = ServerProcess::start(serve).await;
    let doctor = async || {
        let mut doctor = deployment.doctor(Executor, Executor);
        doctor.env("REMIT_STATUS_LISTEN", executor.ready_value("status"));
        run(doctor).await
    };
    let until_ready_says = async |code: u16| {
        let says = async || Some(executor.get_status("/ready").await).filter(|response| response.status() == code);
        serde_json::from_str::<Value>(&eventually("readiness changes", says).await.text().await.unwrap()).unwrap()
    };
    doctor().await.says("ok    job checkpoints");

    relay.point_nowhere();
    relay.cut();
    let readiness = until_ready_says(503).await;
    assert!(readiness["problem"].as_str().unwrap().starts_with("the job `"), "{readiness}");
    assert_eq!(executor.get_status("/live").await.status(), 200);
    let has_failed = async || (executor.metric_sum(&["remit_job_working", "checkpoints"]).await == 0.0).then_some(());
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
    let mut deployment = Deployment::prepare(Database::Sqlite, BundleFiles::example("refund")).await;
    deployment.variables.push(("REMIT_STOP_WITHIN", "1".to_owned()));
    let mut deployment = deployment.start().await;
    let contract = deployment.open_task("queue").await;
    let asked_before = deployment.system.state().requests.len();
    deployment.system.state().read_delay = Duration::from_secs(60);
    let arguments = refund_arguments("pay_1", "30").to_string();
    let args = ["propose", "refund_payment", "--contract", &contract, "--args", &arguments];
    let proposal = tokio::spawn(run(deployment.command("agent/support", &args)));
    wait_until("a lookup hangs", async || deployment.system.state().requests.len() > asked_before).await;

    deployment.server(StateResolver).terminate().await;
    let resolver =
        deployment.servers.iter_mut().find(|server| server.ready_line.starts_with("state-resolver")).unwrap();
    assert_eq!(eventually("it ends", async || resolver.child.try_wait().unwrap()).await.code(), Some(1));
    assert!(resolver.log().contains("some work did not finish in 1s"), "{}", resolver.log());
    proposal.await.unwrap().exits(1);
}
