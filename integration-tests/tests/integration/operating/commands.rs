//! The commands for operators and auditors, against a `remit dev`.

use std::fs;

use crate::support::dev_project::{DevProject, DevTask};
use crate::support::{BundleFiles, Database, ScriptedReply};

#[tokio::test(flavor = "multi_thread")]
async fn an_operator_gets_through_a_night_with_the_command() {
    let dev = DevProject::new(Database::Sqlite).await;
    let _server = dev.start().await;
    let DevTask { task, contract } = dev.open_task().await;
    dev.system.state().outage = Some("/refunds");
    dev.system.queue_reply(ScriptedReply::after_applying(504));
    let action = dev.refund(&contract, "1", "40", &["--json"]).await.exits(5).field("action");

    dev.run("action list --as operator", &[]).await.exits(0).says(&action).says(&dev.system.idempotency_keys()[0]);
    dev.run("stop on --tool refund --as operator --reason x", &[]).await.exits(1).says("has no tool refund");
    dev.run("stop on --tool refund_payment --as operator", &[]).await.exits(2).says("--reason");
    dev.run("stop on --tool refund_payment --as operator --reason", &["bank\u{1b}[2J"]).await.exits(0);
    dev.run("stop list --as auditor", &[]).await.exits(0).says(r"bank\u{1b}[2J");
    dev.refund(&contract, "2", "40", &[]).await.exits(3).says("stopped");
    dev.run("action show --as operator --contract", &[&contract, &action]).await.exits(5).says("idempotency key");
    let resolve = "action resolve --as operator --evidence statement";
    dev.run(resolve, &[&action, "committed"]).await.exits(1).says("This is final").says("nothing was resolved");
    dev.run(resolve, &[&action, "committed", "--yes"]).await.exits(0).says("--reference");
    dev.run("explain --as auditor", &[&action]).await.exits(0).says("committed, by operator").says("statement");
    dev.run("action list --as operator", &[]).await.exits(0).says("no action");

    dev.run("budget show refunds_per_day --as operator", &[]).await.exits(1).says("kept per [principal]");
    dev.run("budget show refunds_per_day --per queue --as operator", &[]).await.exits(0).says("560.00 GBP left");
    let calls = [task.as_str(), "refund_payment.budget.calls", "1"];
    dev.run("budget replenish --as operator --reason x", &calls).await.exits(0).says("5 left");
    dev.run("task revoke --as operator --reason x", &[&task]).await.exits(0);
    dev.run("receipts erase --as operator --reason x --task", &[&task]).await.exits(1).says("nothing was erased");
    dev.run("receipts erase --as operator --reason x --yes --task", &[&task]).await.exits(0).says("1 task");
    dev.run("reviews list --as operator", &[]).await.exits(0).says("no review is open");
}

#[tokio::test(flavor = "multi_thread")]
async fn an_auditor_holds_exports_and_proofs_against_a_checkpoint() {
    let dev = DevProject::new(Database::Sqlite).await;
    let _server = dev.start().await;
    let contract = dev.open_task().await.contract;
    let keep =
        async |name, words: &str| dev.write_file(name, &dev.run(words, &["--as", "auditor"]).await.exits(0).stdout);
    keep("early.jsonl", "receipts export").await;
    let action = dev.refund(&contract, "1", "40", &["--json"]).await.exits(0).field("action");
    let first = fs::read_to_string(dev.folder.path().join("early.jsonl")).unwrap().lines().last().unwrap().to_owned();
    dev.write_file("kept.json", &format!("{first}\n{}", dev.run("receipts checkpoint --as auditor", &[]).await.stdout));
    dev.refund(&contract, "2", "40", &[]).await.exits(0);
    keep("late.jsonl", "receipts export").await;
    keep("proof.jsonl", &format!("receipts prove {action} --checkpoint kept.json")).await;
    dev.write_file("empty.json", "");

    for (words, code, says) in [
        ("late.jsonl --checkpoint kept.json", 0, "2 checkpoints kept elsewhere"),
        ("early.jsonl", 0, "only its own checkpoint"),
        ("early.jsonl --checkpoint kept.json", 1, "does not verify"),
        ("late.jsonl --checkpoint empty.json", 1, "is empty"),
        ("proof.jsonl --excerpt --checkpoint kept.json", 0, "verified 1 receipt "),
        ("proof.jsonl", 1, "--excerpt"),
    ] {
        dev.run(&format!("receipts verify {words}"), &[]).await.exits(code).says(says);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_ledger_that_was_lost_is_noticed() {
    let dev = DevProject::new(Database::Sqlite).await;
    let server = dev.start().await;
    dev.refund(&dev.open_task().await.contract, "1", "40", &[]).await.exits(0);
    dev.run("restore show --as operator", &[]).await.exits(0).says("takes writes");
    dev.run("receipts checkpoint --as operator", &[]).await.exits(0);
    drop(server);
    let files = fs::read_dir(dev.folder.path().join(".remit")).unwrap().map(|entry| entry.unwrap());
    for file in files.filter(|file| file.file_name().to_string_lossy().starts_with("ledger")) {
        fs::remove_file(file.path()).unwrap();
    }

    let _server = dev.start().await;
    dev.run("restore show --as operator", &[]).await.exits(0).says("2 receipts");
    dev.run("restore accept --as operator --reason x", &[]).await.exits(1).says("still on hold");
    dev.run("restore accept --as operator --reason x --yes", &[]).await.exits(0);
    dev.refund(&dev.open_task().await.contract, "2", "40", &[]).await.exits(0);
    dev.write_file("export.jsonl", &dev.run("receipts export --as auditor", &[]).await.stdout);
    dev.run("receipts verify export.jsonl", &[]).await.exits(0).says("lost in a restore: the log had 2 receipts");
}

#[tokio::test(flavor = "multi_thread")]
async fn breaking_glass_raises_an_alert() {
    let dev = DevProject::new(Database::Sqlite).await;
    let profile = "profile: look\nlifetime_s: 60\nemergency: {by: operator}\n\
                   tools: {read_ticket: {args: {ticket_id: {any: true}}, budget: {calls: 1}}}";
    BundleFiles::new([("profiles/look.yaml", profile)]).write(dev.folder.path());
    let server = dev.start().await;
    let contract =
        dev.run("task break-glass look --as operator --reason outage --json", &[]).await.exits(0).field("contract");
    let read = ["--contract", &contract, "--args", r#"{"ticket_id": "T-1"}"#];
    dev.run("propose read_ticket --as agent/support", &read).await.exits(3).says("invalid_contract");
    dev.run("propose read_ticket --as operator", &read).await.exits(0).says("Hello");
    dev.run("reviews list --as auditor", &[]).await.exits(0).says("operator opened `look`, and said: outage");
    assert!(server.log().contains("alert=break_glass"), "{}", server.log());
}
