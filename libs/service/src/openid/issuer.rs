//! Tokens that an outside provider has signed, and its keys.

use std::collections::HashMap;
use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Validation};
use remit_config::system::parse_endpoint_url;
use remit_types::limits;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Mutex;
use tonic::Status;
use url::Url;

use super::http::{ProviderError, fetch_json, provider_client};
use crate::status::OrUnavailable;

/// A key that the provider has withdrawn works for at most this long.
const KEYS_MAX_AGE: Duration = Duration::from_secs(300);
/// So that tokens with made-up key ids cannot have the provider flooded.
const MIN_FETCH_INTERVAL: Duration = Duration::from_secs(5);

/// Verifies the tokens of one provider, whose keys it fetches and caches.
#[derive(Debug)]
pub struct JwtVerifier {
    issuer: String,
    /// `None` if it is to be discovered.
    jwks: Option<Url>,
    client: reqwest::Client,
    keys: std::sync::Mutex<CachedKeys>,
    /// When a fetch last began. It is held while one runs.
    tried_at: Mutex<Option<Instant>>,
}

/// What OpenID Connect Discovery says of a provider.
#[derive(Debug, Deserialize)]
pub struct ProviderMetadata {
    issuer: String,
    jwks_uri: String,
    /// Where a browser is sent to log in.
    pub authorization_endpoint: String,
    /// Where an authorization code is exchanged for tokens.
    pub token_endpoint: String,
}

#[derive(Debug, Default)]
struct CachedKeys {
    all: Vec<Jwk>,
    fetched_at: Option<Instant>,
}

#[derive(Deserialize)]
struct KeySet {
    keys: Vec<Value>,
}

impl ProviderMetadata {
    /// Fetches the metadata of `issuer`, and requires that it names that same issuer.
    pub async fn discover(issuer: &str, client: &reqwest::Client) -> Result<Self, ProviderError> {
        let address = format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/'));
        let found: Self = fetch_json(client.get(address)).await?;
        if found.issuer == issuer { Ok(found) } else { Err(format!("its issuer is `{}`", found.issuer).into()) }
    }
}

impl JwtVerifier {
    /// With no `jwks`, the address of the keys is discovered. Nothing is fetched until a token comes.
    pub fn new(name: &str, jwks: Option<&Url>) -> Result<Arc<Self>, String> {
        let client = provider_client(jwks.map_or(name, Url::as_str))?;
        let keys = Default::default();
        let tried_at = Mutex::default();
        Ok(Arc::new(Self { issuer: name.to_owned(), jwks: jwks.cloned(), client, keys, tried_at }))
    }

    /// The `iss` of the tokens that it verifies.
    pub fn issuer(&self) -> &str {
        &self.issuer
    }

    /// The claims of a token that it signed for one of `audiences`. Its `exp` counts only if it `must_be_current`.
    pub async fn verify(
        self: &Arc<Self>,
        token: &str,
        audiences: &[String],
        must_be_current: bool,
    ) -> Result<HashMap<String, Value>, Status> {
        let refuse =
            |problem: &dyn std::fmt::Display| Status::unauthenticated(format!("the token was refused: {problem}"));
        let header = jsonwebtoken::decode_header(token).map_err(|error| refuse(&error))?;
        let key = self.key(header.kid.as_ref()).await?.and_then(|key| DecodingKey::from_jwk(&key).ok());
        let key =
            key.filter(|key| key.family() != AlgorithmFamily::Hmac).ok_or_else(|| refuse(&"its key is not listed"))?;
        let mut validation = Validation::new_for_family(key.family());
        validation.set_required_spec_claims(&["aud", "exp", "iss"]);
        validation.set_audience(audiences);
        validation.set_issuer(&[&self.issuer]);
        (validation.validate_exp, validation.validate_nbf) = (must_be_current, true);
        validation.leeway = limits::CLOCK_SKEW.duration().as_secs();
        Ok(jsonwebtoken::decode(token, &key, &validation).map_err(|error| refuse(&error))?.claims)
    }

    async fn key(self: &Arc<Self>, id: Option<&String>) -> Result<Option<Jwk>, Status> {
        if let Some(Some(key)) = self.cached_key(id) {
            return Ok(Some(key));
        }
        // In a task of its own, so that a caller who hangs up can neither cancel it nor cause another.
        drop(tokio::spawn(self.clone().refresh()).await);
        self.cached_key(id).ok_or("the last try failed").or_unavailable("fetch the keys of this token's provider")
    }

    /// `None` if the keys are too old to say.
    fn cached_key(&self, id: Option<&String>) -> Option<Option<Jwk>> {
        let keys = self.keys.lock().unwrap_or_else(PoisonError::into_inner);
        let found = keys.all.iter().find(|key| id.is_none() || key.common.key_id.as_ref() == id);
        (keys.fetched_at?.elapsed() < KEYS_MAX_AGE).then(|| found.cloned())
    }

    async fn refresh(self: Arc<Self>) {
        let mut tried_at = self.tried_at.lock().await;
        if tried_at.is_some_and(|at| at.elapsed() < MIN_FETCH_INTERVAL) {
            return;
        }
        let fetched = self.fetch().await;
        *tried_at = Some(Instant::now());
        match fetched {
            Ok(all) => {
                *self.keys.lock().unwrap_or_else(PoisonError::into_inner) = CachedKeys { all, fetched_at: *tried_at }
            }
            Err(error) => tracing::warn!(%error, issuer = self.issuer, "cannot fetch a provider's keys"),
        }
    }

    /// Passes over keys of a kind that it cannot read.
    async fn fetch(&self) -> Result<Vec<Jwk>, ProviderError> {
        let address = match &self.jwks {
            Some(address) => address.clone(),
            None => parse_endpoint_url(&ProviderMetadata::discover(&self.issuer, &self.client).await?.jwks_uri)?,
        };
        let KeySet { keys } = fetch_json(self.client.get(address)).await?;
        Ok(keys.into_iter().filter_map(|key| serde_json::from_value(key).ok()).collect())
    }
}
