//! The files that 7648ace wrote beside its ledger.

use std::fs;

use remit_guard::{Halt, Journal};
use serde_json::Value;
use sqlx::AnyPool;

use super::snapshot::{RUN_DATE, payment, put_invoice, stored, write_keys};
use crate::support::command::{remit, run};
use crate::support::database::execute_sql;
use crate::support::deployment::Deployment;
use crate::support::{BundleFiles, Database};

#[tokio::test]
async fn a_released_export_verifies() {
    let checkpoint = fs::read_dir(stored("sqlite/checkpoints")).unwrap().next().unwrap().unwrap().path();
    let mut verify = remit(&stored(""), &["receipts", "verify", "export.jsonl", "--keyring", "keyring.json"]);
    verify.arg("--checkpoint").arg(checkpoint);
    run(verify).await.exits(0).says("verified 29 receipts of released").says("1 checkpoint kept elsewhere");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_released_pack_is_served_with_a_released_keyring() {
    let mut deployment = Deployment::prepare(Database::Sqlite, BundleFiles::refunds()).await;
    write_keys(&deployment.path().join("keys"));
    deployment.variables = vec![("REMIT_BUNDLE", stored("bundle.json").display().to_string())];
    put_invoice(&deployment.system, "INV-1");
    let deployment = deployment.start().await;

    let mut open = deployment.command("accounts", &["task", "open", "pay", "--workload", "agent/payer", "--json"]);
    open.args(["--principal", "clerk", "--input", "supplier_id=S-1", "--input", &format!("run_date={RUN_DATE}")]);
    let contract = run(open).await.exits(0).field("contract");
    let pay = async |amount| {
        let arguments = payment("INV-1", amount).to_string();
        let args = ["propose", "pay_invoice", "--contract", &contract, "--args", &arguments];
        run(deployment.command("agent/payer", &args)).await
    };
    pay("1260").await.exits(3).says("policies.ceiling");
    pay("40").await.exits(0);
    assert_eq!(deployment.system.refunded(), [4_000]);
}

#[tokio::test]
async fn a_released_journal_still_knows_what_was_done_and_what_was_closed() {
    let folder = tempfile::tempdir().unwrap();
    let url = Database::Sqlite.create(folder.path()).await;
    execute_sql(&url, &fs::read_to_string(stored("guard/journal.sql")).unwrap()).await;
    let journal = Journal::open(AnyPool::connect(&url).await.unwrap()).await.unwrap();
    let work: Value = serde_json::from_slice(&fs::read(stored("guard/work.json")).unwrap()).unwrap();

    let done = journal.reconcile(work["done"]["key"].as_str().unwrap()).await.unwrap();
    assert_eq!(done.action, work["done"]["action"]);
    assert_eq!(done.result["id"], done.action.replace("act_", "pay_"));
    match journal.reconcile(work["closed"]["key"].as_str().unwrap()).await {
        Err(Halt::Closed { why, .. }) => assert_eq!(why, "this does not fit the limit `pence a day`"),
        other => panic!("{other:?}"),
    }
}
