//! Who gets in over HTTP.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use rcgen::KeyPair;
use remit_dev::authority::LocalAuthority;
use remit_evidence::service::Service;
use serde_json::{Value, json};

use crate::support::command::{ServerProcess, run};
use crate::support::deployment::Deployment;
use crate::support::http_client::{TestHttpClient, client_builder, result_text};
use crate::support::test_env::{TestEnvBuilder, refund_arguments};
use crate::support::{BundleFiles, Database, TestEnv, serve_http};

const MINUTE: Duration = Duration::from_secs(60);

#[tokio::test(flavor = "multi_thread")]
async fn every_transport_takes_only_a_token_for_itself_and_the_callers_own_contract() {
    let env = TestEnv::refunds(Database::Sqlite).await;
    let intake = env.intake(&env.open_task().await).await;
    let token = |authority: &LocalAuthority, id: &str, audience: &str| {
        authority.issue_token(&id.parse().unwrap(), vec![audience.to_owned()], MINUTE).unwrap()
    };
    let own = &*env.state.authority;
    let foreign = LocalAuthority::from_key(&LocalAuthority::new_key().unwrap()).unwrap();
    let claims = intake.token.as_ref().unwrap().split('.').nth(1).unwrap();
    let unsigned = format!("{}.{claims}.", BASE64_URL_SAFE_NO_PAD.encode(r#"{"alg":"none"}"#));

    let args = refund_arguments(&env.new_payment("500.00"), "10");
    let proposal = json!({"tool": "refund_payment", "args": args});
    let message = json!({"id": 1, "method": "SendMessage", "params": {"message": {"parts": [{"data": proposal}]}}});
    let try_all = async |caller: &TestHttpClient| {
        [
            caller.get("/v1/tools").await,
            caller.post("/v1/proposals", &proposal).await,
            caller.mcp("tools/call", json!({"name": "refund_payment", "arguments": args})).await,
            caller.post_with("/a2a", &[("a2a-version", "1.0")], &message).await,
        ]
    };
    for (caller, status) in [
        (TestHttpClient { token: None, ..intake.clone() }, 401),
        (intake.with_token(&unsigned), 401),
        (intake.with_token(&token(own, "agent/support", "https://elsewhere.example")), 401),
        (intake.with_token(&token(&foreign, "agent/support", &intake.url)), 401),
        (intake.with_token(&token(own, "remit/executor", &intake.url)), 403),
        (TestHttpClient { contract: None, ..intake.clone() }, 403),
    ] {
        for answer in try_all(&caller).await {
            assert!(answer.status == status || answer.text.contains("may not"), "{answer:?}");
        }
    }
    for answer in try_all(&intake.with_token(&token(own, "agent/other", &intake.url))).await {
        assert!(answer.text.contains("not valid for this workload"), "{answer:?}");
    }
    intake.post_with("/v1/proposals", &[("origin", "https://page.example")], &proposal).await.expect_json(403);
    assert_eq!(env.system.effects(), []);

    assert!(try_all(&intake).await.iter().all(|answer| answer.status == 200));
    assert_eq!(env.system.refunded(), [1_000]);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_oauth_token_stands_for_the_workload_that_the_bundle_names() {
    let builder = TestEnvBuilder::new(Database::Sqlite).await;
    let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
    let [x, y] = [1..33, 33..65].map(|part| BASE64_URL_SAFE_NO_PAD.encode(&key.public_key_raw()[part]));
    let keys = json!({"keys": [{"kty": "EC", "crv": "P-256", "kid": "k1", "x": x, "y": y}]});
    let jwks = format!("http://{}/keys", serve_http(axum::Router::new().fallback(axum::Json(keys))).await);
    let provider = format!("{{issuer: 'https://login.example', jwks: '{jwks}', workloads: {{bot: agent/support}}}}");
    let env = builder.start(&BundleFiles::refunds().add("oauth", &format!("[{provider}]"))).await;
    let intake = env.intake(&env.open_task().await).await;

    let challenge =
        TestHttpClient::new(intake.url.clone()).mcp("tools/list", "{}").await.headers["www-authenticate"].clone();
    let path = challenge.to_str().unwrap().split('"').nth(1).unwrap().strip_prefix(&intake.url).unwrap();
    let metadata = TestHttpClient::new(intake.url.clone()).get(path).await.expect_json(200);
    assert_eq!(metadata["authorization_servers"], json!(["https://login.example"]));

    let now = jsonwebtoken::get_current_timestamp();
    let good = json!({"iss": "https://login.example", "sub": "bot", "aud": metadata["resource"], "exp": now + 600});
    let status = async |algorithm, key: &EncodingKey, claims: &Value| {
        let header = Header { kid: Some("k1".to_owned()), ..Header::new(algorithm) };
        intake.with_token(&jsonwebtoken::encode(&header, claims, key).unwrap()).get("/v1/tools").await.status
    };
    let signer = EncodingKey::from_ec_der(key.serialized_der());
    for (claim, value, expected) in [
        ("sub", json!("bot"), 200),
        ("sub", json!("spiffe://remit.local/agent/support"), 403),
        ("aud", json!("https://elsewhere.example"), 401),
        ("aud", Value::Null, 401),
        ("iss", json!("https://other.example"), 401),
        ("exp", json!(now - 60), 401),
        ("nbf", json!(now + 300), 401),
    ] {
        let mut claims = good.clone();
        claims[claim] = value;
        assert_eq!(status(Algorithm::ES256, &signer, &claims).await, expected, "{claims}");
    }
    let other =
        EncodingKey::from_ec_der(KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap().serialized_der());
    assert_eq!(status(Algorithm::ES256, &other, &good).await, 401);
    assert_eq!(status(Algorithm::HS256, &EncodingKey::from_secret(key.public_key_raw()).unwrap(), &good).await, 401);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_conversation_goes_on_at_another_replica_by_certificate_or_by_token() {
    let deployment = Deployment::prepare(Database::Sqlite, BundleFiles::example("refund")).await.start().await;
    let contract = deployment.open_task("queue").await;
    let svid = deployment.authority.issue(&"agent/support".parse().unwrap(), MINUTE * 10).unwrap();
    let client = || {
        let root = reqwest::Certificate::from_der(deployment.authority.certificate().der()).unwrap();
        client_builder().tls_certs_only([root])
    };
    let mut servers = Vec::new();
    let mut replicas = Vec::new();
    for _ in 0..2 {
        let mut command = deployment.serve(Service::ProposerIntake, Service::ProposerIntake);
        command.args(["--http-listen", "127.0.0.1:0", "--http-url", "https://intake.example"]);
        let server = ServerProcess::start(command).await;
        let port = server.ready_value("https").rsplit(':').next().unwrap().to_owned();
        let url = format!("https://localhost:{port}");
        replicas.push(TestHttpClient {
            url,
            token: None,
            contract: Some(contract.clone()),
            client: client().build().unwrap(),
        });
        servers.push(server);
    }
    replicas[0].get("/v1/tools").await.expect_json(401);

    let identity = reqwest::Identity::from_pem((svid.certificate.pem() + &svid.key.serialize_pem()).as_bytes());
    let first = TestHttpClient { client: client().identity(identity.unwrap()).build().unwrap(), ..replicas[0].clone() };
    let token = run(deployment.command("agent/support", &["token", "https://intake.example"])).await.exits(0).stdout;
    let second = replicas[1].with_token(token.trim());
    let mut said = Vec::new();
    for (intake, payment) in [(&first, "1"), (&second, "1"), (&second, "2"), (&first, "3"), (&second, "4")] {
        deployment.system.put(&format!("/payments/{payment}"), json!({"customer": "c-1", "unrefunded": "500.00"}));
        said.push(result_text(&intake.call_tool("refund_payment", refund_arguments(payment, "200")).await));
    }
    assert!(said[1].contains("not done again"), "{said:?}");
    assert!(said[4].contains("budget_exhausted"), "{said:?}");
    assert_eq!(deployment.system.refunded(), [20_000; 3]);
}
