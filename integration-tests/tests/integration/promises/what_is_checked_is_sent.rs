//! What was checked and approved is what is sent, and it stays data.

use remit_evidence::vote::VoteVerdict;
use remit_types::outcome::{ReasonCode, State};
use serde_json::json;

use crate::support::test_env::CUSTOMER;
use crate::support::{BundleFiles, Database, TestEnv, assert_denied, assert_state};

on_both_ledgers!(
    a_value_stays_data_in_a_path_and_a_query,
    an_approval_covers_what_was_shown_and_no_more,
    a_receipt_keeps_all_that_a_vote_signed_or_the_action_is_denied
);

async fn a_value_stays_data_in_a_path_and_a_query(database: Database) {
    let files = BundleFiles::refunds().add("tools.refund_payment.call.query", "{of: $payment_id}");
    let env = TestEnv::start(database, &files).await;
    let task = env.open_task().await;
    let id = "../admin?a=1&b=%2e#é +";
    env.set_payment(id, CUSTOMER, "500.00");
    assert_state(&env.refund_of(&task, id, "19.9").await, State::Committed);
    let segment = "..%2Fadmin%3Fa%3D1%26b%3D%252e%23%C3%A9%20%2B";
    let targets: Vec<_> = env.system.state().requests.iter().skip(2).map(|request| request.line.clone()).collect();
    assert_eq!(targets, [format!("GET /payments/{segment}"), format!("POST /payments/{segment}/refunds?of={segment}")]);
    assert_eq!(env.system.effects()[0].body, json!({"pence": 1990, "reason": "charged_twice"}));

    env.set_payment("9007199254740993123", CUSTOMER, "500.00");
    let numbers = r#"{"payment_id": 9007199254740993123, "amount": 0.29, "reason": "charged_twice"}"#;
    assert_state(&env.agent.propose(&task.contract, "refund_payment", numbers, "").await.unwrap(), State::Committed);
    assert_eq!(env.system.refunded()[1], 29);
}

async fn an_approval_covers_what_was_shown_and_no_more(database: Database) {
    let files = BundleFiles::refunds()
        .add("tools.refund_payment.call.json.card", "$payment(payment_id).card")
        .set("profiles.refund.tools.refund_payment.approval.show", "[payment(payment_id).holder]");
    let env = TestEnv::start(database, &files).await;
    let record =
        json!({"customer": CUSTOMER, "unrefunded": "500.00", "card": "card-1", "holder": "A. Customer", "note": ""});
    for (field, moved, runs) in [
        ("card", "card-2", false),
        ("holder", "B. Thief", false),
        ("unrefunded", "229.99", false),
        ("unrefunded", "230.00", true),
    ] {
        let task = env.open_task().await;
        let mut record = record.clone();
        env.system.put("/payments/p", record.clone());
        let waiting = env.refund_of(&task, "p", "230").await;
        let summary =
            env.client("supervisor").await.waiting_action(waiting.action.as_ref().unwrap()).await.unwrap().summary;
        assert_eq!(summary.sends["payment(payment_id).card"].as_text(), Some("card-1"));
        assert_eq!(summary.facts["payment(payment_id).holder"].as_text(), Some("A. Customer"));
        record[field] = json!(moved);
        env.system.put("/payments/p", record);
        env.vote("supervisor", &waiting, VoteVerdict::Approve).await.unwrap();
        let outcome = env.final_outcome(&task, &waiting).await;
        if runs {
            assert_state(&outcome, State::Committed);
        } else {
            assert_denied(&outcome, ReasonCode::StateChanged);
        }
    }
    assert_eq!(env.system.refunded(), [23_000]);
}

async fn a_receipt_keeps_all_that_a_vote_signed_or_the_action_is_denied(database: Database) {
    let files = BundleFiles::refunds()
        .set(
            "profiles.refund.tools.refund_payment.approval.show",
            "['payment(payment_id).history', 'payment(payment_id)']",
        )
        .add("tools.refund_payment.call.json.payee", "$payment(payment_id).card");
    let env = TestEnv::start(database, &files).await;
    let task = env.open_task().await;
    let propose = async |id: &str, bytes| {
        let record =
            json!({"customer": CUSTOMER, "unrefunded": "500.00", "card": "card-9", "history": "h".repeat(bytes)});
        env.system.put(&format!("/payments/{id}"), record);
        env.refund_of(&task, id, "230").await
    };

    let waiting = propose("large", 100_000).await;
    env.vote("supervisor", &waiting, VoteVerdict::Approve).await.unwrap();
    assert_state(&env.final_outcome(&task, &waiting).await, State::Committed);
    let line = env.receipts().await.pop().unwrap();
    assert_eq!(line["payload"]["records_omitted"], json!(true));
    assert_eq!(line["payload"]["records"], json!(null));
    let summary: remit_types::action_summary::ActionSummary =
        serde_json::from_str(&line["payload"]["summary"].to_string()).unwrap();
    assert_eq!(summary.sends["payment(payment_id).card"], "card-9".into());
    let vote = line["receipt"]["action"]["votes"][0]["statement"].as_str().unwrap();
    assert_eq!(serde_json::from_str::<remit_evidence::vote::Vote>(vote).unwrap().digest, summary.digest());

    let too_large = propose("larger", 600_000).await;
    assert_denied(&too_large, ReasonCode::RuleFailed);
    assert_eq!(too_large.reason.unwrap().rule, "refund_payment.approval.show");
}
