//! Calls straight to the example service, with tokens that Remit really made, and with all of Remit down.

use std::fs;

use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::{get, post};
use axum::{Json, Router};
use futures_util::future::join_all;
use remit_evidence::service::Service;
use remit_evidence::token::{self, Claim, PERMIT_HEADER, Permit, VerifiedChain};
use remit_types::clock::Clock;
use remit_types::time::{Period, Timestamp};
use serde_json::json;

use super::{guard, identity, open, paid, pay, payment_service, serve};
use crate::support::clients::client_script;
use crate::support::command::run;
use crate::support::test_env::TestEnvBuilder;
use crate::support::{BundleFiles, Database, eventually};

on_both_ledgers!(a_hundred_copies_of_a_good_call_cause_one_effect);

const EXECUTOR: &str = "remit/executor";
const HOUR: Period = Period::minutes(60);

/// What the executor sent, and the service never got.
#[derive(Clone)]
struct CapturedRequest {
    path: &'static str,
    headers: HeaderMap,
    body: Bytes,
    contract: String,
}

#[derive(Debug, PartialEq)]
struct GuardResponse {
    status: StatusCode,
    text: String,
}

/// The example service behind its guard, and two requests that Remit made for it.
struct GuardFixture {
    builder: TestEnvBuilder,
    url: String,
    database_url: String,
    good: CapturedRequest,
    expired: CapturedRequest,
}

impl GuardFixture {
    async fn new(database: Database) -> Self {
        let mut builder = TestEnvBuilder::new(Database::Sqlite).await;
        let (sender, mut sent) = tokio::sync::mpsc::unbounded_channel();
        let keep = move |headers: HeaderMap, body: Bytes| async move { sender.send((headers, body)).unwrap() };
        let invoice = async || Json(json!({"unpaid": 24_000}));
        let recorder = Router::new().route("/payments", post(keep)).route("/invoices/{id}", get(invoice));
        let guard = guard(&builder.state, "payments").await;
        builder.variables = vec![("PAYMENTS_URL", serve(guard.clone(), recorder).await)];

        // One token is from an hour ago, and the other is good for an hour.
        builder.clock = Clock::stopped_at(Clock::system().now() - HOUR);
        let env = builder.start(&BundleFiles::example("payment-service")).await;
        let mut calls = Vec::new();
        for invoice in ["INV-2", "INV-1"] {
            let task = open(&env, invoice).await;
            pay(&env, &task, invoice, "240").await;
            let (mut headers, body) = sent.try_recv().unwrap();
            headers.remove("content-length");
            calls.push(CapturedRequest { path: "/payments", headers, body, contract: task.contract });
            for _ in 0..2 {
                env.clock.advance(HOUR);
            }
        }
        let builder = env.stop().await;
        let (service, database_url) = payment_service(&guard, database, &builder.state).await;
        Self {
            url: serve(guard, service).await,
            database_url,
            good: calls.pop().unwrap(),
            expired: calls.pop().unwrap(),
            builder,
        }
    }

    async fn client(&self, name: &str) -> reqwest::Client {
        let tls =
            identity(&self.builder.state, name).await.client_tls("spiffe://remit.local/system/payments", "http/1.1");
        reqwest::Client::builder().no_proxy().tls_backend_preconfigured(tls.unwrap()).build().unwrap()
    }

    /// Genuine tokens for a call, from the bare contract to the whole chain. None is sealed.
    fn token_prefixes(&self, call: &CapturedRequest) -> Vec<Vec<u8>> {
        fn add<C: Claim>(tokens: &mut Vec<Vec<u8>>, builder: &TestEnvBuilder, claim: Option<&C>) {
            let key = builder.state.service_key(C::SIGNER).unwrap();
            tokens.push(token::narrow(tokens.last().unwrap(), &key, claim.unwrap()).unwrap());
        }
        let builder = &self.builder;
        let mut tokens = vec![token::from_text(&call.contract)];
        let whole = VerifiedChain::verify(&token::from_text(call.token()), &builder.state.keyring, Service::Executor);
        let whole = whole.unwrap();
        add(&mut tokens, builder, whole.proposed());
        add(&mut tokens, builder, whole.resolved());
        add(&mut tokens, builder, whole.decided());
        add(&mut tokens, builder, whole.voted());
        add(&mut tokens, builder, whole.credential());
        add(&mut tokens, builder, whole.permit());
        tokens
    }
}

impl CapturedRequest {
    fn token(&self) -> &str {
        self.headers[PERMIT_HEADER].to_str().unwrap()
    }

    fn with(&self, name: &'static str, value: &str) -> Self {
        let mut call = self.clone();
        call.headers.insert(name, value.parse().unwrap());
        call
    }

    async fn send(&self, client: &reqwest::Client, url: &str) -> GuardResponse {
        let request =
            || client.post(format!("{url}{}", self.path)).headers(self.headers.clone()).body(self.body.clone());
        // A handshake fails while a new identity is being taken up.
        let response = eventually("it answers", async || request().send().await.ok()).await;
        GuardResponse { status: response.status(), text: response.text().await.unwrap() }
    }
}

fn sealed(token: &[u8]) -> String {
    token::to_text(&biscuit_auth::UnverifiedBiscuit::from(token).unwrap().seal().unwrap().to_vec().unwrap())
}

#[track_caller]
fn assert_refused(GuardResponse { status, text }: GuardResponse, why: &str) {
    assert_eq!(status, StatusCode::FORBIDDEN, "{status} {text}");
    assert!(text.contains(why), "{status} {text}");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_guard_refuses_whatever_has_not_passed_all_six_stages() {
    let fixture = GuardFixture::new(Database::Sqlite).await;
    let executor = fixture.client(EXECUTOR).await;
    let GuardFixture { url, good, .. } = &fixture;
    let send = async |call: CapturedRequest| call.send(&executor, url).await;

    let mut bare = good.clone();
    bare.headers.remove(PERMIT_HEADER);
    assert_refused(send(bare).await, "one remit-permit header");
    assert_refused(send(good.with(PERMIT_HEADER, "!")).await, "does not verify");

    let mut tokens = fixture.token_prefixes(good);
    let whole = tokens.pop().unwrap();
    for text in tokens.iter().flat_map(|short| [token::to_text(short), sealed(short)]) {
        assert_refused(send(good.with(PERMIT_HEADER, &text)).await, "not signed by exactly");
    }
    assert_refused(send(good.with(PERMIT_HEADER, &token::to_text(&whole))).await, "not sealed");

    let other_body = CapturedRequest { body: r#"{"invoice":"INV-1","pence":23999}"#.into(), ..good.clone() };
    for changed in
        [other_body, CapturedRequest { path: "/payments?again", ..good.clone() }, good.with("idempotency-key", "k")]
    {
        assert_refused(send(changed).await, "another request");
    }
    assert_refused(send(fixture.expired.clone()).await, "expired");
    for sender in ["agent/payables", "remit/credential-broker", "spiffe://remit.local/remit/executor/x"] {
        assert_refused(good.send(&fixture.client(sender).await, url).await, "only Remit");
    }
    let other = guard(&fixture.builder.state, "payroll").await;
    let (payroll, payroll_database_url) = payment_service(&other, Database::Sqlite, &fixture.builder.state).await;
    assert_refused(good.send(&executor, &serve(other, payroll).await).await, "another system");

    let agent = fixture.client("agent/payables").await;
    let resolver = fixture.client("remit/state-resolver").await;
    let look = async || agent.get(format!("{url}/invoices/INV-1")).send().await.ok();
    assert_eq!(eventually("it answers", look).await.status(), StatusCode::FORBIDDEN);
    assert_refused(
        CapturedRequest { path: "/remit/actions/k", ..good.clone() }.send(&resolver, url).await,
        "only Remit",
    );

    assert_eq!([paid(&fixture.database_url).await, paid(&payroll_database_url).await].concat(), [""; 0]);
    assert_eq!(send(good.with(PERMIT_HEADER, &sealed(&whole))).await.status, StatusCode::OK);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_guard_takes_only_the_executor_of_the_trust_domain_that_it_names() {
    let fixture = GuardFixture::new(Database::Sqlite).await;
    let executor = fixture.client(EXECUTOR).await;
    let state = &fixture.builder.state;
    let send_to_a_guard_for = async |trust_domain| {
        let guard = guard(state, "payments").await.for_remit_in(trust_domain);
        let (service, _) = payment_service(&guard, Database::Sqlite, state).await;
        fixture.good.send(&executor, &serve(guard, service).await).await
    };
    assert_refused(send_to_a_guard_for("remit.example").await, "only Remit");
    assert_eq!(send_to_a_guard_for("remit.local").await.status, StatusCode::OK);
}

#[tokio::test(flavor = "multi_thread")]
async fn not_even_the_executor_can_use_the_other_signatures_late_or_twice() {
    let fixture = GuardFixture::new(Database::Sqlite).await;
    let executor = fixture.client(EXECUTOR).await;
    let state = &fixture.builder.state;
    let resealed = |call: &CapturedRequest| {
        let chain =
            VerifiedChain::verify(&fixture.token_prefixes(call)[5], &state.keyring, Service::CredentialBroker).unwrap();
        let whole = VerifiedChain::verify(&token::from_text(call.token()), &state.keyring, Service::Executor).unwrap();
        let permit = Permit {
            idempotency_key: Some("fresh".into()),
            expires_at: Timestamp::never(),
            ..whole.permit().unwrap().clone()
        };
        call.with(PERMIT_HEADER, &chain.seal(&state.service_key(Service::Executor).unwrap(), &permit).unwrap())
    };
    assert_refused(resealed(&fixture.expired).send(&executor, &fixture.url).await, "expired");
    assert_eq!(fixture.good.send(&executor, &fixture.url).await.status, StatusCode::OK);
    assert_eq!(resealed(&fixture.good).send(&executor, &fixture.url).await.status, StatusCode::CONFLICT);
}

async fn a_hundred_copies_of_a_good_call_cause_one_effect(database: Database) {
    let fixture = GuardFixture::new(database).await;
    let executor = fixture.client(EXECUTOR).await;
    let mut answers = join_all((0..100).map(|_| fixture.good.send(&executor, &fixture.url))).await;
    answers.dedup();
    assert!(
        matches!(&answers[..], [GuardResponse { status: StatusCode::OK, text }] if text.contains("pay_")),
        "{answers:?}"
    );
    assert_eq!(paid(&fixture.database_url).await, ["INV-1 24000 for queue"]);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs python3 with biscuit-python"]
async fn another_language_verifies_a_token_from_the_page_that_specifies_it() {
    let fixture = GuardFixture::new(Database::Sqlite).await;
    let folder = fixture.builder.state.path();
    let good = &fixture.good;
    let verify = async |call: &CapturedRequest, audience: &str| {
        let headers = call.headers.iter().map(|(name, value)| (name.to_string(), json!(value.to_str().unwrap())));
        let request = json!({
            "method": "POST", "target": call.path, "headers": serde_json::Map::from_iter(headers),
            "body": str::from_utf8(&call.body).unwrap(), "sender": format!("spiffe://remit.local/{EXECUTOR}"),
        });
        fs::write(folder.join("request.json"), request.to_string()).unwrap();
        run(client_script("verify_permit.py", &["keyring.json", audience, "request.json"], folder)).await
    };
    let action = verify(good, "payments").await.exits(0).json();
    assert_eq!([&action["tool"], &action["principal"], &action["cost"]], ["pay_invoice", "queue", "240.00 GBP"]);
    assert_eq!(action["key"], good.headers["idempotency-key"].to_str().unwrap());

    verify(good, "payroll").await.exits(1).says("audience");
    verify(&fixture.expired, "payments").await.exits(1).says("expired");
    verify(&CapturedRequest { body: "{}".into(), ..good.clone() }, "payments").await.exits(1).says("another request");
    verify(&good.with(PERMIT_HEADER, &sealed(&fixture.token_prefixes(good)[5])), "payments")
        .await
        .exits(1)
        .says("seven blocks");
}
