//! Sockets that are held open and say nothing keep no caller out.

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::process::{Command, Stdio};
use std::sync::Arc;

use remit_evidence::service::Service;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use crate::support::command::ServerProcess;
use crate::support::deployment::Deployment;
use crate::support::dev_project::DevProject;
use crate::support::http_client::{TestHttpClient, client_builder};
use crate::support::test_env::refund_arguments;
use crate::support::{BundleFiles, Database, eventually, wait_until};

/// What the server may have open. It is low, so that few sockets are more than it could ever hold.
const OPEN_FILES: usize = 256;
const MOST_IDLE: usize = OPEN_FILES / 5;
const MOST_IN_USE: usize = OPEN_FILES / 2;
const HELD: usize = 320;

/// The same command, under a limit of `OPEN_FILES` open files.
fn with_few_files(command: &Command) -> Command {
    let mut limited = Command::new("/bin/sh");
    limited.args(["-c", &format!("ulimit -n {OPEN_FILES} && exec \"$0\" \"$@\"")]);
    limited.arg(command.get_program()).args(command.get_args());
    limited.env_clear().envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    limited.current_dir(command.get_current_dir().unwrap()).stdin(Stdio::null());
    limited
}

/// Opens `HELD` sockets, each of which sends `opening` and no more.
async fn hold_sockets(address: SocketAddr, opening: &str) -> Vec<TcpStream> {
    let mut held = Vec::new();
    for _ in 0..HELD {
        let mut socket = TcpStream::connect(address).await.unwrap();
        drop(socket.write_all(opening.as_bytes()).await);
        held.push(socket);
    }
    held
}

fn count_open(sockets: &[TcpStream]) -> usize {
    let is_open = |socket: &&TcpStream| loop {
        match socket.try_read(&mut [0; 4_096]) {
            Ok(0) => return false,
            Ok(_) => {}
            Err(error) => return error.kind() == ErrorKind::WouldBlock,
        }
    };
    sockets.iter().filter(is_open).count()
}

async fn until_few_are_open(sockets: &[TcpStream]) {
    wait_until("the oldest are closed", async || count_open(sockets) <= MOST_IDLE).await;
}

/// Starts an executor, and an issuer that may open only `OPEN_FILES` files.
async fn start_issuer() -> Deployment {
    let mut deployment = Deployment::prepare(Database::Sqlite, BundleFiles::refunds()).await;
    deployment.migrate().await;
    deployment.servers.push(ServerProcess::start(deployment.serve(Service::Executor, Service::Executor)).await);
    let mut issuer = deployment.serve(Service::ContractIssuer, Service::ContractIssuer);
    issuer.args(["--http-listen", "127.0.0.1:0", "--http-url", "https://issuer.example"]);
    deployment.servers.push(ServerProcess::start(with_few_files(&issuer)).await);
    deployment
}

#[tokio::test(flavor = "multi_thread")]
async fn a_workload_that_fills_a_listener_is_refused_and_gives_way_to_another() {
    let deployment = start_issuer().await;
    let address = deployment.server(Service::ContractIssuer).address();
    let agent = deployment.workload_api("agent/support").identity().await.unwrap();
    let issuer = remit_identity::svid::service_id(agent.trust_domain(), Service::ContractIssuer);
    let connector = TlsConnector::from(Arc::new(agent.client_tls(&issuer, "h2").unwrap()));
    let mut held = Vec::new();
    for _ in 0..MOST_IN_USE + 10 {
        let socket = TcpStream::connect(address).await.unwrap();
        let mut stream = connector.connect(address.ip().into(), socket).await.unwrap();
        // An HTTP/2 server speaks first, to those that it keeps.
        if stream.read_u8().await.is_ok() {
            held.push(stream.into_inner().0);
        }
    }
    assert_eq!(held.len(), MOST_IN_USE);

    deployment.open_task("queue").await;
    wait_until("the oldest is closed", async || count_open(&held[..1]) == 0).await;
    assert_eq!(count_open(&held[MOST_IN_USE / 2..]), MOST_IN_USE / 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn idle_sockets_keep_no_caller_from_a_services_listeners() {
    let deployment = start_issuer().await;
    let issuer = deployment.server(Service::ContractIssuer);

    let held = hold_sockets(issuer.address(), "").await;
    deployment.open_task("queue").await;
    assert!(count_open(&held) <= MOST_IDLE);
    drop(held);

    for (listener, scheme, path, opening) in [
        ("https", "https", "/openapi.yaml", ""),
        ("status", "http", "/ready", ""),
        ("status", "http", "/ready", "GET /live HTTP/1.1\r\n"),
        ("status", "http", "/ready", "GET /live HTTP/1.1\r\nHost: remit\r\n\r\n"),
    ] {
        let address = issuer.ready_value(listener);
        let held = hold_sockets(address.parse().unwrap(), opening).await;
        let client = client_builder().tls_danger_accept_invalid_certs(true).build().unwrap();
        let caller = TestHttpClient { client, ..TestHttpClient::new(format!("{scheme}://{address}")) };
        assert_eq!(caller.get(path).await.status, 200, "{listener}: {opening:?}");
        until_few_are_open(&held).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_body_that_is_held_back_is_idle_and_a_request_in_flight_is_not() {
    let dev = DevProject::new(Database::Sqlite).await;
    let server = ServerProcess::start(with_few_files(&dev.command())).await;
    let url = server.ready_value("intake");
    let token = dev.run("token --as agent/support", &[url]).await.exits(0).stdout;
    let contract = dev.open_task().await.contract;
    let caller = TestHttpClient::new(url.to_owned()).with_token(token.trim()).with_contract(&contract);

    dev.system.hold_write_replies();
    let proposal = serde_json::json!({"tool": "refund_payment", "args": refund_arguments("1", "5")});
    let in_flight = caller.post("/v1/proposals", proposal);
    let flood = async {
        eventually("the refund is in flight", async || dev.system.effects().pop()).await;
        let head = format!(
            "POST /v1/proposals HTTP/1.1\r\nHost: remit\r\nAuthorization: Bearer {}\r\nContent-Length: 9\r\n\r\n{{",
            token.trim()
        );
        let held = hold_sockets(url.replace("http://", "").parse().unwrap(), &head).await;
        until_few_are_open(&held).await;
        assert_eq!(TestHttpClient::new(url.to_owned()).get("/openapi.yaml").await.status, 200);
        dev.system.release_write_replies();
    };
    let (answer, ()) = tokio::join!(in_flight, flood);
    assert_eq!(answer.status, 200, "{answer:?}");
}
