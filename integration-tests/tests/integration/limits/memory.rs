//! The heaviest loads within the limits, against separate processes, judged by the most memory that each has held.

use std::future::pending;

use futures_util::FutureExt;
use futures_util::future::join_all;
use remit_client::{Client, ClientError, OpenedTask};
use remit_dev::authority::TRUST_DOMAIN;
use remit_evidence::service::Service;
use remit_types::outcome::State;
use serde_json::{Value, json};
use tonic::Code;

use super::mock_shop::{MockShop, grpc_rows, rows};
use super::{files, open, try_propose};
use crate::support::command::{ServerProcess, peak_megabytes};
use crate::support::deployment::Deployment;
use crate::support::{Database, assert_state, wait_until};

const MOST_MEGABYTES: u64 = 256;

async fn client(deployment: &Deployment, name: &str) -> Client {
    let addresses =
        deployment.servers.iter().map(|server| server.ready_line.split(' ').next().unwrap().parse().unwrap());
    let identity = deployment.workload_api(name).identity().await.unwrap();
    Client::new(identity, TRUST_DOMAIN, &Vec::from_iter(addresses), None).unwrap()
}

/// One process of each service, and an open task.
struct MeasuredDeployment {
    deployment: Deployment,
    agent: Client,
    task: OpenedTask,
    shop: MockShop,
}

impl MeasuredDeployment {
    async fn start(large_reply: Vec<u8>) -> Self {
        let shop = MockShop::start().await;
        shop.put("large", large_reply);
        let files = files().add("limits", "{each: {calls_in_flight: 1024}}");
        let mut deployment = Deployment::prepare(Database::Postgres, files).await;
        deployment.variables = shop.variables(deployment.path()).await;
        deployment.migrate().await;
        for service in Service::ALL.into_iter().rev() {
            deployment.servers.push(ServerProcess::start(deployment.serve(service, service)).await);
        }
        let task = open(&client(&deployment, "helpdesk").await, "north").await;
        Self { agent: client(&deployment, "agent/support").await, task, deployment, shop }
    }

    /// `states` has `None` for each call that was shed.
    fn assert_within_memory(&self, load: &str, states: &[Option<State>]) {
        let committed = states.iter().filter(|state| **state == Some(State::Committed)).count();
        let shed = states.iter().filter(|state| state.is_none()).count();
        let name = |server: &ServerProcess| server.ready_line.split('=').next().unwrap().to_owned();
        let peaks = Vec::from_iter(
            self.deployment.servers.iter().map(|server| (name(server), peak_megabytes(server.child.id()).unwrap())),
        );
        println!("{load}: of {}, {committed} committed and {shed} were shed. Peaks in MB: {peaks:?}", states.len());
        assert!(committed > 0, "{load}: {peaks:?}");
        assert!(peaks.iter().all(|(_, peak)| *peak <= MOST_MEGABYTES), "{load}: {peaks:?}");
    }
}

/// Sends `callers` proposals at once.
async fn measure(load: &str, reply: Vec<u8>, callers: usize, tool: &str, arguments: impl Fn(usize) -> Value) {
    let remit = MeasuredDeployment::start(reply).await;
    let call = async |caller| {
        match remit.agent.propose(&remit.task.contract, tool, &arguments(caller).to_string(), "").await {
            Err(ClientError::Refused { code: Code::ResourceExhausted, .. }) => None,
            // Its lookup found no place to wait. One system has 128.
            Err(ClientError::Refused { code: Code::Unavailable, message })
                if callers > 128 && message.contains("look up") =>
            {
                None
            }
            outcome => Some(outcome.unwrap().state),
        }
    };
    remit.assert_within_memory(load, &join_all((0..callers).map(call)).await);
}

/// `REMIT_TEST_CALLERS=760` plays each load with that many callers, which is about the most that one task can have.
/// That needs an optimised `REMIT_TEST_BINARY`, since the code of a debug build is 40 MB more.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: set REMIT_TEST_POSTGRES"]
async fn no_load_takes_a_service_past_256_megabytes() {
    let callers = |usual| std::env::var("REMIT_TEST_CALLERS").map_or(usual, |count| count.parse().unwrap());
    let large = |_| json!({"name": "large"});
    let small_rows = || rows(700_000, "n", "").into_bytes();
    measure("15 MB of small rows", small_rows(), callers(4), "list", large).await;
    measure("the same over MCP", small_rows(), callers(2), "list_by_mcp", large).await;
    measure("the same over gRPC", grpc_rows(1_900_000), callers(2), "list_by_grpc", large).await;
    measure("results of small rows", small_rows(), callers(4), "list_all", large).await;
    let long_rows = || rows(4_000, &"n".repeat(1_000), r#","state":{"word":"done"}"#).into_bytes();
    measure("results of 4 MB", long_rows(), callers(32), "list_all", large).await;
    measure("replies of 4 MB to many reads", long_rows(), callers(400), "list", large).await;
    let pay = |serial| json!({"name": "large", "serial": serial});
    measure("replies of 4 MB to many writes", long_rows(), callers(100), "pay", pay).await;
    measure("records of small rows", rows(30_000, "n", r#","owner":"queue""#).into_bytes(), callers(16), "look", large)
        .await;
    let write = |serial| json!({"name": "ok", "serial": serial, "note": "x".repeat(240_000)});
    measure("writes of 240 KB", Vec::new(), callers(250), "pay", write).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: set REMIT_TEST_POSTGRES"]
async fn nor_does_asking_for_one_large_result_many_times_at_once() {
    let remit = MeasuredDeployment::start(rows(4_000, &"n".repeat(1_000), "").into_bytes()).await;
    let read = try_propose(&remit.agent, &remit.task, "list_all", json!({"name": "large"})).await.unwrap();
    let ask = async |_| match remit.agent.outcome(&remit.task.contract, read.action.as_ref().unwrap()).await {
        Err(ClientError::Refused { code: Code::ResourceExhausted, .. }) => None,
        outcome => Some(outcome.unwrap().state),
    };
    remit.assert_within_memory("one result of 4 MB", &join_all((0..200).map(ask)).await);
    assert_eq!(ask(0).await, Some(State::Committed));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: set REMIT_TEST_POSTGRES"]
async fn nor_do_results_that_the_stage_before_does_not_read() {
    const CALLERS: u8 = 48;
    let remit = MeasuredDeployment::start(Vec::new()).await;
    remit.shop.put("hung", rows(4, &"n".repeat(1_000_000), "").into_bytes());
    let executor = remit.deployment.server(Service::Executor);
    let broker = remit.deployment.server(Service::CredentialBroker);

    let read = |_| remit.agent.propose(&remit.task.contract, "list_all", r#"{"name": "hung"}"#, "");
    let stall = async {
        remit.shop.until_hung(CALLERS.into()).await;
        broker.signal("STOP").await;
        remit.shop.recover();
        let committed = async || executor.metric_sum(&["remit_actions_total", "committed"]).await;
        for count in 1..=CALLERS {
            wait_until("one more is settled", async || committed().await >= f64::from(count)).await;
        }
    };
    // On a slow machine the stage before the broker gives it up first, and the calls fail.
    let reads = join_all((0..CALLERS).map(read)).then(|_| pending());
    tokio::select! { () = reads => {}, () = stall => {} }
    let peak = peak_megabytes(executor.child.id()).unwrap();
    println!("{CALLERS} results of 4 MB that are not read: the executor's peak is {peak} MB");
    assert!(peak <= MOST_MEGABYTES, "{peak}");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: set REMIT_TEST_POSTGRES"]
async fn a_write_whose_reply_is_given_up_is_unknown_and_raises_an_alert() {
    const WRITES: usize = 340;
    let remit = MeasuredDeployment::start(Vec::new()).await;
    remit.shop.put("hung", rows(4_000, &"n".repeat(1_000), r#","state":{"word":"done"}"#).into_bytes());
    // Twenty at a time, so that none misses its time to leave.
    let write = async |serial| {
        remit.shop.until_hung(serial / 20 * 20).await;
        let arguments = json!({"name": "hung", "serial": serial});
        try_propose(&remit.agent, &remit.task, "pay", arguments).await.unwrap()
    };
    let (outcomes, ()) = tokio::join!(join_all((0..WRITES).map(write)), async {
        remit.shop.until_hung(WRITES).await;
        remit.shop.recover();
    });

    let given_up = Vec::from_iter(outcomes.iter().filter(|outcome| outcome.state != State::Committed));
    assert!((1..=WRITES - 256).contains(&given_up.len()), "{}", given_up.len());
    for outcome in &given_up {
        assert_state(outcome, State::Unknown);
        assert!(outcome.reason.as_ref().unwrap().message.contains("Remit had no room"), "{outcome:?}");
    }
    let log = remit.deployment.server(Service::Executor).log();
    assert_eq!(log.matches("answer_not_recorded").count(), given_up.len());
    assert_eq!(remit.shop.hung_requests(), WRITES);
}
