use remit_client::Trees;
use remit_contract::ReasonCode::{DuplicateAction, RuleFailed, ToolNotGranted};
use remit_contract::{Outcome, State, Tenant};
use remit_evidence::Verdict::Approve;
use serde_json::{Value, json};

use super::{Agent, effects};
use crate::support::tls::bank_in_front_of;
use crate::support::world::{Ground, new_task};
use crate::support::{Database, Fault, Files, World, assert_denied, assert_state};

on_both_ledgers!(
    treasury_prepares_approves_sends_and_recalls_under_one_identity,
    one_workload_cannot_do_two_duties_unless_the_profile_says_so,
    a_draft_that_is_not_finished_cannot_be_paid,
    delegating_does_not_bring_two_duties_together,
    broken_glass_stays_open_until_somebody_else_closes_it,
);

async fn start(mut ground: Ground, files: &Files) -> World {
    if ground.variables.is_empty() {
        ground.variables = bank_in_front_of(&ground.desk, ground.folder.path()).await;
    }
    ground.desk.put("/invoices/INV-1", json!({"id": 1, "supplier": "S-1", "amount": "1.250", "currency": "KWD"}));
    ground.desk.put("/suppliers/S-1", json!({"name": "Gulf Paper", "account": "KW-4417"}));
    ground.start(files).await
}

fn payment() -> Value {
    json!({"invoice_id": "INV-1", "account": "KW-4417", "amount": "1.25"})
}

fn id(outcome: &Outcome) -> &str {
    outcome.action.as_ref().unwrap().as_str()
}

async fn prepare(world: &World) -> Outcome {
    let preparer = Agent::open(world, "prepare", "agent/preparer", "Clerk", &[("invoice_id", "INV-1")]).await;
    assert_denied(&preparer.propose("send_payment", payment()).await, ToolNotGranted);
    preparer.propose("prepare_payment", payment()).await
}

/// The bank takes it, and reports it settled when it is asked later.
async fn send(world: &World, draft: &Outcome) -> Outcome {
    let payer = Agent::open(world, "pay", "agent/payer", "payment-run", &[("prepared_id", id(draft))]).await;
    let waiting = payer.propose("send_payment", payment()).await;
    assert!(world.vote("clerk", &waiting, Approve).await.unwrap_err().to_string().contains("asked for or prepared"));
    assert!(!world.vote("sanctions_service", &waiting, Approve).await.unwrap());
    world.desk.fail_next(Fault::after_applying(202).saying(json!({"id": "p-1", "status": "in_transit"})));
    world.desk.books().found_later = Some(json!({"id": "p-1", "status": "settled"}));
    assert!(world.vote("controller", &waiting, Approve).await.unwrap());
    payer.settled(&waiting).await
}

async fn treasury_prepares_approves_sends_and_recalls_under_one_identity(database: Database) {
    let world = start(Ground::new(database).await, &Files::example("treasury")).await;
    let draft = prepare(&world).await;
    let sent = send(&world, &draft).await;
    let again = Agent::open(&world, "pay", "agent/payer", "payment-run", &[("prepared_id", id(&draft))]).await;
    assert_denied(&again.propose("send_payment", payment()).await, DuplicateAction);
    assert!(world.try_open("recall", "agent/recovery", "desk", &[("sent_id", id(&draft))]).await.is_err());

    let recovery = Agent::open(&world, "recall", "agent/recovery", "desk", &[("sent_id", id(&sent))]).await;
    assert_denied(&recovery.propose("recall_payment", json!({"payment_id": "p-2"})).await, RuleFailed);
    let recall = recovery.propose("recall_payment", json!({"payment_id": "p-1"})).await;
    world.desk.fail_next(Fault::after_applying(200).saying(json!({"status": "partly_recovered"})));
    world.vote("treasurer", &recall, Approve).await.unwrap();
    assert_state(&recovery.settled(&recall).await, State::Partial);
    let expected = [
        r#"/drafts {"account":"KW-4417","amount":"1.250","invoice":"INV-1"}"#,
        r#"/payments {"amount":1250,"creditor":"KW-4417","currency":"KWD"}"#,
        "/payments/p-1/recall null",
    ];
    assert_eq!(effects(&world), expected);
    assert_eq!(world.desk.effects()[1].headers["x-end-to-end-id"], world.desk.keys()[1]);

    let receipts = world.receipts().await;
    let series = receipts.iter().map(|line| &line["receipt"]["action"]).filter(|it| it["origin"] == id(&draft));
    let steps: Vec<_> = series
        .filter(|action| action["state"] != "denied")
        .map(|it| format!("{} {} {}", it["proposer"], it["state"], it["votes"].as_array().map_or(0, Vec::len)))
        .map(|step| step.replace("spiffe://remit.local/agent/", "").replace('"', ""))
        .collect();
    let expected = "preparer committed 0, payer pending_approval 0, payer accepted 2, payer committed 2, \
                    recovery pending_approval 0, recovery partial 1";
    assert_eq!(steps.join(", "), expected);
    let review = &world.client("compliance").await.reviews().await.unwrap()[0];
    assert_eq!(
        (review.review.as_str(), review.summary.contains(id(&sent))),
        (&*format!("redress:{}", id(&recall)), true)
    );
}

async fn one_workload_cannot_do_two_duties_unless_the_profile_says_so(database: Database) {
    let files = Files::example("treasury")
        .replace("workloads: [agent/payer]", "workloads: [agent/preparer], tenants: [default, other]");
    let world = start(Ground::new(database).await, &files).await;
    let draft = prepare(&world).await;
    let open = async |world: &World, tenant: &str| {
        let task = new_task("pay", "agent/preparer", &[("prepared_id", id(&draft))]);
        world
            .router
            .open_task(task, &"run".parse().unwrap(), &tenant.parse().unwrap())
            .await
            .map_err(|it| it.to_string())
    };
    assert!(open(&world, "default").await.unwrap_err().contains("did an earlier step"));

    let world =
        start(world.stop().await, &files.replace("profile: pay\n", "profile: pay\ncombines_duties: true\n")).await;
    open(&world, "default").await.unwrap();
    assert!(open(&world, "other").await.unwrap_err().contains("in this tenant"));
}

async fn a_draft_that_is_not_finished_cannot_be_paid(database: Database) {
    let world = start(Ground::new(database).await, &Files::example("treasury")).await;
    world.desk.fail_next(Fault::without_applying(202));
    let draft = prepare(&world).await;
    assert_state(&draft, State::Accepted);
    let payer = Agent::open(&world, "pay", "agent/payer", "run", &[("prepared_id", id(&draft))]).await;
    assert_eq!(payer.propose("send_payment", payment()).await.reason.unwrap().rule, "send_payment.follows");
}

async fn delegating_does_not_bring_two_duties_together(database: Database) {
    let helper = "{profile: help, lifetime_s: 60, tools: {send_payment: {budget: {calls: 1, sum_amount: 9 KWD},
                   args: {invoice_id: {any: true}, account: {any: true}, amount: {any: true}}}}}";
    let files = Files::example("treasury")
        .replace("profile: pay\n", "profile: pay\ndelegation: {profiles: [help], workloads: [agent/preparer]}\n")
        .replace("profiles: [prepare]", "profiles: [prepare, help]")
        .with("profiles/help.yaml", helper);
    let world = start(Ground::new(database).await, &files).await;
    let draft = prepare(&world).await;
    let payer = Agent::open(&world, "pay", "agent/payer", "run", &[("prepared_id", id(&draft))]).await;
    let child =
        payer.client.delegate_task(&payer.task.contract, new_task("help", "agent/preparer", &[])).await.unwrap();
    assert_eq!(world.propose(&child, "send_payment", payment()).await.reason.unwrap().rule, "send_payment.follows");

    let (compliance, root) = (world.client("compliance").await, payer.task.task);
    compliance.end_task(&root, true, None).await.unwrap();
    let tied = compliance.erase(&Trees::Of(root), "on request", drop).await.unwrap().tied;
    assert_eq!(tied, [compliance.action(draft.action.as_ref().unwrap()).await.unwrap().unwrap().task]);
}

async fn broken_glass_stays_open_until_somebody_else_closes_it(database: Database) {
    let files = Files::example("treasury").replace("[approver, signatory]", "[approver, signatory, operator]");
    let world = start(Ground::new(database).await, &files).await;
    let sent = send(&world, &prepare(&world).await).await;
    let break_glass = async |person, profile: &str, reason| {
        let inputs = vec![("sent_id".to_owned(), id(&sent).to_owned())];
        world.client(person).await.break_glass(&profile.parse().unwrap(), &Tenant::default(), inputs, reason).await
    };
    for (person, profile, reason) in [
        ("controller", "urgent_recall", "fraud"),
        ("agent/payer", "urgent_recall", "fraud"),
        ("treasurer", "recall", "fraud"),
        ("treasurer", "urgent_recall", " "),
    ] {
        assert!(break_glass(person, profile, reason).await.is_err(), "{person} {profile}");
    }
    assert!(world.try_open("urgent_recall", "agent/recovery", "desk", &[("sent_id", id(&sent))]).await.is_err());

    let task = break_glass("treasurer", "urgent_recall", "fraud").await.unwrap();
    let (treasurer, compliance) =
        (Agent { task, client: world.client("treasurer").await }, world.client("compliance").await);
    assert_denied(&treasurer.propose("recall_payment", json!({"payment_id": "p-2"})).await, RuleFailed);
    world.desk.fail_next(Fault::after_applying(200).saying(json!({"status": "recovered"})));
    assert_state(&treasurer.propose("recall_payment", json!({"payment_id": "p-1"})).await, State::Committed);

    let review = format!("break_glass:{}", treasurer.task.task);
    assert!(compliance.close_review(&review, "checked").await.unwrap_err().to_string().contains("can still act"));
    compliance.end_task(&treasurer.task.task, false, Some("done".to_owned())).await.unwrap();
    assert!(treasurer.client.close_review(&review, "fine").await.unwrap_err().to_string().contains("Somebody else"));
    compliance.close_review(&review, "checked").await.unwrap();
    assert!(compliance.reviews().await.unwrap().iter().all(|open| open.review.starts_with("redress:")));
    let events = world.events().await;
    assert!(events.contains(&"broke_glass by treasurer: fraud".to_owned()), "{events:?}");
    assert!(events.contains(&"review_closed by compliance: checked".to_owned()), "{events:?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_bank_with_another_authoritys_certificate_is_sent_nothing() {
    let mut ground = Ground::new(Database::Sqlite).await;
    ground.variables = bank_in_front_of(&ground.desk, ground.folder.path()).await;
    ground.variables[0] = bank_in_front_of(&ground.desk, ground.folder.path()).await.remove(0);
    let world = start(ground, &Files::example("treasury")).await;
    assert_state(&send(&world, &prepare(&world).await).await, State::FailedBeforeEffect);
    assert_eq!(world.desk.keys().len(), 1);
}
