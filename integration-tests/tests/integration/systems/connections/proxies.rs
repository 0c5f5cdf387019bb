//! Systems that opt in to an egress proxy, or to plain HTTP.

use std::fs;
use std::net::SocketAddr;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use remit_config::credentials::{ClientProof, OauthClient};
use remit_config::network::{Authorities, Proxy};
use remit_config::secret::{Basic, Secret, TextOrSecret};
use remit_config::system::{Backend, HttpSystem};
use remit_contract::language::request::Method;
use remit_types::outcome::State;
use remit_types::time::Period;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use super::tls_front::TlsFront;
use super::{TestConnector, WRITE, http, http_system, mcp_answer, mcp_call};
use crate::support::{MockSystem, free_address, serve_http, wait_until};

/// Opens every tunnel that it is asked for to one server, after a delay, and keeps each `CONNECT`.
#[derive(Clone)]
struct MockProxy {
    address: SocketAddr,
    requests: Arc<Mutex<Vec<String>>>,
    closed: Arc<Mutex<usize>>,
}

impl MockProxy {
    async fn to(target: SocketAddr, delay: Duration) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let proxy = Self { address: listener.local_addr().unwrap(), requests: Arc::default(), closed: Arc::default() };
        let serving = proxy.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let proxy = serving.clone();
                tokio::spawn(async move {
                    drop(proxy.tunnel(client, target, delay).await);
                    *proxy.closed.lock().unwrap() += 1;
                });
            }
        });
        proxy
    }

    async fn tunnel(&self, mut client: TcpStream, target: SocketAddr, delay: Duration) -> std::io::Result<()> {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            head.push(client.read_u8().await?.into());
        }
        self.requests.lock().unwrap().push(head);
        tokio::time::sleep(delay).await;
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
        tokio::io::copy_bidirectional(&mut client, &mut TcpStream::connect(target).await?).await.map(drop)
    }
}

fn proxy(url: impl Into<String>) -> Proxy {
    Proxy { url: url.into(), basic: None, authorities: Authorities::Machine }
}

/// A system whose name is never resolved, since only its proxy would do that.
fn in_a_mesh(proxy: Proxy) -> HttpSystem {
    HttpSystem { proxy: Some(proxy), allows_plain_http: true, ..http_system("http://desk.invalid") }
}

async fn write(connector: &TestConnector) -> State {
    connector.send(http(Method::Post, "/a", None), WRITE).await.state
}

async fn agreeable_server() -> SocketAddr {
    serve_http(axum::Router::new().fallback(async || ([("connection", "close")], "{}"))).await
}

#[tokio::test(flavor = "multi_thread")]
async fn plain_http_to_another_machine_or_through_a_proxy_needs_the_system_to_opt_in() {
    let through_proxy = HttpSystem { proxy: Some(proxy("http://proxy.invalid")), ..http_system("http://127.0.0.1") };
    for (system, problem) in [(http_system("${URL}"), "loopback only"), (through_proxy, "its proxy could read")] {
        let start = |system| TestConnector::try_to(Backend::Http(system), &[("URL", "http://desk.invalid")]).err();
        assert!(start(system.clone()).unwrap().contains(problem));
        assert_eq!(start(HttpSystem { allows_plain_http: true, ..system }), None);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_proxy_gets_only_its_own_login_and_is_trusted_by_its_own_authorities() {
    let folder = tempfile::tempdir().unwrap();
    let mock = MockProxy::to(agreeable_server().await, Duration::ZERO).await;
    let front = TlsFront::of(mock.address, folder.path()).await;
    let url = front.url.replace("://", "://ana:p%40ss@");
    let connect = |authorities| {
        let mut system = in_a_mesh(Proxy { authorities, ..proxy("${HTTPS_PROXY}") });
        system.for_calls.token = Some(Secret::Env("TOKEN".to_owned()));
        TestConnector::try_to(Backend::Http(system), &[("HTTPS_PROXY", &url), ("TOKEN", "write-token")]).unwrap()
    };

    let stranger = TlsFront::of(mock.address, folder.path()).await;
    assert_eq!(write(&connect(Authorities::Only(stranger.ca))).await, State::FailedBeforeEffect);
    assert_eq!(write(&connect(Authorities::Extra(front.ca))).await, State::Committed);
    let expected =
        "CONNECT desk.invalid:80 HTTP/1.1\r\nHost: desk.invalid:80\r\nProxy-Authorization: Basic YW5hOnBAc3M=\r\n\r\n";
    assert_eq!(*mock.requests.lock().unwrap(), [expected]);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_mcp_server_and_its_oauth_server_each_go_through_their_own_proxy() {
    let answer = async |axum::Json(message): axum::Json<serde_json::Value>| mcp_answer(&message, b"{}");
    let to_server = MockProxy::to(serve_http(axum::Router::new().fallback(answer)).await, Duration::ZERO).await;
    let token = async || r#"{"access_token": "a", "token_type": "Bearer", "expires_in": 60}"#;
    let to_login = MockProxy::to(serve_http(axum::Router::new().fallback(token)).await, Duration::ZERO).await;
    let mut system = in_a_mesh(proxy(format!("http://{}", to_server.address)));
    system.for_calls.oauth = Some(Box::new(OauthClient {
        token_url: "http://login.invalid/token".to_owned(),
        proxy: Some(proxy(format!("http://{}", to_login.address))),
        proof: ClientProof::SecretBasic(Secret::Env("SECRET".to_owned())),
        own_scopes: ["list".to_owned()].into(),
        ..OauthClient::default()
    }));
    let connector = TestConnector::try_to(Backend::Mcp(system), &[("SECRET", "secret")]).unwrap();
    connector.list_tools().await;
    assert!(to_server.requests.lock().unwrap()[0].starts_with("CONNECT desk.invalid:80 "));
    assert!(to_login.requests.lock().unwrap()[0].starts_with("CONNECT login.invalid:80 "));

    // The token that lists tools never stands in for that of a grant.
    assert_eq!(connector.send(mcp_call(""), WRITE).await.remark, "no grant gives a scope for it");
}

#[tokio::test(flavor = "multi_thread")]
async fn no_request_leaves_late_through_a_slow_proxy() {
    let system = MockSystem::start().await;
    let mock = MockProxy::to(system.address, Duration::from_secs(1)).await;
    let connector = TestConnector::to(Backend::Http(in_a_mesh(proxy(format!("http://{}", mock.address)))));
    let late = connector.send_with(http(Method::Post, "/a", None), WRITE, None, Some(Period::from_millis(300))).await;
    assert_eq!(late.state, State::FailedBeforeEffect);
    wait_until("the tunnel is closed", async || *mock.closed.lock().unwrap() == 1).await;
    assert_eq!(system.state().requests, []);

    write(&connector).await;
    assert_eq!(system.state().requests.len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs tinyproxy"]
async fn tls_runs_through_tinyproxy_with_the_password_that_the_file_now_has() {
    let folder = tempfile::tempdir().unwrap();
    let front = TlsFront::of(agreeable_server().await, folder.path()).await;
    let address = free_address();
    let settings = folder.path().join("tinyproxy.conf");
    fs::write(&settings, format!("Listen 127.0.0.1\nPort {}\nTimeout 30\nBasicAuth remit right\n", address.port()))
        .unwrap();
    let mut tinyproxy = Command::new("tinyproxy");
    tinyproxy.arg("-dc").arg(settings).stdout(Stdio::null());
    let _tinyproxy = tokio::process::Command::from(tinyproxy).kill_on_drop(true).spawn().unwrap();
    wait_until("tinyproxy listens", async || TcpStream::connect(address).await.is_ok()).await;

    let file = folder.path().join("password");
    fs::write(&file, "right").unwrap();
    let password = Some(Secret::File(file.display().to_string()));
    let basic = Some(Basic { user: TextOrSecret::Text("remit".to_owned()), password });
    let proxy = Some(Proxy { basic, ..proxy(format!("http://{address}")) });
    let connect = |authorities| {
        TestConnector::to(Backend::Http(HttpSystem { proxy: proxy.clone(), authorities, ..http_system(&front.url) }))
    };
    let stranger = TlsFront::of(address, folder.path()).await;
    assert_eq!(write(&connect(Authorities::Only(stranger.ca))).await, State::FailedBeforeEffect);

    let connector = connect(Authorities::Only(front.ca.clone()));
    assert_eq!(write(&connector).await, State::Committed);
    fs::write(&file, "wrong").unwrap();
    assert_eq!(write(&connector).await, State::FailedBeforeEffect);
}
