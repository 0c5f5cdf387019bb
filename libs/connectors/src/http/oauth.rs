//! Access tokens, by client credentials (RFC 6749) or token exchange (RFC 8693), for one resource (RFC 8707).

use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use http::{Request, StatusCode};
use remit_config::system::{OauthClient, parse_endpoint_url};
use remit_types::json::Json;
use remit_types::limits;
use secrecy::{ExposeSecret, SecretString};
use url::{Url, form_urlencoded};

use super::body::BodyReader;
use super::client_set::ClientSet;
use super::request::sensitive_header;
use super::send::send_once;
use crate::auth::RequestAuth;
use crate::environment::{Environment, expand};
use crate::lock;
use crate::reply_reader::ReplyReader;
use crate::secret::RotatingSecret;
use crate::setup_error::SettingError;
use crate::time_limits::TimeLimits;

const EXCHANGE: &str = "urn:ietf:params:oauth:grant-type:token-exchange";
const JWT: &str = "urn:ietf:params:oauth:token-type:jwt";
const ACCESS_TOKEN: &str = "urn:ietf:params:oauth:token-type:access_token";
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
    ) -> Result<SecretString, String> {
        let scope = auth.rights().scope();
        let asked_at = Instant::now();
        if scope.is_empty() {
            return Err("this task's grant has no scope for it".to_owned());
        }
        if let Some((token, _)) = lock(&clients.tokens.0).get(&scope).filter(|(_, until)| asked_at < *until) {
            return Ok(token.clone());
        }
        let answer = self
            .request_token(clients, &scope, auth, time)
            .await
            .map_err(|problem| format!("its OAuth server {problem}"))?;
        let field = |name| answer.get(name).and_then(Json::as_text);
        let is_granted = |given: &str| given.split_whitespace().all(|name| auth.rights().scopes.contains(name));
        if let Some(given) =
            answer.get("scope").filter(|given| **given != Json::Null && !given.as_text().is_some_and(is_granted))
        {
            tracing::warn!(asked = scope, %given, "turn off the scopes that this server adds, or grant them");
            return Err("its OAuth server gave a wider scope than the grant has".to_owned());
        }
        let token = field("access_token")
            .filter(|_| field("token_type").is_some_and(|kind| kind.eq_ignore_ascii_case("bearer")));
        let token =
            SecretString::from(token.ok_or("its OAuth server gave no `access_token` with the `token_type` Bearer")?);
        if let Some(seconds) =
            field("expires_in").and_then(|text| text.parse().ok()).filter(|_| !self.uses_token_exchange)
        {
            let reuse = (Duration::from_secs(seconds) / 2).min(limits::OAUTH_TOKEN_REUSE.duration());
            lock(&clients.tokens.0).insert(scope, (token.clone(), asked_at + reuse));
        }
        Ok(token)
    }

    /// An error finishes "its OAuth server …".
    async fn request_token(
        &self,
        clients: &ClientSet,
        scope: &str,
        auth: &dyn RequestAuth,
        time: TimeLimits,
    ) -> Result<Json, String> {
        let client = clients.token_server.as_ref().ok_or("is not set up")?;
        let mut request = Request::post(self.url.as_str());
        if let Some(secret) = &self.secret {
            let secret = secret.current().map_err(|_| "needs a secret that cannot be read")?;
            let encoded = |text: &str| String::from_iter(form_urlencoded::byte_serialize(text.as_bytes()));
            let credentials = BASE64_STANDARD.encode([encoded(&self.id), encoded(secret.expose_secret())].join(":"));
            request = request.header(
                AUTHORIZATION,
                sensitive_header(&format!("Basic {credentials}")).map_err(|error| error.to_string())?,
            );
        }
        let request =
            request.header(ACCEPT, "application/json").header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        let request = request.body(self.form(scope, auth).into()).map_err(|_| "has an address that cannot be sent")?;
        let response = send_once(client, request, time.with_timeout(limits::OAUTH_TIMEOUT));
        let response = response.await.map_err(|_| "could not be reached in time")?;
        let status = response.status();
        let text = BodyReader::new(response, &ReplyReader::unmetered(), limits::RECORD_BYTES, 1)
            .text()
            .await
            .unwrap_or_default();
        let answer = Json::parse(&text).unwrap_or(Json::Null);
        match answer.get("error").and_then(Json::as_text).filter(|error| ERRORS.contains(error)) {
            _ if status == StatusCode::OK => Ok(answer),
            Some(error) => Err(format!("refused, with {error}")),
            None => Err(format!("answered {}", status.as_u16())),
        }
    }

    fn form(&self, scope: &str, auth: &dyn RequestAuth) -> String {
        let mut form = form_urlencoded::Serializer::new(String::new());
        form.extend_pairs([("scope", scope), ("resource", &self.resource)]);
        // RFC 8705 requires it of a client that only its certificate authenticates.
        form.extend_pairs(self.secret.is_none().then_some(("client_id", &self.id)));
        if self.uses_token_exchange {
            let [subject, actor] = auth.exchange_tokens(self.url.as_str());
            form.extend_pairs([("grant_type", EXCHANGE), ("requested_token_type", ACCESS_TOKEN)]);
            form.extend_pairs([("subject_token", &*subject), ("subject_token_type", JWT)]);
            form.extend_pairs([("actor_token", &*actor), ("actor_token_type", JWT)]);
        } else {
            form.append_pair("grant_type", "client_credentials");
        }
        form.finish()
    }
}
