//! Logging in and out: at the bundle's OpenID provider, or by a one-time link.
//!
//! The nonce of a login is the digest of a new key, so the ID token names that key.

use std::fmt::Display;

use axum::extract::{Form, Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use maud::html;
use remit_config::login::LoginProvider;
use remit_evidence::person::PersonKey;
use remit_identity::oauth::{ClientAuth, ClientCredential, TokenGrant};
use remit_identity::openid::jwt::unverified_claim;
use remit_identity::openid::provider::{AuthorizationRequest, OpenIdProvider};
use remit_service::random::random_bytes;
use remit_types::clock::Clock;
use remit_types::digest::Digest;
use remit_types::limits;
use remit_types::people::Login;
use remit_types::time::{Period, Timestamp};
use serde::{Deserialize, Serialize};
use url::Url;

use crate::cookies::CookieValue;
use crate::error::{PageError, PageResult};
use crate::state::{Console, ConsoleState};
use crate::view::bare_page;
use crate::visitor::{BrowserSession, Visitor};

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
pub(crate) struct LinkQuery {
    code: Digest,
}

impl CookieValue for LoginAttempt {
    const NAME: &str = "login";
}

pub(crate) async fn begin(State(console): ConsoleState, Query(LoginQuery { next }): Query<LoginQuery>) -> PageResult {
    // A page of another origin would make this an open redirect.
    let own_page = console.url.join(&next).ok().filter(|url| url.origin() == console.url.origin());
    let attempt = LoginAttempt::new(Destination::Page(own_page.unwrap_or(console.url.clone()).into()));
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

/// Where the provider sends the browser back to.
pub(crate) async fn finish(
    State(console): ConsoleState,
    headers: HeaderMap,
    Query(reply): Query<CallbackQuery>,
) -> PageResult {
    let refuse = |why: String| PageError::new(StatusCode::UNAUTHORIZED, why);
    let stale = || refuse("This login is too old, or began in another tab. Start again".into());
    let attempt = console.read_cookie::<LoginAttempt>(&headers).ok_or_else(stale)?;
    // Otherwise another site could log this browser in as somebody else.
    if reply.state != Some(attempt.derive("state")) {
        return Err(stale());
    }
    let code =
        reply.code.ok_or_else(|| refuse(format!("The provider answered: {}", reply.error.unwrap_or_default())))?;

    let token = attempt.redeem(&console, &code).await?;
    if token.len() > limits::ID_TOKEN_BYTES {
        return Err(refuse("The ID token is too large. Have the provider list only the groups that Remit uses".into()));
    }
    let expiry_seconds = unverified_claim(&token, "exp").and_then(|expiry| expiry.as_i64()).unwrap_or_default();
    if Timestamp::from_millis(expiry_seconds.saturating_mul(1_000)) + limits::CLOCK_SKEW < Clock::system_now() {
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

pub(crate) async fn with_link(State(console): ConsoleState, Query(LinkQuery { code }): Query<LinkQuery>) -> PageResult {
    let links = console.links.as_ref().ok_or_else(PageError::not_found)?;
    let spent = "This link has been used, or is too old. `remit link --as NAME` makes another";
    let id = links.begin(&code).ok_or_else(|| PageError::new(StatusCode::UNAUTHORIZED, spent))?;
    Ok((console.set_cookie(&BrowserSession::Link(id), limits::LOGIN_LIFETIME), Redirect::to("/")).into_response())
}

pub(crate) async fn log_out(State(console): ConsoleState, headers: HeaderMap) -> Response {
    if let Some(BrowserSession::Link(id)) = console.read_cookie(&headers)
        && let Some(links) = &console.links
    {
        links.end(&id);
    }
    let body = html! { p { a href="/" { "Log in again" } } };
    (console.clear_cookie::<BrowserSession>(), bare_page("You have logged out", &body)).into_response()
}

impl LoginAttempt {
    fn new(next: Destination) -> Self {
        Self { seed: Digest(random_bytes()), next }
    }

    /// The state, the PKCE verifier and the key all come from the one seed, so the cookie holds only that.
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
        let request = AuthorizationRequest {
            client_id: &provider.client_id,
            redirect_uri: &redirect_uri(console),
            scopes: &provider.scopes,
            state: &self.derive("state").to_string(),
            nonce: &nonce,
            code_verifier: &self.derive("verifier").to_string(),
        };
        let discovered = OpenIdProvider::discover(&provider.issuer).await.map_err(provider_failed)?;
        discovered.authorization_url(&request).map_err(provider_failed)
    }

    /// Exchanges `code` for an ID token. The services verify that, and the console does not.
    async fn redeem(&self, console: &Console, code: &str) -> PageResult<String> {
        let provider = provider(console)?;
        let discovered = OpenIdProvider::discover(&provider.issuer).await.map_err(provider_failed)?;
        let secret = console.client_secret.as_ref().map(|read| read()).transpose().map_err(provider_failed)?;
        let credential = secret.as_deref().map_or(ClientCredential::None, ClientCredential::SecretBasic);
        let client = ClientAuth { id: &provider.client_id, credential };
        let grant = TokenGrant::AuthorizationCode {
            code,
            code_verifier: &self.derive("verifier").to_string(),
            redirect_uri: &redirect_uri(console),
        };
        discovered.fetch_id_token(client, grant).await.map_err(provider_failed)
    }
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

fn provider_failed(error: impl Display) -> PageError {
    tracing::warn!(%error, "the login provider failed");
    PageError::new(StatusCode::BAD_GATEWAY, "The login provider failed. If that lasts, the console's log has the cause")
}
