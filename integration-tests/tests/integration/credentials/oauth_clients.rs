//! The ways in which a client authenticates to a real OAuth server, and tokens for lookups and MCP servers.

use std::fs;

use remit_types::outcome::State;
use serde_json::json;

use super::{bundle, call, result};
use crate::support::clients::client_script;
use crate::support::command::ServerProcess;
use crate::support::test_env::TestEnvBuilder;
use crate::support::{Database, TestEnv, assert_state};

const BY_POST: &str = "client_id: post, client_secret_post: {file: '${FOLDER}/secret'}";
const READER: &str = "client_id: reader, client_secret: {file: '${FOLDER}/reader-secret'}, scopes: [things.read]";

async fn start(systems: &[(&str, String)], lookup_verdict: &str) -> (TestEnv, ServerProcess) {
    let mut builder = TestEnvBuilder::new(Database::Sqlite).await;
    let folder = builder.folder.path().to_owned();
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
    let certificate = rcgen::CertificateParams::default().self_signed(&key).unwrap();
    fs::write(folder.join("certified"), certificate.pem() + &key.serialize_pem()).unwrap();
    let server = ServerProcess::start(client_script("oauth_clients_server.cjs", &[], &folder)).await;
    builder.variables = vec![("URL", server.ready_line.clone()), ("FOLDER", folder.display().to_string())];
    (builder.start(&bundle(systems, lookup_verdict)).await, server)
}

fn client(keys: &str) -> String {
    format!("{{token_url: '${{URL}}/token', grant: client_credentials, {keys}}}")
}

fn api(keys: &str) -> String {
    format!("http: '${{URL}}/api', oauth: {}", client(keys))
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs node 22 with oidc-provider"]
async fn a_private_key_jwt_passes_oidc_provider_and_one_from_another_key_does_not() {
    let with_key = |algorithm: &str, key: &str, more: &str| {
        let jwt = format!("{{key: {{file: '${{FOLDER}}/{key}'}}, algorithm: {algorithm}, {more}}}");
        api(&format!("client_id: {algorithm}, private_key_jwt: {jwt}"))
    };
    let systems = [
        ("rs256", with_key("RS256", "rsa", "key_id: rsa")),
        ("ps256", with_key("PS256", "rsa", "key_id: rsa")),
        ("es256", with_key("ES256", "certified", "audience: '${URL}'")),
        ("wrong", with_key("RS256", "rsa.wrong", "key_id: rsa")),
    ];
    let (env, server) = start(&systems, "").await;
    // The server takes each JWT only once, and the two scopes need a token each.
    for (tool, scope) in [("write", "things.write"), ("read", "things.read")] {
        for algorithm in ["RS256", "PS256", "ES256"] {
            let result = result(&env, &format!("{tool}_{}", algorithm.to_lowercase())).await;
            assert_eq!(result["verdict"], format!("{algorithm} with {scope}"), "{result}\n{}", server.log());
        }
    }

    let refused = call(&env, "write_wrong").await;
    assert_state(&refused, State::FailedBeforeEffect);
    assert!(format!("{refused:?}").contains("invalid_client"), "{refused:?}");
    fs::copy(env.folder.path().join("rsa"), env.folder.path().join("rsa.wrong")).unwrap();
    assert_state(&call(&env, "write_wrong").await, State::Committed);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs node 22 with oidc-provider"]
async fn resource_and_audience_are_sent_as_the_bundle_says() {
    let systems = [
        ("usual", api(BY_POST)),
        ("neither", api(&format!("{BY_POST}, resource: none"))),
        ("both", api(&format!("{BY_POST}, resource: 'urn:things', audience: things"))),
    ];
    let (env, server) = start(&systems, "").await;
    for (name, expected) in [
        ("usual", json!({"resource": format!("{}/api", server.ready_line), "secret_in_form": true})),
        ("neither", json!({"secret_in_form": true})),
        ("both", json!({"resource": "urn:things", "audience": "things", "secret_in_form": true})),
    ] {
        let result = result(&env, &format!("write_{name}")).await;
        let asked = result["echo"].as_str().unwrap_or_else(|| panic!("{result}\n{}", server.log()));
        assert_eq!(serde_json::from_str::<serde_json::Value>(asked).unwrap(), expected);
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs node 22 with oidc-provider"]
async fn lookups_have_their_own_client_and_share_its_token() {
    let system = format!("{}, lookup_oauth: {}", api(BY_POST), client(READER));
    let (env, server) = start(&[("api", system)], "reader with things.read").await;
    for result in futures_util::future::join_all((0..8).map(|_| result(&env, "look_up_api"))).await {
        assert_eq!(result["verdict"], "post with things.read", "{result}\n{}", server.log());
    }
    // One for the resolver, and one for the executor.
    assert_eq!(server.log().matches("issued to reader").count(), 2, "{}", server.log());
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs node 22 with oidc-provider and the MCP SDK"]
async fn an_mcp_server_is_listed_called_and_looked_up_with_the_scopes_for_each() {
    let oauth = client(&format!("{BY_POST}, list_scopes: [tools.list]"));
    let system = format!("mcp: '${{URL}}/mcp', oauth: {oauth}, lookup_oauth: {}", client(READER));
    let (env, server) = start(&[("tools", system)], "reader with things.read, listed with things.read").await;
    for (tool, scope) in
        [("write_tools", "things.write"), ("read_tools", "things.read"), ("look_up_tools", "things.read")]
    {
        let verdict = format!("post with {scope}, listed with tools.list");
        let expected = json!({"verdict": verdict, "echo": "[redacted] [redacted]"});
        assert_eq!(result(&env, tool).await, expected, "{}", server.log());
    }
}
