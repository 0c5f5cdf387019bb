//! The `remit` command against a `remit dev`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::command::{remit, run};
use crate::support::dev_project::{DevProject, DevTask};
use crate::support::{BundleFiles, Database, ScriptedReply, eventually};

on_both_ledgers!(a_waiting_action_survives_a_kill_and_runs_once_approved);

async fn a_waiting_action_survives_a_kill_and_runs_once_approved(database: Database) {
    let dev = DevProject::new(database).await;
    let server = dev.start().await;
    let contract = dev.open_task().await.contract;
    let action = dev
        .refund(&contract, "1", "230", &["--json", "--why", "urgent\u{1b}[2J\u{202e}"])
        .await
        .exits(4)
        .field("action");
    drop(server);
    dev.run("approvals list --as supervisor", &[]).await.exits(1).says("cannot reach Remit");

    let _server = dev.start().await;
    dev.run("approvals list --as intern", &[]).await.exits(0).says("nothing is waiting");
    dev.run("approvals list --as supervisor", &[]).await.exits(0).says("230.00 GBP").says(r"urgent\u{1b}[2J\u{202e}");
    dev.run("approvals approve --as supervisor", &[&action])
        .await
        .exits(1)
        .says("cannot be undone")
        .says("no vote was cast");
    dev.run("approvals approve --yes --as intern", &[&action]).await.exits(1).says("no say");
    dev.run("approvals approve --yes --as supervisor", &[&action]).await.exits(0);
    let show = async || {
        Some(dev.run("action show --as agent/support", &[&action, "--contract", &contract]).await)
            .filter(|output| output.code != 4)
    };
    eventually("it has run", show).await.exits(0).says("committed");
    assert_eq!(dev.system.refunded(), [23_000]);
}

#[tokio::test(flavor = "multi_thread")]
async fn each_outcome_has_its_exit_code_and_reads_plainly() {
    let dev = DevProject::new(Database::Sqlite).await;
    let _server = dev.start().await;
    let DevTask { task, contract } = dev.open_task().await;
    dev.refund(&contract, "1", "40", &[]).await.exits(0).says(r#"{"id":"fx_1"}"#);
    dev.refund(&contract, "1", "40", &[]).await.exits(0).says("replayed");
    let denied = dev.refund(&contract, "2", "900", &["--json"]).await.exits(3).field("action");
    dev.system.state().outage = Some("/refunds");
    for (payment, status, code) in [("2", 422, 6), ("3", 504, 5), ("4", 202, 4)] {
        dev.system.queue_reply(ScriptedReply::without_applying(status));
        dev.refund(&contract, payment, "10", &[]).await.exits(code);
    }
    dev.run("explain --as auditor", &[&denied]).await.exits(0).says("max: 240.00 GBP").says(r#"amount = "900.00 GBP""#);
    dev.run("explain --as supervisor", &[&denied]).await.exits(1).says("an auditor");

    let shown = dev.run("task show --as operator --json", &[&task]).await.exits(0).json();
    assert_eq!(shown["contract"].as_object().unwrap().len(), 14);
    assert_eq!(shown["bindings"], json!({"customer": "c-1"}));
    dev.run("task show --as helpdesk", &[&task])
        .await
        .exits(0)
        .says("14 recovery and evidence")
        .says("540.00 GBP left");
    dev.run("task show --as agent/support", &[&task]).await.exits(1);
    dev.run("task complete --as helpdesk", &[&task]).await.exits(0).says("is completed");
    dev.refund(&contract, "1", "40", &[]).await.exits(3).says("task_ended");
}

#[tokio::test(flavor = "multi_thread")]
async fn an_export_verifies_offline_as_people_save_it() {
    let dev = DevProject::new(Database::Sqlite).await;
    let server = dev.start().await;
    dev.refund(&dev.open_task().await.contract, "1", "40", &[]).await.exits(0);
    let export = dev.run("receipts export --as auditor", &[]).await.exits(0).stdout;
    drop(server);
    let without_checkpoint = export.lines().take(2).collect::<Vec<_>>().join("\n");
    for (text, code, words) in [
        (export.clone(), 0, "verified 2 receipts"),
        (format!("\u{feff}{}\r\n", export.replace('\n', "\r\n")), 0, "verified 2 receipts"),
        (export.replace("40.00", "4.00"), 1, "export.jsonl:2 does not verify"),
        (without_checkpoint, 1, "no checkpoint"),
        (String::new(), 1, "no checkpoint"),
    ] {
        fs::write(dev.folder.path().join("export.jsonl"), text).unwrap();
        dev.run("receipts verify export.jsonl", &[]).await.exits(code).says(words);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_wrong_call_says_what_to_do() {
    let dev = DevProject::new(Database::Sqlite).await;
    dev.run("approvals list --as ana", &[]).await.exits(1).says("no `remit dev` has run");
    dev.run("dev .", &[]).await.exits(1).says("set the environment variable DESK_URL");
    let _server = dev.start().await;
    dev.run("dev .", &[]).await.exits(1).says("another `remit dev`");
    assert_eq!(fs::metadata(dev.folder.path().join(".remit")).unwrap().permissions().mode() & 0o777, 0o700);

    dev.run("approvals list", &[]).await.exits(2).says("--as NAME");
    dev.run("approvals list --as ana --peer approval=localhost:1", &[]).await.exits(2).says("only with `remit dev`");
    let open = "task open refund --as helpdesk --workload agent/support --principal queue";
    dev.run(open, &[]).await.exits(1).says("`ticket_id` is missing");
    dev.run(open, &["--input", "ticket_id"]).await.exits(2).says("has no value");
    dev.run(open, &["--input", "ticket_id=T-2", "--json"]).await.exits(1).says(r#"{"error":"#);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_broken_bundle_starts_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let misspelled = "\
profile: refund
lifetime_s: 60
tools:
  read_ticket:
    args: {ticket_id: {any: true}}
    budget: {calls: 3}
    aproval: {by: refund_approver}";
    BundleFiles::refunds().with_file("profiles/refund.yaml", misspelled).write(folder.path());
    for command in ["check", "dev"] {
        run(remit(folder.path(), &[command, "."]))
            .await
            .exits(1)
            .says("profiles/refund.yaml:7")
            .says("did you mean `approval`?");
    }
    assert_eq!(run(remit(folder.path(), &["check", "--json"])).await.exits(1).json()["faults"][0]["line"], 7);
    assert!(!folder.path().join(".remit").exists());
}

#[tokio::test(flavor = "multi_thread")]
async fn the_demo_needs_nothing_and_leaves_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = remit(folder.path(), &["demo"]);
    command.env("TMPDIR", folder.path());
    let output = run(command)
        .await
        .exits(0)
        .says("= committed, replayed")
        .says("= denied: budget_exhausted")
        .says("= verified 8 receipts");
    output.says("3 refunds: 40.00 on pay_41, 230.00 on pay_42, 200.00 on pay_43.");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_approver_sees_all_of_a_long_argument() {
    let dev = DevProject::new(Database::Sqlite).await;
    BundleFiles::refunds()
        .set("tools.refund_payment.args.reason", "text")
        .set("profiles.refund.tools.refund_payment.args.reason", "{any: true}")
        .write(dev.folder.path());
    let _server = dev.start().await;
    let contract = dev.open_task().await.contract;
    let reason = "Thank you. ".repeat(5_000) + "https://elsewhere.example";
    let arguments = json!({"payment_id": "1", "amount": 230, "reason": reason}).to_string();
    dev.run("propose refund_payment --as agent/support --args", &[&arguments, "--contract", &contract]).await.exits(4);
    dev.run("approvals list --as supervisor", &[]).await.exits(0).says(&reason);
}
