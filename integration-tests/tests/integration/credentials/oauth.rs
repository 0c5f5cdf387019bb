//! Tokens from a real OAuth server.

use std::fs;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use remit_types::outcome::State;
use serde_json::{Value, json};

use crate::support::clients::client_script;
use crate::support::command::{ServerProcess, remit, run};
use crate::support::test_env::TestEnvBuilder;
use crate::support::{BundleFiles, Database, TestEnv, assert_state};

const SETTINGS: &str = "format: 1
systems:
  own:
    http: ${API_URL}/api
    tls: {ca: '${FOLDER}/ca.pem', identity: '${FOLDER}/client.pem'}
    oauth: &client
      token_url: ${API_URL}/token
      ca: ${FOLDER}/ca.pem
      grant: client_credentials
      client_id: 'remit:own'
      client_secret: {file: '${FOLDER}/secret'}
  exchanged:
    http: ${API_URL}/api
    tls: {ca: '${FOLDER}/ca.pem', identity: svid}
    oauth:
      {token_url: '${API_URL}/token', ca: '${FOLDER}/ca.pem', grant: token_exchange, client_id: executor, resource: 'urn:shop:refunds'}
routes: [{router: helpdesk, profiles: [work], workloads: [agent/support]}]
people: {compliance: {roles: [auditor]}}";

const TOOLS: &str = "
refund: &tool
  {version: 1, owner: tests, description: Refund, duty: commit, risk: low, effects: [pays], reversible: false, object: [],
   once_per: call, call: {system: own, post: /refunds}, returns: {fields: [sub, act, aud, scope, serial, echo]}}
report: *tool
refund_for: &exchanged {<<: *tool, call: {system: exchanged, post: /refunds}}
too_much: *exchanged";

const PROFILE: &str = "
profile: work
lifetime_s: 600
tools:
  refund: &refund {scopes: [refunds.write], budget: {calls: 9}}
  report: {<<: *refund, scopes: [reports.read, refunds.read]}
  refund_for: *refund
  too_much: {<<: *refund, scopes: [everything]}";

fn pem(label: &str, der: &[u8]) -> String {
    format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", BASE64_STANDARD.encode(der))
}

fn write_certificate(state: &remit_dev::state_folder::StateFolder, name: &str) {
    let svid = state.authority.issue(&name.parse().unwrap(), Duration::from_secs(3_600)).unwrap();
    let text = pem("CERTIFICATE", svid.certificate.der()) + &svid.key.serialize_pem();
    fs::write(state.path().join(format!("{name}.pem")), text).unwrap();
}

async fn start() -> (TestEnv, ServerProcess) {
    let mut builder = TestEnvBuilder::new(Database::Sqlite).await;
    let folder = builder.state.path().to_owned();
    for name in ["client", "server"] {
        write_certificate(&builder.state, name);
    }
    fs::write(folder.join("ca.pem"), builder.state.authority.certificate().pem()).unwrap();
    fs::write(folder.join("secret"), "a+b/c:d%20e f&g\n").unwrap();
    fs::write(folder.join("jwks.json"), run(remit(&folder, &["keys", "jwks", "--state", "."])).await.exits(0).stdout)
        .unwrap();
    let server = ServerProcess::start(client_script("oauth_server.cjs", &[], &folder)).await;
    builder.variables = vec![("API_URL", server.ready_line.clone()), ("FOLDER", folder.display().to_string())];
    let files =
        BundleFiles::new([("remit.yaml", SETTINGS), ("tools/all.yaml", TOOLS), ("profiles/work.yaml", PROFILE)]);
    (builder.start(&files).await, server)
}

/// What the resource made of the token. It answers only if that is bound to the certificate that it came with.
async fn seen(env: &TestEnv, principal: &str, tool: &str) -> Value {
    let task = env.try_open_task("work", "agent/support", principal, &[]).await.unwrap();
    let outcome = env.propose(&task, tool, json!({})).await;
    if outcome.state == State::Committed { json!(outcome.result) } else { json!(outcome) }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs node 22 with oidc-provider"]
async fn client_credentials_have_the_grants_scopes_and_follow_the_certificate() {
    let (env, server) = start().await;
    let expected = json!({"aud": format!("{}/api", server.ready_line), "scope": "refunds.write", "serial": 1, "echo": "[redacted]"});
    assert_eq!(seen(&env, "queue", "refund").await, expected, "{}", server.log());
    assert_eq!(seen(&env, "queue", "refund").await, expected);
    assert_eq!(seen(&env, "queue", "report").await["scope"], "refunds.read reports.read");

    write_certificate(&env.state, "client");
    assert_eq!(seen(&env, "queue", "refund").await["serial"], 3);

    write_certificate(&env.state, "client");
    fs::write(env.state.path().join("secret"), "not the secret").unwrap();
    let refused = seen(&env, "queue", "refund").await;
    assert_eq!(refused["state"], "failed_before_effect", "{refused}");
    assert!(refused.to_string().contains("invalid_client"), "{refused}");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs node 22 with oidc-provider"]
async fn an_exchanged_token_names_the_principal_and_the_workload() {
    let (env, server) = start().await;
    for (serial, principal) in [(1, "ana@shop.example"), (2, "ben@shop.example")] {
        let expected = json!({
            "sub": principal, "act": "spiffe://remit.local/agent/support", "aud": "urn:shop:refunds",
            "scope": "refunds.write", "serial": serial, "echo": "[redacted]",
        });
        assert_eq!(seen(&env, principal, "refund_for").await, expected, "{}", server.log());
    }
    assert!(seen(&env, "queue", "too_much").await.to_string().contains("wider scope"));

    drop(server);
    let task = env.try_open_task("work", "agent/support", "queue", &[]).await.unwrap();
    assert_state(&env.propose(&task, "refund_for", json!({})).await, State::FailedBeforeEffect);
    assert_eq!(env.budget_left(&task, "refund_for.budget.calls").await, "9");
}
