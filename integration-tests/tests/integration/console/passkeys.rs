//! Votes by a passkey that a test holds, so that each part of its signature can be wrong.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use rcgen::{KeyPair, PublicKeyData, SigningKey};
use remit_evidence::vote::VoteVerdict;
use remit_types::outcome::State;
use ring::digest::{SHA256, digest};
use serde_json::{Value, json};

use super::{action_id, bundle};
use crate::support::{Database, TestEnv, assert_state};

/// Makes one part of an assertion wrong.
type AssertionChange = fn(&mut PasskeyAssertion);

/// What an authenticator signs.
struct PasskeyAssertion {
    client: Value,
    site: &'static str,
    flags: u8,
}

/// The key as a bundle lists it.
fn bundle_entry(key: &KeyPair) -> String {
    format!("passkey AAAA {}", BASE64.encode(key.subject_public_key_info()))
}

fn sign(key: &KeyPair, PasskeyAssertion { client, site, flags }: PasskeyAssertion) -> String {
    let client = client.to_string();
    let facts = [digest(&SHA256, site.as_bytes()).as_ref(), &[flags, 0, 0, 0, 0]].concat();
    let signature = key.sign(&[&facts, digest(&SHA256, client.as_bytes()).as_ref()].concat()).unwrap();
    let [facts, client, signature] = [&facts, client.as_bytes(), &signature].map(|bytes| BASE64.encode(bytes));
    json!({"key": bundle_entry(key), "authenticator_data": facts, "client_data": client, "signature": signature})
        .to_string()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_passkey_counts_only_for_its_vote_on_the_consoles_own_page() {
    for algorithm in [&rcgen::PKCS_ECDSA_P256_SHA256, &rcgen::PKCS_ED25519] {
        let key = KeyPair::generate_for(algorithm).unwrap();
        let unlisted = KeyPair::generate_for(algorithm).unwrap();
        let files = bundle().append("people.treasurer.keys", &bundle_entry(&key));
        let env = TestEnv::start(Database::Sqlite, &files).await;
        let treasurer = env.client("treasurer").await;
        let invoice = env.invoice("INV-1").await;
        let payment = invoice.pay("12480").await;
        let waiting = treasurer.waiting_action(action_id(&payment)).await.unwrap();
        let statement = json!(treasurer.draft_vote(&waiting, VoteVerdict::Approve).unwrap()).to_string();
        let cast = async |key, change: AssertionChange| {
            let challenge = BASE64.encode(digest(&SHA256, format!("remit-vote\n{statement}").as_bytes()));
            let client = json!({"type": "webauthn.get", "challenge": challenge, "origin": env.console_url});
            let mut assertion = PasskeyAssertion { client, site: "localhost", flags: 0b101 };
            change(&mut assertion);
            treasurer.cast_signed(action_id(&payment), statement.clone(), sign(key, assertion)).await
        };
        let mistakes: [(AssertionChange, &str); 7] = [
            (|assertion| assertion.client["challenge"] = json!("AAAA"), "not valid for this statement"),
            (|assertion| assertion.client["type"] = json!("webauthn.create"), "not valid for this statement"),
            (|assertion| assertion.client["origin"] = json!("http://localhost:1"), "not the console's own"),
            (|assertion| assertion.client["crossOrigin"] = json!(true), "not the console's own"),
            (|assertion| assertion.site = "evil.example", "not the console's own"),
            (|assertion| assertion.flags = 0b001, "did not verify its owner"),
            (|assertion| assertion.flags = 0b100, "did not verify its owner"),
        ];
        for (mistake, problem) in mistakes {
            let error = cast(&key, mistake).await.unwrap_err().to_string();
            assert!(error.contains(problem), "{error}");
        }
        assert!(cast(&unlisted, |_| {}).await.unwrap_err().to_string().contains("does not list this key"));
        assert!(cast(&key, |_| {}).await.unwrap());
        assert_state(&invoice.final_outcome(&payment).await, State::Committed);
    }
}
