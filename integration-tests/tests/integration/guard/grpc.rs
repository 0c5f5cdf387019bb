//! The guard in front of a tonic service.

use remit_guard::VerifiedAction;
use remit_types::outcome::State;
use serde_json::json;
use tonic::service::InterceptorLayer;
use tonic::{Request, Status};

use super::{guard, listen};
use crate::support::test_env::TestEnvBuilder;
use crate::support::{BundleFiles, Database, assert_state};

const SETTINGS: &str = "format: 1
systems:
  payments: &grpc {http: '${GRPC_URL}', guard: system/payments, protobuf: '${DESCRIPTORS}'}
  payroll: *grpc
routes: [{router: helpdesk, profiles: [look], workloads: [agent/support]}]";

const TOOLS: &str = "
check: &check
  {version: 1, owner: tests, description: Ask, duty: read, risk: low, args: {name: id}, returns: {fields: [status], errors: true},
   call: &call {system: payments, post: /grpc.health.v1.Health/Check, json: {service: $name}}}
elsewhere: {<<: *check, call: {<<: *call, system: payroll}}
misspelled: {<<: *check, call: {<<: *call, json: {servise: $name}}}";

const PROFILE: &str = "{profile: look, lifetime_s: 600,
  tools: {check: &any {args: {name: {any: true}}, budget: {calls: 5}}, elsewhere: *any, misspelled: *any}}";

#[tokio::test(flavor = "multi_thread")]
async fn a_tonic_service_gets_only_verified_actions() {
    let mut builder = TestEnvBuilder::new(Database::Sqlite).await;
    let guard = guard(&builder.state, "payments").await;
    let (listener, url) = listen().await;
    let (reporter, health) = tonic_health::server::health_reporter();
    reporter.set_service_status("ledger", tonic_health::ServingStatus::NotServing).await;
    let own_check = InterceptorLayer::new(|request: Request<()>| match request.extensions().get::<VerifiedAction>() {
        Some(action) if action.principal.as_str() == "queue" => Ok(request),
        _ => Err(Status::permission_denied("not for this principal")),
    });
    let mut server = tonic::transport::Server::builder().layer(guard.actions()).layer(own_check);
    tokio::spawn(server.add_service(health).serve_with_incoming(guard.incoming(listener).unwrap()));

    let descriptors = builder.folder.path().join("health.binpb");
    std::fs::write(&descriptors, tonic_health::pb::FILE_DESCRIPTOR_SET).unwrap();
    builder.variables = vec![("GRPC_URL", url), ("DESCRIPTORS", descriptors.display().to_string())];
    let files =
        BundleFiles::new([("remit.yaml", SETTINGS), ("tools/all.yaml", TOOLS), ("profiles/look.yaml", PROFILE)]);
    let env = builder.start(&files).await;
    let call = async |principal, tool, name| {
        let task = env.try_open_task("look", "agent/support", principal, &[]).await.unwrap();
        env.propose(&task, tool, json!({"name": name})).await
    };

    let found = call("queue", "check", "ledger").await;
    assert_eq!(json!(found.result), json!({"status": "NOT_SERVING"}), "{found:?}");
    assert_state(&call("queue", "misspelled", "ledger").await, State::FailedBeforeEffect);
    for (principal, tool, name, why) in [
        ("queue", "check", "nothing", "NotFound"),
        ("queue", "elsewhere", "ledger", "another system"),
        ("intern", "check", "ledger", "not for this principal"),
    ] {
        let refused = call(principal, tool, name).await;
        assert_eq!(refused.state, State::Rejected, "{refused:?}");
        assert!(format!("{refused:?}").contains(why), "{refused:?}");
    }
}
