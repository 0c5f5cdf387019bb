//! What a reconcile query's answer shows of a write whose reply was lost.

use remit_types::outcome::{Outcome, State};
use remit_types::time::Period;
use serde_json::json;

use super::one_tool::{OneTool, WRITE};
use crate::support::{assert_state, wait_until};

/// One write commits, and the reply to a second is lost. The query for the second gets `answer`. That for the first gets
/// `known`, with its key for `KNOWN`.
async fn lose_a_write(tool: &str, query: &str, answer: &str, known: &str) -> (OneTool, Outcome) {
    let tool = format!(
        "{}, args: {{n: integer}}, call: {{system: api, post: '/pay/{{n}}', json: {{tag: $key}}}},
         reconcile: {{system: api, get: /find, query: {{tag: $key}}, settles_within: 1s, {query}}}, {tool}",
        WRITE.replace("once_per: task", "once_per: [n]")
    );
    let it = OneTool::start(&tool, "budget: {calls: 9}, args: {n: {any: true}}", "").await;
    it.reply("/pay/1", 200, &[], r#"{"ok": true, "status": "paid"}"#);
    assert_state(&it.call(json!({"n": 1})).await, State::Committed);
    let key = it.requests()[0].headers["idempotency-key"].to_str().unwrap().to_owned();
    it.reply(&format!("/find?tag={key}"), 200, &[], known.replace("KNOWN", &key));
    it.reply("/find", 200, &[], answer);
    it.reply("/pay/2", 504, &[], "");
    let lost = it.call(json!({"n": 2})).await;
    (it, lost)
}

#[tokio::test(flavor = "multi_thread")]
async fn an_answer_that_shows_nothing_settles_nothing() {
    let search = |keys: &str| format!("search: {{key: tag, {keys}}}");
    let error = r#"{"data": null, "errors": ["timeout"]}"#;
    let says_ok = "outcome: {field: ok, committed: true, rejected: false}, returns: {fields: [ok]}";
    for (tool, query, answer) in [
        ("", search("rows: data, more: false"), r#"{"data": [{"tag": 1, "tag": 1}]}"#),
        ("", search("rows: data, more: false"), error),
        ("", search("rows: {field: data, optional: true}, more: false"), r#"{"error": "timeout"}"#),
        ("", search("rows: data, more: {field: a.next, optional: true}"), r#"{"data": [], "a": [{"next": 2}]}"#),
        ("", String::new(), "{}"),
        ("", String::new(), r#"{"data": {"items": [], "total": 0}}"#),
        ("returns: {fields: [id, status]}", String::new(), r#"{"status": "error"}"#),
        (says_ok, String::new(), r#"{"ok": false, "error": "ratelimited"}"#),
        (says_ok, String::new(), r#"{"ok": true, "messages": []}"#),
        ("returns: {fields: [id]}", String::new(), r#"{"ok": false, "error": "not_found"}"#),
        ("returns: {fields: [data.payment]}", String::new(), r#"{"data": {"payment": null}}"#),
        ("reference: Payments.Id", "reply: xml".to_owned(), "<Payments/>"),
        ("reference: Payment.Id, returns: {fields: [Payment]}", "reply: xml".to_owned(), "<Payment/>"),
    ] {
        let (it, lost) = lose_a_write(tool, &query, answer, r#"{"data": [{"tag": "KNOWN"}]}"#).await;
        for _ in 0..3 {
            let requests_before = it.requests().len();
            it.env.clock.advance(Period::minutes(11));
            let is_open = async || it.env.current_outcome(&it.task, &lost).await.state == State::Unknown;
            wait_until("it is asked about", async || it.requests().len() > requests_before || !is_open().await).await;
            assert!(is_open().await, "`{tool}` and `{query}` were settled by {answer}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_empty_page_shows_that_a_write_is_absent() {
    for (more, answer) in [("false", r#"{"data": null}"#), ("more", r#"{"data": null, "more": false}"#)] {
        let query = format!("search: {{rows: data, key: tag, more: {more}}}");
        let (it, lost) = lose_a_write("", &query, answer, r#"{"data": [{"tag": "KNOWN"}]}"#).await;
        wait_until("it is freed", async || {
            it.env.clock.advance(Period::seconds(5));
            it.env.current_outcome(&it.task, &lost).await.state == State::FailedBeforeEffect
        })
        .await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_status_alone_is_enough_where_it_can_only_be_a_records() {
    let outcome = "outcome: {field: status, committed: paid, rejected: failed";
    for (tool, query) in
        [(format!("{outcome}, accepted: queued}}"), String::new()), (String::new(), format!("{outcome}}}"))]
    {
        let (it, lost) = lose_a_write(&tool, &query, r#"{"status": "failed"}"#, "{}").await;
        assert_state(&it.env.final_outcome(&it.task, &lost).await, State::Rejected);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_flaw_in_a_record_is_never_returned_as_null() {
    for (answer, result) in [
        (r#"{"id": "p", "amount": 1, "amount": 2}"#, json!(null)),
        (r#"{"id": "p", "amount": 1, "score": NaN}"#, json!({"id": "p", "amount": 1})),
    ] {
        let (it, lost) = lose_a_write("returns: {fields: [id, amount]}", "", answer, "{}").await;
        let found = it.env.final_outcome(&it.task, &lost).await;
        assert_state(&found, State::Committed);
        assert_eq!(json!(found.result), result, "{answer}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_search_finds_a_lost_write_on_a_later_page() {
    let tool = format!(
        "{WRITE}, call: {{system: api, post: /refunds, json: {{tag: $key}}}}, returns: {{fields: [id]}},
         reconcile: {{system: api, get: /search, settles_within: 1s, search: {{rows: ., key: tag, more: {{header: Link}},
                      next: {{cursor: {{header: Link, parameter: page}}, query: page}}}}}}"
    );
    let it = OneTool::start(&tool, "budget: {calls: 9}", "").await;
    it.reply("/refunds", 504, &[], "");
    it.reply("/search", 200, &[("link", "<https://elsewhere.example/?page=2>; rel=next")], r#"[{"tag": "other"}]"#);
    it.reply("/search?page=2", 503, &[], "");
    let lost = it.call(json!({})).await;
    assert_state(&lost, State::Unknown);

    wait_until("the second page is asked for", async || it.requests().len() >= 3).await;
    assert_state(&it.env.current_outcome(&it.task, &lost).await, State::Unknown);
    let key = it.requests()[0].headers["idempotency-key"].to_str().unwrap().to_owned();
    it.reply("/search?page=2", 200, &[], json!([{"tag": key, "id": "re_2"}]).to_string());
    let found = it.env.final_outcome(&it.task, &lost).await;
    assert_eq!(found.result.unwrap().to_string(), r#"{"id":"re_2"}"#);
}
