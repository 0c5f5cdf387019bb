//! Static credentials: one for each grant, from files that rotate.

use std::fs;

use remit_types::outcome::{ReasonCode, State};
use serde_json::json;

use crate::support::mock_system::{READ_TOKEN, WRITE_TOKEN};
use crate::support::test_env::{TestEnvBuilder, new_task, refund_arguments};
use crate::support::{BundleFiles, Database, ScriptedReply, assert_denied, assert_state};

fn files() -> BundleFiles {
    BundleFiles::refunds()
        .remove("systems.desk.bearer")
        .add("systems.desk.credentials", "{refunds: {file: '${SECRET}'}, tickets: {env: DESK_READ_TOKEN}}")
        .add("profiles.refund.tools.refund_payment.credential", "refunds")
        .add("profiles.refund.tools.read_ticket.credential", "tickets")
}

#[tokio::test(flavor = "multi_thread")]
async fn each_grant_sends_its_own_credential_as_the_file_now_has_it() {
    let mut builder = TestEnvBuilder::new(Database::Sqlite).await;
    let secret = builder.folder.path().join("secret");
    fs::write(&secret, "withdrawn-token\n").unwrap();
    builder.variables = vec![("SECRET", secret.display().to_string())];
    let env = builder.start(&files()).await;
    let task = env.open_task().await;
    let last_token = || env.system.state().requests.last().unwrap().token.clone();

    assert_state(&env.propose(&task, "read_ticket", json!({"ticket_id": "T-1"})).await, State::Committed);
    assert_eq!(last_token(), READ_TOKEN);
    assert_state(&env.refund(&task, "10").await, State::Rejected);
    assert_eq!(last_token(), "withdrawn-token");

    fs::write(&secret, "").unwrap();
    let unsent = env.refund(&task, "10").await;
    assert_state(&unsent, State::FailedBeforeEffect);
    assert!(!format!("{unsent:?}").contains("secret"), "{unsent:?}");

    // The reconcile query takes it too, and an echo of it is struck.
    fs::write(&secret, format!("\u{feff}{WRITE_TOKEN}\r\n")).unwrap();
    env.system.queue_reply(ScriptedReply::after_applying(504));
    env.system.state().reconcile_record = Some(json!({"id": WRITE_TOKEN}));
    let settled = env.final_outcome(&task, &env.refund(&task, "10").await).await;
    assert_eq!(json!(settled.result), json!({"id": "[redacted]"}));
    assert_eq!(last_token().as_str(), WRITE_TOKEN);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_child_gets_no_credential_that_its_parent_lacks() {
    let grant = "{refund_payment: {args: {payment_id: {any: true}, amount: {max: 9}, reason: {any: true}}, \
                 budget: {calls: 1, sum_amount: 9}, credential: tickets}}";
    let files = files()
        .with_file("profiles/helper.yaml", &format!("{{profile: helper, lifetime_s: 60, tools: {grant}}}"))
        .append("routes.0.profiles", "helper")
        .add("profiles.refund.delegation", "{profiles: [helper], workloads: [agent/support]}")
        .set("systems.desk.credentials.refunds", "{env: DESK_TOKEN}");
    let env = TestEnvBuilder::new(Database::Sqlite).await.start(&files).await;
    let parent = env.open_task().await;
    let child = env.agent.delegate_task(&parent.contract, new_task("helper", "agent/support", &[])).await.unwrap();
    let outcome = env.propose(&child, "refund_payment", refund_arguments(&env.new_payment("9.00"), "9")).await;
    assert_denied(&outcome, ReasonCode::ToolNotGranted);
    assert_eq!(env.agent.tools(&child.contract).await.unwrap(), []);
}
