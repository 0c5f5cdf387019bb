//! Nothing leaves after its time to be sent, and what has not left is never `unknown`.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use remit_config::credentials::{ClientIdentity, OauthClient, SystemCredentials};
use remit_config::network::Authorities;
use remit_config::system::{Backend, HttpSystem};
use remit_connectors::access::SystemAccess;
use remit_connectors::auth::RequestAuth;
use remit_connectors::reply::RawReply;
use remit_contract::language::request::{Method, Operation};
use remit_contract::terms::profile::CredentialRights;
use remit_evidence::token::WireRequest;
use remit_types::clock::Clock;
use remit_types::json::Json;
use remit_types::limits;
use remit_types::outcome::State;
use remit_types::time::Period;
use serde_json::Value;
use sqlx::{AnyConnection, Connection, Executor};
use tempfile::TempDir;
use tokio::net::{TcpListener, TcpStream};
use tokio::time::sleep;

use super::{
    READ, TestConnector, WRITE, grpc, grpc_call, http, http_system, mcp_answer, mcp_call, mcp_child, sql, sql_backend,
};
use crate::support::database::{execute_sql, query_column};
use crate::support::test_env::TestEnvBuilder;
use crate::support::tls::serve_mutual_tls;
use crate::support::{BundleFiles, Database, MockSystem, assert_state, eventually, serve_http, wait_until};

on_both_ledgers!(a_write_that_waits_for_a_lock_is_not_committed_late);

const SHORT: Period = Period::from_millis(300);
/// Far longer than `SHORT`, and far shorter than the system's timeout.
const DELAY: Duration = Duration::from_millis(1_500);

/// Authentication for a request that always has the same time left to be sent, as on a stopped clock.
#[derive(Debug)]
struct FixedDeadline {
    time_left: Period,
    rights: CredentialRights,
}

/// A relay that holds each new connection for a while before it carries anything.
#[derive(Clone)]
struct SlowRelay {
    address: SocketAddr,
    is_slow: Arc<AtomicBool>,
    accepted: Arc<AtomicUsize>,
    closed: Arc<AtomicUsize>,
}

/// HTTPS with a slow handshake, in front of a server.
struct SlowTls {
    relay: SlowRelay,
    system: HttpSystem,
    folder: TempDir,
}

impl RequestAuth for FixedDeadline {
    fn rights(&self) -> &CredentialRights {
        &self.rights
    }

    fn exchange_tokens(&self, _: &str) -> [String; 2] {
        Default::default()
    }

    fn permit(&self, _: &WireRequest<'_>) -> Option<String> {
        None
    }

    fn time_to_send(&self) -> Option<Period> {
        Some(self.time_left)
    }
}

impl TestConnector {
    async fn send_with_short_deadline(&self, operation: Operation, access: SystemAccess<'_>) -> RawReply {
        self.send_with(
            operation,
            access,
            Some(&FixedDeadline { time_left: SHORT, rights: CredentialRights::default() }),
            None,
        )
        .await
    }
}

impl SlowRelay {
    async fn to(target: SocketAddr, delay: Duration) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let relay = Self { address, is_slow: Arc::new(true.into()), accepted: Arc::default(), closed: Arc::default() };
        let serving = relay.clone();
        tokio::spawn(async move {
            while let Ok((mut client, _)) = listener.accept().await {
                let relay = serving.clone();
                relay.accepted.fetch_add(1, Ordering::SeqCst);
                tokio::spawn(async move {
                    if relay.is_slow.load(Ordering::SeqCst) {
                        sleep(delay).await;
                    }
                    drop(
                        tokio::io::copy_bidirectional(&mut client, &mut TcpStream::connect(target).await.unwrap())
                            .await,
                    );
                    relay.closed.fetch_add(1, Ordering::SeqCst);
                });
            }
        });
        relay
    }

    fn set_slow(&self, is_slow: bool) {
        self.is_slow.store(is_slow, Ordering::SeqCst);
    }

    /// By then, whatever was going to arrive has arrived.
    async fn until_all_are_closed(&self) {
        let count = |counter: &AtomicUsize| counter.load(Ordering::SeqCst);
        let are_closed = || count(&self.closed) > 0 && count(&self.closed) == count(&self.accepted);
        wait_until("its connections are closed", async || are_closed()).await;
    }
}

impl SlowTls {
    async fn in_front_of(server: SocketAddr, delay: Duration) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut behind = MockSystem::start().await;
        behind.address = server;
        let variables = serve_mutual_tls(&behind, folder.path()).await;
        let variable = |name| variables.iter().find(|(set, _)| *set == name).unwrap().1.clone();
        let relay = SlowRelay::to(variable("BANK_URL").replace("https://", "").parse().unwrap(), delay).await;
        let identity = Some(ClientIdentity::File(variable("BANK_CERTIFICATE")));
        let system = HttpSystem {
            authorities: Authorities::Only(variable("BANK_CA")),
            for_calls: SystemCredentials { identity, ..SystemCredentials::default() },
            ..http_system(format!("https://{}", relay.address))
        };
        Self { relay, system, folder }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_write_whose_handshake_is_slow_never_leaves_and_costs_nothing() {
    let mut builder = TestEnvBuilder::new(Database::Sqlite).await;
    builder.clock = Clock::stopped_at(Clock::system().now());
    let bank = SlowTls::in_front_of(builder.system.address, limits::SEND_WITHIN.duration() + DELAY).await;
    let Some(ClientIdentity::File(identity)) = &bank.system.for_calls.identity else { panic!() };
    let Authorities::Only(ca) = &bank.system.authorities else { panic!() };
    let system = format!(
        "{{http: '{}', tls: {{ca: '{ca}', identity: '{identity}'}}, bearer: {{env: DESK_TOKEN}}}}",
        bank.system.address
    );
    let files = BundleFiles::refunds().add("systems.bank", &system).set("tools.refund_payment.call.system", "bank");
    let env = builder.start(&files).await;
    let task = env.open_task().await;
    let payment = env.new_payment("40.00");

    assert_state(&env.refund_of(&task, &payment, "40").await, State::FailedBeforeEffect);
    bank.relay.until_all_are_closed().await;
    assert_eq!(env.system.idempotency_keys(), [""; 0]);
    assert_eq!(env.budget_left(&task, "refund_payment.budget.sum_amount").await, "1000.00 GBP");

    bank.relay.set_slow(false);
    assert_state(&env.refund_of(&task, &payment, "40").await, State::Committed);
    assert_eq!(env.system.refunded(), [4_000]);
}

#[tokio::test(flavor = "multi_thread")]
async fn no_http_grpc_or_oauth_request_leaves_late() {
    let system = MockSystem::start().await;
    let server = SlowTls::in_front_of(system.address, DELAY).await;
    let plain = TestConnector::to(Backend::Http(server.system.clone()));
    let mut replies = vec![
        plain.send_with_short_deadline(http(Method::Post, "/a", Some(Json::Null)), WRITE).await,
        plain.send_with_short_deadline(http(Method::Delete, "/a", None), WRITE).await,
        plain.send_with_short_deadline(http(Method::Get, "/a", None), READ).await,
        TestConnector::to(grpc(server.system.clone(), server.folder.path()))
            .send_with_short_deadline(grpc_call(), WRITE)
            .await,
        // Here it is the system's own timeout that ends the handshake.
        plain.send_with(http(Method::Delete, "/a", None), WRITE, None, Some(SHORT)).await,
    ];

    let mut with_oauth = server.system.clone();
    with_oauth.for_calls.oauth = Some(Box::new(OauthClient {
        token_url: format!("{}/token", with_oauth.address),
        authorities: with_oauth.authorities.clone(),
        id: "remit".to_owned(),
        ..OauthClient::default()
    }));
    let auth = FixedDeadline {
        time_left: SHORT,
        rights: CredentialRights { credential: None, scopes: ["write".to_owned()].into() },
    };
    let with_oauth = TestConnector::to(Backend::Http(with_oauth));
    replies.push(with_oauth.send_with(http(Method::Post, "/a", None), WRITE, Some(&auth), None).await);

    for reply in replies {
        assert_eq!(reply.state, State::FailedBeforeEffect, "{reply:?}");
        assert!(reply.remark.contains("in time"), "{reply:?}");
    }
    server.relay.until_all_are_closed().await;
    assert_eq!(system.state().requests, []);

    plain.send(http(Method::Delete, "/a", None), WRITE).await;
    assert_eq!(system.state().requests.len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_request_that_left_in_time_gets_its_whole_timeout_and_is_then_unknown() {
    let routes = axum::Router::new()
        .route("/slow", axum::routing::any(async || sleep(2 * DELAY).await))
        .fallback(std::future::pending::<()>);
    let connector = TestConnector::to(Backend::Http(http_system(format!("http://{}", serve_http(routes).await))));
    let auth = FixedDeadline { time_left: limits::SEND_WITHIN, rights: CredentialRights::default() };
    let send = async |path, body, timeout| {
        connector.send_with(http(Method::Delete, path, body), WRITE, Some(&auth), timeout).await.state
    };
    let states = tokio::join!(
        send("/slow", None, None),
        send("/slow", Some(Json::Null), None),
        send("/silent", None, Some(Period::seconds(3))),
        send("/silent", Some(Json::Null), Some(Period::seconds(3))),
    );
    assert_eq!(states, (State::Committed, State::Committed, State::Unknown, State::Unknown));
}

#[tokio::test(flavor = "multi_thread")]
async fn no_mcp_call_leaves_late() {
    let methods = Arc::new(Mutex::new(Vec::new()));
    let seen = methods.clone();
    let answer = async move |axum::Json(message): axum::Json<Value>| {
        seen.lock().unwrap().push(message["method"].clone());
        ([("connection", "close")], mcp_answer(&message, br#"{"content": []}"#))
    };
    let server = SlowTls::in_front_of(serve_http(axum::Router::new().fallback(answer)).await, DELAY).await;
    let connector = TestConnector::to(Backend::Mcp(server.system.clone()));
    server.relay.set_slow(false);
    connector.list_tools().await;
    server.relay.set_slow(true);
    assert_eq!(connector.send_with_short_deadline(mcp_call(""), WRITE).await.state, State::FailedBeforeEffect);
    server.relay.until_all_are_closed().await;
    assert_eq!(*methods.lock().unwrap(), ["initialize", "tools/list"]);
    assert_eq!(connector.send(mcp_call(""), WRITE).await.state, State::Committed);

    // It stops reading for a while, and the call is more than a pipe holds.
    let verdict = server.folder.path().join("verdict");
    let script = format!("sleep 1.5; if read -r _; then echo whole; else echo cut; fi > '{}'", verdict.display());
    let child = TestConnector::to(mcp_child(&script));
    child.list_tools().await;
    assert_eq!(
        child.send_with_short_deadline(mcp_call(&"x".repeat(2 << 20)), WRITE).await.state,
        State::FailedBeforeEffect
    );
    let read = async || std::fs::read_to_string(&verdict).ok().filter(|text| !text.is_empty());
    assert_eq!(eventually("the child has read its input", read).await, "cut\n");
}

async fn a_write_that_waits_for_a_lock_is_not_committed_late(kind: Database) {
    let folder = tempfile::tempdir().unwrap();
    let url = kind.create(folder.path()).await;
    execute_sql(&url, "CREATE TABLE orders (status TEXT); INSERT INTO orders VALUES ('open')").await;
    let connector = TestConnector::to(sql_backend(&url));
    let pay = || sql("UPDATE orders SET status = 'paid'");
    // On SQLite, a reader holds up nothing but the `COMMIT`.
    let reading = if kind == Database::Sqlite { "BEGIN; SELECT * FROM orders" } else { "BEGIN; LOCK orders" };
    for locking in ["BEGIN; UPDATE orders SET status = status", reading] {
        let mut other = AnyConnection::connect(&url).await.unwrap();
        other.execute(locking).await.unwrap();
        let release = async {
            sleep(DELAY).await;
            other.execute("ROLLBACK").await.unwrap();
        };
        let (reply, ()) = tokio::join!(connector.send_with_short_deadline(pay(), WRITE), release);
        assert_eq!(reply.state, State::FailedBeforeEffect, "{locking}: {reply:?}");
        assert_eq!(query_column(&url, "SELECT status FROM orders").await, ["open"], "{locking}");
    }
    assert_eq!(connector.send(pay(), WRITE).await.state, State::Committed);
    assert_eq!(query_column(&url, "SELECT status FROM orders").await, ["paid"]);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL: set REMIT_TEST_POSTGRES"]
async fn no_statement_is_sent_late_but_a_read_that_began_in_time_may_end() {
    let folder = tempfile::tempdir().unwrap();
    let url = Database::Postgres.create(folder.path()).await;
    // No rollback takes back a sequence's value, so it shows each statement that ran.
    execute_sql(&url, "CREATE SEQUENCE runs").await;
    let direct = url::Url::parse(&url).unwrap().socket_addrs(|| None).unwrap()[0];
    let relay = SlowRelay::to(direct, DELAY).await;
    let connector = TestConnector::to(sql_backend(&url.replace(&direct.to_string(), &relay.address.to_string())));
    let count = || sql("SELECT nextval('runs') AS run");
    assert_eq!(connector.send_with_short_deadline(count(), WRITE).await.state, State::FailedBeforeEffect);
    assert_eq!(connector.send_with_short_deadline(sql("SELECT 1"), READ).await.state, State::FailedBeforeEffect);
    assert_eq!(connector.send(count(), WRITE).await.body.unwrap().to_string(), r#"{"run":1}"#);

    let auth = FixedDeadline { time_left: limits::SEND_WITHIN, rights: CredentialRights::default() };
    relay.set_slow(false);
    for (access, state) in [(READ, State::Committed), (WRITE, State::FailedBeforeEffect)] {
        let reply = connector.send_with(sql("SELECT pg_sleep(2.5)"), access, Some(&auth), None).await;
        assert_eq!(reply.state, state, "{reply:?}");
    }
}
