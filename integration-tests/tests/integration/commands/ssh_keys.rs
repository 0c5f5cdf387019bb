//! Votes that are signed with an ordinary SSH key.

use std::fs::{self, File};
use std::process::Command;

use serde_json::Value;

use crate::support::command::{run, run_program};
use crate::support::deployment::Deployment;
use crate::support::{BundleFiles, Database, eventually};

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs ssh-keygen"]
async fn a_key_from_ssh_keygen_approves_and_ssh_keygen_verifies_the_vote() {
    let home = tempfile::tempdir().unwrap();
    run_program(home.path(), "ssh-keygen", &["-q", "-t", "ed25519", "-N", "", "-C", "supervisor@laptop", "-f", "id"])
        .await
        .exits(0);
    let public = fs::read_to_string(home.path().join("id.pub")).unwrap();
    let files = BundleFiles::example("refund").add("people.supervisor.keys", &format!("['{}']", public.trim()));
    let deployment = Deployment::prepare(Database::Sqlite, files).await.start().await;
    let action = deployment.refund(&deployment.open_task("queue").await, "pay_1", "230").await.exits(4).field("action");
    deployment
        .as_person(home.path().join("id").to_str().unwrap(), &["approvals", "approve", &action, "--yes"])
        .await
        .exits(0);

    let vote: Value = eventually("the refund has its receipt", async || {
        let explanation = deployment.as_person("compliance.key", &["explain", &action, "--json"]).await.exits(0).json();
        explanation["receipts"][1]["receipt"]["action"]["votes"].get(0).cloned()
    })
    .await;
    assert_eq!(deployment.system.refunded(), [23_000]);
    fs::write(home.path().join("signers"), format!("supervisor {public}")).unwrap();
    for part in ["statement", "signature"] {
        fs::write(home.path().join(part), vote[part].as_str().unwrap()).unwrap();
    }
    let mut verify = Command::new("ssh-keygen");
    verify.args(["-Y", "verify", "-f", "signers", "-I", "supervisor", "-n", "remit-vote", "-s", "signature"]);
    verify.current_dir(home.path()).stdin(File::open(home.path().join("statement")).unwrap());
    run(verify).await.exits(0).says("Good \"remit-vote\" signature");
}
