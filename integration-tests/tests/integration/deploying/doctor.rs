//! `remit doctor`.

use std::process::Command;

use remit_evidence::service::Service::{self, Executor, PolicyEvaluator, StateResolver};

use crate::support::command::{ServerProcess, run};
use crate::support::database::{execute_sql, url_for_role};
use crate::support::deployment::Deployment;
use crate::support::{BundleFiles, Database};

async fn assert_finds(mut doctor: Command, check: &str, advice: &str) {
    doctor.arg("--json");
    let report = run(doctor).await.exits(1).json();
    let fault = report["checks"].as_array().unwrap().iter().find(|entry| entry["ok"] == false).unwrap();
    let has = |field: &str, text| fault[field].as_str().unwrap().contains(text);
    assert!(has("check", check), "{report:#}");
    assert!(has("detail", advice), "{report:#}");
}

fn with(mut command: Command, name: &str, value: &str) -> Command {
    command.env(name, value);
    command
}

#[tokio::test(flavor = "multi_thread")]
async fn it_passes_a_sound_service_and_says_how_to_mend_each_fault() {
    let mut deployment = Deployment::prepare(Database::Sqlite, BundleFiles::example("refund")).await.start().await;
    for service in Service::ALL {
        run(deployment.doctor(service, service)).await.exits(0).says("0 faults");
    }
    assert!(deployment.system.effects().is_empty());
    let executor = || deployment.doctor(Executor, Executor);
    std::fs::write(deployment.path().join("a-file"), "").unwrap();
    for (name, value, check, advice) in [
        ("REMIT_BUNDLE", "nowhere", "bundle", "name the folder"),
        ("REMIT_KEYRING", "compliance.key", "keyring", "not a keyring"),
        ("REMIT_KEY", "keys/approval.pem", "key", "own key file"),
        ("REMIT_DATABASE", "sqlite:empty", "ledger", "remit migrate"),
        ("REMIT_CHECKPOINTS", "a-file", "checkpoints", "not a folder"),
        ("DESK_TOKEN", "", "desk, for calls", "set the environment variable DESK_TOKEN"),
        ("DESK_URL", "http://127.0.0.1:9", "desk, for lookups", "Check its address"),
    ] {
        assert_finds(with(executor(), name, value), check, advice).await;
    }
    assert_finds(deployment.doctor(Executor, StateResolver), "identity", "registration entry").await;
    deployment.server(PolicyEvaluator).terminate().await;
    deployment.servers.iter_mut().find(|server| server.ready_line.starts_with("policy")).unwrap().wait_for_exit().await;
    assert_finds(deployment.doctor(StateResolver, StateResolver), "peer policy-evaluator", "network policy").await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: set REMIT_TEST_POSTGRES"]
async fn it_finds_rights_that_are_missing_or_needless() {
    let deployment = Deployment::prepare(Database::Postgres, BundleFiles::example("refund")).await.start().await;
    for service in Service::ALL.into_iter().filter(|service| remit_server::wiring::needs_ledger(*service)) {
        run(deployment.doctor(service, service)).await.exits(0).says("ok    rights");
    }
    execute_sql(&deployment.database_url, "GRANT UPDATE (body) ON receipts TO remit_executor").await;
    assert_finds(deployment.doctor(Executor, Executor), "rights", "no need of UPDATE (body, payload) ON receipts")
        .await;
    let connected_to = |url: &str| with(deployment.doctor(Executor, Executor), "REMIT_DATABASE", url);
    assert_finds(connected_to(&deployment.database_url), "rights", "no need of").await;
    assert_finds(
        connected_to(&url_for_role(StateResolver, &deployment.database_url)),
        "rights",
        "lacks DELETE ON actions",
    )
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_restore_is_found_before_the_executor_starts_and_an_empty_folder_cannot_hide_one() {
    let deployment = Deployment::prepare(Database::Sqlite, BundleFiles::example("refund")).await.start().await;
    let backup = Database::Sqlite.copy(&deployment.database_url, deployment.path()).await;
    deployment.refund(&deployment.open_task("queue").await, "pay_1", "30").await.exits(0);
    deployment.verified_states().await;
    assert_finds(
        with(deployment.doctor(Executor, Executor), "REMIT_DATABASE", &backup),
        "checkpoints",
        "remit restore show",
    )
    .await;

    let elsewhere = || with(deployment.serve(Executor, Executor), "REMIT_CHECKPOINTS", "mistyped");
    run(elsewhere()).await.exits(1).says("would go unnoticed");
    ServerProcess::start(with(elsewhere(), "REMIT_TRUST_LEDGER", "true")).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn it_warns_of_a_folder_whose_checkpoints_have_fallen_behind() {
    let deployment = Deployment::prepare(Database::Sqlite, BundleFiles::example("refund")).await.start().await;
    let contract = deployment.open_task("queue").await;
    let checkpoint = deployment.as_person("compliance.key", &["receipts", "checkpoint"]).await.exits(0).stdout;
    std::fs::create_dir(deployment.path().join("behind")).unwrap();
    std::fs::write(deployment.path().join("behind/latest.json"), checkpoint).unwrap();
    deployment.refund(&contract, "pay_1", "30").await.exits(0);

    let doctor =
        async |folder| run(with(deployment.doctor(Executor, Executor), "REMIT_CHECKPOINTS", folder)).await.exits(0);
    tokio::time::sleep(std::time::Duration::from_secs(11)).await;
    doctor("behind").await.says("warn  checkpoint age");
    doctor("checkpoints").await.says("ok    checkpoint age");
}
