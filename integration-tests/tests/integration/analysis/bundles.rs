//! `remit diff`, `remit inventory` and `remit advise`.

use serde_json::json;

use super::{refund_with, run_in_examples, write_to_temp};
use crate::support::BundleFiles;

#[tokio::test]
async fn diff_passes_only_what_cannot_allow_more() {
    let cases = [
        ("purpose: Put right", "purpose: Mend", None),
        ("[charged_twice, never_arrived]}", "[never_arrived, charged_twice]}", None),
        ("max: 240", "max: 240.00 GBP", None),
        ("max: 240", "max: 100", Some("narrows")),
        ("cost > 200", "cost > 20", Some("narrows")),
        ("window: 24h", "window: 7d", Some("narrows")),
        ("lifetime_s: 1200", "lifetime_s: 60", Some("narrows")),
        ("max: 240", "max: 241", Some("widens")),
        ("cost > 200", "cost > 230", Some("widens")),
        ("sum_amount: 600 GBP", "sum_amount: [600 GBP, 1 EUR]", Some("widens")),
        ("    draws_on: [refunds_per_day]\n", "", Some("widens")),
        ("workloads: [agent/support]", "workloads: [agent/support, agent/other]", Some("widens")),
        ("[operator, auditor]", "[operator, auditor, refund_approver]", Some("widens")),
        ("fields: [message]", "fields: [message, card]", Some("widens")),
        ("max: 240", "max: 240\n        min: ticket(args.payment_id).least", Some("cannot_tell")),
        ("\nlookups:", "  other: {http: 'https://x.example'}\nlookups:", Some("cannot_tell")),
        ("\nlookups:", "decision_point: {opa: 'https://x.example', max_age: 1m}\nlookups:", Some("cannot_tell")),
        ("per: [principal]", "per: [workload]", Some("cannot_tell")),
        ("once_per: [payment_id]", "once_per: task", Some("cannot_tell")),
        ("ticket.customer", "ticket.author", Some("cannot_tell")),
        ("/payments/{payment_id}/refunds", "/payouts/{payment_id}", Some("cannot_tell")),
        ("${DESK_URL}", "https://elsewhere.example", Some("cannot_tell")),
    ];
    for (from, to, effect) in cases {
        let (_folder, path) = write_to_temp(&refund_with(from, to));
        let code = i32::from(effect.is_some_and(|effect| effect != "narrows"));
        let found = run_in_examples("diff --json refund", &[&path]).await.exits(code).json();
        assert_eq!(found["changes"][0]["effect"].as_str(), effect, "{to}: {found:#}");
    }
}

#[tokio::test]
async fn diff_says_what_changes_and_what_it_comes_to() {
    let (_folder, path) = write_to_temp(&refund_with("sum_amount: 600 GBP", "sum_amount: 900 GBP"));
    let output = run_in_examples("diff refund", &[&path]).await.exits(1).says("600.00 GBP  900.00 GBP");
    output.says(
        "budgets.refunds_per_day was {calls: 5, sum_amount: 600.00 GBP}, and is now {calls: 5, sum_amount: 900.00 GBP}",
    );
}

#[tokio::test]
async fn diff_reads_policies_for_what_they_say() {
    let with = |text: &str| write_to_temp(&BundleFiles::example("refund").with_file("policies/all.cedar", text));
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
    let spare = "  vault: {http: 'https://vault.example', bearer: {env: VAULT_TOKEN}}\n\nlookups:";
    let (_folder, path) = write_to_temp(&refund_with("\nlookups:", spare));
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
    let (_folder, path) = write_to_temp(&BundleFiles::example("refund").with_file("profiles/refund.yaml", &draft));
    run_in_examples("check", &[&path]).await.exits(1).says("TODO");

    let choices =
        [("equals: TODO", "equals: paid"), ("one_of: [TODO]", "one_of: [gesture]"), ("[TODO]", "[refunds_per_day]")];
    let filled = choices.iter().fold(draft, |text, (from, to)| text.replace(from, to)).replace("TODO", "50");
    BundleFiles::example("refund").with_file("profiles/refund.yaml", &filled).compile();
}
