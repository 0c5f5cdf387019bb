//! Who gets in while one tenant's calls hang.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use remit_client::{ActionQuery, OpenedTask};
use remit_types::outcome::{ReasonCode, State};
use serde_json::json;
use tokio::task::JoinSet;

use super::mock_shop::rows;
use super::{files, open, start, try_propose};
use crate::support::{TestEnv, assert_denied, assert_state, eventually};

/// The median time of five writes, all of which must commit.
async fn time_writes(env: &TestEnv, task: &OpenedTask, first_serial: i64) -> Duration {
    let mut times = Vec::new();
    for serial in first_serial..first_serial + 5 {
        let began_at = Instant::now();
        assert_state(&env.propose(task, "pay", json!({"name": "ok", "serial": serial})).await, State::Committed);
        times.push(began_at.elapsed());
    }
    times.sort();
    times[2]
}

#[tokio::test(flavor = "multi_thread")]
async fn a_hung_system_that_fills_a_workloads_allowance_keeps_out_no_other_tenant_and_no_person() {
    let (env, shop) = start(&files()).await;
    let env = Arc::new(env);
    let north = Arc::new(open(&env.router, "north").await);
    let south = open(&env.router, "south").await;
    let usual = time_writes(&env, &south, 0).await;

    let mut hung = JoinSet::new();
    for index in 1..=256 {
        let env = env.clone();
        let north = north.clone();
        hung.spawn(async move { env.propose(&north, "list", json!({"name": format!("hung{index}")})).await });
        if index % 8 == 0 {
            shop.until_hung(index).await;
        }
    }
    assert_eq!(try_propose(&env.agent, &north, "list", json!({"name": "hung"})).await, None);

    let beside_them = time_writes(&env, &south, 100).await;
    assert!(beside_them < 2 * usual + Duration::from_secs(1), "{beside_them:?}, and usually {usual:?}");
    assert_state(&env.propose(&south, "list", json!({"name": "ok"})).await, State::Committed);
    let executing = ActionQuery { states: vec![State::Executing], ..ActionQuery::default() };
    assert_eq!(env.client("compliance").await.actions(&executing, 10).await.unwrap().len(), 10);

    shop.recover();
    assert_eq!(hung.join_all().await.len(), 256);
}

#[tokio::test(flavor = "multi_thread")]
async fn large_calls_are_admitted_by_their_bytes_over_either_transport_and_leave_room_for_another_tenant() {
    const CALLS: usize = 40;
    for is_over_http in [false, true] {
        let (env, shop) = start(&files()).await;
        let env = Arc::new(env);
        let north = Arc::new(open(&env.router, "north").await);
        let intake = env.intake(&north).await;
        let write = |name: &str, serial: usize| json!({"name": name, "serial": serial, "note": "x".repeat(240_000)});
        let shed = Arc::new(AtomicUsize::new(0));

        let mut calls = JoinSet::new();
        for serial in 0..CALLS {
            let env = env.clone();
            let north = north.clone();
            let intake = intake.clone();
            let count = shed.clone();
            let arguments = write("hung", serial);
            calls.spawn(async move {
                let is_shed = if is_over_http {
                    intake.post("/v1/proposals", json!({"tool": "pay", "args": arguments})).await.status == 429
                } else {
                    try_propose(&env.agent, &north, "pay", arguments).await.is_none()
                };
                count.fetch_add(usize::from(is_shed), Ordering::SeqCst);
            });
            let has_ended_up = async || (shop.hung_requests() + shed.load(Ordering::SeqCst) > serial).then_some(());
            eventually("it hangs or is shed", has_ended_up).await;
        }
        assert!((8..=11).contains(&shop.hung_requests()), "{} were admitted", shop.hung_requests());

        let south = open(&env.router, "south").await;
        assert_state(&env.propose(&south, "pay", write("ok", 0)).await, State::Committed);
        assert_state(&env.propose(&north, "pay", json!({"name": "ok", "serial": 99})).await, State::Committed);
        shop.recover();
        calls.join_all().await;
        assert_state(&env.propose(&north, "pay", write("ok", 100)).await, State::Committed);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_large_result_counts_until_its_caller_has_read_it() {
    let (env, shop) = start(&files()).await;
    // Over MCP these are escaped again, which makes more than a socket's buffers take.
    shop.put("large", rows(4_000, &r"\\".repeat(500), "").into_bytes());
    let north = open(&env.router, "north").await;
    let read = async |task| env.propose(task, "list_all", json!({"name": "large"})).await;
    let action = read(&north).await.action.unwrap();
    let intake = env.intake(&north).await;
    let mut unread = Vec::new();
    while intake.get(&format!("/v1/actions/{action}")).await.status != 429 {
        // On a new connection: the kernel may have grown the buffers of one that was read, until a whole answer fits.
        unread.push(env.intake(&north).await.call_tool_unread("remit_wait", json!({"action": action})).await);
        assert!(unread.len() < 10, "nothing is refused");
    }
    let refusal = intake.get(&format!("/v1/actions/{action}")).await.text;
    assert!(refusal.contains("may well have been done"), "{refusal}");
    assert!(!refusal.contains("Nothing was done"), "{refusal}");
    assert!(
        env.agent
            .tools(&north.contract)
            .await
            .unwrap()
            .iter()
            .any(|tool| tool.name.as_str() == "list_all" && tool.may_wait)
    );

    let withheld = read(&north).await;
    assert_eq!(withheld.state, State::Executing);
    assert_eq!(withheld.result, None);
    let south = open(&env.router, "south").await;
    assert_state(&read(&south).await, State::Committed);

    for response in unread {
        assert!(response.bytes().await.unwrap().len() > 8_000_000);
    }
    let ask = async || env.agent.outcome(&north.contract, withheld.action.as_ref().unwrap()).await.ok();
    let kept = eventually("there is room", ask).await;
    assert_eq!(kept.state, State::Committed);
    assert!(kept.result.is_some());
}

#[tokio::test(flavor = "multi_thread")]
async fn json_that_is_small_as_text_and_large_as_values_is_refused_unparsed() {
    let (env, _shop) = start(&files()).await;
    let task = open(&env.router, "north").await;
    let objects = |count| json!({"name": vec![json!({"a": 0}); count]});

    let outcome = env.propose(&task, "list", objects(30_000)).await;
    assert_denied(&outcome, ReasonCode::InvalidArguments);
    assert!(outcome.reason.unwrap().message.contains("once parsed"));
    let answer = env.intake(&task).await.mcp("ping", objects(100_000)).await.expect_json(413);
    assert_eq!(answer["retry"], false);
}
