//! A real OPA as the decision point. Its webhook API takes and gives bare JSON, so it serves for AuthZEN too.

use std::fs;
use std::net::SocketAddr;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use remit_client::OpenedTask;
use remit_evidence::vote::VoteVerdict;
use remit_types::outcome::{Outcome, ReasonCode, State};
use remit_types::time::{Period, Timestamp};
use serde_json::json;

use super::recorded_policies;
use crate::support::http_client::client_builder;
use crate::support::test_env::{TestEnvBuilder, refund_arguments};
use crate::support::{BundleFiles, Database, TestEnv, assert_denied, assert_state, eventually, free_address};

const REGO: &str = r#"package remit

allow if {
    input.subject == {"type": "principal", "id": "queue", "properties": {"roles": []}}
    input.resource == {"type": "system", "id": "desk"}
    not input.action.name in data.facts.frozen
    not too_much
}
too_much if input.context.cost.minor_units == 1300
too_much if 1 / (input.context.cost.minor_units - 666) > 1

decision := {"allow": true, "as_of": data.facts.as_of} if allow
default authzen := {"decision": false}
authzen := {"decision": true, "context": {"as_of": data.facts.as_of}} if allow
"#;

/// An OPA server, which is killed when this is dropped.
struct Opa(Child);

impl Opa {
    async fn start(folder: &Path, address: SocketAddr, as_of: Timestamp, frozen: &[&str]) -> Self {
        fs::write(folder.join("remit.rego"), REGO).unwrap();
        fs::write(folder.join("facts.json"), json!({"facts": {"as_of": as_of, "frozen": frozen}}).to_string()).unwrap();
        let words = "run --server --skip-version-check --set decision_logs.console=true remit.rego facts.json --addr";
        let mut command = Command::new("opa");
        command.args(words.split(' ')).arg(address.to_string()).current_dir(folder).stderr(Stdio::null());
        let opa = Self(command.spawn().unwrap());
        let client = client_builder().build().unwrap();
        let health = async || client.get(format!("http://{address}/health")).send().await.ok()?.error_for_status().ok();
        eventually("OPA is ready", health).await;
        opa
    }
}

impl Drop for Opa {
    fn drop(&mut self) {
        drop(self.0.kill());
        drop(self.0.wait());
    }
}

async fn start(point: &str) -> (TestEnv, SocketAddr) {
    let mut builder = TestEnvBuilder::new(Database::Sqlite).await;
    let address = free_address();
    builder.variables = vec![("OPA", format!("http://{address}"))];
    let files = BundleFiles::refunds()
        .add("decision_point", &format!("{{{point}, timeout: 10s}}"))
        .append("tools.read_ticket.returns.fields", "customer")
        .add("profiles.refund.tools.read_ticket.cached_decision", "{lasts: 1m, fields: [message]}")
        .set("profiles.refund.tools.read_ticket.budget.calls", "9");
    (builder.start(&files).await, address)
}

async fn read(env: &TestEnv, task: &OpenedTask) -> Option<Outcome> {
    env.agent.propose(&task.contract, "read_ticket", r#"{"ticket_id": "T-1"}"#, "").await.ok()
}

async fn assert_no_answer(env: &TestEnv, task: &OpenedTask, payment: &str, amount: &str) {
    let error =
        env.agent.propose(&task.contract, "refund_payment", &refund_arguments(payment, amount).to_string(), "").await;
    assert!(
        error.as_ref().is_err_and(|error| error.is_passing() && error.to_string().contains("decision point")),
        "{error:?}"
    );
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs opa"]
async fn writes_get_no_answer_while_it_is_down_or_stale() {
    for point in
        ["opa: '${OPA}/v1/data/remit/decision', max_age: 10m", "authzen: '${OPA}/v0/data/remit/authzen', max_age: 10m"]
    {
        let (env, address) = start(point).await;
        let task = env.open_task().await;
        let payment = env.new_payment("500.00");
        let opa = Opa::start(env.folder.path(), address, env.clock.now(), &[]).await;
        let allowed = env.refund(&task, "10").await;
        let decision = recorded_policies(&env, &allowed).await["outside"].clone();
        assert_eq!(decision["reported_by"], "policy-evaluator");
        assert_eq!(decision["allowed"], true, "{decision}");
        assert!(decision["as_of"].is_string(), "{decision}");
        let denied = env.refund(&task, "13").await;
        assert_denied(&denied, ReasonCode::PolicyDenied);
        assert_eq!(recorded_policies(&env, &denied).await["outside"]["allowed"], false);
        if point.starts_with("opa") {
            assert!(decision["id"].is_string());
            // It divides by zero, which OPA would otherwise take for a rule that does not match.
            assert_no_answer(&env, &task, &payment, "6.66").await;
        }

        drop(opa);
        assert_no_answer(&env, &task, &payment, "20").await;
        let stale = Opa::start(env.folder.path(), address, env.clock.now() - Period::minutes(11), &[]).await;
        assert_no_answer(&env, &task, &payment, "20").await;
        drop(stale);
        let _opa = Opa::start(env.folder.path(), address, env.clock.now(), &[]).await;
        assert_state(&env.refund_of(&task, &payment, "20").await, State::Committed);
        assert_eq!(env.system.refunded(), [1_000, 2_000]);
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs opa"]
async fn a_read_on_a_cached_decision_is_short_lived_exposes_less_and_is_marked() {
    let (env, address) = start("opa: '${OPA}/v1/data/remit/allow', max_age: unchecked").await;
    let task = env.open_task().await;
    let never_asked = env.open_task_for("other").await;
    let opa = async |frozen| Opa::start(env.folder.path(), address, env.clock.now(), frozen).await;
    let running = opa(&[]).await;
    // The first read taints the task, so the second is another question.
    for _ in 0..2 {
        assert!(read(&env, &task).await.unwrap().result.unwrap().get("customer").is_some());
    }

    drop(running);
    let cached = read(&env, &task).await.unwrap();
    assert_eq!(json!(cached.result), json!({"message": "I was charged twice.", "truncated": true}));
    assert!(recorded_policies(&env, &cached).await["outside"]["cached_from"].is_string());
    assert_eq!(read(&env, &never_asked).await, None);
    env.clock.advance(Period::minutes(1));
    assert_eq!(read(&env, &task).await, None);

    // A denial takes the place of what was cached.
    let running = opa(&[]).await;
    assert_state(&read(&env, &task).await.unwrap(), State::Committed);
    drop(running);
    let running = opa(&["read_ticket"]).await;
    assert_denied(&read(&env, &task).await.unwrap(), ReasonCode::PolicyDenied);
    drop(running);
    assert_eq!(read(&env, &task).await, None);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs opa"]
async fn it_is_asked_again_after_a_wait_for_approval() {
    let (env, address) = start("opa: '${OPA}/v1/data/remit/allow', max_age: unchecked").await;
    let task = env.open_task().await;
    let opa = Opa::start(env.folder.path(), address, env.clock.now(), &[]).await;
    let waiting = env.refund(&task, "230").await;
    drop(opa);
    env.vote("supervisor", &waiting, VoteVerdict::Approve).await.unwrap();
    let frozen = Opa::start(env.folder.path(), address, env.clock.now(), &["refund_payment"]).await;
    assert_denied(&env.final_outcome(&task, &waiting).await, ReasonCode::StateChanged);
    assert_eq!(env.system.effects(), []);

    drop(frozen);
    let _opa = Opa::start(env.folder.path(), address, env.clock.now(), &[]).await;
    let waiting = env.refund(&task, "230").await;
    env.vote("supervisor", &waiting, VoteVerdict::Approve).await.unwrap();
    let decision = recorded_policies(&env, &env.final_outcome(&task, &waiting).await).await["outside"].clone();
    assert_eq!(decision["allowed"], true, "{decision}");
    assert!(decision["reported_by"].is_null(), "{decision}");
}
