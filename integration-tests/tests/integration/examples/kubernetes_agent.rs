//! The on-call agent, in front of a real API server that grants only what the example's `rbac.yaml` does.

use std::collections::BTreeSet;
use std::fs;

use remit_evidence::vote::VoteVerdict;
use remit_types::outcome::ReasonCode::{BudgetExhausted, RuleFailed};
use remit_types::outcome::{Outcome, State};
use remit_types::time::Timestamp;
use serde_json::{Value, json};

use super::TaskAgent;
use crate::support::api_server::ApiServer;
use crate::support::paths::repository_root;
use crate::support::test_env::TestEnvBuilder;
use crate::support::{BundleFiles, Database, TestEnv, assert_denied, assert_state};

const PASSWORD: &str = "hunter2-in-the-environment";

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs kubectl, kube-apiserver and etcd"]
async fn it_tends_one_app_in_a_real_cluster() {
    let cluster = cluster_with_two_apps().await;
    let mut builder = TestEnvBuilder::new(Database::Sqlite).await;
    builder.variables =
        vec![("KUBE_URL", cluster.url.clone()), ("KUBE_SECRETS", cluster.folder().display().to_string())];
    let env = builder.start(&BundleFiles::example("kubernetes-agent")).await;
    let agent = open(&env).await;

    pages_through_the_pods(&agent).await;
    scales_and_carries_on_after_a_conflict(&agent, &cluster).await;
    restarts_twice_an_hour(&env, &agent, &cluster).await;
    deletes_only_with_approval(&env, &agent, &cluster).await;

    let log = env.export().await;
    assert!(env.verifies(&log));
    assert!(!log.concat().contains(PASSWORD));
}

async fn pages_through_the_pods(agent: &TaskAgent) {
    assert_denied(&agent.propose("list_pods", json!({"cursor": "made-up"})).await, RuleFailed);
    let mut rows = Vec::new();
    let mut truncated = Vec::new();
    let mut cursor = json!("");
    while !cursor.is_null() {
        let page = result(&agent.propose("list_pods", json!({"cursor": cursor})).await);
        rows.extend(page["rows"].as_array().unwrap().iter().map(Value::to_string));
        truncated.push(page["truncated"].clone());
        cursor = page["metadata"]["continue"].clone();
    }
    assert_eq!(truncated, [true, true, false]);
    let row =
        |number| json!({"metadata": {"name": format!("web-{number}")}, "status": {"phase": "Pending"}}).to_string();
    assert_eq!(rows.len(), 120);
    assert_eq!(BTreeSet::from_iter(rows), (0..120).map(row).collect());
}

async fn scales_and_carries_on_after_a_conflict(agent: &TaskAgent, cluster: &ApiServer) {
    let version = async || result(&agent.propose("read_scale", json!({})).await)["metadata"]["resourceVersion"].clone();
    let scale = async |replicas: i64, version: &Value| {
        agent.propose("scale", json!({"replicas": replicas, "resource_version": version})).await
    };
    let stale = version().await;
    for replicas in [0, 11] {
        assert_denied(&scale(replicas, &stale).await, RuleFailed);
    }

    cluster.kubectl("scale deployment web --replicas 3").await.exits(0);
    let conflict = scale(5, &stale).await;
    assert_state(&conflict, State::Rejected);
    assert!(conflict.reason.unwrap().message.contains("409"));
    assert_eq!(field(cluster, "deployment/web", ".spec.replicas").await, "3");

    assert_eq!(result(&scale(5, &version().await).await), json!({"spec": {"replicas": 5}}));
    assert_eq!(field(cluster, "deployment/web", ".spec.replicas").await, "5");
    assert_eq!(field(cluster, "deployment/db", ".spec.replicas").await, "2");
}

async fn restarts_twice_an_hour(env: &TestEnv, agent: &TaskAgent, cluster: &ApiServer) {
    let before = Timestamp::from_millis(env.clock.now().millis() / 1_000 * 1_000);
    assert_state(&agent.propose("restart", json!({})).await, State::Committed);
    let annotation = r".spec.template.metadata.annotations.kubectl\.kubernetes\.io/restartedAt";
    let restarted_at: Timestamp = field(cluster, "deployment/web", annotation).await.parse().unwrap();
    assert!((before..=env.clock.now()).contains(&restarted_at), "{restarted_at}");

    let later_task = open(env).await;
    assert_state(&later_task.propose("restart", json!({})).await, State::Committed);
    assert_denied(&later_task.propose("restart", json!({})).await, BudgetExhausted);
}

async fn deletes_only_with_approval(env: &TestEnv, agent: &TaskAgent, cluster: &ApiServer) {
    assert_denied(&agent.propose("delete_pod", json!({"name": "db-0"})).await, RuleFailed);
    let waiting = agent.propose("delete_pod", json!({"name": "web-7"})).await;
    assert_state(&waiting, State::PendingApproval);
    cluster.kubectl("get pod web-7").await.exits(0);

    env.vote("on-call-engineer", &waiting, VoteVerdict::Approve).await.unwrap();
    assert_state(&agent.final_outcome(&waiting).await, State::Committed);
    cluster.kubectl("get pod web-7").await.exits(1).says("NotFound");
    assert_eq!(cluster.kubectl("get pods --output name").await.stdout.lines().count(), 119 + 3);
}

/// `web` has 120 pods and `db` has 3, each with a password in its environment.
async fn cluster_with_two_apps() -> ApiServer {
    let cluster = ApiServer::start("shop").await;
    let mut objects = vec![json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}})];
    for (app, pods) in [("web", 120), ("db", 3)] {
        let labels = json!({"app": app});
        let spec =
            json!({"containers": [{"name": app, "image": app, "env": [{"name": "PASSWORD", "value": PASSWORD}]}]});
        let template = json!({"metadata": {"labels": labels}, "spec": spec});
        objects.push(json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": app},
                            "spec": {"replicas": 2, "selector": {"matchLabels": labels}, "template": template}}));
        objects.extend((0..pods).map(|number| {
            json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": format!("{app}-{number}"), "labels": labels}, "spec": spec})
        }));
    }
    cluster.write("objects.json", &json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string());
    cluster.write(
        "rbac.yaml",
        &fs::read_to_string(repository_root().join("examples/kubernetes-agent/rbac.yaml")).unwrap(),
    );
    cluster.kubectl("create --validate=false --filename objects.json --filename rbac.yaml").await.exits(0);

    for holder in ["executor", "lookup"] {
        let token = cluster.kubectl(&format!("create token remit-{holder}")).await.exits(0).stdout;
        cluster.write(&format!("{holder}-token"), &token);
    }
    fs::copy(cluster.folder().join("certs/apiserver.crt"), cluster.folder().join("ca.crt")).unwrap();
    cluster
}

async fn open(env: &TestEnv) -> TaskAgent {
    TaskAgent::open(env, "tend_app", "agent/on-call", "alerts", &[("namespace", "shop"), ("app", "web")]).await
}

async fn field(cluster: &ApiServer, object: &str, path: &str) -> String {
    cluster.kubectl(&format!("get {object} --output jsonpath={{{path}}}")).await.exits(0).stdout
}

#[track_caller]
fn result(outcome: &Outcome) -> Value {
    assert_state(outcome, State::Committed);
    serde_json::to_value(&outcome.result).unwrap()
}
