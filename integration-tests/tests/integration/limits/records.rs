//! Records and objects over a limit are refused for good, and the refusal is recorded and paid for.

use remit_bundle::reader::sources::BundleSources;
use remit_client::ClientError;
use remit_types::limits;
use remit_types::outcome::{Outcome, ReasonCode, State};
use serde_json::{Value, json};
use tonic::Code;

use super::mock_shop::rows;
use super::{files, open, start};
use crate::support::test_env::new_task;
use crate::support::{BundleFiles, assert_denied, assert_state};

fn order_of(bytes: usize) -> String {
    json!({"owner": "queue", "notes": "x".repeat(bytes)}).to_string()
}

#[track_caller]
fn assert_over(outcome: &Outcome, rule: &str, limit: usize) {
    assert_denied(outcome, ReasonCode::InvalidArguments);
    let reason = outcome.reason.as_ref().unwrap();
    assert_eq!(reason.rule, rule);
    assert!(reason.message.contains(&limit.to_string()), "{reason:?}");
    assert!(reason.message.contains("Do not send it again"), "{reason:?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_record_over_the_limit_is_a_denial_that_is_recorded_and_counted() {
    let (env, shop) = start(&files()).await;
    let task = open(&env.router, "north").await;
    shop.put("fits", order_of(1_000_000));
    shop.put("long", order_of(limits::RECORD_BYTES));
    shop.put("dense", rows(45_000, "n", r#","owner":"queue""#));
    // The resolver reads it once, and then the executor finds that it has grown.
    shop.put("grows", order_of(1));
    shop.put("grows", order_of(limits::RECORD_BYTES));

    assert_state(&env.propose(&task, "look", json!({"name": "fits"})).await, State::Committed);
    for name in ["long", "dense", "grows"] {
        let outcome = env.propose(&task, "look", json!({"name": name})).await;
        assert_over(&outcome, "look.limits.record_bytes", limits::RECORD_BYTES);
    }
    let outcome = env.propose(&task, "look_by_sql", json!({"bytes": limits::RECORD_BYTES})).await;
    assert_over(&outcome, "look_by_sql.limits.record_bytes", limits::RECORD_BYTES);
    assert_eq!(env.receipt_states().await.iter().filter(|state| *state == "denied").count(), 4);
    assert_eq!(env.budget_left(&task, "budget.denials").await, (limits::defaults::DENIALS - 4).to_string());
}

#[tokio::test(flavor = "multi_thread")]
async fn too_many_records_or_too_many_bytes_of_them_are_denied() {
    for (count, bytes, rule, limit) in [
        (limits::RECORDS_PER_ACTION, 1, "look.limits.records", limits::RECORDS_PER_ACTION),
        (4, 1_000_000, "look.limits.total_record_bytes", limits::FACTS_BYTES),
    ] {
        let names = Vec::from_iter((0..count).map(|index| format!("more{index}")));
        let conditions = Vec::from_iter(names.iter().map(|name| format!("{name}(name).owner == principal")));
        let mut files = files().add("profiles.work.tools.look.where", &json!(conditions).to_string());
        for name in &names {
            files = files.add(&format!("lookups.{name}"), "{params: [id], system: shop, get: '/{id}'}");
        }
        let (env, shop) = start(&files).await;
        shop.put("order", order_of(bytes));
        let task = open(&env.router, "north").await;
        assert_over(&env.propose(&task, "look", json!({"name": "order"})).await, rule, limit);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_task_that_binds_a_record_over_the_limit_is_refused_for_good() {
    let (env, shop) = start(&files()).await;
    shop.put("long", order_of(limits::RECORD_BYTES));
    let wanted = new_task("bound", "agent/support", &[("id", "long")]);
    let error = env.router.open_task(wanted, &"queue".parse().unwrap(), &"north".parse().unwrap()).await.unwrap_err();
    assert!(!error.is_passing());
    let ClientError::Refused { code: Code::FailedPrecondition, message } = error else { panic!("{error:?}") };
    assert!(message.contains(&limits::RECORD_BYTES.to_string()), "{message}");
}

#[tokio::test(flavor = "multi_thread")]
async fn an_action_changes_only_so_many_objects_and_check_warns_of_a_tool_that_could_name_more() {
    let (env, _shop) = start(&files()).await;
    let task = open(&env.router, "north").await;
    let archive = async |serial: i64, files: usize| {
        let ids = |count| Value::from_iter((0..count).map(|index: usize| index.to_string()));
        env.propose(&task, "archive", json!({"serial": serial, "notes": ids(1_000), "files": ids(files)})).await
    };
    assert_over(&archive(1, 800).await, "archive.limits.objects", limits::OBJECTS_PER_ACTION);
    assert_over(&archive(2, 501).await, "archive.limits.objects", limits::OBJECTS_PER_ACTION);
    // On a busy machine, so many may be reserved too slowly to be sent.
    assert_ne!(archive(3, 500).await.state, State::Denied);

    let warnings = |files: BundleFiles| {
        let folder = tempfile::tempdir().unwrap();
        files.write(folder.path());
        remit_bundle::compile(BundleSources::read(folder.path(), false)).unwrap().report.to_string()
    };
    assert!(warnings(files()).contains("a call can name 2000 objects"));
    let bounded = files().add("tools.archive.args.files.max_items", "500");
    assert!(!warnings(bounded).contains("a call can name"));
}
