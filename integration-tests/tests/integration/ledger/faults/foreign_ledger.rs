//! A ledger belongs to the deployment that first wrote to it.

use std::fs;

use super::within;
use crate::support::Database;
use crate::support::dev_project::DevProject;

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: set REMIT_TEST_POSTGRES"]
async fn remit_dev_with_a_new_state_folder_is_refused_another_deployments_ledger() {
    let dev = DevProject::new(Database::Postgres).await;
    let server = dev.start().await;
    let contract = dev.open_task().await.contract;
    dev.refund(&contract, "1", "10", &[]).await.exits(0);
    drop(server);

    let state = dev.folder.path().join(".remit");
    let set_aside = dev.folder.path().join(".set-aside");
    fs::rename(&state, &set_aside).unwrap();
    let mut stranger = tokio::process::Command::from(dev.command());
    let refused = within(20, "it refuses to start", stranger.kill_on_drop(true).output()).await.unwrap();
    let message = String::from_utf8(refused.stderr).unwrap();
    assert_eq!(refused.status.code(), Some(1), "{message}");
    assert!(message.contains("another deployment"), "{message}");

    fs::remove_dir_all(&state).unwrap();
    fs::rename(&set_aside, &state).unwrap();
    let _server = dev.start().await;
    dev.refund(&contract, "2", "10", &[]).await.exits(0);
    dev.write_file("export.jsonl", &dev.run("receipts export --as compliance", &[]).await.exits(0).stdout);
    dev.run("receipts verify export.jsonl", &[]).await.exits(0);
}
