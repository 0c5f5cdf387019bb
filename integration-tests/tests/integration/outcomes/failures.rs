//! Systems that are down, slow or strange.

use remit_client::ClientError;
use remit_evidence::service::Service;
use remit_types::limits;
use remit_types::outcome::{ReasonCode, State};
use serde_json::json;
use tonic::Code;

use crate::support::test_env::{TestEnvBuilder, refund_arguments};
use crate::support::{BundleFiles, Database, ScriptedReply, TestEnv, assert_denied, assert_state};

on_both_ledgers!(
    each_answer_is_recorded_as_what_it_means,
    a_failed_lookup_gives_no_answer_and_is_no_free_probe,
    a_system_that_cannot_be_reached_costs_nothing,
    a_strange_reply_loses_no_receipt,
    a_read_that_fails_is_never_unknown,
    a_stage_that_was_down_leaves_no_mark,
);

async fn each_answer_is_recorded_as_what_it_means(database: Database) {
    let env = TestEnv::refunds(database).await;
    env.system.state().outage = Some("/refunds");
    use State::{Accepted, Committed, Rejected, Unknown};
    let meanings = [
        (201, Committed),
        (204, Committed),
        (202, Accepted),
        (404, Rejected),
        (422, Rejected),
        (408, Unknown),
        (409, Unknown),
        (500, Unknown),
        (504, Unknown),
        (206, Unknown),
    ];
    for (status, state) in meanings {
        let task = env.open_task_for(&format!("queue-{status}")).await;
        env.system.queue_reply(ScriptedReply::after_applying(status));
        assert_state(&env.refund(&task, "40").await, state);
        let left = if state == Rejected { "600.00 GBP" } else { "560.00 GBP" };
        assert_eq!(env.budget_left(&task, "budgets.refunds_per_day.sum_amount").await, left, "{status}");
    }
}

async fn a_failed_lookup_gives_no_answer_and_is_no_free_probe(database: Database) {
    let env = TestEnv::refunds(database).await;
    let task = env.open_task().await;
    let payment = env.new_payment("40.00");
    env.system.state().outage = Some("/");
    for amount in ["40"; 25].into_iter().chain(["41", "42"]) {
        let arguments = refund_arguments(&payment, amount).to_string();
        let error = env.agent.propose(&task.contract, "refund_payment", &arguments, "").await.unwrap_err();
        assert!(
            matches!(&error, ClientError::Refused { code: Code::Unavailable, message } if message.contains("`desk`")),
            "{error}"
        );
    }
    assert!(env.try_open_task("refund", "agent/support", "queue", &[("ticket_id", "T-1")]).await.is_err());

    env.system.state().outage = None;
    assert!(!env.refund_of(&task, &payment, "40").await.replayed);
    assert_eq!(env.system.refunded(), [4_000]);
    assert_eq!(env.budget_left(&task, "budget.denials").await, "20");
    assert_eq!(env.receipt_states().await, ["denied", "denied", "denied", "committed"], "each call is a setback once");
}

async fn a_system_that_cannot_be_reached_costs_nothing(database: Database) {
    // Bound and not listening, so nothing else can take the port.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let files = BundleFiles::refunds()
        .add("systems.bank", "{http: '${BANK_URL}'}")
        .set("tools.refund_payment.call.system", "bank");
    let mut builder = TestEnvBuilder::new(database).await;
    builder.variables.push(("BANK_URL", format!("http://{}", closed.local_addr().unwrap())));
    let env = builder.start(&files).await;
    let task = env.open_task().await;
    let payment = env.new_payment("40.00");
    for _ in 0..2 {
        assert_state(&env.refund_of(&task, &payment, "40").await, State::FailedBeforeEffect);
    }
    assert_denied(&env.refund_of(&task, &payment, "40").await, ReasonCode::BudgetExhausted);
    assert_eq!(env.budget_left(&task, "refund_payment.budget.sum_amount").await, "1000.00 GBP");
    assert_eq!(env.budget_left(&task, "budget.failures").await, "18");
}

async fn a_strange_reply_loses_no_receipt(database: Database) {
    let env = TestEnv::refunds(database).await;
    let task = env.open_task().await;
    let replies = [
        (json!({"id": "a\u{0}b\u{2028}"}).to_string(), Some(r#"{"id":"a\u0000b "}"#.replace(' ', "\u{2028}"))),
        (r#"{"id": 90071992547409931234.10}"#.to_owned(), Some(r#"{"id":90071992547409931234.10}"#.to_owned())),
        (json!({"id": "x".repeat(1 << 20)}).to_string(), Some(r#"{"truncated":true}"#.to_owned())),
        ("x".repeat(limits::REPLY_BYTES + 1), None),
        ("<html>OK</html>".to_owned(), None),
    ];
    for (reply, result) in &replies {
        env.system.queue_reply(ScriptedReply::after_applying(200).with_body(reply));
        let outcome = env.refund(&task, "1").await;
        assert_eq!(outcome.state, State::Committed);
        assert_eq!(&outcome.result.as_ref().map(ToString::to_string), result);
        assert_eq!(env.current_outcome(&task, &outcome).await, outcome);
    }
    assert_eq!(env.receipts().await.iter().filter(|line| line["state"] == "committed").count(), replies.len());
}

async fn a_read_that_fails_is_never_unknown(database: Database) {
    let env = TestEnv::refunds(database).await;
    let task = env.open_task().await;
    let read = async || env.propose(&task, "read_ticket", json!({"ticket_id": "T-1"})).await;
    env.system.put("/tickets/T-1", json!(["not", "a", "record"]));
    assert_state(&read().await, State::FailedBeforeEffect);
    env.system.state().records.clear();
    assert_state(&read().await, State::Rejected);
    env.system.state().outage = Some("/");
    assert_state(&read().await, State::FailedBeforeEffect);
    assert_eq!(env.budget_left(&task, "read_ticket.budget.calls").await, "3");
}

async fn a_stage_that_was_down_leaves_no_mark(database: Database) {
    let mut builder = TestEnvBuilder::new(database).await;
    builder.replaced_service = Some((Service::PolicyEvaluator, tonic::service::Routes::default()));
    let env = builder.start(&BundleFiles::refunds()).await;
    let task = env.open_task().await;
    let payment = env.new_payment("40.00");
    let arguments = refund_arguments(&payment, "40").to_string();
    assert!(env.agent.propose(&task.contract, "refund_payment", &arguments, "").await.unwrap_err().is_passing());

    let env = env.stop().await.start(&BundleFiles::refunds()).await;
    assert!(!env.refund_of(&task, &payment, "40").await.replayed);
    assert_eq!(env.system.refunded(), [4_000]);
    assert_eq!(env.budget_left(&task, "budget.denials").await, "20");
}
