//! Access tokens, by client credentials (RFC 6749) or token exchange (RFC 8693).

use std::collections::{BTreeSet, VecDeque};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use http::StatusCode;
use remit_config::credentials::{OauthClient, OauthResource};
use remit_identity::oauth::{ClientAuth, TokenGrant, TokenTarget, token_request};
use remit_types::endpoint_url::PlainHttp;
use remit_types::json::Json;
use remit_types::limits;
use secrecy::SecretString;
use tokio::time::timeout_at;
use url::Url;

use super::body::BodyReader;
use super::client_auth::ClientAuthenticator;
use super::client_set::ClientSet;
use super::error::AccessTokenError;
use super::send::send_once;
use crate::auth::RequestAuth;
use crate::environment::{Environment, expand};
use crate::lock;
use crate::reply_reader::ReplyReader;
use crate::setup_error::SettingError;
use crate::time_limits::TimeLimits;

/// How many of the client's own tokens are struck from the replies to requests that did not carry them.
const REMEMBERED_TOKENS: usize = 8;

/// The only words of a server's refusal that are passed on.
const ERRORS: [&str; 7] = [
    "invalid_client",
    "invalid_grant",
    "invalid_request",
    "invalid_scope",
    "invalid_target",
    "unauthorized_client",
    "unsupported_grant_type",
];

/// Gets access tokens from one system's OAuth server.
#[derive(Debug)]
pub(super) struct TokenClient {
    pub(super) url: Url,
    id: String,
    authenticator: ClientAuthenticator,
    resource: Option<String>,
    audience: Option<String>,
    own_scopes: BTreeSet<String>,
    uses_token_exchange: bool,
    /// Held while a token with `own_scopes` is fetched, so that the lookups of one decision share it.
    fetching_own: tokio::sync::Mutex<()>,
    /// An MCP server may keep the token that listed its tools, and quote it in the result of a call.
    recent_tokens: Mutex<VecDeque<SecretString>>,
}

impl TokenClient {
    /// `address` is the resource unless the bundle says otherwise.
    pub(super) fn new(
        client: &OauthClient,
        address: &str,
        allows_plain_http: bool,
        environment: Environment<'_>,
    ) -> Result<Self, SettingError> {
        let plain_http = PlainHttp::of_system(allows_plain_http, client.proxy.is_some());
        let url = plain_http.parse_endpoint_url(&expand(&client.token_url, environment)?);
        let url = url.map_err(SettingError::TokenUrl)?;
        let resource = match &client.resource {
            OauthResource::Address => Some(address.to_owned()),
            OauthResource::Named(named) => Some(expand(named, environment)?),
            OauthResource::Omitted => None,
        };
        Ok(Self {
            id: expand(&client.id, environment)?,
            authenticator: ClientAuthenticator::new(&client.proof, &url, environment)?,
            url,
            resource,
            audience: client.audience.as_ref().map(|named| expand(named, environment)).transpose()?,
            own_scopes: client.own_scopes.clone(),
            uses_token_exchange: client.uses_token_exchange,
            fetching_own: Default::default(),
            recent_tokens: Mutex::default(),
        })
    }

    /// A token with the scopes of an action's grant.
    pub(super) async fn token_for_grant(
        &self,
        clients: &ClientSet,
        auth: &dyn RequestAuth,
        time: TimeLimits,
    ) -> Result<SecretString, AccessTokenError> {
        let parties = if self.uses_token_exchange { Some(auth) } else { None };
        self.token(clients, &auth.rights().scopes, parties, time).await
    }

    /// A token for the client itself, with the scopes that the bundle gives it for lookups or for listing tools.
    pub(super) async fn own_token(
        &self,
        clients: &ClientSet,
        time: TimeLimits,
    ) -> Result<SecretString, AccessTokenError> {
        let turn = self.fetching_own.try_lock();
        if turn.is_err() {
            // If that fetch fails, each then tries for itself, and none waits out a second timeout.
            drop(timeout_at(time.with_timeout(limits::OAUTH_TIMEOUT).send_by(), self.fetching_own.lock()).await);
        }
        self.token(clients, &self.own_scopes, None, time).await
    }

    pub(super) fn recent_secrets(&self) -> Vec<SecretString> {
        let mut secrets = self.authenticator.recent_secrets();
        secrets.extend(lock(&self.recent_tokens).iter().cloned());
        secrets
    }

    /// With `parties` it is an exchange. That token names one task's parties, so it is never kept or shared.
    async fn token(
        &self,
        clients: &ClientSet,
        scopes: &BTreeSet<String>,
        parties: Option<&dyn RequestAuth>,
        time: TimeLimits,
    ) -> Result<SecretString, AccessTokenError> {
        let scope = Vec::from_iter(scopes.iter().map(String::as_str)).join(" ");
        let asked_at = Instant::now();
        if scope.is_empty() {
            return Err(AccessTokenError::NoScope);
        }
        if parties.is_none()
            && let Some(token) = clients.tokens.get(&scope, asked_at)
        {
            return Ok(token);
        }

        let answer = self.request_token(clients, &scope, parties, time).await?;
        let field = |name| answer.get(name).and_then(Json::as_text);

        // A server that names no scope has given the one that was asked for.
        let is_granted = |given: &str| given.split_whitespace().all(|name| scopes.contains(name));
        if let Some(given) = answer.get("scope")
            && *given != Json::Null
            && !given.as_text().is_some_and(is_granted)
        {
            tracing::warn!(asked = scope, %given, "turn off the scopes that this server adds, or grant them");
            return Err(AccessTokenError::WiderScope);
        }

        let token = SecretString::from(field("access_token").ok_or(AccessTokenError::NoBearerToken)?);
        if !field("token_type").is_some_and(|kind| kind.eq_ignore_ascii_case("bearer")) {
            return Err(AccessTokenError::NoBearerToken);
        }

        if parties.is_none() {
            self.remember(token.clone());
            if let Some(seconds) = field("expires_in").and_then(|text| text.parse().ok()) {
                let reuse = (Duration::from_secs(seconds) / 2).min(limits::OAUTH_TOKEN_REUSE.duration());
                clients.tokens.insert(scope, token.clone(), asked_at + reuse);
            }
        }
        Ok(token)
    }

    fn remember(&self, token: SecretString) {
        let mut recent = lock(&self.recent_tokens);
        recent.push_front(token);
        recent.truncate(REMEMBERED_TOKENS);
    }

    /// Asks the server for a token, and returns its answer.
    async fn request_token(
        &self,
        clients: &ClientSet,
        scope: &str,
        parties: Option<&dyn RequestAuth>,
        time: TimeLimits,
    ) -> Result<Json, AccessTokenError> {
        let client = clients.token_server.as_ref().ok_or(AccessTokenError::NotSetUp)?;
        let proof = self.authenticator.proof(&self.id)?;
        let client_auth = ClientAuth { id: &self.id, credential: self.authenticator.credential(&proof) };
        let target = TokenTarget { scope, resource: self.resource.as_deref(), audience: self.audience.as_deref() };
        let tokens = parties.map(|auth| auth.exchange_tokens(self.url.as_str()));
        let grant = match &tokens {
            Some([subject_token, actor_token]) => TokenGrant::TokenExchange { target, subject_token, actor_token },
            None => TokenGrant::ClientCredentials(target),
        };
        let request = token_request(&self.url, client_auth, grant);
        let request = request.map_err(|_| AccessTokenError::InvalidAddress)?.map(Into::into);

        let response = send_once(client, request, time.with_timeout(limits::OAUTH_TIMEOUT));
        let response = response.await.map_err(|_| AccessTokenError::Unreachable)?;
        let status = response.status();
        let text = BodyReader::new(response, &ReplyReader::unmetered(), limits::RECORD_BYTES, 1)
            .text()
            .await
            .unwrap_or_default();
        let answer = Json::parse(&text).unwrap_or(Json::Null);
        if status == StatusCode::OK {
            return Ok(answer);
        }
        let error = answer.get("error").and_then(Json::as_text);
        match ERRORS.into_iter().find(|code| error == Some(*code)) {
            Some(code) => Err(AccessTokenError::Refused(code)),
            None => Err(AccessTokenError::Status(status.as_u16())),
        }
    }
}
