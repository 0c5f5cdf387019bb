//! Signed requests, checked by other people's code in `clients/verify_signatures.py`.

use std::fs;
use std::path::PathBuf;

use remit_types::outcome::State;

use super::{bundle, call, result};
use crate::support::clients::client_script;
use crate::support::command::ServerProcess;
use crate::support::test_env::TestEnvBuilder;
use crate::support::{Database, TestEnv, assert_state};

const SLACK: &str = "hash: sha256, message: 'v0:{timestamp}:{body}',
    headers: {X-Slack-Request-Timestamp: '{timestamp}', X-Slack-Signature: 'v0={signature|hex}'}";
const STANDARD_WEBHOOKS: &str = "key_encoding: base64, hash: sha256, message: '{header.webhook-id}.{timestamp}.{body}',
    headers: {webhook-signature: 'v1,{signature|base64}', webhook-id: '{nonce}', webhook-timestamp: '{timestamp}'}";
const OKX: &str = "hash: sha256, message: '{time}{method}{target}{body}',
    headers: {OK-ACCESS-SIGN: '{signature|base64}', OK-ACCESS-TIMESTAMP: '{time}',
              OK-ACCESS-PASSPHRASE: {file: '${FOLDER}/passphrase'}}";
const BINANCE: &str = "hash: sha256, message: '{query}{body}',
    query: {signature: '{signature|hex}', recvWindow: '5000', timestamp: '{timestamp_ms}'}";
const UK_OPEN_BANKING: &str = ", skip_empty_body: true,
    protected: {'http://openbanking.org.uk/iat': '{timestamp}', 'http://openbanking.org.uk/iss': org/app,
                'http://openbanking.org.uk/tan': openbanking.org.uk},
    critical: ['http://openbanking.org.uk/iat', 'http://openbanking.org.uk/iss', 'http://openbanking.org.uk/tan']";

/// Remit in front of the verifier.
struct Verified {
    env: TestEnv,
    verifier: ServerProcess,
    folder: PathBuf,
}

impl Verified {
    /// Each system has a name, the verifier's path for it, and its `sign`, which its lookups use too.
    async fn start(systems: &[(&str, String, String)]) -> Self {
        let mut builder = TestEnvBuilder::new(Database::Sqlite).await;
        let folder = builder.folder.path().to_owned();
        let mut script = client_script("verify_signatures.py", &[], &folder);
        script.env("AWS_EC2_METADATA_DISABLED", "true");
        let verifier = ServerProcess::start(script).await;
        builder.variables = vec![("FOLDER", folder.display().to_string()), ("REGION", "eu-west-2".to_owned())];
        let address = verifier.address();
        let systems = Vec::from_iter(systems.iter().map(|(name, path, sign)| {
            (*name, format!("http: 'http://{address}/{path}', sign: {sign}, lookup_sign: {sign}").replace('\n', ""))
        }));
        Self { env: builder.start(&bundle(&systems, "valid")).await, verifier, folder }
    }

    /// Asserts that a write, a read and a lookup pass, and gives the write as the system quoted it.
    async fn assert_valid(&self, system: &str) -> String {
        let mut echo = String::new();
        for tool in ["look_up", "read", "write"] {
            let result = result(&self.env, &format!("{tool}_{system}")).await;
            assert_eq!(result["verdict"], "valid", "{tool}_{system}: {result}\n{}", self.verifier.log());
            echo = result["echo"].as_str().unwrap().to_owned();
        }
        echo
    }

    /// The control, which also shows that the key is read at each use.
    async fn assert_refused_with_a_wrong(&self, key: &str, system: &str) {
        let file = self.folder.join(key);
        let right = fs::read(&file).unwrap();
        fs::copy(file.with_extension("wrong"), &file).unwrap();
        assert_state(&call(&self.env, &format!("write_{system}")).await, State::Rejected);
        fs::write(&file, "").unwrap();
        assert_state(&call(&self.env, &format!("write_{system}")).await, State::FailedBeforeEffect);
        fs::write(&file, right).unwrap();
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs python3 with the verifiers"]
async fn an_hmac_passes_as_slack_standard_webhooks_okx_and_binance_check_it() {
    let schemes = [
        ("slack", SLACK, &["x-slack-signature: v0=[redacted]\n"][..]),
        ("webhooks", STANDARD_WEBHOOKS, &["webhook-signature: v1,[redacted]\n"]),
        ("okx", OKX, &["ok-access-sign: [redacted]\n", "ok-access-passphrase: [redacted]\n"]),
        ("binance", BINANCE, &["&signature=[redacted]\n"]),
    ];
    let sign = |keys| format!("{{hmac: {{key: {{file: '${{FOLDER}}/shared'}}, {keys}}}}}");
    let remit = Verified::start(&schemes.map(|(name, keys, _)| (name, name.to_owned(), sign(keys)))).await;
    for (name, _, struck) in schemes {
        let echo = remit.assert_valid(name).await;
        assert!(struck.iter().all(|line| echo.contains(line)), "{echo}");
        remit.assert_refused_with_a_wrong("shared", name).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs python3 with the verifiers"]
async fn a_detached_jws_passes_jwcrypto_with_each_algorithm_and_form_of_key() {
    let cases = [
        ("rs256", "RS256", "rsa", "plain"),
        ("rs384", "RS384", "rsa.older", "plain"),
        ("rs512", "RS512", "rsa", "unencoded"),
        ("ps256", "PS256", "rsa", "open_banking"),
        ("ps384", "PS384", "rsa", "plain"),
        ("ps512", "PS512", "rsa", "plain"),
        ("es256", "ES256", "p256", "unencoded"),
        ("es256_sec1", "ES256", "p256.older", "plain"),
        ("es384_sec1", "ES384", "p384.older", "plain"),
        ("eddsa", "EdDSA", "ed25519", "plain"),
    ];
    let systems = cases.map(|(name, algorithm, key, variant)| {
        let more = match variant {
            "unencoded" => ", unencoded: true",
            "open_banking" => UK_OPEN_BANKING,
            _ => "",
        };
        let id = key.trim_end_matches(".older");
        let keys = format!("key: {{file: '${{FOLDER}}/{key}'}}, algorithm: {algorithm}, key_id: {id}{more}");
        (name, format!("jws/{algorithm}/{variant}"), format!("{{jws: {{header: X-JWS-Signature, {keys}}}}}"))
    });
    let remit = Verified::start(&systems).await;
    for (name, _, key, _) in cases {
        let echo = remit.assert_valid(name).await;
        assert!(echo.contains("x-jws-signature: [redacted]\n"), "{echo}");
        remit.assert_refused_with_a_wrong(key, name).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs python3 with the verifiers"]
async fn an_aws_signature_is_the_one_that_botocore_makes() {
    let system = |name, service: &str, more: &str| {
        let key = "region: '${REGION}', access_key_id: AKIDREMIT, secret_access_key: {file: '${FOLDER}/shared'}";
        (name, format!("aws/{service}"), format!("{{aws: {{service: {service}, {key}{more}}}}}"))
    };
    let s3 = system("s3", "s3", ", session_token: {file: '${FOLDER}/session'}");
    let remit = Verified::start(&[s3, system("gateway", "execute-api", "")]).await;

    let echo = remit.assert_valid("s3").await;
    assert!(echo.contains("x-amz-security-token: [redacted]\n") && echo.ends_with("\n[redacted]"), "{echo}");
    for name in ["s3", "gateway"] {
        assert!(remit.assert_valid(name).await.contains("Signature=[redacted]\n"));
        remit.assert_refused_with_a_wrong("shared", name).await;
    }
}
