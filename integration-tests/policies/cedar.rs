use remit_contract::{ReasonCode, State};
use remit_evidence::Verdict;
use serde_json::json;

use super::ruling;
use crate::support::world::refund;
use crate::support::{Database, Files, World, assert_denied, assert_state};

const POLICIES: &str = r#"
@id("no-odd-sums") @advice("Refund whole pounds.")
forbid (principal, action == Action::"refund_payment", resource) when { context.args.amount.minor_units == 1050 };

@id("second-look") @approve("refund_approver")
forbid (principal, action in Action::"duty:commit", resource == System::"desk")
when { context has cost && context.cost.minor_units >= 1050 }
when { context.profiles.contains(Profile::"refund") && context.workloads.contains("agent/support") };

@id("overflows")
forbid (principal, action, resource)
when { context has cost && context.cost.minor_units == 666 && context.cost.minor_units * 9223372036854775807 < 0 };
"#;

fn with(policies: &str) -> Files {
    Files::refunds().with("policies/all.cedar", policies)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_rule_is_named_before_a_policy_and_a_policy_before_taint() {
    let files = with(POLICIES).replace("draws_on:", "when_tainted: deny\n    draws_on:");
    let world = World::start(Database::Sqlite, &files).await;
    let task = world.open().await;
    assert_denied(&world.refund_of(&task, &world.payment("1.00"), "10.50").await, ReasonCode::RuleFailed);
    world.propose(&task, "read_ticket", json!({"ticket_id": "T-1"})).await;
    assert_denied(&world.refund(&task, "10.50").await, ReasonCode::PolicyDenied);
    assert_denied(&world.refund(&task, "10").await, ReasonCode::Tainted);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_policy_denies_or_asks_and_the_receipt_names_it() {
    let world = World::start(Database::Sqlite, &with(POLICIES)).await;
    let task = world.open().await;
    let allowed = world.refund(&task, "10").await;
    let set = ruling(&world, &allowed).await["set"].clone();
    assert_eq!(set.as_str().unwrap().len(), 64);

    // One that denies outranks one that asks. One that fails denies.
    for (amount, name, advice) in
        [("10.50", "no-odd-sums", "whole pounds"), ("6.66", "overflows", "cannot be evaluated")]
    {
        let denied = world.refund(&task, amount).await;
        assert_denied(&denied, ReasonCode::PolicyDenied);
        assert_eq!(ruling(&world, &denied).await, json!({"set": set, "deciding": [name]}));
        assert!(denied.reason.is_some_and(|it| it.rule == format!("policies.{name}") && it.message.contains(advice)));
    }
    assert_denied(&world.refund(&task, "900").await, ReasonCode::RuleFailed);

    let waiting = world.refund(&task, "20").await;
    assert_state(&waiting, State::PendingApproval);
    world.vote("intern", &waiting, Verdict::Approve).await.unwrap_err();
    world.vote("supervisor", &waiting, Verdict::Approve).await.unwrap();
    assert_state(&world.settled(&task, &waiting).await, State::Committed);
    assert_eq!(ruling(&world, &waiting).await, json!({"set": set, "deciding": ["second-look"]}));
    assert_eq!(world.desk.refunded(), [1_000, 2_000]);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_recheck_runs_the_policies_as_they_now_are() {
    let world = World::refunds(Database::Sqlite).await;
    let task = world.open().await;
    let (first, second) = (world.refund(&task, "230").await, world.refund(&task, "220").await);
    assert_eq!(ruling(&world, &first).await, json!(null));

    let of = |pence| {
        format!(
            "forbid (principal, action, resource) when {{ context has cost && context.cost.minor_units == {pence} }};"
        )
    };
    let policies = format!(r#"@id("freeze") {} @id("audit") @approve("auditor") {}"#, of(23_000), of(22_000));
    let world = world.stop().await.start(&with(&policies)).await;
    for (waiting, name) in [(first, "freeze"), (second, "audit")] {
        world.vote("supervisor", &waiting, Verdict::Approve).await.unwrap();
        assert_denied(&world.settled(&task, &waiting).await, ReasonCode::StateChanged);
        assert_eq!(ruling(&world, &waiting).await["deciding"], json!([name]));
    }
    assert_eq!(world.desk.effects(), []);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_policy_sees_each_type_exactly_and_outranks_taint() {
    let types = "cc: {type: text, optional: true}, to: {type: list, of: email, optional: true}, link: {type: url, optional: true}, \
                 rate: {type: decimal, optional: true}, at: {type: datetime, optional: true}, \
                 if: {type: record, fields: {day: date}, optional: true}";
    let rules = ["cc", "to", "link", "rate", "at", "if"].map(|name| format!("\n      {name}: {{any: true}}")).concat();
    let conditions = [
        ("hosts", r#"!["shop.example"].containsAll(context.recipient_hosts)"#),
        ("boss", r#"context.args has to && context.args.to.contains("boss@shop.example")"#),
        ("rate", r#"context.args has rate && context.args.rate.greaterThan(decimal("2.5"))"#),
        ("past", "context.args has at && context.args.at < context.now"),
        ("day", r#"context.args has "if" && context.args["if"].day == datetime("2027-03-09")"#),
        ("tainted", r#"context.tainted && context.recipients.contains("late@shop.example")"#),
    ];
    let forbid = r#"forbid (principal, action == Action::"read_ticket", resource) when"#;
    let files = with(&conditions.map(|(name, it)| format!("@id(\"{name}\") {forbid} {{ {it} }};\n")).concat())
        .replace("args: {ticket_id: id}", &format!("sends_to: [to, link, cc]\n  args: {{ticket_id: id, {types}}}"))
        .replace("ticket_id: {equals: ticket_id}", &format!("ticket_id: {{equals: ticket_id}}{rules}"));
    let world = World::start(Database::Sqlite, &files).await;
    let task = world.open().await;
    let deciding = async |mut arguments: serde_json::Value| {
        arguments["ticket_id"] = json!("T-1");
        world.propose(&task, "read_ticket", arguments).await.reason.map(|reason| reason.rule)
    };
    let innocent = json!({"to": ["late@Shop.example"], "link": "https://SHOP.example./", "rate": 2, "at": "2999-01-01T00:00:00.123456Z"});
    assert_eq!(deciding(innocent).await, None);
    for (arguments, name) in [
        (json!({"to": ["a@shop.example", "b@shop.example.evil.example"]}), "hosts"),
        (json!({"link": "https://shop.example@10.0.0.1/"}), "hosts"),
        (json!({"cc": "a@evil.example"}), "hosts"),
        (json!({"to": ["Boss@shop.example"]}), "boss"),
        (json!({"rate": "2.5001"}), "rate"),
        (json!({"rate": "2.50001"}), "rate"),
        (json!({"rate": "1e20"}), "rate"),
        (json!({"at": "2020-01-01T01:00:00+01:00"}), "past"),
        (json!({"if": {"day": "2027-03-09"}}), "day"),
        (json!({"to": ["late@shop.example"]}), "tainted"),
    ] {
        assert_eq!(deciding(arguments).await, Some(format!("policies.{name}")));
    }
    assert_state(&world.propose(&task, "refund_payment", refund(&world.payment("9.00"), "9")).await, State::Committed);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_resource_is_the_system_that_a_live_task_will_call() {
    let world = World::refunds(Database::Sqlite).await;
    let task = world.open().await;
    let moved = with(r#"@id("retired") forbid (principal, action, resource == System::"desk");"#)
        .replace("systems:\n", "systems:\n  new: {http: 'https://new.example'}\n")
        .replace("call: {system: desk, get", "call: {system: new, get");
    let world = world.stop().await.start(&moved).await;
    assert_denied(&world.propose(&task, "read_ticket", json!({"ticket_id": "T-1"})).await, ReasonCode::PolicyDenied);
}
