//! What the contract does not grant is refused, and so is whatever cannot be evaluated.

use remit_types::limits;
use remit_types::outcome::ReasonCode::{
    BudgetExhausted, InvalidArguments, InvalidContract, RuleFailed, ToolNotGranted,
};
use remit_types::outcome::State;
use serde_json::json;

use crate::support::test_env::{CUSTOMER, refund_arguments};
use crate::support::{BundleFiles, Database, TestEnv, assert_denied, assert_state};

on_both_ledgers!(
    a_malformed_or_oversized_proposal_is_denied_and_recorded,
    a_forged_or_borrowed_contract_is_refused,
    what_cannot_be_evaluated_is_denied,
    zero_and_the_empty_list_allow_nothing,
);

async fn a_malformed_or_oversized_proposal_is_denied_and_recorded(database: Database) {
    let env = TestEnv::refunds(database).await;
    let task = env.open_task().await;
    let payment = env.new_payment("500.00");
    let good = refund_arguments(&payment, "10").to_string();
    let cases = [
        ("delete_customer", good.clone(), "", ToolNotGranted),
        ("refund_payment\0", good.clone(), "", ToolNotGranted),
        ("refund_payment", "{\0".to_owned(), "", InvalidArguments),
        ("refund_payment", "[]".to_owned(), "", InvalidArguments),
        ("refund_payment", good.replacen('{', r#"{"amount": "900","#, 1), "", InvalidArguments),
        ("refund_payment", good.replacen('{', r#"{"iban": "GB00","#, 1), "", InvalidArguments),
        ("refund_payment", "[".repeat(100_000), "", InvalidArguments),
        ("refund_payment", good.clone() + &" ".repeat(limits::ARGUMENTS_BYTES), "", InvalidArguments),
        ("refund_payment", good.clone(), &"why ".repeat(limits::WHY_BYTES), InvalidArguments),
        ("refund_payment", refund_arguments(&payment, "0").to_string(), "", InvalidArguments),
        ("refund_payment", refund_arguments(&payment, "10.001").to_string(), "", InvalidArguments),
        ("refund_payment", refund_arguments(&payment, "1e30").to_string(), "", InvalidArguments),
        ("refund_payment", refund_arguments("..", "10").to_string(), "", InvalidArguments),
        ("refund_payment", refund_arguments(&payment, "240.01").to_string(), "", RuleFailed),
    ];
    for (tool, arguments, why, code) in &cases {
        assert_denied(&env.agent.propose(&task.contract, tool, arguments, why).await.unwrap(), *code);
    }
    let unread =
        env.agent.propose(&task.contract, "refund_payment", &" ".repeat(limits::PUBLIC_MESSAGE_BYTES), "").await;
    assert!(unread.unwrap_err().to_string().contains("too large"));
    assert_eq!(env.receipts().await.iter().filter(|line| line["state"] == "denied").count(), cases.len());
    assert_eq!(env.system.state().requests.len(), 1, "only the ticket was read: a denied value is sent nowhere");
}

async fn a_forged_or_borrowed_contract_is_refused(database: Database) {
    let env = TestEnv::refunds(database).await;
    let elsewhere = TestEnv::refunds(Database::Sqlite).await;
    let task = env.open_task().await;
    let payment = env.new_payment("500.00");
    let arguments = refund_arguments(&payment, "10").to_string();
    let done = env.refund_of(&task, &payment, "10").await;

    let token = remit_evidence::token::from_text(&task.contract);
    let flipped = (0..token.len()).step_by(37).map(|at| {
        let mut token = token.clone();
        token[at] ^= 1;
        remit_evidence::token::to_text(&token)
    });
    let widened =
        biscuit_auth::UnverifiedBiscuit::from(&token).unwrap().append(biscuit_auth::macros::block!("admin(true);"));
    let others = [
        String::new(),
        "A".repeat(200_000),
        elsewhere.open_task().await.contract,
        widened.unwrap().to_base64().unwrap(),
    ];
    for contract in flipped.chain(others) {
        let outcome = env.agent.propose(&contract, "refund_payment", &arguments, "").await.unwrap();
        assert_denied(&outcome, InvalidContract);
        assert_eq!(outcome.action, None);
    }

    let thief = env.client("agent/other").await;
    for _ in 0..25 {
        assert_denied(&thief.propose(&task.contract, "refund_payment", &arguments, "").await.unwrap(), InvalidContract);
    }
    assert_denied(&thief.outcome(&task.contract, done.action.as_ref().unwrap()).await.unwrap(), InvalidContract);
    assert!(env.agent.outcome(&env.open_task().await.contract, done.action.as_ref().unwrap()).await.is_err());
    assert_state(&env.refund(&task, "10").await, State::Committed);
    assert_eq!(env.system.refunded(), [1_000, 1_000]);
}

async fn what_cannot_be_evaluated_is_denied(database: Database) {
    let files = BundleFiles::refunds()
        .set("profiles.refund.tools.refund_payment.approval.when", "payment(payment_id).risk > 50");
    let env = TestEnv::start(database, &files).await;
    let task = env.open_task().await;
    let customer = CUSTOMER;
    for record in [
        json!({"customer": customer, "unrefunded": "500.00"}),
        json!({"customer": customer, "unrefunded": "500.00", "risk": "high"}),
        json!({"customer": customer, "unrefunded": null, "risk": 1}),
        json!({"customer": customer, "unrefunded": "500.00 EUR", "risk": 1}),
        json!({"customer": [customer], "unrefunded": "500.00", "risk": 1}),
        json!(null),
    ] {
        env.system.put("/payments/p", record);
        assert_denied(&env.refund_of(&task, "p", "10").await, RuleFailed);
    }
    env.system.put("/payments/p", json!({"customer": customer, "unrefunded": "500.00", "risk": 1}));
    assert_state(&env.refund_of(&task, "p", "10").await, State::Committed);
}

async fn zero_and_the_empty_list_allow_nothing(database: Database) {
    for (path, value, code) in [
        ("profiles.refund.tools.refund_payment.budget.calls", "0", BudgetExhausted),
        ("profiles.refund.tools.refund_payment.budget.sum_amount", "[]", BudgetExhausted),
        ("budgets.refunds_per_day.sum_amount", "600 EUR", BudgetExhausted),
        ("profiles.refund.tools.refund_payment.args.reason.one_of", "[]", RuleFailed),
    ] {
        let env = TestEnv::start(database, &BundleFiles::refunds().set(path, value)).await;
        assert_denied(&env.refund(&env.open_task().await, "0.01").await, code);
    }
}
