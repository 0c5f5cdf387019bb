//! The release archive, the Compose file, and the local Workload API as other programs meet it.

use std::fs;
use std::process::Command;

use super::run_in_repository;
use crate::support::clients::client_script;
use crate::support::command::{ServerProcess, remit, run};
use crate::support::deployment::Deployment;
use crate::support::dev_project::DevProject;
use crate::support::paths::repository_root;
use crate::support::{BundleFiles, Database};

#[tokio::test]
#[ignore = "needs git, strip and tar"]
async fn the_archives_binary_runs_the_demo_elsewhere() {
    let folder = tempfile::tempdir().unwrap();
    let elsewhere = folder.path().to_str().unwrap();
    let archive =
        run_in_repository("deploy/release", &[elsewhere, env!("CARGO_BIN_EXE_remit-under-test")]).await.exits(0).stdout;
    let unpack = r#"cd "$0" && sha256sum --check ./*.sha256 && tar -xzf "$1" --strip-components 1"#;
    run_in_repository("sh", &["-c", unpack, elsewhere, archive.trim()]).await.exits(0);

    let mut demo = Command::new(folder.path().join("remit"));
    demo.arg("demo").env_clear().current_dir(elsewhere);
    run(demo).await.exits(0).says("own database shows");
    let complete = r#"source "$0/completions/remit.bash"; COMP_WORDS=(remit doc); COMP_CWORD=1; _remit remit doc remit; echo "$COMPREPLY""#;
    run_in_repository("bash", &["-c", complete, elsewhere]).await.exits(0).says("doctor");
}

#[tokio::test]
#[ignore = "needs docker-compose"]
async fn compose_reads_its_file_and_gives_each_service_only_its_own() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    fs::create_dir(folder.path().join("state")).unwrap();
    write("compose.yaml", &fs::read_to_string(repository_root().join("deploy/compose/compose.yaml")).unwrap());
    write("state/lookups.env", "");
    write("state/calls.env", "DESK_TOKEN=writes\n");
    write(
        ".env",
        &(["OWNER", "ISSUER", "RESOLVER", "APPROVAL", "EXECUTOR"]
            .map(|role| format!("{role}_PASSWORD={role}\n"))
            .concat()
            + "REMIT_IMAGE=remit"),
    );
    let args = ["--project-directory", folder.path().to_str().unwrap(), "config", "--format", "json"];
    let config = run_in_repository("docker-compose", &args).await.exits(0).json();
    let script = fs::read_to_string(repository_root().join("deploy/compose/up")).unwrap();
    assert!(
        script.contains(&format!("services=({})", remit_evidence::service::Service::ALL.map(<&str>::from).join(" ")))
    );
    for (service, user) in remit_evidence::service::Service::ALL.into_iter().zip(10_001..) {
        let name = service.to_string();
        let own = &config["services"][service.to_string()];
        assert_eq!(own["user"].as_str(), Some(user.to_string().as_str()), "{own}");
        assert!(own["volumes"].to_string().contains(&format!("own/{name}")), "{own}");
        assert_eq!(own["command"][1], name, "{own}");
        assert_eq!(own["environment"]["DESK_TOKEN"].is_string(), name == "executor");
        assert_eq!(own["environment"]["REMIT_DATABASE"].is_string(), remit_server::wiring::needs_ledger(service));
        for peer in own["environment"]["REMIT_PEERS"].as_str().unwrap().split(',') {
            peer.parse::<remit_identity::address::ServiceAddress>().unwrap();
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Python's spiffe"]
async fn the_python_spiffe_client_gets_an_identity() {
    let dev = DevProject::new(Database::Sqlite).await;
    let _services = dev.start().await;
    let folder = dev.folder.path();
    let sockets = tempfile::tempdir().unwrap();
    let socket = sockets.path().join("api.sock").display().to_string();
    let api = ServerProcess::start(remit(folder, &["workload-api", "agent/support", "--socket", &socket])).await;
    let found = run(client_script("spiffe_client.py", &[&api.ready_line], folder)).await.exits(0).json();
    assert_eq!(
        found,
        serde_json::json!({"certificate": "spiffe://remit.local/agent/support", "token": "spiffe://remit.local/agent/support", "authorities": 1})
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn the_first_bundle_needs_nothing_but_a_status_port() {
    let mut deployment = Deployment::prepare(Database::Sqlite, BundleFiles::example("refund")).await;
    let first = BundleFiles::read(&repository_root().join("deploy/first-bundle"));
    let status = format!("{}.1:9400", super::subnet());
    first.set("systems.status.http", &format!("http://{status}")).write(&deployment.path().join("first"));
    deployment.variables.push(("REMIT_BUNDLE", "first".to_owned()));
    deployment.migrate().await;
    for service in remit_evidence::service::Service::ALL.into_iter().rev() {
        let mut command = deployment.serve(service, service);
        if deployment.servers.is_empty() {
            command.env("REMIT_STATUS_LISTEN", &status);
        }
        deployment.servers.push(ServerProcess::start(command).await);
    }
    let open = ["task", "open", "hello", "--workload", "agent/support", "--principal", "you", "--json"];
    let contract = run(deployment.command("helpdesk", &open)).await.exits(0).field("contract");
    run(deployment.command("agent/support", &["propose", "ping", "--contract", &contract, "--args", "{}"]))
        .await
        .exits(0)
        .says("live");
}
