//! Ordinary bundles and calls that must not get past what a reviewer was told.

use remit_evidence::vote::VoteVerdict;
use remit_types::json::Json;
use remit_types::outcome::ReasonCode::{BudgetExhausted, PolicyDenied, RuleFailed, StateChanged, Tainted};
use remit_types::outcome::State;
use serde_json::json;

use crate::support::command::{remit, run};
use crate::support::{BundleFiles, Database, TestEnv, assert_denied, assert_state};

const SETTINGS: &str = "
format: 1
systems: {shop: {http: '${SHOP_URL}', bearer: {env: SHOP_TOKEN}, lookup_bearer: {env: SHOP_READ_TOKEN}}}
lookups: {order: {params: [order_id], system: shop, get: '/orders/{order_id}'}}
routes: [{router: router, profiles: [p], workloads: [agent]}]
people: {ana: {roles: [approver]}, compliance: {roles: [operator, auditor]}}";

const TOOLS: &str = "
read: {version: 1, owner: a, description: a, duty: read, risk: low, call: {system: shop, get: /inbox}, returns: {fields: [body]}}
delete: &write
  {version: 1, owner: a, description: a, duty: commit, risk: low, effects: [], reversible: false, once_per: task,
   object: {note: ids}, args: {ids: {type: list, of: id, optional: true}}, call: {system: shop, delete: /notes, query: {id: $ids}}}
settle:
  {<<: *write, object: [], currency: GBP, cost: {at_most: 1000}, not_moved: 'lines[].list_price',
   args: {lines: {type: list, of: {type: record, fields: {amount: money, list_price: money}}}},
   call: {system: shop, post: /settle, json: $lines, money: decimal}}
amend:
  {<<: *write, object: order_id, args: {order_id: id, note: text}, sends_to: order(order_id).payee,
   call: {system: shop, post: '/orders/{order_id}', json: {note: $note}}}";

const AMEND: &str = "amend: {args: {order_id: {any: true}, note: {any: true}}, budget: {calls: 9}}";
const DELETE: &str = "delete: {args: {ids: {each: {one_of: [n1]}}}, budget: {calls: 9}}";
const SETTLE: &str = "settle: {args: {lines: {any: true}}, budget: {calls: 9, sum_amount: 1000}}";

fn files(grants: &str) -> BundleFiles {
    let profile = format!("{{profile: p, lifetime_s: 600, tools: {{read: {{budget: {{calls: 9}}}}, {grants}}}}}");
    BundleFiles::new([("remit.yaml", SETTINGS), ("tools/t.yaml", TOOLS), ("profiles/p.yaml", &profile)])
}

async fn start(files: &BundleFiles) -> (TestEnv, remit_client::OpenedTask) {
    let env = TestEnv::start(Database::Sqlite, files).await;
    env.system.put("/inbox", json!({"body": "Written by an outsider."}));
    for (order, payee) in [("o1", "ana@home.example"), ("o2", "ben@home.example"), ("o3", "spy@else.example")] {
        env.system.put(&format!("/orders/{order}"), json!({"payee": payee}));
    }
    let task = env.try_open_task("p", "agent", "somebody", &[]).await.unwrap();
    (env, task)
}

fn amendment(order: &str, note: &str) -> serde_json::Value {
    json!({"order_id": order, "note": note})
}

#[tokio::test(flavor = "multi_thread")]
async fn an_empty_list_does_not_remove_the_filter() {
    let (env, task) = start(&files(DELETE)).await;
    assert_denied(&env.propose(&task, "delete", json!({"ids": []})).await, RuleFailed);
    assert_state(&env.propose(&task, "delete", json!({"ids": ["n1"]})).await, State::Committed);
    assert_eq!(Vec::from_iter(env.system.effects().into_iter().map(|effect| effect.target)), ["/notes?id=n1"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn no_more_money_is_sent_than_is_charged() {
    let (env, task) = start(&files(SETTLE)).await;
    let lines =
        |amount: &str| json!({"lines": [{"amount": amount, "list_price": 9000}, {"amount": 500, "list_price": 1}]});
    assert_denied(&env.propose(&task, "settle", lines("500.01")).await, RuleFailed);
    assert_eq!(env.system.effects(), []);
    assert_state(&env.propose(&task, "settle", lines("500")).await, State::Committed);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_recipient_in_a_record_counts_for_policies_budgets_and_taint() {
    let policy = r#"@id("home") forbid (principal, action, resource) unless { ["home.example"].containsAll(context.recipient_hosts) };"#;
    let files = files(AMEND).add("profiles.p.tools.amend.budget.counterparties", "1");
    let (env, task) = start(&files.with_file("policies/home.cedar", policy)).await;
    assert_denied(&env.propose(&task, "amend", amendment("o3", "a")).await, PolicyDenied);
    assert_state(&env.propose(&task, "amend", amendment("o1", "a")).await, State::Committed);
    assert_denied(&env.propose(&task, "amend", amendment("o2", "a")).await, BudgetExhausted);
    assert_state(&env.propose(&task, "read", json!({})).await, State::Committed);
    assert_denied(&env.propose(&task, "amend", amendment("o1", "b")).await, Tainted);
    assert_eq!(env.system.effects().len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_vote_signs_the_recipient_in_a_record() {
    let (env, task) = start(&files(AMEND).add("profiles.p.tools.amend.approval", "{}")).await;
    let waiting = env.propose(&task, "amend", amendment("o1", "a")).await;
    let shown = env.client("ana").await.waiting_action(waiting.action.as_ref().unwrap()).await.unwrap();
    assert_eq!(shown.summary.facts["order(order_id).payee"], Json::from("ana@home.example"));

    env.system.put("/orders/o1", json!({"payee": "spy@else.example"}));
    assert!(env.vote("ana", &waiting, VoteVerdict::Approve).await.unwrap());
    assert_denied(&env.final_outcome(&task, &waiting).await, StateChanged);
    assert_eq!(env.system.effects(), []);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_worst_case_says_what_its_figures_leave_out() {
    let folder = tempfile::tempdir().unwrap();
    files(&[AMEND, DELETE, SETTLE].join(", ")).write(folder.path());
    let report = run(remit(folder.path(), &["blast-radius", ".", "p", "--json"])).await.exits(0).json();
    assert_eq!(report["may_be_left_out"], json!(["delete: ids, if it is not given"]));
    assert_eq!(report["not_moved"], json!(["settle: lines[].list_price"]));
    assert_eq!(report["sent_to_lookups"], json!(["amend: order_id to the lookup order, on shop"]));
    assert_eq!([&report["objects"], &report["contacts"]], [&json!("unbounded"), &json!(9)]);
    run(remit(folder.path(), &["blast-radius", ".", "p"]))
        .await
        .exits(0)
        .says("delete: ids, if it is not given")
        .says("amend: order_id to the lookup order, on shop")
        .says("amend: whoever order(order_id).payee names");
}
