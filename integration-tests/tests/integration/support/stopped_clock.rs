//! Services whose clock stands still, so that no wait ends and nothing refills until a test says so.

use remit_client::OpenedTask;
use remit_types::clock::Clock;
use remit_types::time::Timestamp;

use super::bundle_files::BundleFiles;
use super::database::Database;
use super::test_env::{TestEnv, TestEnvBuilder};

/// Also opens a task.
pub(crate) async fn start(database: Database, files: &BundleFiles) -> (TestEnv, OpenedTask) {
    let mut builder = TestEnvBuilder::new(database).await;
    builder.clock = Clock::stopped_at("2030-01-01T00:00:00Z".parse::<Timestamp>().unwrap());
    let env = builder.start(files).await;
    let task = env.open_task().await;
    (env, task)
}
