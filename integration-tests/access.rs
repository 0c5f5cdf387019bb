//! Every RPC, as every identity.

use std::collections::BTreeSet;
use std::sync::Arc;

use prost::Message;
use remit::local::{Authority, TRUST_DOMAIN, WorkloadApi};
use remit_client::{Client, Signer};
use remit_evidence::{PersonKey, Service};
use remit_identity::{ACCESS, Address};
use tonic::{Code, Request, Status};
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;

use crate::support::{Database, World};

const PEOPLE: &str = "supervisor intern operator auditor";

/// Written out again, so that a slip in the real table shows.
fn expected(method: &str) -> String {
    match method.rsplit('/').next().unwrap() {
        // A person's machine is a workload too. Without a contract, getting in gains it nothing.
        "Propose" | "GetAction" | "ListTools" | "DelegateTask" => {
            return format!("helpdesk agent/support stranger unlisted-key {PEOPLE}");
        }
        "Resolve" | "ReadOutcome" | "ReadTools" => "proposer-intake",
        "Evaluate" => "state-resolver",
        "Review" => "policy-evaluator",
        "IssueCredential" => "approval",
        "Execute" => "credential-broker",
        "ChargeLookups" => "state-resolver",
        "Conclude" => "proposer-intake state-resolver policy-evaluator approval credential-broker",
        "ListWaiting" | "GetWaiting" | "CastVote" => return format!("helpdesk {PEOPLE}"),
        "BreakGlass" | "DescribeCaller" => PEOPLE,
        "ListTasks" | "SearchReceipts" => "operator auditor",
        "OpenTask" => "helpdesk",
        "RecordArchive" => "operator",
        "GetTask" => "helpdesk operator auditor",
        "EndTask" => "helpdesk operator",
        "ExportReceipts" | "ProveAction" => "auditor",
        "ExplainAction" | "GetCheckpoint" | "GetBudgets" | "GetHold" => "operator auditor",
        "ListActions" | "ListStops" | "ListReviews" | "CloseReview" => "operator auditor",
        "ResolveAction" | "ReleaseTask" | "ReplenishBudget" | "SetStop" | "AcceptRestore" | "ErasePayloads" => {
            "operator"
        }
        other => panic!("say who may call {other}"),
    }
    .to_owned()
}

/// Every method in the `.proto` files, with the service that serves it.
fn methods() -> Vec<(Service, String)> {
    let files = prost_types::FileDescriptorSet::decode(remit_proto::DESCRIPTORS).unwrap().file;
    let mut methods = Vec::new();
    for described in files.iter().flat_map(|file| &file.service) {
        let service = Service::ALL.into_iter().find(|it| format!("{it:?}Service") == described.name());
        let service = service.unwrap_or(Service::Executor);
        methods.extend(
            described.method.iter().map(|it| (service, format!("/remit.v1.{}/{}", described.name(), it.name()))),
        );
    }
    methods
}

async fn client(
    world: &World,
    authority: &Arc<Authority>,
    id: &str,
    key: Option<PersonKey>,
    addresses: &[Address],
) -> Client {
    let identity = WorkloadApi::new(authority.clone(), id.parse().unwrap()).identity().await.unwrap();
    let person = key.map(|key| Signer {
        key,
        deployment: world.state.keyring.deployment().to_owned(),
        is_person: true,
        login: None,
    });
    Client::new(identity, TRUST_DOMAIN, addresses, person).unwrap()
}

/// Sends an empty message, which every method can decode.
async fn call(client: &Client, service: Service, method: &str, request: Request<()>) -> Result<(), Status> {
    let mut grpc = tonic::client::Grpc::new(client.channel(service).unwrap());
    grpc.ready().await.unwrap();
    grpc.server_streaming::<(), (), _>(request, method.parse().unwrap(), tonic_prost::ProstCodec::default())
        .await
        .map(drop)
}

#[tokio::test(flavor = "multi_thread")]
async fn only_the_listed_callers_get_in() {
    let world = World::refunds(Database::Sqlite).await;
    let (authority, addresses) = (&world.state.authority, &world.cluster.addresses);
    let mut callers = Vec::new();
    for name in "helpdesk agent/support stranger".split(' ').chain(PEOPLE.split(' ')) {
        callers.push((name.to_owned(), world.client(name).await));
    }
    callers.push((
        "unlisted-key".to_owned(),
        client(&world, authority, "laptop", Some(PersonKey::from_seed(&[7; 32])), addresses).await,
    ));
    for service in Service::ALL {
        // A person's key in a service's hands must open nothing more.
        for key in [None, world.state.person_key("compliance").unwrap()] {
            callers.push((
                service.to_string(),
                client(&world, authority, &format!("remit/{service}"), key, addresses).await,
            ));
        }
    }
    for (service, method) in methods() {
        let expected = expected(&method);
        for (name, client) in &callers {
            let refusal = call(client, service, &method, client.request(&method, ()).unwrap()).await.err();
            let is_kept_out = refusal
                .as_ref()
                .is_some_and(|it| it.code() == Code::Unauthenticated || it.message().contains("may not call"));
            assert_eq!(is_kept_out, !expected.split(' ').any(|it| it == name), "{name} calling {method}: {refusal:?}");
        }
    }
}

#[test]
fn the_table_has_one_row_for_each_rpc() {
    let rows: Vec<_> =
        ACCESS.iter().map(|(method, _)| method.to_string()).filter(|it| it.starts_with("/remit.")).collect();
    assert_eq!(rows.len(), methods().len());
    assert_eq!(BTreeSet::from_iter(rows), methods().into_iter().map(|(_, method)| method).collect());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_proof_serves_one_method_over_one_connection() {
    let world = World::refunds(Database::Sqlite).await;
    let (auditor, stranger) = (world.client("auditor").await, world.client("stranger").await);
    let export = "/remit.v1.ReceiptsService/ExportReceipts";
    call(&auditor, Service::Executor, export, auditor.request(export, ()).unwrap()).await.unwrap();
    for (sender, signed_for) in [(&stranger, export), (&auditor, "/remit.v1.ApprovalService/ListWaiting")] {
        let refused =
            call(sender, Service::Executor, export, auditor.request(signed_for, ()).unwrap()).await.unwrap_err();
        assert_eq!(refused.code(), Code::Unauthenticated);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn every_service_reports_its_health_and_only_within_its_trust_domain() {
    let world = World::refunds(Database::Sqlite).await;
    let other_authority = Arc::new(Authority::from_key(&Authority::new_key().unwrap()).unwrap());
    let outsider = client(&world, &other_authority, "remit/credential-broker", None, &world.cluster.addresses).await;
    let check = async |client: &Client, service| {
        HealthClient::new(client.channel(service).unwrap()).check(tonic_health::pb::HealthCheckRequest::default()).await
    };
    for service in Service::ALL {
        assert_eq!(check(&world.agent, service).await.unwrap().into_inner().status(), ServingStatus::Serving);
    }
    assert_eq!(check(&outsider, Service::Executor).await.unwrap_err().code(), Code::Unavailable);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_client_sends_nothing_to_another_service_at_the_address() {
    let world = World::refunds(Database::Sqlite).await;
    let swapped = world.cluster.addresses.iter().map(|it| it.to_string().replace("approval=", "proposer-intake="));
    let addresses: Vec<Address> = swapped.skip(2).map(|it| it.parse().unwrap()).collect();
    let misled = client(&world, &world.state.authority, "agent/support", None, &addresses).await;
    let error = misled.propose(&world.open().await.contract, "read_ticket", "{}", "").await.unwrap_err();
    assert!(matches!(error, remit_client::ClientError::Unreachable(_)), "{error:?}");
}
