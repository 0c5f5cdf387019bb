//! Signatures by passkeys. The challenge is the digest of what is signed, so they verify later and elsewhere.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use ed25519_dalek::pkcs8::spki::SubjectPublicKeyInfoRef;
use ed25519_dalek::pkcs8::spki::der::Decode;
use ring::signature::{self, UnparsedPublicKey, VerificationAlgorithm};
use serde::Deserialize;
use sha2::{Digest as _, Sha256};
use url::Url;

use super::PersonError;

const USER_PRESENT_AND_VERIFIED: u8 = 0b101;

/// Written `passkey ID KEY`: the credential's id and its public key in DER, each in URL-safe base64.
#[derive(Debug)]
pub struct Passkey<'a> {
    /// The credential's id, in URL-safe base64.
    pub id: &'a str,
    der: Vec<u8>,
}

/// What `navigator.credentials.get` gave, in URL-safe base64.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Assertion {
    pub(crate) key: String,
    authenticator_data: String,
    client_data: String,
    signature: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ClientData {
    r#type: String,
    challenge: String,
    origin: String,
    #[serde(default)]
    cross_origin: bool,
}

impl<'a> Passkey<'a> {
    /// What tells a passkey from an SSH key in a bundle.
    pub const PREFIX: &'static str = "passkey ";

    /// Reads `passkey ID KEY`. Fails unless the key is of an algorithm that can be verified.
    pub fn parse(text: &'a str) -> Result<Self, PersonError> {
        let (id, key) =
            text.strip_prefix(Self::PREFIX).and_then(|rest| rest.split_once(' ')).ok_or(PersonError::InvalidPasskey)?;
        let der = BASE64.decode(id).and(BASE64.decode(key)).map_err(|_| PersonError::InvalidPasskey)?;
        Some(Self { id, der }).filter(|passkey| passkey.verifying_key().is_some()).ok_or(PersonError::InvalidPasskey)
    }

    /// ES256, EdDSA or RS256.
    fn verifying_key(&self) -> Option<UnparsedPublicKey<&[u8]>> {
        let info = SubjectPublicKeyInfoRef::from_der(&self.der).ok()?;
        let curve = info.algorithm.parameters_oid().ok().map(|oid| oid.to_string());
        let algorithm: &dyn VerificationAlgorithm = match (&*info.algorithm.oid.to_string(), curve.as_deref()) {
            ("1.2.840.10045.2.1", Some("1.2.840.10045.3.1.7")) => &signature::ECDSA_P256_SHA256_ASN1,
            ("1.3.101.112", _) => &signature::ED25519,
            ("1.2.840.113549.1.1.1", _) => &signature::RSA_PKCS1_2048_8192_SHA256,
            _ => return None,
        };
        Some(UnparsedPublicKey::new(algorithm, info.subject_public_key.as_bytes()?))
    }
}

impl Assertion {
    /// That its key signed `statement`, with its owner verified, on a page of `console` that was in no foreign frame.
    pub(crate) fn verify(&self, namespace: &str, statement: &str, console: &Url) -> Result<(), PersonError> {
        let [facts, client, signature] = [&self.authenticator_data, &self.client_data, &self.signature]
            .map(|text| BASE64.decode(text).map_err(|_| PersonError::Malformed));
        let facts = facts?;
        let client = client?;
        let passkey = Passkey::parse(&self.key)?;
        let signed = [&facts[..], &Sha256::digest(&client)].concat();
        passkey
            .verifying_key()
            .ok_or(PersonError::InvalidPasskey)?
            .verify(&signed, &signature?)
            .map_err(|_| PersonError::BadSignature)?;

        let client: ClientData = serde_json::from_slice(&client).map_err(|_| PersonError::Malformed)?;
        let challenge = BASE64.encode(Sha256::digest(format!("{namespace}\n{statement}")));
        let site = Sha256::digest(console.host_str().unwrap_or_default());
        let flags = facts.strip_prefix(&site[..]).and_then(<[u8]>::first).ok_or(PersonError::WrongOrigin)?;
        match client {
            _ if client.r#type != "webauthn.get" || client.challenge != challenge => Err(PersonError::BadSignature),
            _ if client.origin != console.origin().ascii_serialization() || client.cross_origin => {
                Err(PersonError::WrongOrigin)
            }
            _ if flags & USER_PRESENT_AND_VERIFIED != USER_PRESENT_AND_VERIFIED => Err(PersonError::UserNotVerified),
            _ => Ok(()),
        }
    }
}
