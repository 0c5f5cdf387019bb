//! `remit blast-radius` and `remit drill`.

use std::fs;

use serde_json::{Value, json};

use super::{refund_example, run_in_examples, write_to_temp};
use crate::support::command::{remit, run, set_system_variables};
use crate::support::paths::{examples_folder, repository_root};
use crate::support::{BundleFiles, MockSystem};

async fn worst_case(files: &BundleFiles) -> Value {
    let (_folder, path) = write_to_temp(files);
    run_in_examples("blast-radius --json", &[&path, "refund"]).await.exits(0).json()
}

#[tokio::test]
async fn each_column_names_the_rule_that_sets_it() {
    let files = refund_example()
        .set("budgets.refunds_per_day.calls", "50")
        .set("budgets.refunds_per_day.sum_amount", "9000 GBP")
        .set("profiles.refund.tools.refund_payment.budget", "{calls: 4, sum_amount: 900}");
    let report = worst_case(&files).await;
    let money = |column: &Value| (column["money"]["GBP"].clone(), column["set_by"]["GBP"].clone());
    assert_eq!(money(&report), (json!("900.00"), json!(["refund_payment.budget.sum_amount"])));
    assert_eq!(
        money(&report["unattended"]),
        (json!("800.00"), json!(["refund_payment.approval", "refund_payment.budget.calls"]))
    );
    assert_eq!(money(&report["daily"]), (json!("9000.00"), json!(["budgets.refunds_per_day.sum_amount"])));
    assert_eq!([&report["rows"], &report["daily"]["rows"]], [&json!(3), &json!("unbounded")]);
    assert_eq!([&report["bytes_sent"], &report["irreversible"]], [&json!("unmetered"), &json!(["refund_payment"])]);
}

#[tokio::test]
async fn a_share_that_the_model_picks_bounds_no_day() {
    let report = worst_case(&refund_example().set("budgets.refunds_per_day.per", "[args.payment_id]")).await;
    assert_eq!([&report["money"]["GBP"], &report["daily"]["money"]["GBP"]], ["1000.00", "unbounded"]);
}

#[tokio::test]
async fn what_the_model_chooses_is_pointed_out_and_a_binding_may_name_many_objects() {
    let files = refund_example()
        .set("profiles.refund.tools.read_ticket.args.ticket_id", "{any: true}")
        .set("tools.refund_payment.object", "[{a: task.customer}]");
    let report = worst_case(&files).await;
    assert_eq!(
        [&report["free_arguments"], &report["objects"]],
        [&json!(["read_ticket.args.ticket_id"]), &json!("unbounded")]
    );
}

#[tokio::test]
async fn a_limit_that_is_bound_is_read_from_the_system() {
    let files = refund_example().add("profiles.refund.bindings.cap", "ticket.cap");
    let (folder, path) = write_to_temp(&files.set("profiles.refund.tools.refund_payment.budget.sum_amount", "cap"));
    run_in_examples("blast-radius", &[&path, "refund"]).await.exits(0).says("600.00 GBP").says("Pass --input");

    let system = MockSystem::start().await;
    system.put("/tickets/T-1", json!({"customer": "c-1", "cap": "75.50"}));
    let mut command = remit(folder.path(), &["blast-radius", ".", "refund", "--input", "ticket_id=T-1", "--json"]);
    set_system_variables(&mut command, &system, &["DESK_URL", "DESK_READ_TOKEN"]);
    assert_eq!(run(command).await.exits(0).json()["money"], json!({"GBP": "75.50"}));
}

#[tokio::test]
async fn a_bundle_s_words_stay_words_in_markdown() {
    let files = refund_example().set("tools.refund_payment.effects.0", "'<img src=x> @team | [a](https://x.example)'");
    let (_folder, path) = write_to_temp(&files);
    let words = r"\<img src=x\> @<!---->team \| \[a\](https<!---->://x.example)";
    run_in_examples("blast-radius --markdown", &[&path, "refund"])
        .await
        .exits(0)
        .says("| money, GBP | 600.00 GBP |")
        .says(words);
}

#[tokio::test]
async fn the_readme_shows_a_real_report() {
    let report = run_in_examples("blast-radius refund refund", &[]).await.exits(0).stdout;
    assert!(fs::read_to_string(repository_root().join("README.md")).unwrap().contains(&report), "{report}");
}

/// No variable is set, so it could reach no system if it tried.
async fn drill(example: &str, calls: &str) {
    let found = run_in_examples("drill --json", &[example, "--calls", calls]).await.exits(0).json();
    let profiles = found["profiles"].as_array().unwrap();
    assert_eq!(profiles.len(), fs::read_dir(examples_folder().join(example).join("profiles")).unwrap().count());
    for figure in profiles.iter().flat_map(|profile| profile["figures"].as_array().unwrap()) {
        let verdict = figure["verdict"].as_str().unwrap();
        let excuse = match (example, figure["measure"].as_str().unwrap(), figure["column"].as_str().unwrap()) {
            ("coding-agent", ..) => "Raise --calls",
            ("payment-service", "money", "unattended") => "by policies.large-payments",
            _ => "",
        };
        assert!(verdict == "reached" || !excuse.is_empty() && verdict.ends_with(excuse), "{example}: {figure}");
    }
}

#[tokio::test]
async fn the_drill_reaches_each_bound_of_every_example_and_passes_none() {
    for entry in fs::read_dir(examples_folder()).unwrap().map(Result::unwrap).filter(|entry| entry.path().is_dir()) {
        let example = entry.file_name().into_string().unwrap();
        drill(&example, if example == "coding-agent" { "4" } else { "60" }).await;
    }
}

#[tokio::test]
async fn the_drill_says_what_it_needs() {
    let (_folder, path) = write_to_temp(&refund_example());
    run_in_examples("drill", &[&path]).await.exits(1).says("write one with `open: refund`");
    run_in_examples("drill refund nothing", &[]).await.exits(1).says("This bundle has: refund");
}

#[tokio::test]
async fn a_read_that_is_told_to_slow_down_still_counts_as_a_contact() {
    let files = refund_example().add("tools.read_ticket.sends_to", "[ticket_id]");
    // Three calls, 19 failures, and the setbacks of twenty minutes.
    assert_eq!(worst_case(&files).await["contacts"], 3 + 19 + 130);
    let files = files.add("profiles.refund.tools.read_ticket.budget.contacts", "5");
    assert_eq!(worst_case(&files).await["contacts"], 5);
}
