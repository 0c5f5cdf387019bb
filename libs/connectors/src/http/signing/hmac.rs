//! An HMAC over the message that the bundle describes.

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use http::Request;
use http::header::HeaderName;
use hyper::body::Bytes;
use remit_config::signing::{
    AddedValue, HmacHash, HmacSigning, KeyEncoding, RequestPart, SigningTemplate, TemplatePiece,
};
use ring::hmac;
use secrecy::{ExposeSecret, SecretString};
use url::form_urlencoded;

use super::target::{encode, set_target};
use super::template::{HoleValues, Moment, with_variables};
use crate::environment::Environment;
use crate::http::error::PrepareError;
use crate::http::request::sensitive_header;
use crate::secret::RotatingSecret;
use crate::setup_error::SettingError;

#[derive(Debug)]
pub(in crate::http) struct HmacSigner {
    key: RotatingSecret,
    key_encoding: KeyEncoding,
    algorithm: hmac::Algorithm,
    message: SigningTemplate,
    /// The query's first, so that a header can repeat the whole address.
    additions: Vec<(Place, Value)>,
}

#[derive(Debug)]
enum Place {
    Query(String),
    Header(HeaderName),
}

#[derive(Debug)]
enum Value {
    Template(SigningTemplate),
    Secret(RotatingSecret),
}

impl HmacSigner {
    pub(super) fn new(signing: &HmacSigning, environment: Environment<'_>) -> Result<Self, SettingError> {
        let mut additions = Vec::new();
        for (name, value) in &signing.query {
            additions.push((Place::Query(name.clone()), Value::new(value, environment)?));
        }
        for (name, value) in &signing.headers {
            let name = name.parse().map_err(|_| SettingError::Header)?;
            additions.push((Place::Header(name), Value::new(value, environment)?));
        }
        let algorithm = match signing.hash {
            HmacHash::Sha1 => hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY,
            HmacHash::Sha256 => hmac::HMAC_SHA256,
            HmacHash::Sha384 => hmac::HMAC_SHA384,
            HmacHash::Sha512 => hmac::HMAC_SHA512,
        };
        let signer = Self {
            key: RotatingSecret::new(&signing.key, environment)?,
            key_encoding: signing.key_encoding,
            algorithm,
            message: with_variables(&signing.message, environment)?,
            additions,
        };
        signer.current_key()?;
        Ok(signer)
    }

    /// Adds what does not hold the signature, signs the request as it then is, and adds the rest.
    pub(super) fn sign(
        &self,
        request: &mut Request<Bytes>,
        moment: &Moment,
    ) -> Result<Vec<SecretString>, PrepareError> {
        let key = self.current_key().map_err(PrepareError::unreadable_credential)?;
        for (place, value) in self.additions.iter().filter(|(_, value)| !value.holds_signature()) {
            let text = value.text(HoleValues { request, moment, signature: &[] })?;
            place.set(request, text.expose_secret())?;
        }

        let signature = hmac::sign(&key, &HoleValues { request, moment, signature: &[] }.fill(&self.message));
        let mut derived = Vec::new();
        for (place, value) in self.additions.iter().filter(|(_, value)| value.holds_signature()) {
            let values = HoleValues { request, moment, signature: signature.as_ref() };
            derived.extend(value.encoded_signatures(values));
            let text = value.text(values)?;
            place.set(request, text.expose_secret())?;
        }
        Ok(derived)
    }

    pub(super) fn recent_secrets(&self) -> Vec<SecretString> {
        let mut secrets = Vec::from(self.key.recent());
        for (_, value) in &self.additions {
            if let Value::Secret(secret) = value {
                secrets.extend(secret.recent());
            }
        }
        secrets
    }

    fn current_key(&self) -> Result<hmac::Key, SettingError> {
        let secret = self.key.current()?;
        let text = secret.expose_secret();
        let bytes = match self.key_encoding {
            KeyEncoding::Text => Some(text.as_bytes().to_vec()),
            KeyEncoding::Hex => hex::decode(text).ok(),
            KeyEncoding::Base64 => {
                // Standard Webhooks writes its keys with this in front, and it is no part of them.
                let standard = text.trim_start_matches("whsec_").replace('-', "+").replace('_', "/");
                BASE64_STANDARD_NO_PAD.decode(standard.trim_end_matches('=')).ok()
            }
        };
        Ok(hmac::Key::new(self.algorithm, &bytes.ok_or(SettingError::HmacKey(self.key_encoding))?))
    }
}

impl Place {
    fn set(&self, request: &mut Request<Bytes>, text: &str) -> Result<(), PrepareError> {
        match self {
            Self::Header(name) => {
                request.headers_mut().insert(name, sensitive_header(text)?);
                Ok(())
            }
            Self::Query(name) => {
                let uri = request.uri().clone();
                let query = uri.query().unwrap_or_default();
                // The system might read the tool's value in place of this one.
                if form_urlencoded::parse(query.as_bytes()).any(|(present, _)| present == *name) {
                    return Err(PrepareError::SignedParameter);
                }
                let separator = if query.is_empty() { "" } else { "&" };
                let query = format!("{query}{separator}{}={}", encode(name.as_bytes()), encode(text.as_bytes()));
                set_target(request, uri.path(), &query)
            }
        }
    }
}

impl Value {
    fn new(value: &AddedValue, environment: Environment<'_>) -> Result<Self, SettingError> {
        Ok(match value {
            AddedValue::Template(template) => Self::Template(with_variables(template, environment)?),
            AddedValue::Secret(secret) => Self::Secret(RotatingSecret::new(secret, environment)?),
        })
    }

    fn holds_signature(&self) -> bool {
        matches!(self, Self::Template(template) if template.holds_signature())
    }

    fn text(&self, values: HoleValues<'_>) -> Result<SecretString, PrepareError> {
        match self {
            Self::Template(template) => values.fill_text(template).map(SecretString::from),
            Self::Secret(secret) => secret.current().map_err(PrepareError::unreadable_credential),
        }
    }

    /// The signature as each of its holes writes it, since a reply may quote that without the text around it.
    fn encoded_signatures(&self, values: HoleValues<'_>) -> Vec<SecretString> {
        let Self::Template(template) = self else { return Vec::new() };
        let holes = template.0.iter().filter(|piece| matches!(piece, TemplatePiece::Hole(RequestPart::Signature, _)));
        holes.map(|hole| String::from_utf8_lossy(&values.piece(hole)).as_ref().into()).collect()
    }
}
