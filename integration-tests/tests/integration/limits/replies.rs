//! Replies that are too large to hold as values.

use futures_util::future::join_all;
use remit_types::outcome::State;
use serde_json::json;

use super::mock_shop::{grpc_rows, rows};
use super::{files, open, start};
use crate::support::assert_state;

/// Parsed whole, so many take about 70 MB.
const MANY: usize = 100_000;

#[tokio::test(flavor = "multi_thread")]
async fn a_large_reply_gives_the_same_result_as_a_small_one() {
    let (env, shop) = start(&files()).await;
    let task = open(&env.router, "north").await;
    let expected = json!({"rows": [{"name": "n"}, {"name": "n"}, {"name": "n"}], "truncated": true});
    for count in [4, MANY] {
        shop.put(&format!("json{count}"), rows(count, "n", ""));
        shop.put(&format!("grpc{count}"), grpc_rows(count));
        for (tool, form) in [("list", "json"), ("list_by_mcp", "json"), ("list_by_grpc", "grpc")] {
            let outcome = env.propose(&task, tool, json!({"name": format!("{form}{count}")})).await;
            assert_eq!(json!(outcome.result), expected, "{tool}, {count}: {outcome:?}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_result_of_too_many_values_is_cut_and_says_so() {
    let (env, shop) = start(&files()).await;
    let task = open(&env.router, "north").await;
    for (count, is_cut) in [(20_000, false), (MANY, true)] {
        shop.put(&format!("json{count}"), rows(count, "n", ""));
        for (tool, arguments) in
            [("list_all", json!({"name": format!("json{count}")})), ("list_by_sql", json!({"count": count}))]
        {
            let result = json!(env.propose(&task, tool, arguments).await.result);
            let given = result["rows"].as_array().unwrap().len();
            assert_eq!(result["truncated"], is_cut, "{tool}");
            assert!(if is_cut { (30_000..count).contains(&given) } else { given == count }, "{tool}: {given}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_writes_outcome_and_references_are_found_after_any_number_of_rows() {
    let (env, shop) = start(&files()).await;
    let task = open(&env.router, "north").await;
    shop.put("queue", rows(MANY, "n", r#","id":"op_7","state":{"word":"queued","ticket":"t7"}"#));
    shop.put("t7", r#"{"state": {"word": "done"}, "tools": [{"name": "found"}]}"#);

    let accepted = env.propose(&task, "pay", json!({"name": "queue", "serial": 1})).await;
    assert_state(&accepted, State::Accepted);
    assert_state(&env.final_outcome(&task, &accepted).await, State::Committed);
    assert!(json!(env.receipts().await).to_string().contains("op_7"));
}

#[tokio::test(flavor = "multi_thread")]
async fn writes_whose_replies_do_not_fit_at_once_all_commit_and_hold_up_no_small_one() {
    let (env, shop) = start(&files()).await;
    let task = open(&env.router, "north").await;
    let padding = format!(r#","padding":"{}","state":{{"word":"done"}}"#, "x".repeat(8_000_000));
    shop.put("hung", rows(1, "n", &padding));

    let write = |serial| env.propose(&task, "pay", json!({"name": "hung", "serial": serial}));
    let (large, small) = tokio::join!(join_all((0..12).map(write)), async {
        shop.until_hung(12).await;
        shop.recover();
        env.propose(&task, "pay", json!({"name": "ok", "serial": 99})).await
    });
    for outcome in large.iter().chain([&small]) {
        assert_state(outcome, State::Committed);
    }
}
