//! Replies as real systems send them.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use remit_types::limits;
use remit_types::outcome::ReasonCode::{BudgetExhausted, RuleFailed};
use remit_types::outcome::{Outcome, State};
use serde_json::json;

use super::one_tool::{OneTool, READ, WRITE};
use crate::support::{assert_denied, assert_state};

const CALLS: &str = "budget: {calls: 50}";

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[track_caller]
fn assert_failed(outcome: &Outcome, words: &str) {
    assert_state(outcome, State::FailedBeforeEffect);
    assert!(outcome.reason.as_ref().unwrap().message.contains(words), "{outcome:?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cursor_in_a_link_leads_to_the_next_page_and_nowhere_else() {
    let tool = format!(
        "{READ}, args: {{page: {{type: integer, optional: true}}}}, call: {{system: api, get: /issues, query: {{page: $page}}}},
         returns: {{rows: ., fields: [user.login], beside: [{{header: Link, parameter: page}}], more: {{header: Link}}}}"
    );
    let it = OneTool::start(&tool, &format!("{CALLS}, args: {{page: {{from_results_of: it}}}}"), "").await;
    let link = r#"<https://api.example/issues?page=2>; rel="next"; title="nächste", <https://api.example/issues?page=9>; rel="last""#;
    it.reply("/issues", 200, &[("link", link)], r#"[{"user": {"login": "ana", "email": "secret"}}]"#);
    it.reply("/issues?page=2", 204, &[], "");

    assert_eq!(
        it.result(json!({})).await,
        json!({"page": "2", "rows": [{"user": {"login": "ana"}}], "truncated": true})
    );
    assert_denied(&it.call(json!({"page": 9})).await, RuleFailed);
    assert_eq!(it.result(json!({"page": "2"})).await, json!({"rows": [], "truncated": false}));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_list_inside_a_record_spends_the_row_budget() {
    for field in ["'people[].id'", "people"] {
        let tool =
            format!("{READ}, call: {{system: api, get: /team}}, returns: {{fields: [id, {field}], max_rows: 9}}");
        let it = OneTool::start(&tool, "budget: {calls: 9, rows: 4}", "").await;
        let team = json!({"id": 1, "people": [{"id": 1}, {"id": 2}, {"id": 3}]});
        it.reply("/team", 200, &[], team.to_string());
        assert_eq!(it.result(json!({})).await, team);
        assert_eq!(it.result(json!({})).await, json!({"id": 1, "truncated": true}));
        assert_denied(&it.call(json!({})).await, BudgetExhausted);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_compressed_reply_is_read_whole_and_within_its_limit_or_not_at_all() {
    let it = OneTool::start(&format!("{READ}, call: {{system: api, get: /terms}}, returns: {{text: true}}"), CALLS, "")
        .await;
    let answer = |body: &[u8]| it.reply("/terms", 200, &[("content-encoding", "gzip")], body);
    let whole = gzip(b"Thirty days.");
    answer(&whole);
    assert_eq!(it.result(json!({})).await, json!({"text": "Thirty days."}));
    answer(&whole[..whole.len() - 9]);
    assert_failed(&it.call(json!({})).await, "cannot be decompressed");
    answer(&gzip(&[b' '; 1 << 20]).repeat((limits::REPLY_BYTES >> 20) + 1));
    assert_failed(&it.call(json!({})).await, "its body is over");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_flaw_matters_only_in_a_field_that_is_read() {
    let tool =
        format!("{READ}, args: {{id: id}}, call: {{system: api, get: '/posts/{{id}}'}}, returns: {{fields: [id]}}");
    let grant = format!("{CALLS}, args: {{id: {{equals: 'draft(args.id).id'}}}}");
    let it = OneTool::start(&tool, &grant, "draft: {params: [id], system: api, get: '/drafts/{id}'}").await;
    let call = async || it.call(json!({"id": "p1"})).await;
    for flaw in [&br#""\ud83d""#[..], b"\"\xff\"", b"\"a\nb\"", b"NaN", br#"{"a": 1, "a": 2}"#] {
        let elsewhere = [br#"{"id": "p1", "preview": "#, flaw, b"}"].concat();
        let in_the_field = [br#"{"id": "#, flaw, b"}"].concat();
        it.reply("/drafts/p1", 200, &[], &elsewhere);
        it.reply("/posts/p1", 200, &[], &elsewhere);
        assert_eq!(it.result(json!({"id": "p1"})).await, json!({"id": "p1"}));

        it.reply("/posts/p1", 200, &[], &in_the_field);
        if flaw == br#""\ud83d""# {
            assert_eq!(it.result(json!({"id": "p1"})).await, json!({"id": "\u{fffd}"}));
        } else {
            assert_failed(&call().await, "a field that the tool returns is not well-formed");
        }
        it.reply("/drafts/p1", 200, &[], &in_the_field);
        assert_denied(&call().await, RuleFailed);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_read_says_what_its_reply_means() {
    let tool = format!(
        "{READ}, call: {{system: api, get: /member}}, returns: {{fields: [member.name], errors: true}},
         outcome: {{field: ok, committed: 'true', rejected: 'false', status: {{203: committed}}}}"
    );
    let it = OneTool::start(&tool, CALLS, "").await;
    it.reply("/member", 200, &[], r#"{"ok": false, "error": "no_such_member"}"#);
    let refused = it.call(json!({})).await;
    assert_state(&refused, State::Rejected);
    assert!(refused.reason.unwrap().message.contains("no_such_member"));

    it.reply("/member", 200, &[], r#"{"ok": true, "user": {"name": "Robin"}}"#);
    assert_failed(&it.call(json!({})).await, "none of the fields");
    it.reply("/member", 200, &[("content-type", "text/xml")], "<member/>");
    assert_failed(&it.call(json!({})).await, "reply: xml");
    it.reply("/member", 203, &[], r#"{"member": {"name": "Robin"}}"#);
    assert_eq!(it.result(json!({})).await, json!({"member": {"name": "Robin"}}));
}

#[tokio::test(flavor = "multi_thread")]
async fn what_a_system_has_answered_stays_sent_whatever_its_status_means() {
    let tool = format!(
        "{READ}, args: {{words: text}}, call: {{system: api, get: /find, query: {{q: $words}}}},
         outcome: {{status: {{503: failed_before_effect}}}}"
    );
    let it = OneTool::start(&tool, "budget: {calls: 9, bytes_sent: 200}, args: {words: {any: true}}", "").await;
    it.reply("/find", 503, &[], "");
    assert_failed(&it.call(json!({"words": "a".repeat(120)})).await, "503");
    assert_denied(&it.call(json!({"words": "b".repeat(120)})).await, BudgetExhausted);
}

#[tokio::test(flavor = "multi_thread")]
async fn xml_goes_out_in_order_and_comes_back_by_the_same_paths() {
    let tool = format!(
        "{WRITE}, args: {{note: text}}, reference: {{header: Location}},
         call: {{system: api, post: /pay, key: {{form: uuid, header: X-Request-Id}}, xml: {{Pay: {{Note: $note, Id: $key}}}}}},
         outcome: {{field: 'Report.Tx[0].@status', committed: ACSC}}, returns: {{rows: Report.Tx, fields: ['Amt.#text', Name]}}"
    );
    let grant = format!("{CALLS}, args: {{note: {{any: true}}}}, where: '\"open\" in account().States.State[]'");
    let lookup = "account: {system: api, get: /account, reply: xml, record: Account, lists: [Account.States.State]}";
    let it = OneTool::start(&tool, &grant, lookup).await;
    it.reply("/account", 200, &[], "<Account><States><State>open</State></States></Account>");
    let report = b"<?xml version='1.0' encoding='ISO-8859-1'?><r:Report xmlns:r='urn:r'>
        <r:Tx status='ACSC'><Amt Ccy='EUR'>9.50</Amt><Name>K\xf6ln</Name><Iban>secret</Iban></r:Tx></r:Report>";
    it.reply("/pay", 201, &[("location", "/payments/7")], report);

    let result = it.result(json!({"note": "</Note><Id>1</Id>"})).await;
    assert_eq!(result["rows"], json!([{"Amt": {"#text": "9.50"}, "Name": "Köln"}]));
    let sent = it.requests().pop().unwrap();
    let key = sent.headers["x-request-id"].to_str().unwrap();
    assert_eq!((key.len(), key.chars().nth(14)), (36, Some('4')));
    assert!(!sent.headers.contains_key("idempotency-key"));
    let body = format!(
        r#"<?xml version="1.0" encoding="UTF-8"?><Pay><Note>&lt;/Note&gt;&lt;Id&gt;1&lt;/Id&gt;</Note><Id>{key}</Id></Pay>"#
    );
    assert_eq!(sent.body, body);
    assert!(it.env.export().await.concat().contains("/payments/7"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_lookup_that_only_a_person_can_mend_invites_no_retry() {
    let grant = format!("{CALLS}, where: 'shop().open == true'");
    let it =
        OneTool::start(&format!("{READ}, call: {{system: api, get: /it}}"), &grant, "shop: {system: api, get: /shop}")
            .await;
    for (status, content_type, invites_a_retry) in [(503, "text/xml", true), (200, "text/xml", false)] {
        it.reply("/shop", status, &[("content-type", content_type)], "<shop/>");
        let error = it.env.agent.propose(&it.task.contract, "it", "{}", "").await.unwrap_err();
        assert_eq!(error.to_string().contains("may be sent again"), invites_a_retry, "{error}");
    }
}
