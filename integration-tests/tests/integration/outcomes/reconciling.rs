//! Outcomes that stand in a reply's body, or come later.

use remit_types::outcome::ReasonCode::{DuplicateAction, InProgress, PartlyDone};
use remit_types::outcome::State;
use remit_types::time::Period;
use serde_json::json;

use crate::support::{BundleFiles, Database, ScriptedReply, TestEnv, assert_denied, assert_state, eventually};

on_both_ledgers!(
    the_body_says_what_happened,
    an_accepted_write_is_followed_by_its_own_id_across_a_restart,
    a_search_finds_a_lost_write_and_believes_only_a_whole_list,
    a_late_success_is_recorded_charged_and_reviewed,
    a_late_success_keeps_its_identity_when_a_retry_fails,
    not_found_never_frees_what_the_system_has_acknowledged,
    an_empty_list_is_no_record,
);

const DAILY: &str = "budgets.refunds_per_day.sum_amount";

/// The refund example, with the outcome of a refund read from the reply's body.
fn with_outcome_rule() -> BundleFiles {
    let outcome = "{field: refund.status, committed: paid, accepted: queued, partial: short, rejected: failed}";
    BundleFiles::refunds().add("tools.refund_payment.outcome", outcome)
}

fn reconciled_by(query: &str) -> BundleFiles {
    with_outcome_rule().set("tools.refund_payment.reconcile", query)
}

fn reply_with_status(status: u16, word: &str) -> ScriptedReply {
    ScriptedReply::after_applying(status).with_body(json!({"id": "re/1", "refund": {"status": word}}))
}

async fn the_body_says_what_happened(database: Database) {
    let env = TestEnv::start(database, &with_outcome_rule().remove("tools.refund_payment.reconcile")).await;
    for (index, (reply, state, left)) in [
        (reply_with_status(200, "paid"), State::Committed, "560.00 GBP"),
        (reply_with_status(202, "paid"), State::Committed, "560.00 GBP"),
        (reply_with_status(200, "queued"), State::Accepted, "560.00 GBP"),
        (reply_with_status(200, "short"), State::Partial, "560.00 GBP"),
        (reply_with_status(200, "failed"), State::Rejected, "600.00 GBP"),
        (reply_with_status(200, "Paid"), State::Unknown, "560.00 GBP"),
        (reply_with_status(500, "failed"), State::Unknown, "560.00 GBP"),
        (ScriptedReply::after_applying(200).with_body("OK"), State::Unknown, "560.00 GBP"),
    ]
    .into_iter()
    .enumerate()
    {
        let task = env.open_task_for(&format!("queue-{index}")).await;
        let payment = env.new_payment("500.00");
        env.system.queue_reply(reply);
        let outcome = env.refund_of(&task, &payment, "40").await;
        assert_eq!(outcome.state, state, "{index}");
        assert_eq!(env.budget_left(&task, DAILY).await.as_str(), left, "{index}");
        if state == State::Partial {
            assert_eq!(outcome.reason.unwrap().code, PartlyDone);
            assert_denied(&env.refund_of(&task, &payment, "39").await, DuplicateAction);
        }
    }
}

async fn an_accepted_write_is_followed_by_its_own_id_across_a_restart(database: Database) {
    let files = reconciled_by(r#"{system: desk, get: "/progress/{result.id}"}"#);
    let mut env = TestEnv::start(database, &files).await;
    for (word, state, left) in [("failed", State::Rejected, "600.00 GBP"), ("paid", State::Committed, "560.00 GBP")] {
        let task = env.open_task().await;
        env.system.state().records.remove("/progress/re/1");
        env.system.queue_reply(reply_with_status(200, "queued"));
        let queued = env.refund(&task, "40").await;
        assert_eq!(queued.reason.as_ref().unwrap().code, InProgress);

        // The system has had it, so "not found" frees nothing, however late.
        env = env.stop().await.start(&files).await;
        env.clock.advance(Period::minutes(15));
        env.wait_for_two_queries("GET /progress/re%2F1", Period::seconds(30)).await;
        assert_state(&env.current_outcome(&task, &queued).await, State::Accepted);

        env.system.put("/progress/re/1", json!({"id": "re/1", "refund": {"status": word}}));
        env.clock.advance(Period::minutes(11));
        assert_state(&env.final_outcome(&task, &queued).await, state);
        assert_eq!(env.budget_left(&task, DAILY).await, left);
    }
    assert_eq!(env.receipt_states().await, ["accepted", "rejected", "accepted", "committed"]);
}

async fn a_search_finds_a_lost_write_and_believes_only_a_whole_list(database: Database) {
    let search = "{system: desk, get: /list, search: {rows: data, key: key, more: more}, settles_within: 1s}";
    let env = TestEnv::start(database, &reconciled_by(search)).await;
    let task = env.open_task().await;
    env.system.queue_reply(ScriptedReply::after_applying(504));
    env.system.queue_reply(ScriptedReply::without_applying(504));
    let paid = env.refund(&task, "40").await;
    let lost = env.refund(&task, "41").await;
    let row = |key: &str, id: &str| json!({"id": id, "key": key, "refund": {"status": "paid"}});
    let rows = [row("another", "re_1"), row(&env.system.idempotency_keys()[0], "re_2")];

    env.system.put("/list", json!({"data": rows, "more": true}));
    assert_eq!(env.final_outcome(&task, &paid).await.result.unwrap().to_string(), r#"{"id":"re_2"}"#);
    env.clock.advance(Period::minutes(1));
    env.wait_for_two_queries("GET /list", Period::seconds(3)).await;
    assert_state(&env.current_outcome(&task, &lost).await, State::Unknown);

    env.system.put("/list", json!({"data": rows, "more": false}));
    env.clock.advance(Period::minutes(11));
    assert_state(&env.final_outcome(&task, &lost).await, State::FailedBeforeEffect);
}

async fn a_late_success_is_recorded_charged_and_reviewed(database: Database) {
    let files = BundleFiles::refunds().remove("tools.refund_payment.reconcile").set("systems.desk.timeout", "2m");
    let env = TestEnv::start(database, &files).await;
    let task = env.open_task().await;
    let payment = env.new_payment("500.00");
    let operator = env.client("operator").await;
    env.system.hold_write_replies();
    let give_up = async {
        eventually("the refund is paid", async || env.system.effects().pop()).await;
        env.clock.advance(Period::minutes(3));
        let overdue =
            eventually("it is overdue", async || env.actions_in_state("operator", State::Unknown).await.pop()).await;
        operator
            .resolve(&overdue.parse().unwrap(), State::FailedBeforeEffect, "not in the statement", None)
            .await
            .unwrap();
        assert_eq!(env.budget_left(&task, DAILY).await, "600.00 GBP");
        env.system.release_write_replies();
    };
    let (late, ()) = tokio::join!(env.refund_of(&task, &payment, "40"), give_up);

    assert_eq!(env.receipt_states().await, ["unknown", "failed_before_effect", "committed"]);
    assert_eq!(env.budget_left(&task, DAILY).await, "560.00 GBP");
    assert_eq!(operator.reviews().await.unwrap()[0].review, format!("late_success:{}", late.action.unwrap()));
    assert!(env.refund_of(&task, &payment, "40").await.replayed);
    assert_denied(&env.refund_of(&env.open_task().await, &payment, "40").await, DuplicateAction);
}

async fn a_late_success_keeps_its_identity_when_a_retry_fails(database: Database) {
    let env = TestEnv::start(database, &BundleFiles::refunds().remove("tools.refund_payment.reconcile")).await;
    let task = env.open_task().await;
    let payment = env.new_payment("500.00");
    let operator = env.client("operator").await;
    let send = async |status| {
        env.system.queue_reply(ScriptedReply::without_applying(status));
        env.refund_of(&task, &payment, "40").await.action.unwrap()
    };
    let first = send(504).await;
    operator.resolve(&first, State::Rejected, "a slip", None).await.unwrap();
    let retry = send(202).await;
    operator.resolve(&first, State::Committed, "it did happen", None).await.unwrap();
    operator.resolve(&retry, State::Rejected, "a duplicate", None).await.unwrap();
    assert_denied(&env.refund_of(&env.open_task().await, &payment, "40").await, DuplicateAction);
}

async fn not_found_never_frees_what_the_system_has_acknowledged(database: Database) {
    let env = TestEnv::start(database, &with_outcome_rule()).await;
    let task = env.open_task().await;
    env.system.queue_reply(reply_with_status(200, "paid"));
    env.system.queue_reply(ScriptedReply::without_applying(202));
    env.system.queue_reply(ScriptedReply::after_applying(504));
    env.refund(&task, "1").await;
    let queued = env.refund(&task, "2").await;
    let seen_once = env.refund(&task, "3").await;
    let queries =
        env.system.idempotency_keys().into_iter().skip(1).map(|key| format!("/refunds/{key}")).collect::<Vec<_>>();
    env.wait_for_two_queries(&format!("GET {}", queries[1]), Period::from_millis(50)).await;
    env.system.state().records.remove(&queries[1]);

    env.clock.advance(Period::minutes(1));
    for (query, outcome) in queries.iter().zip([queued, seen_once]) {
        env.wait_for_two_queries(&format!("GET {query}"), Period::seconds(30)).await;
        assert_state(&env.current_outcome(&task, &outcome).await, State::Unknown);
    }
}

async fn an_empty_list_is_no_record(database: Database) {
    let env = TestEnv::refunds(database).await;
    let task = env.open_task().await;
    env.system.queue_reply(ScriptedReply::without_applying(503));
    let lost = env.refund(&task, "40").await;
    for nothing in [json!({"data": [], "count": 0}), json!([]), json!(null)] {
        env.system.put(&format!("/refunds/{}", env.system.idempotency_keys()[0]), nothing);
        env.wait_for_two_queries("GET /refunds", Period::seconds(30)).await;
        assert_state(&env.current_outcome(&task, &lost).await, State::Unknown);
    }
}
