//! A service's Ed25519 key.

use std::fmt;
use std::str::FromStr;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use biscuit_auth::Algorithm;
use ed25519_dalek::pkcs8::spki::der::pem::LineEnding;
use ed25519_dalek::pkcs8::{DecodePrivateKey, EncodePrivateKey, KeypairBytes};
use ed25519_dalek::{Signature, Signer, VerifyingKey};
use serde::Serialize;
use serde_with::{DeserializeFromStr, SerializeDisplay};

/// A service's private key. Its `Debug` text shows only the public half.
#[derive(Clone)]
pub struct SigningKey(ed25519_dalek::SigningKey);

/// Written `ed25519/HEX`, as Biscuit writes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, SerializeDisplay, DeserializeFromStr)]
pub struct PublicKey(VerifyingKey);

/// A JSON document, as the exact bytes that were signed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signed {
    /// The document. It must never be serialized again, since that could change its bytes.
    pub body: String,
    /// The Ed25519 signature, in base64.
    pub signature: String,
}

/// Why a service's key cannot be read or written.
#[derive(Debug, thiserror::Error)]
pub enum KeyError {
    /// It is not an Ed25519 key in PKCS#8 PEM form.
    #[error("a service's key must be an Ed25519 private key in PKCS#8 PEM form")]
    InvalidPrivateKey,
    /// It has the wrong form, or is no point on the curve.
    #[error("a public key is written `ed25519/` and 64 hex digits")]
    InvalidPublicKey,
}

impl SigningKey {
    /// The key with this seed, which must be random outside tests.
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self(ed25519_dalek::SigningKey::from_bytes(seed))
    }

    /// Reads a key in PKCS#8 PEM form.
    pub fn from_pem(pem: &str) -> Result<Self, KeyError> {
        ed25519_dalek::SigningKey::from_pkcs8_pem(pem).map(Self).map_err(|_| KeyError::InvalidPrivateKey)
    }

    /// Writes the key in PKCS#8 PEM form, unencrypted.
    pub fn to_pem(&self) -> Result<String, KeyError> {
        let bytes = KeypairBytes { secret_key: self.0.to_bytes(), public_key: None };
        bytes.to_pkcs8_pem(LineEnding::LF).map(|pem| pem.to_string()).map_err(|_| KeyError::InvalidPrivateKey)
    }

    /// The half that a keyring lists.
    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key())
    }

    /// The same key, for signing a token's block.
    pub fn for_biscuit(&self) -> Result<biscuit_auth::KeyPair, biscuit_auth::error::Format> {
        biscuit_auth::KeyPair::from_bytes(
            self.0.as_bytes(),
            biscuit_auth::format::schema::public_key::Algorithm::Ed25519,
        )
    }

    pub(crate) fn sign(&self, purpose: &str, document: &impl Serialize) -> serde_json::Result<Signed> {
        let body = serde_json::to_string(document)?;
        let signature = BASE64_STANDARD.encode(self.sign_bytes(&message(purpose, &body)));
        Ok(Signed { body, signature })
    }

    pub(crate) fn sign_bytes(&self, message: &[u8]) -> [u8; 64] {
        self.0.sign(message).to_bytes()
    }
}

impl fmt::Debug for SigningKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SigningKey({})", self.public())
    }
}

impl PublicKey {
    pub(crate) fn has_signed(&self, purpose: &str, body: &str, signature: &str) -> bool {
        let Ok(bytes) = BASE64_STANDARD.decode(signature) else { return false };
        let Ok(signature) = Signature::from_slice(&bytes) else { return false };
        self.0.verify_strict(&message(purpose, body), &signature).is_ok()
    }

    pub(crate) fn as_bytes(&self) -> &[u8; 32] {
        self.0.as_bytes()
    }

    /// Names the issuer's key in a token, so that two keys can overlap.
    pub(crate) fn short_id(&self) -> u32 {
        let [a, b, c, d, ..] = *self.as_bytes();
        u32::from_be_bytes([a, b, c, d])
    }

    pub(crate) fn for_biscuit(&self) -> Result<biscuit_auth::PublicKey, biscuit_auth::error::Format> {
        biscuit_auth::PublicKey::from_bytes(self.as_bytes(), Algorithm::Ed25519)
    }
}

impl FromStr for PublicKey {
    type Err = KeyError;

    fn from_str(text: &str) -> Result<Self, KeyError> {
        let digits = text.strip_prefix("ed25519/").ok_or(KeyError::InvalidPublicKey)?;
        let bytes = hex::FromHex::from_hex(digits).map_err(|_| KeyError::InvalidPublicKey)?;
        VerifyingKey::from_bytes(&bytes).map(Self).map_err(|_| KeyError::InvalidPublicKey)
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ed25519/{}", hex::encode(self.as_bytes()))
    }
}

/// The prefix keeps a signature of one kind from passing for another.
fn message(purpose: &str, body: &str) -> Vec<u8> {
    format!("remit/v1/{purpose}\n{body}").into_bytes()
}
