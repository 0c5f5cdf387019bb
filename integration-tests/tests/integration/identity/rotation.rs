//! Certificates that last seconds.

use std::sync::Arc;
use std::time::Duration;

use remit_client::{Client, ClientError};
use remit_dev::authority::{LocalAuthority, TRUST_DOMAIN};
use remit_dev::workload_api::{AuthoritySet, WorkloadApi};
use remit_evidence::service::Service;
use remit_identity::address::ServiceAddress;
use remit_identity::svid::Identity;
use remit_server::running::RunningService;
use remit_server::systems::Systems;
use remit_server::wiring;
use remit_service::context::{ServiceContext, ServiceSettings};
use tokio::net::{TcpListener, UnixListener};
use tokio::sync::watch;
use tokio_stream::wrappers::UnixListenerStream;
use tonic::Code;

use crate::support::{Database, TestEnv, eventually, wait_until};

fn short_lived(env: &TestEnv) -> WorkloadApi {
    WorkloadApi {
        lifetime: Duration::from_secs(4),
        ..WorkloadApi::new(env.state.authority.clone(), "helpdesk".parse().unwrap())
    }
}

fn client(env: &TestEnv, identity: &Identity) -> Client {
    Client::new(identity.clone(), TRUST_DOMAIN, &env.cluster.addresses, None).unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_peer_that_keeps_renewing_never_sees_an_error() {
    let env = TestEnv::refunds(Database::Sqlite).await;
    let task = env.open_task().await;
    let identity = short_lived(&env).identity().await.unwrap();
    let kept = client(&env, &identity);
    for _ in 0..30 {
        for client in [&kept, &client(&env, &identity)] {
            assert_eq!(client.task(&task.task).await.unwrap().state, "open");
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_workload_that_fetches_again_gets_the_same_certificate() {
    let folder = tempfile::tempdir().unwrap();
    let socket = folder.path().join("api.sock");
    let authority = Arc::new(LocalAuthority::from_key(&LocalAuthority::new_key().unwrap()).unwrap());
    let connections = UnixListenerStream::new(UnixListener::bind(&socket).unwrap());
    tokio::spawn(WorkloadApi::new(authority, "helpdesk".parse().unwrap()).serve(connections));

    let fetch = async || Identity::from_workload_api(&format!("unix://{}", socket.display())).await.unwrap();
    assert_eq!(fetch().await.pem().unwrap(), fetch().await.pem().unwrap());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_peer_that_stops_renewing_is_refused_and_knows_it() {
    let env = TestEnv::refunds(Database::Sqlite).await;
    let task = env.open_task().await;
    let socket = env.folder.path().join("api.sock");
    // A runtime of its own, so that stopping it also ends the streams that it has open.
    let agent = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let listener = UnixListener::bind(&socket).unwrap();
    agent.spawn(short_lived(&env).serve(UnixListenerStream::new(listener)));
    let identity = Identity::from_workload_api(&format!("unix://{}", socket.display())).await.unwrap();
    let client = client(&env, &identity);
    client.task(&task.task).await.unwrap();

    agent.shutdown_background();
    let refused = eventually("the certificate expires", async || client.task(&task.task).await.err()).await;
    assert!(
        matches!(refused, ClientError::Unreachable(_) | ClientError::Refused { code: Code::Unauthenticated, .. }),
        "{refused:?}"
    );
    wait_until("it reports that it is not ready", async || !identity.is_current()).await;
    assert_eq!(env.router.task(&task.task).await.unwrap().state, "open");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_new_authority_takes_over_with_no_error() {
    let env = TestEnv::refunds(Database::Sqlite).await;
    let service = Service::ContractIssuer;
    let old = env.state.authority.clone();
    let new = Arc::new(LocalAuthority::from_key(&LocalAuthority::new_key().unwrap()).unwrap());
    let authorities = |signer: &Arc<LocalAuthority>, also_trusted: Option<&Arc<LocalAuthority>>| AuthoritySet {
        signer: signer.clone(),
        also_trusted: also_trusted.cloned(),
    };
    let identity_of = async |id: &str, authorities| {
        WorkloadApi { authorities, ..WorkloadApi::new(old.clone(), id.parse().unwrap()) }.identity().await.unwrap()
    };
    let (change, latest) = watch::channel(authorities(&old, None));
    let identity = identity_of("remit/contract-issuer", latest.clone()).await;
    let router = identity_of("helpdesk", latest).await;

    let bundle = env.context(service).bundle.clone();
    let key = env.state.service_key(service).unwrap();
    let keyring = env.state.keyring.clone();
    let clock = env.clock.clone();
    let shutdown = Default::default();
    let context =
        ServiceContext::new(ServiceSettings { service, identity, key, keyring, bundle, clock, shutdown }, &[]).unwrap();
    let systems = Systems::Live(&|name| env.system.variable(name));
    let routes = wiring::grpc_routes(context.clone(), env.state.storage(&env.ledger), &systems).unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let addresses = [ServiceAddress::new(service, listener.local_addr().unwrap())];
    let task = env.open_task().await.task;
    tokio::spawn(RunningService::new(context, routes).serve(listener));

    let connect = |identity: &Identity| Client::new(identity.clone(), TRUST_DOMAIN, &addresses, None).unwrap();
    let kept = connect(&router);
    // A step has taken effect once a witness, which has one authority's certificate and trusts one's, shows it.
    for (signer, also_trusted, (witness_of, trusts, is_let_in)) in [
        (&old, Some(&new), (&new, &old, true)),
        (&new, Some(&old), (&new, &new, true)),
        (&new, None, (&old, &new, false)),
    ] {
        change.send_replace(authorities(signer, also_trusted));
        let witness = identity_of("helpdesk", watch::channel(authorities(witness_of, Some(trusts))).1).await;
        let mut calm = 0;
        eventually("the change has reached both sides", async || {
            for client in [&kept, &connect(&router)] {
                assert_eq!(client.task(&task).await.unwrap().state, "open");
            }
            calm += usize::from(connect(&witness).task(&task).await.is_ok() == is_let_in);
            (calm == 20).then_some(())
        })
        .await;
    }
}
