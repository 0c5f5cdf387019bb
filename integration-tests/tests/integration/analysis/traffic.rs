//! `remit unused`, `remit replay` and `remit shadow`.

use serde_json::{Value, json};

use super::{refund_example, run_in_examples, write_to_temp};
use crate::support::command::{CommandOutput, ServerProcess, remit, set_system_variables};
use crate::support::dev_project::{DevProject, DevTask};
use crate::support::http_client::client_builder;
use crate::support::test_env::refund_arguments;
use crate::support::{BundleFiles, Database, MockSystem, wait_until};

/// One task that completes after a denial and two refunds, and one that only meets denials.
async fn history(dev: &DevProject) -> ServerProcess {
    let server = dev.start().await;
    dev.system.put("/payments/9", json!({"customer": "c-2", "unrefunded": "500.00", "card": "4000-0566"}));
    let DevTask { task, contract } = dev.open_task().await;
    dev.refund(&contract, "1", "300", &[]).await.exits(3);
    dev.refund(&contract, "1", "40", &[]).await.exits(0);
    dev.refund(&contract, "2", "20", &[]).await.exits(0);
    dev.run("task complete --as helpdesk", &[&task]).await.exits(0);
    let contract = dev.open_task().await.contract;
    for amount in ["1", "2", "3"] {
        dev.refund(&contract, "9", amount, &[]).await.exits(3);
    }
    server
}

async fn export(dev: &DevProject) -> String {
    let export = dev.run("receipts export --as auditor", &[]).await.exits(0).stdout;
    dev.write_file("receipts.jsonl", &export);
    export
}

async fn replay(dev: &DevProject, candidate: &BundleFiles) -> CommandOutput {
    let (_folder, path) = write_to_temp(candidate);
    run_in_examples("replay", &[&path, dev.folder.path().join("receipts.jsonl").to_str().unwrap()]).await
}

#[tokio::test]
async fn unused_proposes_limits_that_what_happened_still_fits() {
    let dev = DevProject::new(Database::Sqlite).await;
    let _server = history(&dev).await;
    export(&dev).await;
    let found = dev.run("unused . receipts.jsonl --json", &[]).await.exits(0).json();
    let profile = &found["profiles"][0];
    assert_eq!([&profile["tasks"], &profile["never_called"]], [&json!(2), &json!(["read_ticket"])]);
    let yaml = profile["yaml"].as_str().unwrap();
    for line in
        ["max: 60 GBP", r#"one_of: ["charged_twice"]"#, "calls: 3", "sum_amount: 90 GBP", "# remove read_ticket"]
    {
        assert!(yaml.contains(line), "{yaml}");
    }
    let output = dev
        .run("unused . receipts.jsonl", &[])
        .await
        .exits(0)
        .says("3 denials, by refund_payment.args.payment_id.where");
    output.says("refund_payment.args.amount.max denied in 1 task, of which 1 completed");

    let tighter = refund_example()
        .set("profiles.refund.tools.refund_payment.args.amount.max", "60 GBP")
        .set("profiles.refund.tools.refund_payment.budget", "{calls: 3, sum_amount: 90 GBP}");
    replay(&dev, &tighter).await.exits(0).says("6 unchanged, 0 changed, 0 in doubt");
}

#[tokio::test]
async fn replay_finds_each_outcome_that_would_change() {
    let dev = DevProject::new(Database::Sqlite).await;
    let _server = history(&dev).await;
    assert!(!export(&dev).await.contains("4000-0566"), "a field that no rule read was kept");
    let effects = dev.system.effects().len();

    let candidate = refund_example().set("profiles.refund.tools.refund_payment.args.amount.max", "30");
    let output = replay(&dev, &candidate).await.exits(1).says("5 unchanged, 1 changed");
    output.says("was allowed, and would be denied by refund_payment.args.amount.max");
    let candidate = refund_example().set("profiles.refund.tools.refund_payment.budget.sum_amount", "50");
    let output = replay(&dev, &candidate).await.exits(1).says("5 unchanged");
    output.says("would be denied by refund_payment.budget.sum_amount");
    let candidate = refund_example().set("profiles.refund.tools.refund_payment.approval.when", "cost > 30");
    let output = replay(&dev, &candidate).await.exits(1);
    output.says("would be held for approval by refund_payment.approval");
    let candidate = refund_example()
        .set("profiles.refund.tools.refund_payment.args.payment_id.where", "payment(payment_id).payer == customer");
    let output = replay(&dev, &candidate).await;
    output.exits(1).says("it needs more of the lookup `payment` than was recorded");
    for (path, value, missing) in [
        ("profiles.refund.bindings.customer", "ticket.agent", "the binding `customer`"),
        ("lookups.payment.get", "/charges/{payment_id}", "the lookup `payment`"),
        ("tools.read_ticket.returns.fields", "[message, card]", "the field `card` of `read_ticket`"),
    ] {
        replay(&dev, &refund_example().set(path, value))
            .await
            .exits(1)
            .says(&format!("{missing} was not recorded"))
            .says("6 in doubt");
    }
    assert_eq!(dev.system.effects().len(), effects);
}

#[tokio::test]
async fn replay_votes_as_the_approvers_did() {
    let dev = DevProject::new(Database::Sqlite).await;
    let _server = dev.start().await;
    let contract = dev.open_task().await.contract;
    for (payment, verb) in [("1", "approve"), ("2", "reject"), ("3", "approve")] {
        let action = dev.refund(&contract, payment, "230", &["--json"]).await.field("action");
        dev.run(&format!("approvals {verb} {action} --as supervisor --yes"), &[]).await.exits(0);
        let show = format!("action show {action} --as agent/support --json --contract");
        let is_open = |state: String| ["pending_approval", "executing"].contains(&&*state);
        wait_until("it settles", async || !is_open(dev.run(&show, &[&contract]).await.field("state"))).await;
    }
    dev.refund(&contract, "4", "150", &[]).await.exits(3);
    export(&dev).await;
    replay(&dev, &refund_example()).await.exits(0).says("4 unchanged");
    let candidate = refund_example().set("budgets.refunds_per_day.sum_amount", "610 GBP");
    replay(&dev, &candidate).await.exits(1).says("and would be allowed").says("3 unchanged");
    let candidate = refund_example()
        .remove("profiles.refund.tools.refund_payment.approval.valid_for")
        .add("profiles.refund.tools.refund_payment.approval.quorum", "2");
    let output = replay(&dev, &candidate).await.exits(1);
    output.says(
        "2 calls of refund_payment: was allowed, and would be held for approval by refund_payment.approval, even",
    );
}

#[tokio::test]
async fn what_is_no_whole_export_is_refused() {
    let dev = DevProject::new(Database::Sqlite).await;
    let _server = history(&dev).await;
    dev.write_file("cut.jsonl", &String::from_iter(export(&dev).await.split_inclusive('\n').take(4)));
    for command in ["unused", "replay"] {
        dev.run(command, &[".", "cut.jsonl"]).await.exits(1).says("cut short");
        run_in_examples(command, &["refund", "README.md"])
            .await
            .exits(1)
            .says("README.md:1 is not from `remit receipts export`");
    }
}

#[tokio::test]
async fn a_shadow_judges_mirrored_calls_and_sends_none() {
    let system = MockSystem::start().await;
    let (folder, _) = write_to_temp(&refund_example());
    system.put("/tickets/T-1", json!({"customer": "c-1"}));
    for (id, customer) in [(1, "c-1"), (2, "c-1"), (3, "c-1"), (4, "c-1"), (9, "c-2")] {
        system.put(&format!("/payments/{id}"), json!({"customer": customer, "unrefunded": "500.00"}));
    }
    let mut command = remit(folder.path(), &["shadow", ".", "--token", "mirror"]);
    set_system_variables(&mut command, &system, &["DESK_URL", "DESK_READ_TOKEN"]);
    let server = ServerProcess::start(command).await;
    let client = client_builder().build().unwrap();
    let send = async |token: &str, payment: &str, amount: &str| {
        let call = json!({"task": "run-1", "profile": "refund", "principal": "queue", "inputs": {"ticket_id": "T-1"},
                          "tool": "refund_payment", "args": refund_arguments(payment, amount)});
        let request = client.post(&server.ready_line).bearer_auth(token).header("content-type", "application/json");
        request.body(call.to_string()).send().await.unwrap()
    };
    let cases = [
        ("1", "200", "allowed", None),
        ("9", "10", "denied", Some("refund_payment.args.payment_id.where")),
        ("2", "240", "needs_approval", Some("refund_payment.approval")),
        ("1", "200", "repeat", None),
        ("3", "200", "denied", Some("budgets.refunds_per_day.sum_amount")),
    ];
    for (payment, amount, verdict, rule) in cases {
        let answer: Value = serde_json::from_str(&send("mirror", payment, amount).await.text().await.unwrap()).unwrap();
        assert_eq!(answer["verdict"].as_str(), Some(verdict), "{answer}");
        assert_eq!(answer["rule"].as_str(), rule, "{answer}");
    }
    assert_eq!(send("guess", "4", "1").await.status(), 401);
    assert!(system.effects().is_empty());
}

#[tokio::test]
async fn a_shadow_sends_no_lookup_that_might_write() {
    let posted_lookup =
        refund_example().remove("lookups.payment.get").add("lookups.payment.post", "/payments/{payment_id}");
    let writing_token =
        refund_example().add("systems.other", "{http: 'https://x.example', lookup_bearer: {env: DESK_TOKEN}}");
    for (files, problem) in [(posted_lookup, "--allow-lookup payment"), (writing_token, "of its own")] {
        let (_folder, path) = write_to_temp(&files);
        run_in_examples("shadow --token mirror", &[&path]).await.exits(1).says(problem);
    }
}
