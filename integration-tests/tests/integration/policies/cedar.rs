//! Cedar policies that deny an action or ask for approval.

use remit_evidence::vote::VoteVerdict;
use remit_types::outcome::{ReasonCode, State};
use serde_json::json;

use super::recorded_policies;
use crate::support::test_env::refund_arguments;
use crate::support::{BundleFiles, Database, TestEnv, assert_denied, assert_state};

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

fn with_policies(policies: &str) -> BundleFiles {
    BundleFiles::refunds().with_file("policies/all.cedar", policies)
}

#[tokio::test(flavor = "multi_thread")]
async fn a_rule_is_named_before_a_policy_and_a_policy_before_taint() {
    let files = with_policies(POLICIES).add("profiles.refund.tools.refund_payment.when_tainted", "deny");
    let env = TestEnv::start(Database::Sqlite, &files).await;
    let task = env.open_task().await;
    assert_denied(&env.refund_of(&task, &env.new_payment("1.00"), "10.50").await, ReasonCode::RuleFailed);
    env.propose(&task, "read_ticket", json!({"ticket_id": "T-1"})).await;
    assert_denied(&env.refund(&task, "10.50").await, ReasonCode::PolicyDenied);
    assert_denied(&env.refund(&task, "10").await, ReasonCode::Tainted);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_policy_denies_or_asks_and_the_receipt_names_it() {
    let env = TestEnv::start(Database::Sqlite, &with_policies(POLICIES)).await;
    let task = env.open_task().await;
    let allowed = env.refund(&task, "10").await;
    let set = recorded_policies(&env, &allowed).await["set"].clone();
    assert_eq!(set.as_str().unwrap().len(), 64);

    // One that denies outranks one that asks. One that fails denies.
    for (amount, name, advice) in
        [("10.50", "no-odd-sums", "whole pounds"), ("6.66", "overflows", "cannot be evaluated")]
    {
        let denied = env.refund(&task, amount).await;
        assert_denied(&denied, ReasonCode::PolicyDenied);
        assert_eq!(recorded_policies(&env, &denied).await, json!({"set": set, "deciding": [name]}));
        assert!(
            denied
                .reason
                .is_some_and(|reason| reason.rule == format!("policies.{name}") && reason.message.contains(advice))
        );
    }
    assert_denied(&env.refund(&task, "900").await, ReasonCode::RuleFailed);

    let waiting = env.refund(&task, "20").await;
    assert_state(&waiting, State::PendingApproval);
    env.vote("intern", &waiting, VoteVerdict::Approve).await.unwrap_err();
    env.vote("supervisor", &waiting, VoteVerdict::Approve).await.unwrap();
    assert_state(&env.final_outcome(&task, &waiting).await, State::Committed);
    assert_eq!(recorded_policies(&env, &waiting).await, json!({"set": set, "deciding": ["second-look"]}));
    assert_eq!(env.system.refunded(), [1_000, 2_000]);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_recheck_runs_the_policies_as_they_now_are() {
    let env = TestEnv::refunds(Database::Sqlite).await;
    let task = env.open_task().await;
    let first = env.refund(&task, "230").await;
    let second = env.refund(&task, "220").await;
    assert_eq!(recorded_policies(&env, &first).await, json!(null));

    let of = |pence| {
        format!(
            "forbid (principal, action, resource) when {{ context has cost && context.cost.minor_units == {pence} }};"
        )
    };
    let policies = format!(r#"@id("freeze") {} @id("audit") @approve("auditor") {}"#, of(23_000), of(22_000));
    let env = env.stop().await.start(&with_policies(&policies)).await;
    for (waiting, name) in [(first, "freeze"), (second, "audit")] {
        env.vote("supervisor", &waiting, VoteVerdict::Approve).await.unwrap();
        assert_denied(&env.final_outcome(&task, &waiting).await, ReasonCode::StateChanged);
        assert_eq!(recorded_policies(&env, &waiting).await["deciding"], json!([name]));
    }
    assert_eq!(env.system.effects(), []);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_policy_sees_each_type_exactly_and_outranks_taint() {
    let types = "cc: {type: text, optional: true}, to: {type: list, of: email, optional: true}, link: {type: url, optional: true}, \
                 rate: {type: decimal, optional: true}, at: {type: datetime, optional: true}, \
                 if: {type: record, fields: {day: date}, optional: true}";
    let rules = ["cc", "to", "link", "rate", "at", "if"].map(|name| format!(", {name}: {{any: true}}")).concat();
    let conditions = [
        ("hosts", r#"!["shop.example"].containsAll(context.recipient_hosts)"#),
        ("boss", r#"context.args has to && context.args.to.contains("boss@shop.example")"#),
        ("rate", r#"context.args has rate && context.args.rate.greaterThan(decimal("2.5"))"#),
        ("past", "context.args has at && context.args.at < context.now"),
        ("day", r#"context.args has "if" && context.args["if"].day == datetime("2027-03-09")"#),
        ("tainted", r#"context.tainted && context.recipients.contains("late@shop.example")"#),
    ];
    let forbid = r#"forbid (principal, action == Action::"read_ticket", resource) when"#;
    let files = with_policies(
        &conditions.map(|(name, condition)| format!("@id(\"{name}\") {forbid} {{ {condition} }};\n")).concat(),
    )
    .add("tools.read_ticket.sends_to", "[to, link, cc]")
    .set("tools.read_ticket.args", &format!("{{ticket_id: id, {types}}}"))
    .set("profiles.refund.tools.read_ticket.args", &format!("{{ticket_id: {{equals: ticket_id}}{rules}}}"));
    let env = TestEnv::start(Database::Sqlite, &files).await;
    let task = env.open_task().await;
    let deciding = async |mut arguments: serde_json::Value| {
        arguments["ticket_id"] = json!("T-1");
        env.propose(&task, "read_ticket", arguments).await.reason.map(|reason| reason.rule)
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
    assert_state(
        &env.propose(&task, "refund_payment", refund_arguments(&env.new_payment("9.00"), "9")).await,
        State::Committed,
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn the_resource_is_the_system_that_a_live_task_will_call() {
    let env = TestEnv::refunds(Database::Sqlite).await;
    let task = env.open_task().await;
    let moved = with_policies(r#"@id("retired") forbid (principal, action, resource == System::"desk");"#)
        .add("systems.new", "{http: 'https://new.example'}")
        .set("tools.read_ticket.call.system", "new");
    let env = env.stop().await.start(&moved).await;
    assert_denied(&env.propose(&task, "read_ticket", json!({"ticket_id": "T-1"})).await, ReasonCode::PolicyDenied);
}
