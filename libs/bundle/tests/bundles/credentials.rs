//! How a system is reached and authenticated to: what `remit check` refuses, and what it warns of.

use remit_config::policy_file::Severity;

use crate::support::parts::BundleParts;
use crate::support::refund::bundle;

const CLIENT: &str = "token_url: 'https://id.example', grant: client_credentials, client_id: a";
const AWS: &str = "region: eu-west-2, service: s3, access_key_id: A, secret_access_key: {env: B}";

/// Each case is some keys to build a bundle from, and words of its diagnostic, or `""` if it must have none.
#[track_caller]
fn assert_cases(severity: Severity, build: impl Fn(&str) -> BundleParts, cases: &[(&str, &str)]) {
    for (keys, words) in cases {
        let found = build(keys).diagnostics(severity);
        let is_right = if words.is_empty() { found.is_empty() } else { found.iter().any(|text| text.contains(words)) };
        assert!(is_right, "`{keys}` should give `{words}`, and gave {found:#?}");
    }
}

fn system(keys: &str) -> BundleParts {
    bundle().system("other", &keys.replace("CLIENT", CLIENT).replace("AWS", AWS))
}

fn https(keys: &str) -> BundleParts {
    system(&format!("http: 'https://a.example', {keys}"))
}

fn hmac(keys: &str) -> BundleParts {
    https(&format!("sign: {{hmac: {{key: {{env: KEY}}, hash: sha256, {keys}}}}}"))
}

#[test]
fn a_credential_that_would_not_be_sent_is_refused() {
    assert_cases(
        Severity::Error,
        https,
        &[
            ("basic: {user: ana, password: {env: A}}, lookup_basic: {user: {file: key}}", ""),
            ("basic: {user: '', password: {env: A}}", ""),
            ("basic: {user: '${KEY}'}", "this login has no secret"),
            ("basic: {user: 'a:b', password: {env: A}}", "cannot have a colon"),
            ("basic: {user: $ACCOUNT, password: {env: A}}", "write `${ACCOUNT}`"),
            ("basic: {user: ana, password: hunter2}", "expected a map"),
            ("basic: {user: {env: A}}, bearer: {env: B}", "two credentials would set the header `authorization`"),
            ("basic: {user: {env: A}}, bearer: {env: B}, auth_header: X-Key", ""),
            ("basic: {user: {env: A}}, lookup_bearer: {env: B}", ""),
            ("lookup_basic: {user: {env: A}}, lookup_sign: {aws: {AWS}}", "two credentials"),
            ("basic: {user: {env: A}}, auth_header: X-Key", "no token to put in this header"),
            ("sign: {aws: {AWS}}, headers: {X-Amz-Date: today}", "cannot be set"),
            ("sign: {aws: {AWS}}, guard: bank", "a guard takes a permit"),
            ("sign: {aws: {AWS}}, protobuf: api.pb", "cannot be signed"),
            ("sign: {}", "signed in one way"),
            (
                "sign: {aws: {region: EU West, service: s3, access_key_id: A, secret_access_key: {env: B}}}",
                "not a region",
            ),
        ],
    );
    assert_cases(
        Severity::Error,
        system,
        &[
            ("mcp: 'https://a.example', sign: {aws: {AWS}}, lookup_basic: {user: {env: A}}", ""),
            ("command: [server], basic: {user: {env: A}}", "for an HTTP system"),
            ("command: [server], oauth: {CLIENT}", "for an HTTP system"),
            ("sql: 'sqlite:/a.db', lookup_sign: {aws: {AWS}}", "for an HTTP system"),
            ("sql: 'sqlite:/a.db', proxy: 'http://proxy'", "for an HTTP system"),
        ],
    );
}

#[test]
fn a_signature_that_no_system_could_check_is_refused() {
    assert_cases(
        Severity::Error,
        |message| hmac(&format!("message: '{message}', headers: {{X-Sig: '{{signature|hex}}'}}")),
        &[
            ("{method} {body | sha256 | hex | upper} {header.Content-Type} {{é}} $$ ${ACCOUNT}", ""),
            ("{methd}", "did you mean `method`?"),
            ("{body|md5}", "unknown step `md5`"),
            ("{body", "no partner"),
            ("${body}", "write `{body}`"),
            ("$method$body", "write `{method}`"),
            (r"{method}\n{body}", "double quotes"),
            ("{signature|hex}", "cannot cover itself"),
            ("{header.X-Sig}", "cannot cover itself"),
            ("body", "the same signature"),
        ],
    );
    assert_cases(
        Severity::Error,
        |keys| hmac(&format!("message: '{{body}}', {keys}")),
        &[
            ("headers: {Authorization: 'HMAC ${ID}:{signature|base64}', X-Key: {env: ID}}", ""),
            ("query: {sig: '{signature|base64url}'}", ""),
            ("headers: {X-Time: '{time}'}", "never sent"),
            ("headers: {X-Sig: '{signature}'}", "raw bytes"),
            ("headers: {X-Sig: '{signature|hex|sha256|upper}'}", "raw bytes"),
            ("headers: {X-Sig: '{signature|hex}', x-sig: a}", "is repeated"),
            ("headers: {Host: '{signature|hex}'}", "cannot be set"),
            ("headers: {X-Sig: '{signature|hex}', X-Key: {env: KEY}}", "send the key that signs"),
            ("headers: {X-Sig: '{signature|hex}', X-Key: '${KEY}'}", "send the key that signs"),
        ],
    );
    assert_cases(
        Severity::Error,
        |keys| https(&format!("sign: {{jws: {{key: {{file: key.pem}}, header: X-Sig, {keys}}}}}")),
        &[
            ("algorithm: EdDSA, key_id: {file: id}, protected: {iat: '{timestamp}'}, critical: [iat]", ""),
            ("algorithm: none", "unknown value `none`"),
            ("algorithm: PS256, protected: {b64: 'false'}", "use `unencoded`"),
            ("algorithm: PS256, critical: [iat]", "cannot be listed here"),
            ("algorithm: PS256, protected: {a: '{signature|hex}'}", "cannot cover itself"),
        ],
    );
    let unsent = "message: '{nonce}{body}', headers: {X-Sig: '{signature|hex}', X-Time: '{time}'}";
    assert_cases(Severity::Warning, hmac, &[(unsent, "signed, and never sent")]);
}

#[test]
fn an_oauth_client_has_one_proof_and_the_scopes_for_its_use() {
    assert_cases(
        Severity::Error,
        https,
        &[
            ("oauth: {CLIENT, private_key_jwt: {key: {file: a}, algorithm: RS256}, resource: none, audience: a}", ""),
            ("oauth: {CLIENT, client_secret: {env: A}, client_secret_post: {env: A}}", "in one way"),
            ("oauth: {CLIENT, client_secret: {env: A}, scopes: [a]}", "the scopes of its grant"),
            ("oauth: {CLIENT, client_secret: {env: A}, list_scopes: [a]}", "of an MCP server"),
            ("lookup_oauth: {CLIENT, client_secret: {env: A}, scopes: [a]}, auth_header: X-Key", ""),
            ("lookup_oauth: {CLIENT, client_secret: {env: A}}", "has no `scopes`"),
            ("lookup_oauth: {CLIENT, client_secret: {env: A}, scopes: [a b]}", "not one scope"),
            (
                "lookup_oauth: {CLIENT, client_secret: {env: A}, scopes: [a]}, lookup_bearer: {env: B}",
                "by `lookup_oauth`",
            ),
            ("lookup_oauth: {CLIENT, scopes: [a]}, tls: {identity: svid}", "lookup_identity: svid"),
            (
                "lookup_oauth: {token_url: 'https://a', grant: token_exchange, client_id: a, scopes: [a]}, guard: bank",
                "cannot exchange",
            ),
        ],
    );
    assert_cases(
        Severity::Error,
        |keys| system(&format!("mcp: 'https://a.example', oauth: {{CLIENT, client_secret: {{env: A}}{keys}}}")),
        &[(", list_scopes: [a]", ""), ("", "has no `list_scopes`")],
    );
}

#[test]
fn lookups_that_could_write_draw_a_warning() {
    let shared = "a credential that can write";
    assert_cases(
        Severity::Warning,
        https,
        &[
            ("bearer: {env: A}, lookup_basic: {user: {env: A}}", shared),
            ("sign: {aws: {AWS}}, lookup_sign: {aws: {AWS}}", shared),
            (
                "oauth: {CLIENT, client_secret: {env: A}}, lookup_oauth: {CLIENT, client_secret: {env: B}, scopes: [a]}",
                shared,
            ),
            ("basic: {user: {env: A}, password: {env: X}}, lookup_basic: {user: {env: B}, password: {env: X}}", ""),
        ],
    );
}

#[test]
fn plain_http_a_proxy_and_more_authorities_are_each_asked_for() {
    assert_cases(
        Severity::Error,
        system,
        &[
            ("http: 'http://desk.shop.svc'", "`plain_http: true`"),
            ("http: 'http://desk.shop.svc', plain_http: true", ""),
            ("http: 'https://a.example', plain_http: true", "only `https://` addresses"),
            ("http: 'http://localhost', proxy: 'http://proxy:3128'", "its proxy could read"),
            ("http: 'http://desk', plain_http: true, tls: {extra_ca: a.pem}", "need an `https://`"),
        ],
    );
    let local = "token_url: 'http://localhost', grant: client_credentials, client_id: a, client_secret: {env: A}";
    assert_cases(
        Severity::Error,
        |keys| https(&keys.replace("LOCAL", local)),
        &[
            ("proxy: '${HTTPS_PROXY}', tls: {extra_ca: a.pem}", ""),
            ("proxy: {url: 'https://proxy', extra_ca: a.pem, basic: {user: a, password: {env: A}}}", ""),
            ("proxy: 'http://a:b@proxy'", "holds a credential"),
            ("proxy: 'socks5://proxy'", "it is not a URL such as"),
            ("proxy: 'proxy:3128'", "it is not a URL such as"),
            ("proxy: {url: 'http://proxy', ca: a.pem}", "need an `https://`"),
            ("tls: {ca: a.pem, extra_ca: b.pem}", "leaves no other authority trusted"),
            ("proxy: 'http://proxy', oauth: {LOCAL}", "its proxy could read"),
            ("proxy: 'http://proxy', oauth: {LOCAL, proxy: none}", ""),
        ],
    );
}
