//! Changing files under services that are running.

use std::fs;
use std::path::Path;

use remit_bundle::reader::sources::BundleSources;
use remit_evidence::service::Service;

use crate::support::command::{CommandOutput, ServerProcess, remit, run};
use crate::support::deployment::Deployment;
use crate::support::dev_project::DevProject;
use crate::support::{BundleFiles, Database, eventually, wait_until};

async fn until_logged(servers: &[ServerProcess], text: &str, times: usize) {
    wait_until(text, async || servers.iter().all(|server| server.log().matches(text).count() >= times)).await;
}

/// Changes the largest refund in the bundle in `folder`, and rewrites no other file.
fn set_largest_refund(folder: &Path, amount: &str) {
    let file = "profiles/refund.yaml";
    let profile = fs::read_to_string(folder.join(file)).unwrap();
    BundleFiles::new([(file, &profile)])
        .set("profiles.refund.tools.refund_payment.args.amount.max", amount)
        .write(folder);
}

/// Corrupts a file that Remit wrote.
fn replace_in_file(path: &Path, from: &str, to: &str) {
    let text = fs::read_to_string(path).unwrap();
    assert!(text.contains(from), "{text}");
    fs::write(path, text.replace(from, to)).unwrap();
}

const NO_REFUNDS: &str = r#"@id("no-refunds") forbid (principal, action == Action::"refund_payment", resource);"#;

impl Deployment {
    async fn pack(&self) -> CommandOutput {
        run(remit(self.path(), &["pack", "bundle", "--output", "bundle.json"])).await
    }

    async fn start_on_a_pack(files: BundleFiles) -> Self {
        let mut deployment = Self::prepare(Database::Sqlite, files).await;
        deployment.pack().await.exits(0);
        deployment.variables.push(("REMIT_BUNDLE", "bundle.json".to_owned()));
        deployment.start().await
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_folder_is_read_once_so_a_policy_that_goes_missing_still_forbids() {
    let files = BundleFiles::example("refund").with_file("policies/own.cedar", NO_REFUNDS);
    let deployment = Deployment::prepare(Database::Sqlite, files).await.start().await;
    let servers = &deployment.servers;
    until_logged(servers, "the bundle is a folder, so it was read once", 1).await;
    fs::remove_file(deployment.path().join("bundle/policies/own.cedar")).unwrap();
    // Keys are still followed, and each change to them takes as many readings as one to the bundle would.
    for (done, step) in ["add", "switch"].into_iter().enumerate() {
        run(remit(deployment.path(), &["keys", step, "keys"])).await.exits(0);
        until_logged(servers, "reloaded the keys", done + 1).await;
    }
    deployment.refund(&deployment.open_task("queue").await, "pay_1", "30").await.exits(3).says("policy_denied");
    assert!(deployment.system.effects().is_empty());
    assert!(servers.iter().all(|server| !server.log().contains("reloaded the bundle")));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_pack_is_taken_whole_or_not_at_all() {
    let deployment =
        Deployment::start_on_a_pack(BundleFiles::example("refund").with_file("policies/own.cedar", NO_REFUNDS)).await;
    let pack = deployment.path().join("bundle.json");
    let policy = deployment.path().join("bundle/policies/own.cedar");
    let whole = fs::read_to_string(&pack).unwrap();
    fs::write(&policy, "").unwrap();
    deployment.pack().await.exits(1).says("holds no policy");
    assert_eq!(fs::read_to_string(&pack).unwrap(), whole);

    fs::write(&pack, &whole.as_bytes()[..whole.find(r#",["policies/"#).unwrap()]).unwrap();
    until_logged(&deployment.servers, "reload_failed", 1).await;
    let contract = deployment.open_task("queue").await;
    deployment.refund(&contract, "pay_1", "30").await.exits(3).says("policy_denied");

    fs::remove_file(&policy).unwrap();
    deployment.pack().await.exits(0);
    until_logged(&deployment.servers, "reloaded the bundle", 1).await;
    deployment.refund(&contract, "pay_2", "30").await.exits(0);
}

#[tokio::test(flavor = "multi_thread")]
async fn remit_dev_keeps_a_policy_that_goes_missing_until_it_is_restarted() {
    let dev = DevProject::new(Database::Sqlite).await;
    BundleFiles::new([("policies/own.cedar", NO_REFUNDS)]).write(dev.folder.path());
    let server = dev.start().await;
    fs::remove_file(dev.folder.path().join("policies/own.cedar")).unwrap();
    until_logged(std::slice::from_ref(&server), "it lacks the policy `no-refunds`", 1).await;
    dev.refund(&dev.open_task().await.contract, "1", "30", &[]).await.exits(3).says("policy_denied");
    drop(server);
    let _server = dev.start().await;
    dev.refund(&dev.open_task().await.contract, "2", "30", &[]).await.exits(0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_bad_bundle_keeps_the_last_and_a_good_one_takes_over() {
    let deployment = Deployment::start_on_a_pack(BundleFiles::example("refund")).await;
    let folder = deployment.path().join("bundle");
    let servers = &deployment.servers;

    set_largest_refund(&folder, "sk_live_slip");
    // As a version that checks less would have packed it.
    fs::write(deployment.path().join("bundle.json"), BundleSources::read(&folder, false).pack(&folder).unwrap())
        .unwrap();
    until_logged(servers, "reload_failed", 1).await;
    let earlier = deployment.open_task("queue").await;
    let executor = deployment.server(Service::Executor);
    deployment.refund(&earlier, "pay_1", "30").await.exits(0);
    assert!(executor.log().contains("refund.yaml:"));
    assert!(!executor.log().contains("sk_live"));
    assert!(executor.metric_sum(&["remit_alerts_total", "reload_failed"]).await >= 1.0);
    assert_eq!(executor.metric_sum(&["remit_reload_failing"]).await, 1.0);

    run(remit(deployment.path(), &["keys", "add", "keys"])).await.exits(0);
    until_logged(servers, "reloaded the keys", 1).await;

    set_largest_refund(&folder, "20");
    deployment.pack().await.exits(0);
    until_logged(servers, "reloaded the bundle", 1).await;
    deployment.refund(&deployment.open_task("queue").await, "pay_2", "30").await.exits(3);
    deployment.refund(&earlier, "pay_3", "30").await.exits(0);
    assert_eq!(
        [executor.metric_sum(&["remit_reload_failing"]).await, executor.metric_sum(&["remit_grants"]).await],
        [0.0, 2.0]
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn keys_rotate_with_overlap_and_a_keyring_that_would_break_things_is_not_taken_up() {
    let deployment = Deployment::prepare(Database::Sqlite, BundleFiles::example("refund")).await.start().await;
    let keys = async |step: &str| run(remit(deployment.path(), &["keys", step, "keys"])).await;
    let keyring = deployment.path().join("keys/keyring.json");
    let servers = &deployment.servers;
    let first_keyring = fs::read_to_string(&keyring).unwrap();
    let earlier = deployment.open_task("queue").await;
    keys("switch").await.exits(1).says("remit keys add");
    for (done, step) in ["add", "switch"].into_iter().enumerate() {
        deployment.refund(&earlier, step, "30").await.exits(0);
        keys(step).await.exits(0);
        until_logged(servers, "reloaded", done + 1).await;
    }
    deployment.refund(&earlier, "overlap", "30").await.exits(0);
    keys("retire").await.exits(0);
    until_logged(servers, "reloaded", 3).await;
    deployment.refund(&earlier, "retired", "30").await.exits(3).says("invalid_contract");
    assert_eq!(deployment.verified_states().await, ["committed"; 3]);

    replace_in_file(&keyring, r#""test""#, r#""another""#);
    until_logged(servers, "of the deployment `another`", 1).await;
    fs::write(&keyring, first_keyring).unwrap();
    until_logged(servers, "lacks a key of the executor", 1).await;
    deployment.refund(&deployment.open_task("queue").await, "last", "30").await.exits(0);
}

#[tokio::test(flavor = "multi_thread")]
async fn remit_dev_takes_a_change_up() {
    let dev = DevProject::new(Database::Sqlite).await;
    let server = dev.start().await;
    set_largest_refund(dev.folder.path(), "20");
    until_logged(std::slice::from_ref(&server), "reloaded", 1).await;
    dev.refund(&dev.open_task().await.contract, "1", "30", &[]).await.exits(3);
}

#[tokio::test(flavor = "multi_thread")]
async fn services_that_are_told_to_stop_first_settle_and_answer() {
    let mut deployment = Deployment::prepare(Database::Sqlite, BundleFiles::example("refund")).await.start().await;
    let contract = deployment.open_task("queue").await;
    deployment.system.hold_write_replies();
    let stop_all = async {
        wait_until("the system has the call", async || !deployment.system.effects().is_empty()).await;
        for server in &deployment.servers {
            server.terminate().await;
        }
        eventually("the intake is not ready", async || {
            (deployment.server(Service::ProposerIntake).get_status("/ready").await.status() == 503).then_some(())
        })
        .await;
        deployment.system.release_write_replies();
    };
    let (refunded, ()) = tokio::join!(deployment.refund(&contract, "pay_1", "30"), stop_all);
    assert_eq!(refunded.exits(0).field("state"), "committed");
    for server in &mut deployment.servers {
        server.wait_for_exit().await;
    }
}

#[tokio::test]
async fn a_packed_bundle_is_the_same_bundle_and_a_faulty_one_is_not_packed() {
    let folder = tempfile::tempdir().unwrap();
    let bundle = folder.path().join("bundle");
    let packed = folder.path().join("bundle.json");
    BundleFiles::example("refund")
        .with_file("policies/own.cedar", r#"@id("none") forbid (principal, action, resource);"#)
        .write(&bundle);
    fs::write(&packed, run(remit(folder.path(), &["pack", "bundle"])).await.exits(0).stdout).unwrap();
    let [whole, unpacked] = [&bundle, &packed].map(|path| remit_bundle::load(path).unwrap().bundle);
    assert_eq!(whole.digest, unpacked.digest);
    assert_eq!(unpacked.policies.len(), 1);

    replace_in_file(&packed, "policies/own.cedar", "own.cedar");
    run(remit(folder.path(), &["check", "bundle.json"])).await.exits(1).says("remit pack");
    BundleFiles::read(&bundle).add("profiles.refund.tools.refund_payment.args.amount.mox", "240").write(&bundle);
    assert_eq!(run(remit(folder.path(), &["pack", "bundle"])).await.exits(1).stdout, "");
}
