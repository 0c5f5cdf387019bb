//! Lookups and reconcile queries that follow a list from page to page.

use remit_types::outcome::ReasonCode::{InvalidArguments, RuleFailed};
use remit_types::outcome::State;
use remit_types::time::Period;
use serde_json::json;

use super::one_tool::{OneTool, READ, WRITE};
use crate::support::{assert_denied, assert_state, wait_until};

#[tokio::test(flavor = "multi_thread")]
async fn a_rule_sees_a_whole_list_or_none_of_it() {
    let lookup = "payees: {system: api, get: /payees, query: {limit: 1},
        list: {rows: data, more: has_more, next: {cursor: 'data[-1].id', query: after, max_pages: 3}}}";
    let tool = format!("{READ}, args: {{id: id}}, call: {{system: api, get: '/payees/{{id}}'}}");
    let it = OneTool::start(&tool, "budget: {calls: 9}, args: {id: {in: 'payees()[].id'}}", lookup).await;
    let page = |target: &str, id: &str, has_more: bool| {
        it.reply(target, 200, &[], json!({"data": [{"id": id}], "has_more": has_more}).to_string());
    };
    page("/payees?limit=1", "a", true);
    page("/payees?limit=1&after=a", "b c", true);
    page("/payees?limit=1&after=b%20c", "d", false);
    it.reply("/payees/d", 200, &[], "{}");
    assert_state(&it.call(json!({"id": "d"})).await, State::Committed);
    assert_denied(&it.call(json!({"id": "e"})).await, RuleFailed);

    page("/payees?limit=1&after=b%20c", "d", true);
    assert_denied(&it.call(json!({"id": "a"})).await, InvalidArguments);

    page("/payees?limit=1&after=a", "a", true);
    let requests_before = it.requests().len();
    assert!(it.env.agent.propose(&it.task.contract, "it", r#"{"id": "a"}"#, "").await.is_err());
    assert_eq!(it.requests().len(), requests_before + 2, "a cursor that repeats is not followed");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_list_is_whole_only_if_its_counts_add_up() {
    let lookup = "held: {system: api, get: /held, list: {rows: data, more: {total: total, offset: at}}}";
    let tool = format!("{READ}, call: {{system: api, post: /it, json: '$held()[]'}}");
    let it = OneTool::start(&tool, "budget: {calls: 9}", lookup).await;
    it.reply("/it", 200, &[], "{}");
    for (total, offset, is_whole) in [(2, 0, true), (0, 0, false), (3, 0, false), (3, 1, false)] {
        it.reply("/held", 200, &[], json!({"data": ["a", "b"], "total": total, "at": offset}).to_string());
        let outcome = it.env.agent.propose(&it.task.contract, "it", "{}", "").await;
        assert_eq!(outcome.is_ok_and(|outcome| outcome.state == State::Committed), is_whole, "{total} {offset}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_flaw_never_shortens_a_list() {
    let lookup = "held: {system: api, get: /held, list: {rows: data, more: {field: meta.next, optional: true}}}";
    let tool = format!("{READ}, call: {{system: api, post: /it, json: {{ids: '$held()[].id'}}}}");
    let it = OneTool::start(&tool, "budget: {calls: 9}", lookup).await;
    it.reply("/it", 200, &[], "{}");
    for page in [
        r#"{"data": [{"id": 1}], "data": [{"id": 1}]}"#,
        r#"{"data": [{"id": 1}, NaN]}"#,
        r#"{"data": [{"id": 1}], "meta": {"next": 2}, "meta": {"next": 2}}"#,
    ] {
        it.reply("/held", 200, &[], page);
        assert!(it.env.agent.propose(&it.task.contract, "it", "{}", "").await.is_err(), "{page}");
    }
    it.reply("/held", 200, &[], r#"{"data": [{"id": 1, "score": NaN}]}"#);
    assert_state(&it.call(json!({})).await, State::Committed);
    assert_eq!(it.requests().pop().unwrap().body, r#"{"ids":[1]}"#);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_answer_that_shows_nothing_settles_nothing() {
    for (query, answer) in [
        ("search: {rows: ., key: meta.tag, more: false}", r#"[{"meta": {"tag": "KNOWN"}}, {"meta": 1, "meta": 1}]"#),
        ("query: {tag: $key}, reply: xml", "<Payments/>"),
    ] {
        let tool = format!(
            "{WRITE}, args: {{n: integer}}, call: {{system: api, post: '/pay/{{n}}', json: {{tag: $key}}}},
             reference: Payments.Id, reconcile: {{system: api, get: /find, settles_within: 1s, {query}}}"
        );
        let tool = tool.replace("once_per: task", "once_per: [n]");
        let it = OneTool::start(&tool, "budget: {calls: 9}, args: {n: {any: true}}", "").await;
        it.reply("/pay/1", 200, &[], "{}");
        assert_state(&it.call(json!({"n": 1})).await, State::Committed);
        let known = it.requests()[0].headers["idempotency-key"].to_str().unwrap().to_owned();
        it.reply("/find", 200, &[], answer.replace("KNOWN", &known));
        it.reply("/pay/2", 504, &[], "");
        let lost = it.call(json!({"n": 2})).await;

        for _ in 0..3 {
            let requests_before = it.requests().len();
            it.env.clock.advance(Period::minutes(11));
            wait_until("it is asked about", async || it.requests().len() > requests_before).await;
        }
        assert_state(&it.env.current_outcome(&it.task, &lost).await, State::Unknown);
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
