//! Access tokens, by client credentials (RFC 6749) or token exchange (RFC 8693), for one resource (RFC 8707).

use std::time::{Duration, Instant};

use http::StatusCode;
use remit_config::system::OauthClient;
use remit_identity::oauth::{ClientAuth, TokenGrant, token_request};
use remit_types::endpoint_url::parse_endpoint_url;
use remit_types::json::Json;
use remit_types::limits;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::body::BodyReader;
use super::client_set::ClientSet;
use super::error::AccessTokenError;
use super::send::send_once;
use crate::auth::RequestAuth;
use crate::environment::{Environment, expand};
use crate::reply_reader::ReplyReader;
use crate::secret::RotatingSecret;
use crate::setup_error::SettingError;
use crate::time_limits::TimeLimits;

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
    secret: Option<RotatingSecret>,
    resource: String,
    uses_token_exchange: bool,
}

impl TokenClient {
    /// `resource` stands unless the bundle names another.
    pub(super) fn new(
        client: &OauthClient,
        resource: &str,
        environment: Environment<'_>,
    ) -> Result<Self, SettingError> {
        let url = parse_endpoint_url(&expand(&client.token_url, environment)?);
        Ok(Self {
            url: url.map_err(SettingError::TokenUrl)?,
            id: expand(&client.id, environment)?,
            secret: client.secret.as_ref().map(|secret| RotatingSecret::new(secret, environment)).transpose()?,
            resource: client.resource.as_ref().map_or(Ok(resource.to_owned()), |named| expand(named, environment))?,
            uses_token_exchange: client.uses_token_exchange,
        })
    }

    pub(super) async fn token(
        &self,
        clients: &ClientSet,
        auth: &dyn RequestAuth,
        time: TimeLimits,
    ) -> Result<SecretString, AccessTokenError> {
        let scope = auth.rights().scope();
        let asked_at = Instant::now();
        if scope.is_empty() {
            return Err(AccessTokenError::NoScope);
        }
        if let Some(token) = clients.tokens.get(&scope, asked_at) {
            return Ok(token);
        }

        let answer = self.request_token(clients, &scope, auth, time).await?;
        let field = |name| answer.get(name).and_then(Json::as_text);

        // A server that names no scope has given the one that was asked for.
        let is_granted = |given: &str| given.split_whitespace().all(|name| auth.rights().scopes.contains(name));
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

        // An exchanged token names one task's parties, so no other request may use it.
        if !self.uses_token_exchange
            && let Some(seconds) = field("expires_in").and_then(|text| text.parse().ok())
        {
            let reuse = (Duration::from_secs(seconds) / 2).min(limits::OAUTH_TOKEN_REUSE.duration());
            clients.tokens.insert(scope, token.clone(), asked_at + reuse);
        }
        Ok(token)
    }

    /// Asks the server for a token, and returns its answer.
    async fn request_token(
        &self,
        clients: &ClientSet,
        scope: &str,
        auth: &dyn RequestAuth,
        time: TimeLimits,
    ) -> Result<Json, AccessTokenError> {
        let client = clients.token_server.as_ref().ok_or(AccessTokenError::NotSetUp)?;
        let secret = self.secret.as_ref().map(RotatingSecret::current).transpose();
        let secret = secret.map_err(|_| AccessTokenError::UnreadableSecret)?;
        let client_auth = ClientAuth { id: &self.id, secret: secret.as_ref().map(|secret| secret.expose_secret()) };
        let resource = &self.resource;
        let request = if self.uses_token_exchange {
            let [subject, actor] = auth.exchange_tokens(self.url.as_str());
            let grant = TokenGrant::TokenExchange { scope, resource, subject_token: &subject, actor_token: &actor };
            token_request(&self.url, client_auth, grant)
        } else {
            token_request(&self.url, client_auth, TokenGrant::ClientCredentials { scope, resource })
        };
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
