//! `remit diff`, `remit inventory` and `remit advise`.

use serde_json::json;

use super::{refund_example, run_in_examples, write_to_temp};

#[tokio::test]
async fn diff_passes_only_what_cannot_allow_more() {
    let with = |path, value| refund_example().set(path, value);
    let with_new = |path, value| refund_example().add(path, value);
    let cases = [
        (with("profiles.refund.purpose", "Mend the payments of the customer who wrote one ticket"), None),
        (with("profiles.refund.tools.refund_payment.args.reason.one_of", "[never_arrived, charged_twice]"), None),
        (with("profiles.refund.tools.refund_payment.args.amount.max", "240.00 GBP"), None),
        (with("profiles.refund.tools.refund_payment.args.amount.max", "100"), Some("narrows")),
        (with("profiles.refund.tools.refund_payment.approval.when", "cost > 20"), Some("narrows")),
        (with("budgets.refunds_per_day.window", "7d"), Some("narrows")),
        (with("profiles.refund.lifetime_s", "60"), Some("narrows")),
        (with("profiles.refund.tools.refund_payment.args.amount.max", "241"), Some("widens")),
        (with("profiles.refund.tools.refund_payment.approval.when", "cost > 230"), Some("widens")),
        (with("budgets.refunds_per_day.sum_amount", "[600 GBP, 1 EUR]"), Some("widens")),
        (refund_example().remove("profiles.refund.tools.refund_payment.draws_on"), Some("widens")),
        (with("routes.0.workloads", "[agent/support, agent/other]"), Some("widens")),
        (with("people.compliance.roles", "[operator, auditor, refund_approver]"), Some("widens")),
        (with("tools.read_ticket.returns.fields", "[message, card]"), Some("widens")),
        (
            with_new("profiles.refund.tools.refund_payment.args.amount.min", "ticket(args.payment_id).least"),
            Some("cannot_tell"),
        ),
        (with_new("systems.other", "{http: 'https://x.example'}"), Some("cannot_tell")),
        (with_new("decision_point", "{opa: 'https://x.example', max_age: 1m}"), Some("cannot_tell")),
        (with("budgets.refunds_per_day.per", "[workload]"), Some("cannot_tell")),
        (with("tools.refund_payment.once_per", "task"), Some("cannot_tell")),
        (with("profiles.refund.bindings.customer", "ticket.author"), Some("cannot_tell")),
        (with("tools.refund_payment.call.post", "/payouts/{payment_id}"), Some("cannot_tell")),
        (with("systems.desk.http", "https://elsewhere.example"), Some("cannot_tell")),
    ];
    for (index, (files, effect)) in cases.into_iter().enumerate() {
        let (_folder, path) = write_to_temp(&files);
        let code = i32::from(effect.is_some_and(|effect| effect != "narrows"));
        let found = run_in_examples("diff --json refund", &[&path]).await.exits(code).json();
        assert_eq!(found["changes"][0]["effect"].as_str(), effect, "case {index}: {found:#}");
    }
}

#[tokio::test]
async fn diff_says_what_changes_and_what_it_comes_to() {
    let (_folder, path) = write_to_temp(&refund_example().set("budgets.refunds_per_day.sum_amount", "900 GBP"));
    let output = run_in_examples("diff refund", &[&path]).await.exits(1).says("600.00 GBP  900.00 GBP");
    output.says(
        "budgets.refunds_per_day was {calls: 5, sum_amount: 600.00 GBP}, and is now {calls: 5, sum_amount: 900.00 GBP}",
    );
}

#[tokio::test]
async fn diff_reads_policies_for_what_they_say() {
    let with = |text: &str| write_to_temp(&refund_example().with_file("policies/all.cedar", text));
    let (_a, closed) = with(r#"@id("closed") forbid (principal, action, resource);"#);
    let (_b, same) = with("// For now\n@id(\"closed\")\nforbid (\n  principal,\n  action,\n  resource\n);\n");
    let (_c, other) = with(r#"@id("closed") forbid (principal, action == Action::"read_ticket", resource);"#);
    run_in_examples("diff refund", &[&closed]).await.exits(0).says("adds the policy `closed`");
    run_in_examples("diff", &[&closed, &same]).await.exits(0).says("No authority changes");
    run_in_examples("diff", &[&closed, &other]).await.exits(1).says("policies.closed has changed");
    run_in_examples("diff", &[&closed, "refund"]).await.exits(1).says("Widens");
}

#[tokio::test]
async fn inventory_finds_what_nothing_uses() {
    let spare = "{http: 'https://vault.example', bearer: {env: VAULT_TOKEN}}";
    let (_folder, path) = write_to_temp(&refund_example().add("systems.vault", spare));
    let found = run_in_examples("inventory --json", &[&path]).await.exits(0).json();
    assert_eq!(found["unused_credentials"], json!(["systems.vault.bearer"]));
    let refund = &found["tools"][1];
    assert_eq!([&refund["owner"], &refund["risk"], &refund["profiles"][0]], ["payments", "high", "refund"]);

    let found = run_in_examples("inventory operations --json", &[]).await.exits(0).json();
    assert_eq!(found["ungranted_tools"].as_array().unwrap().len(), 2, "{found:#}");
}

#[tokio::test]
async fn advice_comes_from_a_tool_s_entry_or_from_answers() {
    let design =
        async |words: &str| run_in_examples(words, &["--json"]).await.exits(0).json()["advice"]["design"].clone();
    assert_eq!(design("advise refund read_ticket").await, "field_minimised_read");
    assert_eq!(design("advise refund refund_payment").await, "bounded_execution");
    assert_eq!(design("advise refund refund_payment --tolerable no").await, "split_duties");
    assert_eq!(design("advise treasury send_payment").await, "split_duties");
    assert_eq!(design("advise analytics run_sql").await, "do_not_expose");
    assert_eq!(design("advise --needs prepare --closed yes --effects-known yes").await, "prepare_only");
    run_in_examples("advise --needs commit --closed yes", &[]).await.exits(2).says("Answer with --effects-known");
}

#[tokio::test]
async fn a_drafted_grant_is_refused_until_it_is_filled_in() {
    let advice = run_in_examples("advise refund refund_payment --json", &[]).await.exits(0).json();
    let draft = format!(
        "profile: refund\nlifetime_s: 60\ninputs: {{paid: id}}\n{}",
        advice["advice"]["grant"].as_str().unwrap()
    );
    let drafted = refund_example().with_file("profiles/refund.yaml", &draft);
    let (_folder, path) = write_to_temp(&drafted);
    run_in_examples("check", &[&path]).await.exits(1).says("TODO");

    drafted
        .set("profiles.refund.tools.refund_payment.args.amount.max", "50")
        .set("profiles.refund.tools.refund_payment.args.payment_id.equals", "paid")
        .set("profiles.refund.tools.refund_payment.args.reason.one_of", "[gesture]")
        .set("profiles.refund.tools.refund_payment.budget.sum_amount", "50")
        .set("profiles.refund.tools.refund_payment.draws_on", "[refunds_per_day]")
        .set("profiles.refund.tools.refund_payment.approval.when", "cost > 50")
        .compile();
}
