//! Every outcome has a signed receipt, and a change to the log shows.

use remit_client::ClientError;
use remit_evidence::vote::VoteVerdict;
use serde_json::json;

use crate::support::database::execute_sql;
use crate::support::test_env::{CUSTOMER, refund_arguments};
use crate::support::{BundleFiles, Database, TestEnv};

on_both_ledgers!(
    what_cannot_be_erased_holds_none_of_the_models_words,
    a_receipt_joins_what_was_asked_with_what_happened,
    changing_dropping_or_reordering_shows,
    a_receipt_deleted_from_the_ledger_shows,
    what_cannot_be_recorded_is_neither_done_nor_explained,
);

async fn a_receipt_joins_what_was_asked_with_what_happened(database: Database) {
    let env = TestEnv::refunds(database).await;
    let task = env.open_task().await;
    env.set_payment("p", CUSTOMER, "500.00");
    let waiting = env.refund_of(&task, "p", "230").await;
    env.vote("supervisor", &waiting, VoteVerdict::Approve).await.unwrap();
    env.final_outcome(&task, &waiting).await;
    env.refund(&task, "900").await;
    env.client("operator").await.end_task(&task.task, true, Some("drill".to_owned())).await.unwrap();

    let receipts = env.receipts().await;
    let labels: Vec<_> =
        receipts.iter().map(|line| line.get("state").unwrap_or(&line["event"]).as_str().unwrap()).collect();
    assert_eq!(labels, ["opened", "pending_approval", "committed", "denied", "revoked"]);
    let receipt = &receipts[2]["receipt"];
    let action = &receipts[2]["receipt"]["action"];
    assert_eq!(receipt["principal"], json!("queue"));
    assert_eq!(receipt["workload"], json!("spiffe://remit.local/agent/support"));
    assert_eq!(action["objects"], json!(["payment/p"]));
    assert_eq!(action["cost"], json!("230.00 GBP"));
    assert_eq!(action["external_reference"], json!("fx_1"));
    assert_eq!(action["votes"][0]["voter"], json!("supervisor"));
    assert_eq!(action["idempotency_key"], json!(env.system.idempotency_keys()[0]));
    let daily = json!({"budget": "budgets.refunds_per_day.sum_amount", "used": "230.00 GBP", "left": "370.00 GBP"});
    assert!(action["credential"].is_string(), "{action}");
    assert!(action["budgets"].as_array().unwrap().contains(&daily), "{action}");
    assert_eq!(receipts[2]["payload"]["arguments"], refund_arguments("p", "230.00 GBP"));
    assert_eq!(receipts[4]["receipt"]["event"]["by"], "operator");
    assert!(
        receipts.iter().all(|line| !line["receipt"].to_string().contains(CUSTOMER)),
        "a bound value is in the signed part"
    );
}

async fn changing_dropping_or_reordering_shows(database: Database) {
    let env = TestEnv::refunds(database).await;
    for _ in 0..2 {
        let task = env.open_task().await;
        env.refund(&task, "10").await;
        env.refund(&task, "900").await;
    }
    let lines = env.export().await;
    let changed = |change: &dyn Fn(&mut Vec<String>)| {
        let mut lines = lines.clone();
        change(&mut lines);
        env.verifies(&lines)
    };
    assert!(changed(&|_| {}));
    for at in 0..lines.len() {
        assert!(!changed(&|lines| drop(lines.remove(at))), "dropped {at}");
        assert!(!changed(&|lines| lines.insert(at, lines[at].clone())), "repeated {at}");
        assert!(at == 0 || !changed(&|lines| lines.swap(at - 1, at)), "swapped {at}");
    }
    assert!(!changed(&|lines| drop(lines.drain(..3))), "a whole task");
    for (from, to) in [("\"denied\"", "\"committed\""), ("900.00", "9.00"), ("queue", "other")] {
        assert!(!changed(&|lines| lines[2] = lines[2].replacen(from, to, 1)), "{from}");
    }
    let erase = |line: &mut String| {
        *line = line.rsplit_once(r#","payload":{"#).map_or(line.clone(), |(kept, _)| format!("{kept}}}"))
    };
    assert!(changed(&|lines| lines.iter_mut().for_each(erase)), "the log verifies without its payloads");
}

async fn a_receipt_deleted_from_the_ledger_shows(database: Database) {
    let env = TestEnv::refunds(database).await;
    env.refund(&env.open_task().await, "10").await;
    assert!(env.verifies(&env.export().await));
    execute_sql(&env.ledger_url, "DELETE FROM receipts WHERE action IS NOT NULL").await;
    assert!(!env.verifies(&env.export().await));
}

async fn what_cannot_be_recorded_is_neither_done_nor_explained(database: Database) {
    let env = TestEnv::refunds(database).await;
    let task = env.open_task().await;
    let payment = env.new_payment("500.00");
    // Reads still work, so the stages decide as usual, and only the executor's write fails.
    execute_sql(&env.ledger_url, "ALTER TABLE task_events RENAME TO out_of_order").await;
    for amount in ["10", "900"] {
        let error = env
            .agent
            .propose(&task.contract, "refund_payment", &refund_arguments(&payment, amount).to_string(), "")
            .await
            .unwrap_err();
        assert!(
            matches!(&error, ClientError::Refused { code: tonic::Code::Unavailable, message } if message.contains("ledger")),
            "{error}"
        );
    }
    assert!(env.system.effects().is_empty());
    execute_sql(&env.ledger_url, "ALTER TABLE out_of_order RENAME TO task_events").await;
    env.refund_of(&task, &payment, "10").await;
    assert_eq!(env.receipt_states().await, ["committed"]);
}

async fn what_cannot_be_erased_holds_none_of_the_models_words(database: Database) {
    let files = BundleFiles::refunds().set("profiles.refund.tools.refund_payment.budget.calls", "0");
    let env = TestEnv::start(database, &files).await;
    let task = env.open_task().await;
    let words = "Jo_Bloggs_has_diabetes";
    env.set_payment(words, CUSTOMER, "500.00");
    let proposals = [
        (words, "{}".to_owned()),
        ("refund_payment", format!(r#"{{"{words}": 1}}"#)),
        ("refund_payment", format!(r#"{{"payment_id": "p", "amount": 1, "reason": "{words}"}}"#)),
        ("refund_payment", words.to_owned()),
        ("refund_payment", refund_arguments(words, "10").to_string()),
    ];
    let mut told = Vec::new();
    for (tool, arguments) in &proposals {
        told.push(env.agent.propose(&task.contract, tool, arguments, words).await.unwrap().reason.unwrap().message);
    }
    assert!(told[1].contains(words), "the agent still hears which argument is wrong: {}", told[1]);
    let receipts = env.receipts().await;
    assert_eq!(receipts[1]["payload"]["tool"], words);
    assert_eq!(receipts[2]["payload"]["message"], told[1]);

    env.router.end_task(&task.task, false, None).await.unwrap();
    env.client("operator").await.erase(&remit_client::Trees::Of(task.task.clone()), "a request", drop).await.unwrap();
    assert_eq!(env.receipt_states().await.len(), proposals.len());
    assert!(!env.export().await.concat().contains(words));
}
