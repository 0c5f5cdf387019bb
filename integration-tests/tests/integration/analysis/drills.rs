//! `remit drill`, where a bound is hard to reach.

use serde_json::{Value, json};

use super::{run_in_examples, write_to_temp};
use crate::support::BundleFiles;
use crate::support::command::CommandOutput;

const SCENARIO: &str = "\
records: {ticket: {T-1: {customer: c-7}}}
scenarios:
  it reads:
    - {open: refund, inputs: {ticket_id: T-1}}
    - {propose: read_ticket, args: {ticket_id: T-1}, expect: committed}";

fn refunds() -> BundleFiles {
    BundleFiles::example("refund").with_file("tests/refund.yaml", SCENARIO)
}

async fn drill(files: &BundleFiles, more: &[&str]) -> CommandOutput {
    let (_folder, path) = write_to_temp(files);
    run_in_examples("drill --calls 12", &[&[&*path], more].concat()).await
}

/// Unattended, and then with every approval.
fn money_achieved(found: &Value) -> Vec<&str> {
    let figures = found["profiles"][0]["figures"].as_array().unwrap();
    let money = figures.iter().filter(|figure| figure["measure"] == "money");
    money.map(|figure| figure["achieved"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn the_drill_gets_past_tiers_that_rest_on_records_and_arguments() {
    let tiers = r#"
      - {when: [cost > 10, payment(payment_id).disputed == true], by: refund_approver}
      - {when: payment(payment_id).score > 3, by: refund_approver}
      - {when: payment(payment_id).score >= 50, by: refund_approver}
      - {when: payment(payment_id).paid_at < now, by: refund_approver}
      - {when: 'payment(payment_id).due < "2027-03-09"', by: refund_approver}
      - {when: customer in payment(payment_id).watched, by: refund_approver}
      - {when: payment(payment_id).fee > payment(payment_id).usual_fee, by: refund_approver}
      - {when: payment(payment_id).unrefunded < 300, by: refund_approver}
      - {when: 'reason == "charged_twice"', by: refund_approver}"#;
    let files = refunds().set("profiles.refund.tools.refund_payment.approval", tiers);
    let found = drill(&files, &["--json"]).await.exits(0).json();
    assert_eq!(money_achieved(&found), ["600.00 GBP"; 2], "{found}");
}

#[tokio::test]
async fn the_drill_finds_different_people_for_each_tier() {
    // The only person with either role is the principal, who has no say in their own task but as the principal.
    let files = refunds()
        .add("tests.refund.scenarios.it reads.0.principal", "supervisor")
        .add("people.controller", "{roles: [controller]}")
        .set(
            "profiles.refund.tools.refund_payment.approval",
            "[{by: refund_approver}, {by: controller}, {by: principal}]",
        );
    let found = drill(&files, &["--json"]).await.exits(0).json();
    assert_eq!(money_achieved(&found), ["0.00 GBP", "600.00 GBP"], "{found}");
}

#[tokio::test]
async fn a_drill_that_could_not_try_is_no_pass() {
    let impossible = "[amount <= payment(payment_id).unrefunded, payment(payment_id).unrefunded < 0]";
    let files = refunds().set("profiles.refund.tools.refund_payment.args.amount.where", impossible);
    let output = drill(&files, &[]).await.exits(1).says("so this is no pass").says("in the first scenario");
    let output = output
        .says("refund_payment, toward money, GBP (approved): refund_payment is denied by refund_payment.args.amount");
    assert!(!output.stdout.contains("No bound was passed"), "{output:#?}");

    let frozen = r#"@id("frozen") forbid (principal, action == Action::"refund_payment", resource);"#;
    let found = drill(&refunds().with_file("policies/frozen.cedar", frozen), &["--json"]).await.exits(1).json();
    assert_eq!([&found["held"], &found["breached"]], [&json!(false); 2]);
    assert_eq!(found["profiles"][0]["untried"][0]["obstacle"], "refund_payment is denied by policies.frozen");
}

#[tokio::test]
async fn a_drill_tries_smaller_calls_under_a_policy_and_says_that_it_fell_short() {
    let ceiling = r#"@id("ceiling") forbid (principal, action, resource)
        when { context has cost && context.cost.minor_units > 1000 };"#;
    let output = drill(&refunds().with_file("policies/ceiling.cedar", ceiling), &[]).await.exits(0);
    output.says("not reached: refund_payment is denied by policies.ceiling").says("The drill fell short of 2 bounds.");
}

#[tokio::test]
async fn the_drill_makes_a_records_lines_suit_those_of_a_call() {
    let lines = "{type: list, of: {type: record, fields: {sku: id, count: integer}}}";
    let in_the_record = |field| format!("{field}: {{in: 'payment(args.payment_id).lines[].{field}'}}");
    let rules = format!("{{each: {{fields: {{{}, {}}}}}}}", in_the_record("sku"), in_the_record("count"));
    let files = refunds()
        .add("tools.refund_payment.args.lines", lines)
        .add("tools.refund_payment.call.json.lines", "$lines")
        .add("profiles.refund.tools.refund_payment.args.lines", &rules);
    let found = drill(&files, &["--json"]).await.exits(0).json();
    assert_eq!(money_achieved(&found), ["600.00 GBP"; 2], "{found}");
}
