//! Every RPC, called as every identity.

use std::collections::BTreeSet;
use std::sync::Arc;

use prost::Message;
use remit_client::{Client, Signer};
use remit_dev::authority::{LocalAuthority, TRUST_DOMAIN};
use remit_dev::workload_api::WorkloadApi;
use remit_evidence::person::PersonKey;
use remit_evidence::service::Service;
use remit_identity::access::CALLER_TABLE;
use remit_identity::address::ServiceAddress;
use tonic::{Code, Request, Status};
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;

use crate::support::{Database, TestEnv};

const PEOPLE: &str = "supervisor intern operator auditor";

/// Who may call the method, separated by spaces. This repeats the real table, so that a mistake in that one shows.
fn allowed_callers(method: &str) -> String {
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
        let service = Service::ALL.into_iter().find(|service| format!("{service:?}Service") == described.name());
        let service = service.unwrap_or(Service::Executor);
        methods.extend(
            described
                .method
                .iter()
                .map(|method| (service, format!("/remit.v1.{}/{}", described.name(), method.name()))),
        );
    }
    methods
}

async fn client_with_identity(
    env: &TestEnv,
    authority: &Arc<LocalAuthority>,
    id: &str,
    key: Option<PersonKey>,
    addresses: &[ServiceAddress],
) -> Client {
    let identity = WorkloadApi::new(authority.clone(), id.parse().unwrap()).identity().await.unwrap();
    let person = key.map(|key| Signer {
        key,
        deployment: env.state.keyring.deployment().to_owned(),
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
    let env = TestEnv::refunds(Database::Sqlite).await;
    let authority = &env.state.authority;
    let addresses = &env.cluster.addresses;
    let mut callers = Vec::new();
    for name in "helpdesk agent/support stranger".split(' ').chain(PEOPLE.split(' ')) {
        callers.push((name.to_owned(), env.client(name).await));
    }
    callers.push((
        "unlisted-key".to_owned(),
        client_with_identity(&env, authority, "laptop", Some(PersonKey::from_seed(&[7; 32])), addresses).await,
    ));
    for service in Service::ALL {
        // A person's key in a service's hands must open nothing more.
        for key in [None, env.state.person_key("compliance").unwrap()] {
            callers.push((
                service.to_string(),
                client_with_identity(&env, authority, &format!("remit/{service}"), key, addresses).await,
            ));
        }
    }
    for (service, method) in methods() {
        let expected = allowed_callers(&method);
        for (name, client) in &callers {
            let refusal = call(client, service, &method, client.request(&method, ()).unwrap()).await.err();
            let is_kept_out = refusal.as_ref().is_some_and(|status| {
                status.code() == Code::Unauthenticated || status.message().contains("may not call")
            });
            assert_eq!(
                is_kept_out,
                !expected.split(' ').any(|allowed| allowed == name),
                "{name} calling {method}: {refusal:?}"
            );
        }
    }
}

#[test]
fn the_table_has_one_row_for_each_rpc() {
    let rows: Vec<_> = CALLER_TABLE
        .iter()
        .map(|(method, _)| method.to_string())
        .filter(|method| method.starts_with("/remit."))
        .collect();
    assert_eq!(rows.len(), methods().len());
    assert_eq!(BTreeSet::from_iter(rows), methods().into_iter().map(|(_, method)| method).collect());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_proof_serves_one_method_over_one_connection() {
    let env = TestEnv::refunds(Database::Sqlite).await;
    let auditor = env.client("auditor").await;
    let stranger = env.client("stranger").await;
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
    let env = TestEnv::refunds(Database::Sqlite).await;
    let other_authority = Arc::new(LocalAuthority::from_key(&LocalAuthority::new_key().unwrap()).unwrap());
    let outsider =
        client_with_identity(&env, &other_authority, "remit/credential-broker", None, &env.cluster.addresses).await;
    let check = async |client: &Client, service| {
        HealthClient::new(client.channel(service).unwrap()).check(tonic_health::pb::HealthCheckRequest::default()).await
    };
    for service in Service::ALL {
        assert_eq!(check(&env.agent, service).await.unwrap().into_inner().status(), ServingStatus::Serving);
    }
    assert_eq!(check(&outsider, Service::Executor).await.unwrap_err().code(), Code::Unavailable);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_client_sends_nothing_to_another_service_at_the_address() {
    let env = TestEnv::refunds(Database::Sqlite).await;
    let swapped =
        env.cluster.addresses.iter().map(|address| address.to_string().replace("approval=", "proposer-intake="));
    let addresses: Vec<ServiceAddress> = swapped.skip(2).map(|address| address.parse().unwrap()).collect();
    let misled = client_with_identity(&env, &env.state.authority, "agent/support", None, &addresses).await;
    let error = misled.propose(&env.open_task().await.contract, "read_ticket", "{}", "").await.unwrap_err();
    assert!(matches!(error, remit_client::ClientError::Unreachable(_)), "{error:?}");
}
