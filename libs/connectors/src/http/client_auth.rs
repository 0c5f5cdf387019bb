//! How Remit proves to an OAuth server that it is the client.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jiff::Timestamp;
use remit_config::credentials::ClientProof;
use remit_identity::oauth::ClientCredential;
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;
use url::Url;

use super::error::AccessTokenError;
use super::private_key::{RotatingKey, random_uuid};
use crate::environment::{Environment, expand};
use crate::secret::RotatingSecret;
use crate::setup_error::SettingError;

/// How long a client's JWT is good for. It is used once, at once, and the rest is for clocks that differ.
const ASSERTION_LIFETIME_S: i64 = 60;

#[derive(Debug)]
pub(super) enum ClientAuthenticator {
    Certificate,
    SecretBasic(RotatingSecret),
    SecretPost(RotatingSecret),
    PrivateKeyJwt { key: RotatingKey, audience: String },
}

impl ClientAuthenticator {
    pub(super) fn new(
        proof: &ClientProof,
        token_url: &Url,
        environment: Environment<'_>,
    ) -> Result<Self, SettingError> {
        Ok(match proof {
            ClientProof::Certificate => Self::Certificate,
            ClientProof::SecretBasic(secret) => Self::SecretBasic(RotatingSecret::new(secret, environment)?),
            ClientProof::SecretPost(secret) => Self::SecretPost(RotatingSecret::new(secret, environment)?),
            ClientProof::PrivateKeyJwt { key, audience } => Self::PrivateKeyJwt {
                key: RotatingKey::new(key, environment)?,
                audience: audience.as_ref().map_or(Ok(token_url.to_string()), |named| expand(named, environment))?,
            },
        })
    }

    /// The secret or the JWT for one request, to be passed to [`Self::credential`].
    pub(super) fn proof(&self, client_id: &str) -> Result<SecretString, AccessTokenError> {
        match self {
            Self::Certificate => Ok(SecretString::default()),
            Self::SecretBasic(secret) | Self::SecretPost(secret) => secret.current().map_err(unreadable),
            Self::PrivateKeyJwt { key, audience } => assertion(key, client_id, audience),
        }
    }

    pub(super) fn credential<'a>(&self, proof: &'a SecretString) -> ClientCredential<'a> {
        match self {
            Self::Certificate => ClientCredential::None,
            Self::SecretBasic(_) => ClientCredential::SecretBasic(proof.expose_secret()),
            Self::SecretPost(_) => ClientCredential::SecretPost(proof.expose_secret()),
            Self::PrivateKeyJwt { .. } => ClientCredential::Assertion(proof.expose_secret()),
        }
    }

    pub(super) fn recent_secrets(&self) -> Vec<SecretString> {
        match self {
            Self::Certificate => Vec::new(),
            Self::SecretBasic(secret) | Self::SecretPost(secret) => secret.recent().into(),
            Self::PrivateKeyJwt { key, .. } => key.recent_secrets(),
        }
    }
}

/// The JWT of RFC 7523, section 2.2.
fn assertion(key: &RotatingKey, client_id: &str, audience: &str) -> Result<SecretString, AccessTokenError> {
    let (key, mut header) = key.current().map_err(unreadable)?;
    header.insert("typ".to_owned(), "JWT".into());
    // Entra ID knows a key by its certificate.
    if let Some(thumbprint) = key.certificate_thumbprint() {
        header.insert("x5t#S256".to_owned(), thumbprint.into());
    }
    let now = Timestamp::now().as_second();
    let claims = json!({
        "iss": client_id,
        "sub": client_id,
        "aud": audience,
        "jti": random_uuid().ok_or(AccessTokenError::Unsigned)?,
        "iat": now,
        "nbf": now,
        "exp": now + ASSERTION_LIFETIME_S,
    });
    let payload = BASE64_URL_SAFE_NO_PAD.encode(claims.to_string());
    let [header, signature] = key.sign(header, payload.as_bytes()).ok_or(AccessTokenError::Unsigned)?;
    Ok(format!("{header}.{payload}.{signature}").into())
}

/// `cause` names a file, so it goes only to the log.
fn unreadable(cause: impl std::error::Error) -> AccessTokenError {
    tracing::warn!(problem = cause.to_string(), "cannot read a credential");
    AccessTokenError::UnreadableSecret
}
