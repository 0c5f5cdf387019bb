//! Verifies the JWTs that a provider has signed, with the keys that it publishes.

use std::collections::HashMap;
use std::sync::{Arc, PoisonError};
use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Validation};
use remit_types::limits;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Mutex;
use url::Url;

use super::http::{ProviderError, fetch_json, provider_client};
use super::provider::OpenIdProvider;

/// A key that the provider has withdrawn works for at most this long.
const KEYS_MAX_AGE: Duration = Duration::from_secs(300);
/// So that tokens with made-up key ids cannot have the provider flooded.
const MIN_FETCH_INTERVAL: Duration = Duration::from_secs(5);

/// Verifies the tokens of one provider, whose keys it fetches when it needs them.
#[derive(Debug)]
pub struct JwtVerifier {
    issuer: String,
    /// `None` if it is to be discovered.
    jwks: Option<Url>,
    client: reqwest::Client,
    keys: std::sync::Mutex<Option<FetchedKeys>>,
    /// When a fetch last ended. It is locked while one runs.
    tried_at: Mutex<Option<Instant>>,
}

/// The claims of a token whose signature, issuer and audience have been checked.
#[derive(Debug)]
pub struct VerifiedClaims(pub(super) HashMap<String, Value>);

/// Whether a token is refused once its `exp` has passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExpiryCheck {
    /// For a token that anybody who holds it can use.
    Enforce,
    /// For a token that names a key, and whose lifetime the caller bounds.
    Skip,
}

/// Why a token was not accepted.
#[derive(Debug, thiserror::Error)]
pub enum JwtError {
    /// It is malformed, or its signature or one of its claims is wrong.
    #[error("the token was refused: {0}")]
    Invalid(#[from] jsonwebtoken::errors::Error),
    /// The provider publishes no public key with the token's key id.
    #[error("the token was refused: its key is not listed")]
    UnlistedKey,
    /// The provider's keys cannot be fetched, so the token may well be good. The log has the cause.
    #[error("the last try failed")]
    KeysUnavailable,
}

#[derive(Debug)]
struct FetchedKeys {
    all: Vec<Jwk>,
    at: Instant,
}

#[derive(Deserialize)]
struct KeySet {
    keys: Vec<Value>,
}

impl JwtVerifier {
    /// With no `jwks`, the address of the keys is discovered. Nothing is fetched until a token comes.
    pub fn new(issuer: &str, jwks: Option<&Url>) -> Result<Arc<Self>, ProviderError> {
        Ok(Arc::new(Self {
            issuer: issuer.to_owned(),
            jwks: jwks.cloned(),
            client: provider_client(jwks.map_or(issuer, Url::as_str))?,
            keys: std::sync::Mutex::default(),
            tried_at: Mutex::default(),
        }))
    }

    /// The `iss` of the tokens that it verifies.
    pub fn issuer(&self) -> &str {
        &self.issuer
    }

    /// The claims of a token that the provider signed for one of `audiences`.
    pub async fn verify(
        self: &Arc<Self>,
        token: &str,
        audiences: &[String],
        expiry: ExpiryCheck,
    ) -> Result<VerifiedClaims, JwtError> {
        let header = jsonwebtoken::decode_header(token)?;
        let key = DecodingKey::from_jwk(&self.key(header.kid.as_ref()).await?).map_err(|_| JwtError::UnlistedKey)?;
        // Anybody who can read a published symmetric key can sign with it.
        if key.family() == AlgorithmFamily::Hmac {
            return Err(JwtError::UnlistedKey);
        }

        let mut validation = Validation::new_for_family(key.family());
        validation.set_required_spec_claims(&["aud", "exp", "iss"]);
        validation.set_audience(audiences);
        validation.set_issuer(&[&self.issuer]);
        validation.validate_exp = expiry == ExpiryCheck::Enforce;
        validation.validate_nbf = true;
        validation.leeway = limits::CLOCK_SKEW.duration().as_secs();
        Ok(VerifiedClaims(jsonwebtoken::decode(token, &key, &validation)?.claims))
    }

    async fn key(self: &Arc<Self>, id: Option<&String>) -> Result<Jwk, JwtError> {
        if let Ok(key) = self.fetched_key(id) {
            return Ok(key);
        }
        // In a task of its own, so that a caller who hangs up can neither cancel it nor cause another.
        drop(tokio::spawn(self.clone().refresh()).await);
        self.fetched_key(id)
    }

    /// With no `id`, the first key.
    fn fetched_key(&self, id: Option<&String>) -> Result<Jwk, JwtError> {
        let keys = self.keys.lock().unwrap_or_else(PoisonError::into_inner);
        let keys = keys.as_ref().ok_or(JwtError::KeysUnavailable)?;
        if keys.at.elapsed() >= KEYS_MAX_AGE {
            return Err(JwtError::KeysUnavailable);
        }
        let found = keys.all.iter().find(|key| id.is_none() || key.common.key_id.as_ref() == id);
        found.cloned().ok_or(JwtError::UnlistedKey)
    }

    async fn refresh(self: Arc<Self>) {
        let mut tried_at = self.tried_at.lock().await;
        if tried_at.is_some_and(|at| at.elapsed() < MIN_FETCH_INTERVAL) {
            return;
        }

        let fetched = self.fetch().await;
        let at = Instant::now();
        *tried_at = Some(at);
        match fetched {
            Ok(all) => *self.keys.lock().unwrap_or_else(PoisonError::into_inner) = Some(FetchedKeys { all, at }),
            Err(error) => tracing::warn!(%error, issuer = self.issuer, "cannot fetch a provider's keys"),
        }
    }

    /// Passes over keys of a kind that it cannot read.
    async fn fetch(&self) -> Result<Vec<Jwk>, ProviderError> {
        let address = match &self.jwks {
            Some(address) => address.clone(),
            None => OpenIdProvider::discover_with(&self.issuer, self.client.clone()).await?.jwks_url()?,
        };
        let KeySet { keys } = fetch_json(self.client.get(address)).await?;
        Ok(keys.into_iter().filter_map(|key| serde_json::from_value(key).ok()).collect())
    }
}

impl VerifiedClaims {
    /// The claim `name`, if it is a string.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.as_str()
    }

    /// The strings in the claim `name`, which may be a list or a single one.
    pub fn texts(&self, name: &str) -> Vec<&str> {
        match self.0.get(name) {
            Some(Value::Array(items)) => items.iter().filter_map(Value::as_str).collect(),
            _ => Vec::from_iter(self.text(name)),
        }
    }
}

/// The `iss` of a token that nothing has verified, only to choose who verifies it. It fails if that is no signed JWT.
pub fn unverified_issuer(token: &str) -> Result<Option<String>, JwtError> {
    #[derive(Deserialize)]
    struct UnverifiedClaims {
        iss: Option<String>,
    }
    Ok(jsonwebtoken::dangerous::insecure_decode::<UnverifiedClaims>(token)?.claims.iss)
}

/// One claim of a token that nothing has verified. It may be shown or refused, and must allow nothing.
pub fn unverified_claim(token: &str, name: &str) -> Option<Value> {
    let payload = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
    let claims: Value = serde_json::from_slice(&payload).ok()?;
    claims.get(name).cloned()
}
