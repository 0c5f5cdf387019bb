//! The treasury example: preparing, approving, sending and recalling a payment.

use remit_client::Trees;
use remit_evidence::vote::VoteVerdict::Approve;
use remit_types::names::Tenant;
use remit_types::outcome::ReasonCode::{DuplicateAction, RuleFailed, ToolNotGranted};
use remit_types::outcome::{Outcome, State};
use serde_json::{Value, json};

use super::{TaskAgent, effects};
use crate::support::test_env::{TestEnvBuilder, new_task};
use crate::support::tls::serve_mutual_tls;
use crate::support::{BundleFiles, Database, ScriptedReply, TestEnv, assert_denied, assert_state, wait_until};

on_both_ledgers!(
    treasury_prepares_approves_sends_and_recalls_under_one_identity,
    one_workload_cannot_do_two_duties_unless_the_profile_says_so,
    a_draft_that_is_not_finished_cannot_be_paid,
    a_payment_that_is_told_to_slow_down_keeps_its_draft_until_it_ends,
    delegating_does_not_bring_two_duties_together,
    broken_glass_stays_open_until_somebody_else_closes_it,
);

async fn start(mut builder: TestEnvBuilder, files: &BundleFiles) -> TestEnv {
    if builder.variables.is_empty() {
        builder.variables = serve_mutual_tls(&builder.system, builder.folder.path()).await;
    }
    builder.system.put("/invoices/INV-1", json!({"id": 1, "supplier": "S-1", "amount": "1.250", "currency": "KWD"}));
    builder.system.put("/suppliers/S-1", json!({"name": "Gulf Paper", "account": "KW-4417"}));
    builder.start(files).await
}

fn payment() -> Value {
    json!({"invoice_id": "INV-1", "account": "KW-4417", "amount": "1.25"})
}

fn id(outcome: &Outcome) -> &str {
    outcome.action.as_ref().unwrap().as_str()
}

async fn prepare(env: &TestEnv) -> Outcome {
    let preparer = TaskAgent::open(env, "prepare", "agent/preparer", "Clerk", &[("invoice_id", "INV-1")]).await;
    assert_denied(&preparer.propose("send_payment", payment()).await, ToolNotGranted);
    preparer.propose("prepare_payment", payment()).await
}

/// The bank takes it, and reports it settled when it is asked later.
async fn send(env: &TestEnv, draft: &Outcome) -> Outcome {
    let payer = TaskAgent::open(env, "pay", "agent/payer", "payment-run", &[("prepared_id", id(draft))]).await;
    let waiting = payer.propose("send_payment", payment()).await;
    assert!(env.vote("clerk", &waiting, Approve).await.unwrap_err().to_string().contains("asked for or prepared"));
    assert!(!env.vote("sanctions_service", &waiting, Approve).await.unwrap());
    env.system.queue_reply(ScriptedReply::after_applying(202).with_body(json!({"id": "p-1", "status": "in_transit"})));
    env.system.state().reconcile_record = Some(json!({"id": "p-1", "status": "settled"}));
    assert!(env.vote("controller", &waiting, Approve).await.unwrap());
    payer.final_outcome(&waiting).await
}

async fn treasury_prepares_approves_sends_and_recalls_under_one_identity(database: Database) {
    let env = start(TestEnvBuilder::new(database).await, &BundleFiles::example("treasury")).await;
    let draft = prepare(&env).await;
    let sent = send(&env, &draft).await;
    let again = TaskAgent::open(&env, "pay", "agent/payer", "payment-run", &[("prepared_id", id(&draft))]).await;
    assert_denied(&again.propose("send_payment", payment()).await, DuplicateAction);
    assert!(env.try_open_task("recall", "agent/recovery", "desk", &[("sent_id", id(&draft))]).await.is_err());

    let recovery = TaskAgent::open(&env, "recall", "agent/recovery", "desk", &[("sent_id", id(&sent))]).await;
    assert_denied(&recovery.propose("recall_payment", json!({"payment_id": "p-2"})).await, RuleFailed);
    let recall = recovery.propose("recall_payment", json!({"payment_id": "p-1"})).await;
    env.system.queue_reply(ScriptedReply::after_applying(200).with_body(json!({"status": "partly_recovered"})));
    env.vote("treasurer", &recall, Approve).await.unwrap();
    assert_state(&recovery.final_outcome(&recall).await, State::Partial);
    let expected = [
        r#"/drafts {"invoice":"INV-1","account":"KW-4417","amount":"1.250"}"#,
        r#"/payments {"creditor":"KW-4417","amount":1250,"currency":"KWD"}"#,
        "/payments/p-1/recall null",
    ];
    assert_eq!(effects(&env), expected);
    assert_eq!(env.system.effects()[1].headers["x-end-to-end-id"], env.system.idempotency_keys()[1]);

    let receipts = env.receipts().await;
    let series = receipts.iter().map(|line| &line["receipt"]["action"]).filter(|action| action["origin"] == id(&draft));
    let steps: Vec<_> = series
        .filter(|action| action["state"] != "denied")
        .map(|action| {
            format!("{} {} {}", action["proposer"], action["state"], action["votes"].as_array().map_or(0, Vec::len))
        })
        .map(|step| step.replace("spiffe://remit.local/agent/", "").replace('"', ""))
        .collect();
    let expected = "preparer committed 0, payer pending_approval 0, payer accepted 2, payer committed 2, \
                    recovery pending_approval 0, recovery partial 1";
    assert_eq!(steps.join(", "), expected);
    let review = &env.client("compliance").await.reviews().await.unwrap()[0];
    assert_eq!(review.review.as_str(), &*format!("redress:{}", id(&recall)));
    assert!(review.summary.contains(id(&sent)));
}

async fn one_workload_cannot_do_two_duties_unless_the_profile_says_so(database: Database) {
    let files = BundleFiles::example("treasury")
        .set("routes.1.workloads", "[agent/preparer]")
        .add("routes.1.tenants", "[default, other]");
    let env = start(TestEnvBuilder::new(database).await, &files).await;
    let draft = prepare(&env).await;
    let open = async |env: &TestEnv, tenant: &str| {
        let task = new_task("pay", "agent/preparer", &[("prepared_id", id(&draft))]);
        env.router
            .open_task(task, &"run".parse().unwrap(), &tenant.parse().unwrap())
            .await
            .map_err(|error| error.to_string())
    };
    assert!(open(&env, "default").await.unwrap_err().contains("did an earlier step"));

    let env = start(env.stop().await, &files.add("profiles.pay.combines_duties", "true")).await;
    open(&env, "default").await.unwrap();
    assert!(open(&env, "other").await.unwrap_err().contains("in this tenant"));
}

async fn a_payment_that_is_told_to_slow_down_keeps_its_draft_until_it_ends(database: Database) {
    let env = start(TestEnvBuilder::new(database).await, &BundleFiles::example("treasury")).await;
    let draft = prepare(&env).await;
    let inputs = [("prepared_id", id(&draft))];
    for (seconds, is_revoked) in [(60, true), (1, false)] {
        let payer = TaskAgent::open(&env, "pay", "agent/payer", "payment-run", &inputs).await;
        let waiting = payer.propose("send_payment", payment()).await;
        env.system.state().retry_after_s = Some(seconds);
        env.system.queue_reply(ScriptedReply::without_applying(429));
        env.system.queue_reply(ScriptedReply::after_applying(200).with_body(json!({"id": "p-1", "status": "settled"})));
        for voter in ["sanctions_service", "controller"] {
            env.vote(voter, &waiting, Approve).await.unwrap();
        }
        if is_revoked {
            let outcome = async || payer.client.outcome(&payer.task.contract, waiting.action.as_ref().unwrap()).await;
            wait_until("it waits again", async || outcome().await.unwrap().retry_after_s.is_some()).await;
            let other = TaskAgent::open(&env, "pay", "agent/payer", "payment-run", &inputs).await;
            assert_denied(&other.propose("send_payment", payment()).await, DuplicateAction);
            env.system.state().queued_replies.clear();
            env.router.end_task(&payer.task.task, true, None).await.unwrap();
        }
        let state = if is_revoked { State::Denied } else { State::Committed };
        assert_state(&payer.final_outcome(&waiting).await, state);
    }
    assert_eq!(effects(&env).len(), 2, "one draft and one payment");
}

async fn a_draft_that_is_not_finished_cannot_be_paid(database: Database) {
    let env = start(TestEnvBuilder::new(database).await, &BundleFiles::example("treasury")).await;
    env.system.queue_reply(ScriptedReply::without_applying(202));
    let draft = prepare(&env).await;
    assert_state(&draft, State::Accepted);
    let payer = TaskAgent::open(&env, "pay", "agent/payer", "run", &[("prepared_id", id(&draft))]).await;
    assert_eq!(payer.propose("send_payment", payment()).await.reason.unwrap().rule, "send_payment.follows");
}

async fn delegating_does_not_bring_two_duties_together(database: Database) {
    let helper = "{profile: help, lifetime_s: 60, tools: {send_payment: {budget: {calls: 1, sum_amount: 9 KWD},
                   args: {invoice_id: {any: true}, account: {any: true}, amount: {any: true}}}}}";
    let files = BundleFiles::example("treasury")
        .add("profiles.pay.delegation", "{profiles: [help], workloads: [agent/preparer]}")
        .append("routes.0.profiles", "help")
        .with_file("profiles/help.yaml", helper);
    let env = start(TestEnvBuilder::new(database).await, &files).await;
    let draft = prepare(&env).await;
    let payer = TaskAgent::open(&env, "pay", "agent/payer", "run", &[("prepared_id", id(&draft))]).await;
    let child =
        payer.client.delegate_task(&payer.task.contract, new_task("help", "agent/preparer", &[])).await.unwrap();
    assert_eq!(env.propose(&child, "send_payment", payment()).await.reason.unwrap().rule, "send_payment.follows");

    let compliance = env.client("compliance").await;
    let root = payer.task.task;
    compliance.end_task(&root, true, None).await.unwrap();
    let tied = compliance.erase(&Trees::Of(root), "on request", drop).await.unwrap().tied;
    assert_eq!(tied, [compliance.action(draft.action.as_ref().unwrap()).await.unwrap().unwrap().task]);
}

async fn broken_glass_stays_open_until_somebody_else_closes_it(database: Database) {
    let files = BundleFiles::example("treasury").append("people.treasurer.roles", "operator");
    let env = start(TestEnvBuilder::new(database).await, &files).await;
    let sent = send(&env, &prepare(&env).await).await;
    let break_glass = async |person, profile: &str, reason| {
        let inputs = vec![("sent_id".to_owned(), id(&sent).to_owned())];
        env.client(person).await.break_glass(&profile.parse().unwrap(), &Tenant::default(), inputs, reason).await
    };
    for (person, profile, reason) in [
        ("controller", "urgent_recall", "fraud"),
        ("agent/payer", "urgent_recall", "fraud"),
        ("treasurer", "recall", "fraud"),
        ("treasurer", "urgent_recall", " "),
    ] {
        assert!(break_glass(person, profile, reason).await.is_err(), "{person} {profile}");
    }
    assert!(env.try_open_task("urgent_recall", "agent/recovery", "desk", &[("sent_id", id(&sent))]).await.is_err());

    let task = break_glass("treasurer", "urgent_recall", "fraud").await.unwrap();
    let treasurer = TaskAgent { task, client: env.client("treasurer").await };
    let compliance = env.client("compliance").await;
    assert_denied(&treasurer.propose("recall_payment", json!({"payment_id": "p-2"})).await, RuleFailed);
    env.system.queue_reply(ScriptedReply::after_applying(200).with_body(json!({"status": "recovered"})));
    assert_state(&treasurer.propose("recall_payment", json!({"payment_id": "p-1"})).await, State::Committed);

    let review = format!("break_glass:{}", treasurer.task.task);
    assert!(compliance.close_review(&review, "checked").await.unwrap_err().to_string().contains("can still act"));
    compliance.end_task(&treasurer.task.task, false, Some("done".to_owned())).await.unwrap();
    assert!(treasurer.client.close_review(&review, "fine").await.unwrap_err().to_string().contains("Somebody else"));
    compliance.close_review(&review, "checked").await.unwrap();
    assert!(compliance.reviews().await.unwrap().iter().all(|open| open.review.starts_with("redress:")));
    let events = env.receipt_events().await;
    assert!(events.contains(&"broke_glass by treasurer: fraud".to_owned()), "{events:?}");
    assert!(events.contains(&"review_closed by compliance: checked".to_owned()), "{events:?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_bank_with_another_authoritys_certificate_is_sent_nothing() {
    let mut builder = TestEnvBuilder::new(Database::Sqlite).await;
    builder.variables = serve_mutual_tls(&builder.system, builder.folder.path()).await;
    builder.variables[0] = serve_mutual_tls(&builder.system, builder.folder.path()).await.remove(0);
    let env = start(builder, &BundleFiles::example("treasury")).await;
    assert_state(&send(&env, &prepare(&env).await).await, State::FailedBeforeEffect);
    assert_eq!(env.system.idempotency_keys().len(), 1);
}
