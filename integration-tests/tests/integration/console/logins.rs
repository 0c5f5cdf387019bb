//! What the services make of ID tokens that a test has signed.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use rcgen::KeyPair;
use remit_client::{Client, ClientError, Signer};
use remit_evidence::person::PersonKey;
use remit_evidence::vote::VoteVerdict;
use remit_service::random::random_bytes;
use remit_types::outcome::{Outcome, ReasonCode, State};
use remit_types::people::Login;
use serde_json::{Value, json};

use super::{action_id, with_login};
use crate::support::command::ServerProcess;
use crate::support::deployment::Deployment;
use crate::support::http_client::client_builder;
use crate::support::{BundleFiles, Database, TestEnv, assert_denied, assert_state};

on_both_ledgers!(a_login_approves_what_needs_no_key_and_rejects_anything);

/// An OpenID provider whose signing key the test holds.
struct MockLoginProvider {
    issuer: String,
    key: EncodingKey,
}

fn new_key() -> KeyPair {
    KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap()
}

impl MockLoginProvider {
    async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let key = new_key();
        let issuer = format!("http://{}", listener.local_addr().unwrap());
        let [x, y] = [1..33, 33..65].map(|part| BASE64_URL_SAFE_NO_PAD.encode(&key.public_key_raw()[part]));
        let both = json!({"issuer": issuer, "jwks_uri": issuer, "authorization_endpoint": issuer, "token_endpoint": issuer,
                          "keys": [{"kty": "EC", "crv": "P-256", "x": x, "y": y}]});
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(axum::Json(both))).into_future());
        Self { issuer, key: EncodingKey::from_ec_der(key.serialized_der()) }
    }

    fn bundle(&self) -> BundleFiles {
        with_login(&self.issuer)
    }

    /// `claims` replace those of a good token.
    fn log_in(&self, env: &TestEnv, claims: Value) -> Client {
        let key = PersonKey::from_seed(&random_bytes());
        let now = jsonwebtoken::get_current_timestamp();
        let nonce = Login::nonce_for(&key.public().unwrap());
        let mut all = json!({"iss": self.issuer, "aud": "remit", "sub": "somebody", "iat": now, "exp": now + 300, "nonce": nonce,
                             "email": "somebody@firm.example", "email_verified": true});
        all.as_object_mut().unwrap().extend(claims.as_object().unwrap().clone());
        let login = Some(jsonwebtoken::encode(&Header::new(Algorithm::ES256), &all, &self.key).unwrap());
        env.agent.with_signer(Signer {
            key,
            deployment: env.state.keyring.deployment().to_owned(),
            is_person: true,
            login,
        })
    }
}

async fn vote(client: &Client, env: &TestEnv, outcome: &Outcome, verdict: VoteVerdict) -> Result<bool, ClientError> {
    client.vote(&env.client("compliance").await.waiting_action(action_id(outcome)).await?, verdict).await
}

#[tokio::test(flavor = "multi_thread")]
async fn a_token_counts_only_with_its_key_for_this_client_and_for_a_while() {
    let provider = MockLoginProvider::start().await;
    let env = TestEnv::start(Database::Sqlite, &provider.bundle()).await;
    let now = jsonwebtoken::get_current_timestamp();
    for (claims, name) in [
        (json!({"sub": "sub-treasurer"}), Some("treasurer")),
        (json!({"email": "Clerk@firm.example"}), Some("clerk")),
        (json!({"iat": now - 3_000, "exp": now - 2_700}), Some("somebody@firm.example")),
        (json!({"iat": now - 3_700}), None),
        (json!({"iat": now + 600}), None),
        (json!({"email_verified": false}), None),
        (json!({"email": null}), None),
        (json!({"sub": "sub-treasurer", "email": null}), None),
        (json!({"email": "deputy@firm.example"}), None),
        (json!({"aud": ["remit", "other"]}), None),
        (json!({"sub": "Treasurer"}), None),
        (json!({"preferred_username": "compliance"}), None),
        (json!({"nonce": Login::nonce_for("another key")}), None),
        (json!({"nonce": null}), None),
        (json!({"aud": "another client"}), None),
        (json!({"aud": ["remit", "other"], "azp": "other"}), None),
        (json!({"iss": "https://other.example"}), None),
    ] {
        let caller = provider.log_in(&env, claims.clone()).caller().await;
        assert_eq!(caller.as_ref().ok().map(|caller| caller.name.as_str()), name, "{claims}: {caller:?}");
    }
    let forger = MockLoginProvider { key: EncodingKey::from_ec_der(new_key().serialized_der()), ..provider };
    forger.log_in(&env, json!({"sub": "sub-treasurer"})).caller().await.unwrap_err();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_groups_role_holds_only_in_that_groups_tenants() {
    let provider = MockLoginProvider::start().await;
    let env = TestEnv::start(Database::Sqlite, &provider.bundle()).await;
    let south = env.invoice("INV-1").await;
    let north = env.invoice_of("INV-2", "", "queue", "north").await;
    let both = provider.log_in(&env, json!({"groups": ["treasury", "north-ops", "unlisted"]}));
    assert_eq!(
        Vec::from_iter(both.tasks(false, None).await.unwrap().0.into_iter().map(|summary| summary.task)),
        [north.task.task.to_string()]
    );
    both.end_task(&south.task.task, true, None).await.unwrap_err();
    both.end_task(&north.task.task, true, None).await.unwrap();

    south.note("Paid").await;
    let nobody = provider.log_in(&env, json!({}));
    assert_eq!(both.waiting_actions().await.unwrap().len(), 1);
    assert_eq!(nobody.waiting_actions().await.unwrap().len(), 0);
    nobody.tasks(false, None).await.unwrap_err();
}

async fn a_login_approves_what_needs_no_key_and_rejects_anything(database: Database) {
    let provider = MockLoginProvider::start().await;
    let env = TestEnv::start(database, &provider.bundle()).await;
    let member = provider.log_in(&env, json!({"groups": "treasury"}));
    let invoice = env.invoice("INV-1").await;
    let payment = invoice.pay("12480").await;
    let note = invoice.note("Paid").await;
    assert!(
        vote(&member, &env, &payment, VoteVerdict::Approve)
            .await
            .unwrap_err()
            .to_string()
            .contains("a login is not enough")
    );
    assert!(vote(&member, &env, &note, VoteVerdict::Approve).await.unwrap());
    assert_state(&invoice.final_outcome(&note).await, State::Committed);
    assert!(vote(&member, &env, &payment, VoteVerdict::Reject).await.unwrap());
    assert_denied(&invoice.final_outcome(&payment).await, ReasonCode::ApprovalRefused);
    let export = env.export().await.concat();
    assert!(export.contains(r#""voter":"somebody@firm.example","proof":"login""#), "{export}");
    assert!(!export.contains("eyJ"), "{export}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_login_makes_nobody_two_people_or_a_stranger_to_their_own_request() {
    let provider = MockLoginProvider::start().await;
    let files = provider.bundle().set("profiles.pay_invoice.tools.add_note.approval.quorum", "2");
    let env = TestEnv::start(Database::Sqlite, &files).await;
    let invoice = env.invoice_of("INV-1", "", "Ana@firm.example", "default").await;
    let note = invoice.note("Paid").await;
    let member = |mut claims: Value| {
        claims["groups"] = json!(["treasury"]);
        provider.log_in(&env, claims)
    };
    assert!(!vote(&member(json!({})), &env, &note, VoteVerdict::Approve).await.unwrap());
    for claims in [
        json!({"email": null}),
        json!({"email": "renamed@firm.example"}),
        json!({"sub": "second-account"}),
        json!({"sub": "ana", "email": "ana@firm.example"}),
        json!({"sub": "ana", "email": null}),
        json!({"sub": "ana", "email": "other@firm.example", "preferred_username": "ana@firm.example"}),
    ] {
        let voted = vote(&member(claims.clone()), &env, &note, VoteVerdict::Approve).await;
        assert!(!matches!(voted, Ok(true)), "{claims}");
    }
    assert_state(&env.current_outcome(&invoice.task, &note).await, State::PendingApproval);
    assert!(env.vote("deputy", &note, VoteVerdict::Approve).await.unwrap());
    assert_state(&invoice.final_outcome(&note).await, State::Committed);
}

#[tokio::test(flavor = "multi_thread")]
async fn only_the_principal_confirms_and_nobody_who_has_their_address() {
    let provider = MockLoginProvider::start().await;
    let files = provider.bundle().set("profiles.pay_invoice.tools.add_note.approval", "{by: principal}");
    let env = TestEnv::start(Database::Sqlite, &files).await;
    for (principal, impostor, genuine) in [
        ("deputy@firm.example", json!({"sub": "sub-treasurer", "email": "deputy@firm.example"}), "sub-deputy"),
        ("bob", json!({"sub": "BOB"}), "bob"),
    ] {
        let note = env.invoice_of(genuine, "", principal, "default").await.note("Paid").await;
        vote(&provider.log_in(&env, impostor), &env, &note, VoteVerdict::Approve).await.unwrap_err();
        let genuine = provider.log_in(&env, json!({"sub": genuine}));
        assert!(vote(&genuine, &env, &note, VoteVerdict::Approve).await.unwrap());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_console_of_its_own_needs_no_key_and_sends_people_to_the_provider() {
    let provider = MockLoginProvider::start().await;
    let login = format!("{{issuer: '{}', client_id: remit}}", provider.issuer);
    let files = BundleFiles::example("refund").add("console", "https://remit.example").add("login", &login);
    let deployment = Deployment::prepare(Database::Sqlite, files).await.start().await;
    let args = ["serve", "console", "--bundle", "bundle", "--listen", "127.0.0.1:0", "--keyring", "keys/keyring.json"];
    let console = ServerProcess::start(deployment.command("remit/console", &args)).await;
    let root = reqwest::Certificate::from_der(deployment.authority.certificate().der()).unwrap();
    let client = client_builder().tls_certs_only([root]).redirect(reqwest::redirect::Policy::none()).build().unwrap();
    let get = async |path: &str| {
        client.get(format!("https://localhost:{}{path}", console.address().port())).send().await.unwrap()
    };

    let answer = get("/login?next=//evil.example").await;
    let [address, cookie] = ["location", "set-cookie"].map(|name| answer.headers()[name].to_str().unwrap());
    assert!(address.starts_with(&provider.issuer));
    assert!(address.contains("remit.example%2Flogin%2Fdone"));
    assert!(address.contains("S256"));
    let kept = BASE64_URL_SAFE_NO_PAD.decode(cookie.split(['=', ';']).nth(1).unwrap()).unwrap();
    assert!(cookie.starts_with("__Host-"));
    assert!(cookie.contains("Secure"));
    assert!(!String::from_utf8(kept).unwrap().contains("evil"));
    assert_eq!(get(&format!("/login/done?code=stolen&state={}", "0".repeat(64))).await.status(), 401);
    assert_eq!(get(&format!("/login/link?code={}", "0".repeat(64))).await.status(), 404);
}
