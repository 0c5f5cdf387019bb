//! OpenID Connect's code flow, with PKCE. The nonce is the digest of a new key, so the ID token names that key.

use axum::extract::{Form, Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use maud::html;
use remit_config::login::LoginProvider;
use remit_config::system::parse_endpoint_url;
use remit_evidence::person::PersonKey;
use remit_service::clock::Clock;
use remit_service::openid::http::{ProviderError, fetch_json, provider_client};
use remit_service::openid::issuer::ProviderMetadata;
use remit_service::random::random_bytes;
use remit_types::digest::Digest;
use remit_types::limits;
use remit_types::people::Login;
use remit_types::time::{Period, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest as _, Sha256};
use url::Url;
use url::form_urlencoded::byte_serialize;

use crate::cookies::CookieValue;
use crate::error::{PageError, PageResult};
use crate::view::bare_page;
use crate::visitor::{BrowserSession, Visitor};
use crate::{Console, ConsoleState};

const TIME_TO_LOG_IN: Period = Period::minutes(15);

/// A login that has begun.
#[derive(Serialize, Deserialize)]
struct LoginAttempt {
    seed: Digest,
    next: Destination,
}

#[derive(Serialize, Deserialize)]
enum Destination {
    Page(String),
    Command(CommandLogin),
}

/// A `remit login` that waits on its own machine.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct CommandLogin {
    nonce: Digest,
    port: u16,
}

#[derive(Deserialize)]
pub(crate) struct LoginQuery {
    #[serde(default)]
    next: String,
}

#[derive(Deserialize)]
pub(crate) struct CallbackQuery {
    state: Option<Digest>,
    code: Option<String>,
    error: Option<String>,
}

#[derive(Deserialize)]
struct IdTokenResponse {
    id_token: String,
}

impl CookieValue for LoginAttempt {
    const NAME: &str = "login";
}

pub(crate) async fn begin(State(console): ConsoleState, Query(LoginQuery { next }): Query<LoginQuery>) -> PageResult {
    let own = console.url.join(&next).ok().filter(|url| url.origin() == console.url.origin());
    let attempt = LoginAttempt::new(Destination::Page(own.unwrap_or(console.url.clone()).into()));
    let address = attempt.authorization_url(&console).await?;
    Ok((console.set_cookie(&attempt, TIME_TO_LOG_IN), Redirect::to(address.as_str())).into_response())
}

/// It asks first, or any program on the visitor's machine could get itself a login.
pub(crate) async fn confirm_command(Query(CommandLogin { nonce, port }): Query<CommandLogin>) -> Response {
    let body = html! {
        p { "Go on only if you have just run " code { "remit login" } ", and it shows " strong { (format!("{nonce:.8}")) } "." }
        form method="post" action="/login/command" {
            input type="hidden" name="nonce" value=(nonce);
            input type="hidden" name="port" value=(port);
            button.primary { "Log the command in" }
        }
    };
    bare_page("Let the command act as you?", &body).into_response()
}

pub(crate) async fn begin_for_command(State(console): ConsoleState, Form(command): Form<CommandLogin>) -> PageResult {
    let attempt = LoginAttempt::new(Destination::Command(command));
    let address = attempt.authorization_url(&console).await?;
    // `form-action` forbids a redirect to another site.
    let onward = [("refresh", format!("0; url={address}"))];
    let body = html! { a href=(address) { "Go on" } };
    Ok((console.set_cookie(&attempt, TIME_TO_LOG_IN), onward, bare_page("Logging in", &body)).into_response())
}

pub(crate) async fn finish(
    State(console): ConsoleState,
    headers: HeaderMap,
    Query(reply): Query<CallbackQuery>,
) -> PageResult {
    let refuse = |why: String| PageError::new(StatusCode::UNAUTHORIZED, why);
    let attempt =
        console.read_cookie::<LoginAttempt>(&headers).filter(|attempt| reply.state == Some(attempt.derive("state")));
    let attempt =
        attempt.ok_or_else(|| refuse("This login is too old, or began in another tab. Start again".into()))?;
    let code =
        reply.code.ok_or_else(|| refuse(format!("The provider answered: {}", reply.error.unwrap_or_default())))?;
    let token = attempt.redeem(&console, provider(&console)?, &code).await.map_err(provider_failed)?;
    if token.len() > limits::ID_TOKEN_BYTES {
        return Err(refuse("The ID token is too large. Have the provider list only the groups that Remit uses".into()));
    }
    let ends =
        unverified_claim(&token, "exp").and_then(|expiry| expiry.as_i64()).unwrap_or_default().saturating_mul(1_000);
    if Timestamp::from_millis(ends) + limits::CLOCK_SKEW < Clock::system().now() {
        return Err(refuse("The provider gave an ID token that has expired. Check its clock".into()));
    }
    let done = console.clear_cookie::<LoginAttempt>();
    match attempt.next {
        Destination::Page(ref page) => {
            let session = BrowserSession::Login { seed: attempt.derive("key"), token };
            Visitor::from_session(&console, &session).await?;
            Ok((done, console.set_cookie(&session, provider(&console)?.lifetime), Redirect::to(page)).into_response())
        }
        Destination::Command(CommandLogin { nonce, port }) => {
            let query = [("nonce", &nonce.to_string()), ("token", &token), ("deployment", &console.deployment)];
            let address =
                Url::parse_with_params(&format!("http://127.0.0.1:{port}/"), query).map_err(PageError::malformed)?;
            Ok((done, Redirect::to(address.as_str())).into_response())
        }
    }
}

pub(crate) async fn log_out(State(console): ConsoleState, headers: HeaderMap) -> Response {
    if let (Some(BrowserSession::Link(id)), Some(links)) = (console.read_cookie(&headers), &console.links) {
        links.end(&id);
    }
    let body = html! { p { a href="/" { "Log in again" } } };
    (console.clear_cookie::<BrowserSession>(), bare_page("You have logged out", &body)).into_response()
}

impl LoginAttempt {
    fn new(next: Destination) -> Self {
        Self { seed: Digest(random_bytes()), next }
    }

    fn derive(&self, purpose: &str) -> Digest {
        Digest::of("login-attempt", [purpose.as_bytes(), &self.seed.0])
    }

    async fn authorization_url(&self, console: &Console) -> PageResult<Url> {
        let provider = provider(console)?;
        let nonce = match self.next {
            Destination::Command(command) => command.nonce.to_string(),
            Destination::Page(_) => {
                Login::nonce_for(&PersonKey::from_seed(&self.derive("key").0).public().map_err(PageError::malformed)?)
            }
        };
        let discover = async {
            let found = ProviderMetadata::discover(&provider.issuer, &provider_client(&provider.issuer)?).await?;
            Ok(parse_endpoint_url(&found.authorization_endpoint)?)
        };
        let mut address: Url = discover.await.map_err(provider_failed)?;
        address.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", &provider.client_id),
            ("redirect_uri", &redirect_uri(console)),
            ("scope", &[&["openid".to_owned()], &provider.scopes[..]].concat().join(" ")),
            ("state", &self.derive("state").to_string()),
            ("nonce", &nonce),
            ("code_challenge", &BASE64.encode(Sha256::digest(self.derive("verifier").to_string()))),
            ("code_challenge_method", "S256"),
        ]);
        Ok(address)
    }

    async fn redeem(&self, console: &Console, provider: &LoginProvider, code: &str) -> Result<String, ProviderError> {
        let client = provider_client(&provider.issuer)?;
        let address = parse_endpoint_url(&ProviderMetadata::discover(&provider.issuer, &client).await?.token_endpoint)?;
        let mut request = client.post(address);
        let verifier = self.derive("verifier").to_string();
        let back = redirect_uri(console);
        let mut form = vec![
            ("grant_type", "authorization_code"),
            ("code", code),
            ("code_verifier", &verifier),
            ("redirect_uri", &back),
        ];
        // RFC 6749 has both form-encoded first.
        let encode = |text: &str| String::from_iter(byte_serialize(text.as_bytes()));
        match &console.client_secret {
            Some(reveal) => request = request.basic_auth(encode(&provider.client_id), Some(encode(&reveal()?))),
            None => form.push(("client_id", &provider.client_id)),
        }
        let body = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish();
        let IdTokenResponse { id_token } =
            fetch_json(request.header("content-type", "application/x-www-form-urlencoded").body(body)).await?;
        Ok(id_token)
    }
}

/// It does not verify the token. The services do.
pub(crate) fn unverified_claim(token: &str, name: &str) -> Option<Value> {
    let claims: Value = serde_json::from_slice(&BASE64.decode(token.split('.').nth(1)?).ok()?).ok()?;
    claims.get(name).cloned()
}

fn redirect_uri(console: &Console) -> String {
    format!("{}login/done", console.url)
}

fn provider(console: &Console) -> PageResult<&LoginProvider> {
    let advice = match console.links {
        Some(_) => "Run `remit link --as NAME`, with a name from `people`, and open the address that it prints",
        None => "This deployment has no `login` in its remit.yaml. Ask whoever runs it",
    };
    console.bundle.login.as_ref().ok_or_else(|| PageError::new(StatusCode::UNAUTHORIZED, advice))
}

fn provider_failed(error: ProviderError) -> PageError {
    tracing::warn!(%error, "the login provider failed");
    PageError::new(StatusCode::BAD_GATEWAY, "The login provider failed. If that lasts, the console's log has the cause")
}
