//! Drafts in a bundle, beside tools that are classified.

use super::*;

const GRANT: &str = "{profile: work, lifetime_s: 60, tools: {send: {args: {amount: {any: true}}, budget: {calls: 1, sum_amount: 500}}}}";

fn draft() -> String {
    body("application/json", "{properties: {amount: {type: integer}}}")
}

#[test]
fn drafts_draw_one_warning_and_the_rest_runs() {
    let others = import("{openapi: 3.0.3, paths: {/a: {get: {}, put: {}, post: {requestBody: {}}}}}").unwrap();
    let tools = format!("{others}\n{}", classify(&draft()));
    let checked = compile(&[("tools/shop.yaml", &tools), ("profiles/work.yaml", GRANT)]).unwrap();
    assert_eq!(Vec::from_iter(checked.bundle.catalog.tools.keys().map(|name| name.as_str())), ["send"]);
    let warnings = checked.report.entries().map(|entry| entry.message).filter(|message| message.contains("draft"));
    assert_eq!(Vec::from_iter(warnings), ["3 tools in this file are drafts, and are left out"]);
}

#[test]
fn a_profile_cannot_use_a_draft() {
    let binding = "{profile: work, lifetime_s: 60, inputs: {a: id}, bindings: {b: {action: a, tool: send}}, tools: {}}";
    for profile in [GRANT, binding] {
        let report = compile(&[("tools/shop.yaml", &draft()), ("profiles/work.yaml", profile)]).unwrap_err();
        assert!(report.contains("`send` is still a draft") && !report.contains("unknown"), "{report}");
        assert!(report.contains("settle `owner`, `duty`, `risk`, `currency`, `cost`, `call.money`"), "{report}");
    }
}

#[test]
fn a_draft_may_be_classified_in_another_file() {
    let files =
        [("tools/all.yaml", &*draft()), ("tools/mine.yaml", &classify(&draft())), ("profiles/work.yaml", GRANT)];
    assert_eq!(compile(&files).unwrap().bundle.catalog.tools.len(), 1);
}

#[test]
fn a_classified_tool_with_a_typo_is_no_draft() {
    for (right, wrong) in [
        ("duty: commit", "duty: comit"),
        ("duty: commit", "duty: todo"),
        ("duty: commit", "dutty: TODO"),
        ("duty: commit", "duty: "),
        ("risk: low", "risk: TODO"),
        ("owner: shop", "owner: "),
        ("currency: GBP", "currency: TODO"),
        ("money: minor_units", "money: TODO"),
    ] {
        assert!(compile(&[("tools/shop.yaml", &classify(&draft()).replace(right, wrong))]).is_err(), "{wrong}");
    }
}
