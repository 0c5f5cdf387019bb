//! HTTP Basic authentication.

use std::fs;
use std::sync::{Arc, Mutex};

use axum::http::HeaderMap;
use base64::prelude::{BASE64_STANDARD, Engine};
use remit_types::outcome::State;
use serde_json::json;

use super::{bundle, call, result};
use crate::support::test_env::TestEnvBuilder;
use crate::support::{Database, assert_state, serve_http};

#[tokio::test(flavor = "multi_thread")]
async fn a_login_is_sent_as_its_files_now_have_it_and_struck_from_the_reply() {
    let logins = Arc::new(Mutex::new(Vec::new()));
    let seen = logins.clone();
    let echo = async move |headers: HeaderMap| {
        let encoded = headers["authorization"].to_str().unwrap().strip_prefix("Basic ").unwrap();
        let login = String::from_utf8(BASE64_STANDARD.decode(encoded).unwrap()).unwrap();
        seen.lock().unwrap().push(login.clone());
        axum::Json(json!({"verdict": "valid", "echo": format!("{encoded} {login}")}))
    };
    let address = serve_http(axum::Router::new().fallback(echo)).await;
    let mut builder = TestEnvBuilder::new(Database::Sqlite).await;
    let file = builder.folder.path().join("secret");
    fs::write(&file, "first: pässword\n").unwrap();
    builder.variables = vec![("FILE", file.display().to_string()), ("KEY", "sk_read_only".to_owned())];
    let keys = "basic: {user: account-1234, password: {file: '${FILE}'}}, lookup_basic: {user: {env: KEY}}";
    let systems = [
        ("named", format!("http: 'http://{address}', {keys}")),
        ("keyed", format!("http: 'http://{address}', basic: {{user: {{env: KEY}}}}")),
    ];
    let env = builder.start(&bundle(&systems, "valid")).await;
    let sent = || std::mem::take(&mut *logins.lock().unwrap());

    assert_eq!(result(&env, "write_named").await["echo"], "[redacted] account-1234:[redacted]");
    assert_eq!(result(&env, "write_keyed").await["echo"], "[redacted] [redacted]:");
    assert_eq!(sent(), ["account-1234:first: pässword", "sk_read_only:"]);

    fs::write(&file, "second password").unwrap();
    assert_state(&call(&env, "look_up_named").await, State::Committed);
    assert_eq!(sent(), ["sk_read_only:", "sk_read_only:", "account-1234:second password"]);

    fs::remove_file(&file).unwrap();
    assert_state(&call(&env, "write_named").await, State::FailedBeforeEffect);
    assert_eq!(sent(), [""; 0]);
}
