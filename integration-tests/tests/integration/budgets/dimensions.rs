//! The dimensions that count what is read and sent, on both ledgers.

use std::time::Duration;

use remit_types::outcome::ReasonCode::{BudgetExhausted, RuleFailed};
use remit_types::outcome::State;
use remit_types::time::Period;
use serde_json::json;

use crate::support::{BundleFiles, Database, ScriptedReply, TestEnv, assert_denied, assert_state};

on_both_ledgers!(
    a_read_is_cut_to_what_is_left,
    a_read_that_was_sent_has_reached_its_recipient_whatever_came_back,
    distinct_things_are_counted_once_and_age_out,
    time_in_a_system_is_charged,
    the_text_of_a_refusal_counts_as_read,
    a_result_outlasts_its_actions_success_and_not_its_failure,
    two_results_of_one_action_share_its_rows,
    a_path_is_judged_by_where_its_links_lead,
);

const SETTINGS: &str = "
format: 1
systems: {shop: {http: '${SHOP_URL}', bearer: {env: SHOP_TOKEN}, lookup_bearer: {env: SHOP_READ_TOKEN}}}
routes: [{router: router, profiles: [p], workloads: [agent]}]
people: {compliance: {roles: [operator, auditor]}}
budgets: {daily: {per: [], window: 1h, counterparties: 2, objects: 3}}";

const TOOLS: &str = "
list: &read {version: 1, owner: a, description: a, duty: read, risk: low, call: {system: shop, get: /list},
             returns: {rows: ., fields: [n], max_rows: 3, trusted: true}}
fetch: {<<: *read, args: {page: url}, sends_to: [page], call: {system: shop, get: /fetch, query: {url: $page}}}
open: {<<: *read, args: {file: path}}
send: {<<: *read, duty: commit, effects: [], reversible: false, object: [case_id], once_per: call,
       args: {case_id: id, to: {type: list, of: email}}, sends_to: [to], call: {system: shop, post: /send},
       reconcile: {system: shop, get: '/sent/{case_id}', settles_within: 1m}}";

async fn start(database: Database, grants: &str) -> (TestEnv, remit_client::OpenedTask) {
    let profile = format!("{{profile: p, lifetime_s: 86400, tools: {{{grants}}}}}");
    let files = BundleFiles::new([("remit.yaml", SETTINGS), ("tools/t.yaml", TOOLS), ("profiles/p.yaml", &profile)]);
    let env = TestEnv::start(database, &files).await;
    env.system.put("/list", json!([{"n": 1}, {"n": 2}, {"n": 3}, {"n": 4}]));
    let task = env.try_open_task("p", "agent", "somebody", &[]).await.unwrap();
    (env, task)
}

async fn a_read_is_cut_to_what_is_left(database: Database) {
    // Each row is `"n":1,`, which is six bytes.
    for budget in ["rows: 5", "bytes_read: 30"] {
        let (env, task) = start(database, &format!("list: {{budget: {{calls: 9, {budget}}}}}")).await;
        for rows in [r#"{"n":1},{"n":2},{"n":3}"#, r#"{"n":1},{"n":2}"#] {
            let result = env.propose(&task, "list", json!({})).await.result.unwrap();
            assert_eq!(result.to_string(), format!(r#"{{"rows":[{rows}],"truncated":true}}"#));
        }
        assert_denied(&env.propose(&task, "list", json!({})).await, BudgetExhausted);
    }
}

async fn a_read_that_was_sent_has_reached_its_recipient_whatever_came_back(database: Database) {
    for budget in ["contacts: 2", "counterparties: 2", "bytes_sent: 80"] {
        let (env, task) =
            start(database, &format!("fetch: {{args: {{page: {{any: true}}}}, budget: {{calls: 9, {budget}}}}}")).await;
        let fetch =
            async |secret| env.propose(&task, "fetch", json!({"page": format!("https://a.example/{secret}")})).await;
        assert_state(&fetch("secret-1").await, State::Rejected);
        env.system.state().outage = Some("/");
        assert_state(&fetch("secret-2").await, State::FailedBeforeEffect);
        assert_denied(&fetch("secret-3").await, BudgetExhausted);
    }
}

async fn distinct_things_are_counted_once_and_age_out(database: Database) {
    let grant =
        "send: {args: {case_id: {any: true}, to: {any: true}}, budget: {calls: 99, contacts: 8}, draws_on: daily}";
    let (env, task) = start(database, grant).await;
    let send = async |case: u8, to: &[&str]| {
        let to: Vec<_> = to.iter().map(|name| format!("{name}@x.example")).collect();
        env.propose(&task, "send", json!({"case_id": case, "to": to})).await
    };
    env.system.queue_reply(ScriptedReply::without_applying(400));
    assert_state(&send(9, &["y", "z"]).await, State::Rejected);
    assert_state(&send(1, &["a", "A", "b"]).await, State::Committed);
    assert_denied(&send(1, &["c"]).await, BudgetExhausted);
    assert_state(&send(2, &["a"]).await, State::Committed);
    assert_state(&send(3, &["b"]).await, State::Committed);
    assert_denied(&send(4, &["a"]).await, BudgetExhausted);

    env.clock.advance(Period::minutes(62));
    assert_state(&send(4, &["c", "d"]).await, State::Committed);
    assert_denied(&send(4, &["c", "d"]).await, BudgetExhausted);
    assert_eq!(env.budget_left(&task, "send.budget.contacts").await, "1");
    assert_eq!(env.system.effects().len(), 4);
}

async fn time_in_a_system_is_charged(database: Database) {
    let (env, task) = start(database, "list: {budget: {calls: 9, compute_s: 1}}").await;
    env.system.state().read_delay = Duration::from_secs(60);
    assert_state(&env.propose(&task, "list", json!({})).await, State::FailedBeforeEffect);
    assert_denied(&env.propose(&task, "list", json!({})).await, BudgetExhausted);
}

async fn the_text_of_a_refusal_counts_as_read(database: Database) {
    let files = BundleFiles::refunds()
        .add("tools.refund_payment.returns.errors", "true")
        .add("profiles.refund.tools.refund_payment.budget.bytes_read", "100");
    let env = TestEnv::start(database, &files).await;
    let task = env.open_task().await;
    env.system.queue_reply(ScriptedReply::without_applying(422).with_body("card closed"));
    assert_state(&env.refund(&task, "1").await, State::Rejected);
    assert_eq!(env.budget_left(&task, "refund_payment.budget.bytes_read").await, "89");
}

async fn a_result_outlasts_its_actions_success_and_not_its_failure(database: Database) {
    let env = TestEnv::refunds(database).await;
    let task = env.open_task().await;
    let operator = env.client("operator").await;
    for (state, has_result) in [(State::Committed, true), (State::Rejected, false)] {
        env.system.queue_reply(ScriptedReply::without_applying(202));
        let accepted = env.refund(&task, "1").await;
        operator.resolve(accepted.action.as_ref().unwrap(), state, "by the statement", None).await.unwrap();
        assert_eq!(env.current_outcome(&task, &accepted).await.result.is_some(), has_result, "{state}");
    }
}

async fn two_results_of_one_action_share_its_rows(database: Database) {
    let (env, task) =
        start(database, "send: {args: {case_id: {any: true}, to: {any: true}}, budget: {calls: 9, rows: 3}}").await;
    env.system.put("/sent/1", json!([{"n": 3}, {"n": 4}]));
    env.system.queue_reply(ScriptedReply::after_applying(202).with_body(json!([{"n": 1}, {"n": 2}])));
    let accepted = env.propose(&task, "send", json!({"case_id": 1, "to": []})).await;
    assert_eq!(
        env.final_outcome(&task, &accepted).await.result.unwrap().to_string(),
        r#"{"rows":[{"n":3}],"truncated":true}"#
    );
    assert_eq!(env.budget_left(&task, "send.budget.rows").await, "0");
}

async fn a_path_is_judged_by_where_its_links_lead(database: Database) {
    let folder = tempfile::tempdir().unwrap();
    let at = |path: &str| folder.path().join(path);
    for name in ["real", "real-sibling"] {
        std::fs::create_dir(at(name)).unwrap();
    }
    for (link, target) in
        [("root", "real"), ("real/out", "real-sibling"), ("real/dangling", "nowhere"), ("real/plain", "real/.env")]
    {
        std::os::unix::fs::symlink(at(target), at(link)).unwrap();
    }
    std::fs::write(at("real/.env"), "").unwrap();
    let grant = format!("open: {{args: {{file: {{under: '{}'}}}}, budget: {{calls: 9}}}}", at("root").display());
    let (env, task) = start(database, &grant).await;
    for inside in ["root/new/file", "real/file"] {
        assert_state(&env.propose(&task, "open", json!({"file": at(inside)})).await, State::Committed);
    }
    for outside in ["real-sibling/file", "root/out/file", "root/dangling", "root/plain", "root/../real-sibling"] {
        assert_denied(&env.propose(&task, "open", json!({"file": at(outside)})).await, RuleFailed);
    }
}
