//! Lists that come in pages.

use remit_types::outcome::ReasonCode::{InvalidArguments, RuleFailed};
use remit_types::outcome::State;
use serde_json::json;

use super::one_tool::{OneTool, READ};
use crate::support::{assert_denied, assert_state};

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
    let lookup = "held: {system: api, get: /held, list: {rows: data, more: {total: total, offset: at, from: 0}}}";
    let tool = format!("{READ}, call: {{system: api, post: /it, json: '$held()[]'}}");
    let it = OneTool::start(&tool, "budget: {calls: 9}", lookup).await;
    it.reply("/it", 200, &[], "{}");
    for (total, offset, is_whole) in [(2, 0, true), (0, 0, false), (3, 0, false), (3, 1, false)] {
        it.reply("/held", 200, &[], json!({"data": ["a", "b"], "total": total, "at": offset}).to_string());
        let outcome = it.env.agent.propose(&it.task.contract, "it", "{}", "").await;
        assert_eq!(outcome.is_ok_and(|outcome| outcome.state == State::Committed), is_whole, "{total} {offset}");
    }
}

/// The query that asks for it, its headers and its body.
type Page<'a> = (&'a str, &'a [(&'static str, &'a str)], &'a str);

/// The list that the lookup `held` gave to a request, or `None` if nothing was sent.
async fn list_sent(keys: &str, pages: &[Page<'_>]) -> Option<String> {
    let tool = format!("{READ}, call: {{system: api, post: /it, json: '$held()[]'}}");
    let it = OneTool::start(&tool, "budget: {calls: 9}", &format!("held: {{system: api, get: /held, {keys}}}")).await;
    it.reply("/it", 200, &[], "{}");
    for (query, headers, body) in pages {
        it.reply(&format!("/held{query}"), 200, headers, body);
    }
    drop(it.env.agent.propose(&it.task.contract, "it", "{}", "").await);
    let sent = it.requests().into_iter().find(|request| request.target == "/it")?;
    Some(String::from_utf8(sent.body.to_vec()).unwrap())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_list_is_counted_to_its_end_and_never_with_a_gap_or_an_overlap() {
    let total = &[("x-total-count", "4")][..];
    // A system that numbers its pages from 1 at `page`, and its rows from 1 at `start`.
    let pages = [
        ("", total, "[1, 2]"),
        ("?page=1", total, "[1, 2]"),
        ("?page=2", total, "[3, 4]"),
        ("?start=2", total, "[2, 3]"),
        ("?start=3", total, "[3, 4]"),
        ("?from_zero=2", total, "[]"),
        ("?grown=2", &[("x-total-count", "5")], "[3, 4]"),
    ];
    for (next, expected) in [
        ("count: pages, from: 1, query: page", Some("[1,2,3,4]")),
        ("count: rows, from: 1, query: start", Some("[1,2,3,4]")),
        ("count: pages, from: 0, query: page", None),
        ("count: rows, from: 0, query: start", None),
        ("count: pages, from: 1, query: from_zero", None),
        ("count: pages, from: 1, query: grown", None),
    ] {
        let list = format!("list: {{rows: ., more: {{total: {{header: X-Total-Count}}}}, next: {{{next}}}}}");
        assert_eq!(list_sent(&list, &pages).await.as_deref(), expected, "{next}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn neither_an_error_nor_a_first_page_passes_for_a_lookups_list() {
    let link = &[("link", "</held?page=2>; rel=next")][..];
    for (list, headers, body, expected) in [
        ("list: {rows: data, more: false}", &[][..], r#"{"data": null}"#, Some("[]")),
        ("list: {rows: data, more: has_more}", &[], "null", Some("[]")),
        ("list: {rows: data, more: has_more}", &[], r#"{"data": null, "has_more": false}"#, Some("[]")),
        ("list: {rows: {field: data, optional: true}, more: false}", &[], r#"{"kind": "list"}"#, Some("[]")),
        ("list: {rows: data, more: false}", &[], r#"{"data": null, "errors": ["timeout"]}"#, None),
        ("list: {rows: ., more: {header: Link}}", link, "null", None),
        ("record: .", link, "[1]", Some("[1]")),
        ("", link, "[1]", None),
        ("list: {rows: a, more: {total: n}}", link, r#"{"a": [1], "n": 1}"#, None),
        ("list: {rows: a, more: {total: n, offset: at, from: 1}}", &[], r#"{"a": [1], "n": 1}"#, Some("[1]")),
        ("list: {rows: ., more: false}", link, "[1]", None),
        ("list: {rows: ., more: {header: Link}}", &[("x-total-count", "2")], "[1]", None),
        (
            "list: {rows: a, more: {field: links.next, optional: true}}",
            &[],
            r#"{"a": [1], "links": [{"next": 2}]}"#,
            None,
        ),
    ] {
        assert_eq!(list_sent(list, &[("", headers, body)]).await.as_deref(), expected, "{list} with {body}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_page_says_that_it_is_one_of_several() {
    for (more, headers, body, is_truncated) in [
        ("", &[][..], r#"{"a": [1]}"#, false),
        ("", &[("link", "</a?page=2>; rel=next")], r#"{"a": [1]}"#, true),
        ("more: {header: Link}", &[("x-total-count", "2")], r#"{"a": [1]}"#, true),
        ("more: {header: Link}", &[("x-total-count", "2"), ("link", "</a>; rel=prev")], r#"{"a": [1]}"#, false),
        ("more: {total: n, offset: at, from: 1}", &[], r#"{"a": [4, 5, 6], "n": 7, "at": 4}"#, true),
        ("more: {total: n, offset: at, from: 1}", &[], r#"{"a": [7], "n": 7, "at": 7}"#, false),
        ("", &[("x-total-count", "2"), ("link", "</docs>; rel=deprecation")], r#"{"a": [1]}"#, true),
        ("more: {header: X-Next-Page}", &[], r#"{"a": null, "errors": ["timeout"]}"#, true),
        ("more: has_more", &[], r#"{"a": null, "errors": ["timeout"]}"#, true),
    ] {
        let tool = format!("{READ}, call: {{system: api, get: /a}}, returns: {{rows: a, fields: [.], {more}}}");
        let it = OneTool::start(&tool, "budget: {calls: 9}", "").await;
        it.reply("/a", 200, headers, body);
        assert_eq!(it.result(json!({})).await["truncated"], is_truncated, "{more} with {headers:?} and {body}");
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
