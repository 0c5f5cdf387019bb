//! Remit beside programs that others wrote.

use std::fs;
use std::process::Command;
use std::time::Duration;

use serde_json::Value;

use crate::support::command::{CommandOutput, ServerProcess, run};
use crate::support::deployment::Deployment;
use crate::support::test_env::TestEnvBuilder;
use crate::support::{BundleFiles, Database, TestEnv, eventually};

async fn program(folder: &std::path::Path, name: &str, args: &[&str], input: Option<&str>) -> CommandOutput {
    let mut command = Command::new(name);
    command.args(args).current_dir(folder);
    if let Some(file) = input {
        command.stdin(fs::File::open(folder.join(file)).unwrap());
    }
    run(command).await.exits(0)
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs grpcurl"]
async fn grpcurl_learns_the_api_by_reflection_and_proposes() {
    let env = TestEnv::refunds(Database::Sqlite).await;
    let folder = env.folder.path();
    let svid = env.state.authority.issue(&"agent/support".parse().unwrap(), Duration::from_secs(600)).unwrap();
    fs::write(folder.join("svid.pem"), svid.certificate.pem()).unwrap();
    fs::write(folder.join("svid.key"), svid.key.serialize_pem()).unwrap();
    let address = env.cluster.addresses[1].to_string().replace("proposer-intake=", "");
    // grpcurl checks DNS names, and knows nothing of SPIFFE IDs.
    let tls = ["-insecure", "-cert", "svid.pem", "-key", "svid.key"];
    program(folder, "grpcurl", &[&tls[..], &[&address, "describe", "remit.v1.ProposerIntakeService"]].concat(), None)
        .await
        .says("Callers: any workload");

    let request = serde_json::json!({"contract": env.open_task().await.contract, "tool": "read_ticket", "arguments_json": r#"{"ticket_id": "T-1"}"#});
    let call = ["-d", &request.to_string(), &address, "remit.v1.ProposerIntakeService/Propose"];
    assert_eq!(
        program(folder, "grpcurl", &[&tls[..], &call].concat(), None).await.json()["outcome"]["state"],
        "STATE_COMMITTED"
    );
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs ssh-keygen"]
async fn a_key_from_ssh_keygen_approves_and_ssh_keygen_verifies_the_vote() {
    let home = tempfile::tempdir().unwrap();
    program(home.path(), "ssh-keygen", &["-q", "-t", "ed25519", "-N", "", "-C", "supervisor@laptop", "-f", "id"], None)
        .await;
    let public = fs::read_to_string(home.path().join("id.pub")).unwrap();
    let files = BundleFiles::example("refund")
        .replace("[refund_approver]}", &format!("[refund_approver], keys: ['{}']}}", public.trim()));
    let deployment = Deployment::prepare(Database::Sqlite, files).await.start().await;
    let action = deployment.refund(&deployment.open_task("queue").await, "pay_1", "230").await.exits(4).field("action");
    deployment
        .as_person(home.path().join("id").to_str().unwrap(), &["approvals", "approve", &action, "--yes"])
        .await
        .exits(0);

    let vote: Value = eventually("the refund has its receipt", async || {
        let story = deployment.as_person("compliance.key", &["explain", &action, "--json"]).await.exits(0).json();
        story["receipts"][1]["receipt"]["action"]["votes"].get(0).cloned()
    })
    .await;
    assert_eq!(deployment.system.refunded(), [23_000]);
    fs::write(home.path().join("signers"), format!("supervisor {public}")).unwrap();
    for part in ["statement", "signature"] {
        fs::write(home.path().join(part), vote[part].as_str().unwrap()).unwrap();
    }
    let verify = ["-Y", "verify", "-f", "signers", "-I", "supervisor", "-n", "remit-vote", "-s", "signature"];
    program(home.path(), "ssh-keygen", &verify, Some("statement")).await.says("Good \"remit-vote\" signature");
}

/// PgBouncer resets a server's connection each time that a client gives it back.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs pgbouncer, and PostgreSQL: set REMIT_TEST_POSTGRES"]
async fn the_ledger_works_through_pgbouncer() {
    let mut builder = TestEnvBuilder::new(Database::Postgres).await;
    let direct: sqlx::postgres::PgConnectOptions = builder.ledger_url.parse().unwrap();
    let host = direct.get_host();
    let port = direct.get_port();
    let user = direct.get_username();
    let name = direct.get_database().unwrap();
    let own_port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let settings = format!(
        "[databases]\nremit = host={host} port={port} user={user} dbname={name}\n\
         [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {own_port}\nunix_socket_dir =\nauth_type = any\n\
         ignore_startup_parameters = extra_float_digits\ndefault_pool_size = 60\n"
    );
    fs::write(builder.folder.path().join("pgbouncer.ini"), settings).unwrap();
    let mut command = Command::new("sh");
    // It refuses to run as root.
    let script = r#"echo 'ready soon'; exec pgbouncer $([ "$(id -u)" = 0 ] && echo --user=nobody) pgbouncer.ini"#;
    command.args(["-c", script]).current_dir(builder.folder.path());
    let pooler = ServerProcess::start(command).await;
    eventually("it listens", async || pooler.log().contains("process up").then_some(())).await;

    builder.ledger_url = format!("postgres://remit@127.0.0.1:{own_port}/remit");
    let env = builder.start(&BundleFiles::refunds()).await;
    let task = env.open_task().await;
    env.refund(&task, "200").await;
    let env = env.stop().await.start(&BundleFiles::refunds()).await;
    futures_util::future::join_all((0..8).map(|_| env.refund(&task, "200"))).await;
    assert_eq!((env.system.refunded(), env.receipt_states().await.len()), (vec![20_000; 3], 9));
}
