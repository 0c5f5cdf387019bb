//! Access tokens, by client credentials (RFC 6749) or token exchange (RFC 8693), for one resource (RFC 8707).

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use http::{Request, StatusCode};
use remit_contract::{Json, OauthClient, limits, parse_endpoint_url};
use secrecy::{ExposeSecret, SecretString};
use url::{Url, form_urlencoded};

use super::link::Link;
use super::{BodyReader, send_once, sensitive};
use crate::environment::{Kept, expand};
use crate::reading::Reading;
use crate::time_limits::TimeLimits;
use crate::{Environment, Warrant, lock};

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

#[derive(Debug)]
pub(super) struct Oauth {
    pub(super) url: Url,
    id: String,
    secret: Option<Kept>,
    resource: String,
    exchanges: bool,
}

/// The client's own tokens by scope, and until when each is used again. An exchanged one serves one request.
#[derive(Debug, Default)]
pub(super) struct Tokens(Mutex<HashMap<String, (SecretString, Instant)>>);

impl Oauth {
    /// `resource` stands unless the bundle names another.
    pub(super) fn new(client: &OauthClient, resource: &str, environment: Environment<'_>) -> Result<Self, String> {
        let url = parse_endpoint_url(&expand(&client.token_url, environment)?);
        Ok(Self {
            url: url.map_err(|problem| format!("its `token_url` cannot be used: {problem}"))?,
            id: expand(&client.id, environment)?,
            secret: client.secret.as_ref().map(|secret| Kept::new(secret, environment)).transpose()?,
            resource: client.resource.as_ref().map_or(Ok(resource.to_owned()), |it| expand(it, environment))?,
            exchanges: client.exchanges,
        })
    }

    pub(super) async fn token(
        &self,
        link: &Link,
        warrant: &dyn Warrant,
        time: TimeLimits,
    ) -> Result<SecretString, String> {
        let (scope, asked_at) = (warrant.rights().scope(), Instant::now());
        if scope.is_empty() {
            return Err("this task's grant has no scope for it".to_owned());
        }
        if let Some((token, _)) = lock(&link.tokens.0).get(&scope).filter(|(_, until)| asked_at < *until) {
            return Ok(token.clone());
        }
        let answer =
            self.ask(link, &scope, warrant, time).await.map_err(|problem| format!("its OAuth server {problem}"))?;
        let field = |name| answer.get(name).and_then(Json::as_text);
        let is_granted = |given: &str| given.split_whitespace().all(|it| warrant.rights().scopes.contains(it));
        if let Some(given) =
            answer.get("scope").filter(|it| **it != Json::Null && !it.as_text().is_some_and(is_granted))
        {
            tracing::warn!(asked = scope, %given, "turn off the scopes that this server adds, or grant them");
            return Err("its OAuth server gave a wider scope than the grant has".to_owned());
        }
        let token =
            field("access_token").filter(|_| field("token_type").is_some_and(|it| it.eq_ignore_ascii_case("bearer")));
        let token =
            SecretString::from(token.ok_or("its OAuth server gave no `access_token` with the `token_type` Bearer")?);
        if let Some(seconds) = field("expires_in").and_then(|it| it.parse().ok()).filter(|_| !self.exchanges) {
            let reuse = (Duration::from_secs(seconds) / 2).min(limits::OAUTH_TOKEN_REUSE.duration());
            lock(&link.tokens.0).insert(scope, (token.clone(), asked_at + reuse));
        }
        Ok(token)
    }

    /// An error finishes "its OAuth server …".
    async fn ask(&self, link: &Link, scope: &str, warrant: &dyn Warrant, time: TimeLimits) -> Result<Json, String> {
        let client = link.token_server.as_ref().ok_or("is not set up")?;
        let mut request = Request::post(self.url.as_str());
        if let Some(secret) = &self.secret {
            let secret = secret.reveal().map_err(|_| "needs a secret that cannot be read")?;
            let encoded = |text: &str| String::from_iter(form_urlencoded::byte_serialize(text.as_bytes()));
            let credentials = BASE64_STANDARD.encode([encoded(&self.id), encoded(secret.expose_secret())].join(":"));
            request = request.header(AUTHORIZATION, sensitive(&format!("Basic {credentials}"))?);
        }
        let request =
            request.header(ACCEPT, "application/json").header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        let request =
            request.body(self.form(scope, warrant).into()).map_err(|_| "has an address that cannot be sent")?;
        let response = send_once(client, request, time.with_timeout(limits::OAUTH_TIMEOUT));
        let response = response.await.map_err(|_| "could not be reached in time")?;
        let status = response.status();
        let text =
            BodyReader::new(response, &Reading::unmetered(), limits::RECORD_BYTES, 1).text().await.unwrap_or_default();
        let answer = Json::parse(&text).unwrap_or(Json::Null);
        match answer.get("error").and_then(Json::as_text).filter(|error| ERRORS.contains(error)) {
            _ if status == StatusCode::OK => Ok(answer),
            Some(error) => Err(format!("refused, with {error}")),
            None => Err(format!("answered {}", status.as_u16())),
        }
    }

    fn form(&self, scope: &str, warrant: &dyn Warrant) -> String {
        let mut form = form_urlencoded::Serializer::new(String::new());
        form.extend_pairs([("scope", scope), ("resource", &self.resource)]);
        // RFC 8705 requires it of a client that only its certificate authenticates.
        form.extend_pairs(self.secret.is_none().then_some(("client_id", &self.id)));
        if self.exchanges {
            let [subject, actor] = warrant.parties(self.url.as_str());
            form.extend_pairs([("grant_type", EXCHANGE), ("requested_token_type", ACCESS_TOKEN)]);
            form.extend_pairs([("subject_token", &*subject), ("subject_token_type", JWT)]);
            form.extend_pairs([("actor_token", &*actor), ("actor_token_type", JWT)]);
        } else {
            form.append_pair("grant_type", "client_credentials");
        }
        form.finish()
    }
}

impl Tokens {
    pub(super) fn forget(&self) {
        lock(&self.0).clear();
    }
}
