//! Each caller's share of a replica.

use futures_util::future::join_all;
use remit_client::ClientError;
use remit_types::outcome::State;
use serde_json::json;
use tonic::Code;

use crate::support::{BundleFiles, Database, TestEnv, assert_state, wait_until};

fn limited(limits: &str) -> BundleFiles {
    BundleFiles::refunds().add("limits", limits)
}

#[track_caller]
fn assert_shed<T: std::fmt::Debug>(result: &Result<T, ClientError>, limit: &str) {
    let is_shed = matches!(result, Err(ClientError::Refused { code: Code::ResourceExhausted, message }) if message.contains(limit));
    assert!(is_shed, "{result:?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_router_opens_only_so_many_tasks_and_can_still_end_them() {
    let env = TestEnv::start(Database::Sqlite, &limited("{workloads: {helpdesk: {tasks_per_minute: 2}}}")).await;
    let tried =
        join_all((0..3).map(|_| env.try_open_task("refund", "agent/support", "queue", &[("ticket_id", "T-1")]))).await;
    let (opened, refused): (Vec<_>, Vec<_>) = tried.into_iter().partition(Result::is_ok);
    assert_eq!(opened.len(), 2);
    assert_shed(&refused[0], "tasks_per_minute");
    env.router.end_task(&opened[0].as_ref().unwrap().task, true, None).await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_busy_workload_takes_no_place_of_another() {
    let env = TestEnv::start(Database::Sqlite, &limited("{each: {calls_in_flight: 1}}")).await;
    let task = env.open_task().await;
    let other = env.client("agent/other").await;
    let others = env.try_open_task("refund", "agent/other", "queue", &[("ticket_id", "T-1")]).await.unwrap();
    let arguments = json!({"ticket_id": "T-1"}).to_string();
    let before = env.system.state().requests.len();
    env.system.state().read_delay = std::time::Duration::from_secs(3);
    let is_in_flight = wait_until("the first is in flight", async || env.system.state().requests.len() > before);
    // Hanging up gives no place back.
    tokio::select! { _ = env.agent.propose(&task.contract, "read_ticket", &arguments, "") => panic!(), () = is_in_flight => {} }
    tokio::time::sleep(std::time::Duration::from_millis(200)).await;

    assert_shed(&env.agent.propose(&task.contract, "read_ticket", &arguments, "").await, "calls_in_flight");
    assert_state(&other.propose(&others.contract, "read_ticket", &arguments, "").await.unwrap(), State::Committed);
}
