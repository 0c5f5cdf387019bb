//! Figures that are exact, on small bundles.

use remit_analysis::worst_case::lookups::LookupExposure;
use remit_analysis::worst_case::{Measure, WorstCase, WorstCaseMode};
use remit_bundle::reader::sources::BundleSources;
use remit_config::bundle::Bundle;

const SETTINGS: &str = r#"
format: 1
systems: {bank: {http: "https://bank.example"}, registry: {http: "https://registry.example"}}
lookups:
  invoice: {params: [id], system: bank, get: "/invoices/{id}"}
  firm: {params: [id], system: registry, get: "/firms/{id}"}
people: {ana: {roles: [approver, manager]}, ben: {roles: [manager, controller]}, cy: {roles: [controller]}}
"#;

const ARGS: &str = "{id: id, filter: {type: id, optional: true}, head: {type: record, fields: {id: id, note: id}},
    lines: {type: list, max_items: 10, of: {type: record, fields: {bill: id, note: id, parts: {type: list, of: id, max_items: 3}}}}}";

/// One write, with these further keys of its entry and its grant.
pub(crate) fn bundle(tool: &str, rules_of_lines: &str, grant: &str) -> Bundle {
    let tools = format!(
        "{{it: {{version: 1, owner: a, description: a, duty: commit, risk: low, effects: [], reversible: false,
           once_per: call, call: {{system: bank, post: /it, query: {{id: $filter}}}}, args: {ARGS}, {tool}}}}}"
    );
    let args = format!("id: &any {{any: true}}, filter: *any, head: *any, lines: {{{rules_of_lines}}}");
    let profile = format!("{{profile: p, lifetime_s: 60, tools: {{it: {{args: {{{args}}}, {grant}}}}}}}");
    let files = [("remit.yaml", SETTINGS), ("tools/t.yaml", &tools), ("profiles/p.yaml", &profile)];
    remit_bundle::compile(BundleSources::from_texts(files)).unwrap_or_else(|report| panic!("{report}")).bundle
}

fn upper_bound(bundle: &Bundle, mode: WorstCaseMode, measure: Measure) -> Option<i64> {
    WorstCase::new(&bundle.profiles["p"], None, mode).upper_bound(measure).amount
}

#[test]
fn objects_are_counted_and_not_their_fields() {
    let two_bills = "each: {fields: {bill: {one_of: [a, b]}, note: {any: true}, parts: {any: true}}}";
    for (object, rules, expected) in [
        ("head.id", "any: true", Some(2)),
        ("head", "any: true", Some(2)),
        ("lines", "any: true", Some(20)),
        ("lines[].bill", "any: true", Some(20)),
        ("lines[].bill", "max_items: 4", Some(8)),
        ("lines[].bill", two_bills, Some(2)),
        ("lines[].parts[]", "any: true", Some(60)),
        ("invoice(id).id", "any: true", Some(2)),
        ("invoice(id).order_ids", "any: true", None),
        ("invoice(id).lines[].id", "any: true", None),
        ("filter", "any: true", None),
    ] {
        let bundle = bundle(&format!("object: {{thing: '{object}'}}"), rules, "budget: {calls: 2}");
        assert_eq!(upper_bound(&bundle, WorstCaseMode::Approved, Measure::Objects), expected, "{object}, {rules}");
    }
}

#[test]
fn a_tool_that_cannot_run_still_sends_its_lookups() {
    let asks = "approval: {by: approver}";
    let checks = "where: invoice(id).open == true";
    for (grant, expected) in [
        (format!("{asks}, budget: {{calls: 1, bytes_sent: 200}}"), Some(0)),
        (format!("{asks}, {checks}, budget: {{calls: 1, bytes_sent: 200}}"), Some(200)),
        (format!("{checks}, budget: {{calls: 0, bytes_sent: 200}}"), Some(200)),
        (format!("{checks}, budget: {{calls: 0}}"), None),
    ] {
        assert_eq!(
            upper_bound(&bundle("object: []", "any: true", &grant), WorstCaseMode::Unattended, Measure::BytesSent),
            expected,
            "{grant}"
        );
    }
}

#[test]
fn each_lookup_is_listed_with_the_arguments_that_reach_it() {
    let grant = "where: [firm(invoice(head.id).firm).open == true, firm(tenant).open == true], budget: {calls: 1}";
    let bundle = bundle("object: invoice(id).id", "any: true", grant);
    let terms = &bundle.profiles["p"];
    let sent = serde_json::to_value(LookupExposure::of_grant(terms, &terms.grants["it"])).unwrap();
    let expected = serde_json::json!([
        {"values": ["head.id"], "lookup": "firm", "system": "registry"},
        {"values": ["head.id", "id"], "lookup": "invoice", "system": "bank"},
    ]);
    assert_eq!(sent, expected);
}
