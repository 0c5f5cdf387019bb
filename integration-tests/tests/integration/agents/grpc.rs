//! The gRPC API, as a generic client meets it.

use std::fs;
use std::time::Duration;

use crate::support::command::run_program;
use crate::support::{Database, TestEnv};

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
    run_program(folder, "grpcurl", &[&tls[..], &[&address, "describe", "remit.v1.ProposerIntakeService"]].concat())
        .await
        .exits(0)
        .says("Callers: any workload");

    let request = serde_json::json!({"contract": env.open_task().await.contract, "tool": "read_ticket", "arguments_json": r#"{"ticket_id": "T-1"}"#});
    let call = ["-d", &request.to_string(), &address, "remit.v1.ProposerIntakeService/Propose"];
    assert_eq!(
        run_program(folder, "grpcurl", &[&tls[..], &call].concat()).await.exits(0).json()["outcome"]["state"],
        "STATE_COMMITTED"
    );
}
