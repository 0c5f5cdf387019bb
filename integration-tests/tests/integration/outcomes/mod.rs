//! How a system's reply, or the lack of one, becomes an outcome.

mod advice;
mod failures;
mod reconciling;
mod slowing_down;
mod slowing_down_after_approval;

use remit_client::OpenedTask;
use remit_types::clock::Clock;
use remit_types::outcome::Outcome;
use remit_types::time::Timestamp;

use crate::support::test_env::TestEnvBuilder;
use crate::support::{BundleFiles, Database, ScriptedReply, TestEnv};

/// Its clock stands still, so that no wait ends until a test says so.
async fn start(database: Database, files: &BundleFiles) -> (TestEnv, OpenedTask) {
    let mut builder = TestEnvBuilder::new(database).await;
    builder.clock = Clock::stopped_at("2030-01-01T00:00:00Z".parse::<Timestamp>().unwrap());
    let env = builder.start(files).await;
    let task = env.open_task().await;
    (env, task)
}

/// Has the next write answered with 429.
fn slow_down_next_write(env: &TestEnv, seconds: u32) {
    env.system.state().retry_after_s = Some(seconds);
    env.system.queue_reply(ScriptedReply::without_applying(429));
}

#[track_caller]
fn assert_told(outcome: &Outcome, ending: &str) {
    assert!(outcome.reason.as_ref().is_some_and(|reason| reason.message.ends_with(ending)), "{outcome:?}");
}
