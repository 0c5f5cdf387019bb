//! A private key that makes JSON Web Signatures (RFC 7515), for a request's body or for an OAuth client's JWT.

use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64_URL;
use remit_config::signing::{JwsAlgorithm, JwsKey};
use ring::digest::{SHA256, digest};
use ring::rand::SystemRandom;
use ring::signature::{self, EcdsaKeyPair, EcdsaSigningAlgorithm, Ed25519KeyPair, RsaEncoding, RsaKeyPair};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Map, Value};

use crate::environment::Environment;
use crate::lock;
use crate::secret::{RotatingName, RotatingSecret};
use crate::setup_error::SettingError;

const SEQUENCE: u8 = 0x30;
const OCTET_STRING: u8 = 0x04;
const OBJECT_IDENTIFIER: u8 = 0x06;
const VERSION_0: &[u8] = &[0x02, 0x01, 0x00];
const EC_PUBLIC_KEY: &[u8] = &[0x2a, 0x86, 0x48, 0xce, 0x3d, 0x02, 0x01];
const P256: &[u8] = &[0x2a, 0x86, 0x48, 0xce, 0x3d, 0x03, 0x01, 0x07];
const P384: &[u8] = &[0x2b, 0x81, 0x04, 0x00, 0x22];

/// A key that may be rotated, with its id.
#[derive(Debug)]
pub(super) struct RotatingKey {
    pem: RotatingSecret,
    algorithm: JwsAlgorithm,
    id: Option<RotatingName>,
    /// Checking an RSA key takes about as long as signing with it, so it is parsed only when its text changes.
    parsed: Mutex<Option<Arc<PrivateKey>>>,
}

/// One value of a [`RotatingKey`].
#[derive(Debug)]
pub(super) struct PrivateKey {
    pem: SecretString,
    pair: KeyPair,
}

#[derive(Debug)]
enum KeyPair {
    Rsa(RsaKeyPair, &'static dyn RsaEncoding),
    Ecdsa(EcdsaKeyPair),
    Ed25519(Ed25519KeyPair),
}

impl RotatingKey {
    /// Parses the key now, so that one which does not fit its algorithm is found when the service starts.
    pub(super) fn new(key: &JwsKey, environment: Environment<'_>) -> Result<Self, SettingError> {
        let key = Self {
            pem: RotatingSecret::pem(&key.secret, environment)?,
            algorithm: key.algorithm,
            id: key.id.as_ref().map(|id| RotatingName::new(id, environment)).transpose()?,
            parsed: Mutex::default(),
        };
        key.current()?;
        Ok(key)
    }

    /// The key as it is now, and the parameters that name it in a JWS header.
    pub(super) fn current(&self) -> Result<(Arc<PrivateKey>, Map<String, Value>), SettingError> {
        let mut header = Map::from_iter([("alg".to_owned(), self.algorithm.to_string().into())]);
        if let Some(id) = &self.id {
            header.insert("kid".to_owned(), id.current()?.expose_secret().into());
        }

        let pem = self.pem.current()?;
        let last = lock(&self.parsed).clone();
        if let Some(last) = last
            && last.pem.expose_secret() == pem.expose_secret()
        {
            return Ok((last, header));
        }
        let pair = KeyPair::parse(pem.expose_secret(), self.algorithm);
        let key = Arc::new(PrivateKey { pair: pair.ok_or(SettingError::PrivateKey(self.algorithm))?, pem });
        *lock(&self.parsed) = Some(key.clone());
        Ok((key, header))
    }

    pub(super) fn recent_secrets(&self) -> Vec<SecretString> {
        self.pem.recent().into()
    }
}

impl PrivateKey {
    /// The encoded header and signature of a JWS. `payload` is as it stands between them.
    pub(super) fn sign(&self, header: Map<String, Value>, payload: &[u8]) -> Option<[String; 2]> {
        let header = BASE64_URL.encode(Value::Object(header).to_string());
        let signature = self.pair.sign(&[header.as_bytes(), b".", payload].concat())?;
        Some([header, BASE64_URL.encode(signature)])
    }

    /// The `x5t#S256` of the first certificate that is kept with the key.
    pub(super) fn certificate_thumbprint(&self) -> Option<String> {
        let certificate = CertificateDer::from_pem_slice(self.pem.expose_secret().as_bytes()).ok()?;
        Some(BASE64_URL.encode(digest(&SHA256, &certificate)))
    }
}

impl KeyPair {
    fn parse(pem: &str, algorithm: JwsAlgorithm) -> Option<Self> {
        // Of several, the last: a file may still begin with the key that it had before.
        let key = PrivateKeyDer::pem_slice_iter(pem.as_bytes()).last()?.ok()?;
        match algorithm {
            JwsAlgorithm::Rs256 => Self::rsa(&key, &signature::RSA_PKCS1_SHA256),
            JwsAlgorithm::Rs384 => Self::rsa(&key, &signature::RSA_PKCS1_SHA384),
            JwsAlgorithm::Rs512 => Self::rsa(&key, &signature::RSA_PKCS1_SHA512),
            JwsAlgorithm::Ps256 => Self::rsa(&key, &signature::RSA_PSS_SHA256),
            JwsAlgorithm::Ps384 => Self::rsa(&key, &signature::RSA_PSS_SHA384),
            JwsAlgorithm::Ps512 => Self::rsa(&key, &signature::RSA_PSS_SHA512),
            JwsAlgorithm::Es256 => Self::ecdsa(&key, &signature::ECDSA_P256_SHA256_FIXED_SIGNING, P256),
            JwsAlgorithm::Es384 => Self::ecdsa(&key, &signature::ECDSA_P384_SHA384_FIXED_SIGNING, P384),
            JwsAlgorithm::EdDsa => Ed25519KeyPair::from_pkcs8_maybe_unchecked(key.secret_der()).ok().map(Self::Ed25519),
        }
    }

    fn rsa(key: &PrivateKeyDer<'_>, padding: &'static dyn RsaEncoding) -> Option<Self> {
        let pair = match key {
            PrivateKeyDer::Pkcs1(_) => RsaKeyPair::from_der(key.secret_der()),
            _ => RsaKeyPair::from_pkcs8(key.secret_der()),
        };
        Some(Self::Rsa(pair.ok()?, padding))
    }

    fn ecdsa(key: &PrivateKeyDer<'_>, algorithm: &'static EcdsaSigningAlgorithm, curve: &[u8]) -> Option<Self> {
        let pkcs8 = match key {
            PrivateKeyDer::Sec1(_) => sec1_to_pkcs8(key.secret_der(), curve)?,
            _ => key.secret_der().to_vec(),
        };
        EcdsaKeyPair::from_pkcs8(algorithm, &pkcs8, &SystemRandom::new()).ok().map(Self::Ecdsa)
    }

    fn sign(&self, message: &[u8]) -> Option<Vec<u8>> {
        match self {
            Self::Rsa(pair, padding) => {
                let mut signature = vec![0; pair.public().modulus_len()];
                pair.sign(*padding, &SystemRandom::new(), message, &mut signature).ok()?;
                Some(signature)
            }
            Self::Ecdsa(pair) => Some(pair.sign(&SystemRandom::new(), message).ok()?.as_ref().to_vec()),
            Self::Ed25519(pair) => Some(pair.sign(message).as_ref().to_vec()),
        }
    }
}

/// `openssl ecparam -genkey` writes SEC 1, and ring reads only PKCS #8, which wraps it.
fn sec1_to_pkcs8(sec1: &[u8], curve: &[u8]) -> Option<Vec<u8>> {
    let algorithm = [der(OBJECT_IDENTIFIER, EC_PUBLIC_KEY)?, der(OBJECT_IDENTIFIER, curve)?].concat();
    der(SEQUENCE, &[VERSION_0, &der(SEQUENCE, &algorithm)?, &der(OCTET_STRING, sec1)?].concat())
}

/// `None` from 256 bytes on, which no key on these curves has.
fn der(tag: u8, content: &[u8]) -> Option<Vec<u8>> {
    let length = u8::try_from(content.len()).ok()?;
    let head: &[u8] = if length < 0x80 { &[tag, length] } else { &[tag, 0x81, length] };
    Some([head, content].concat())
}

/// A nonce for something that is signed.
pub(super) fn random_uuid() -> Option<String> {
    let bytes = ring::rand::generate(&SystemRandom::new()).ok()?.expose();
    Some(uuid::Builder::from_random_bytes(bytes).into_uuid().to_string())
}
