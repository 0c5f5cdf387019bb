//! JWTs in which the executor tells an OAuth server for whom, and through whom, it acts.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use serde_json::{Value, json};

use crate::keyring::Keyring;
use crate::keys::{PublicKey, SigningKey};
use crate::service::Service;

impl SigningKey {
    /// Signs a JWT. The signed bytes start with `eyJ`, as nothing else that this key signs does, so the signature can
    /// pass for no other kind.
    pub fn sign_jwt(&self, claims: &Value) -> String {
        let header = json!({"alg": "EdDSA", "typ": "JWT", "kid": self.public()});
        let signed = [&header, claims].map(|part| BASE64.encode(part.to_string())).join(".");
        format!("{signed}.{}", BASE64.encode(self.sign_bytes(signed.as_bytes())))
    }
}

impl Keyring {
    /// The executor's keys, in the form of RFC 8037.
    pub fn jwks(&self) -> Value {
        let jwk = |key: &PublicKey| {
            let x = BASE64.encode(key.as_bytes());
            json!({"kty": "OKP", "crv": "Ed25519", "alg": "EdDSA", "use": "sig", "kid": key, "x": x})
        };
        json!({"keys": Vec::from_iter(self.keys_of(Service::Executor).map(jwk))})
    }
}
