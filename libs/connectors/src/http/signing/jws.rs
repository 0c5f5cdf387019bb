//! A JWS of the body, which is left out of it (RFC 7515, appendix F).

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use http::Request;
use http::header::HeaderName;
use hyper::body::Bytes;
use remit_config::signing::{JwsSigning, RequestPart, SigningTemplate, TemplatePiece};
use secrecy::SecretString;
use serde_json::Value;

use super::template::{HoleValues, Moment, with_variables};
use crate::environment::Environment;
use crate::http::error::PrepareError;
use crate::http::private_key::RotatingKey;
use crate::http::request::sensitive_header;
use crate::setup_error::SettingError;

#[derive(Debug)]
pub(in crate::http) struct JwsSigner {
    key: RotatingKey,
    header: HeaderName,
    is_unencoded: bool,
    skips_empty_body: bool,
    protected: Vec<(String, SigningTemplate)>,
    critical: Vec<String>,
}

impl JwsSigner {
    pub(super) fn new(signing: &JwsSigning, environment: Environment<'_>) -> Result<Self, SettingError> {
        let mut protected = Vec::new();
        for (name, template) in &signing.protected {
            protected.push((name.clone(), with_variables(template, environment)?));
        }
        // RFC 7797 requires it, so that a verifier which does not know `b64` refuses the signature.
        let b64 = signing.is_unencoded.then(|| "b64".to_owned());
        Ok(Self {
            key: RotatingKey::new(&signing.key, environment)?,
            header: signing.header.parse().map_err(|_| SettingError::Header)?,
            is_unencoded: signing.is_unencoded,
            skips_empty_body: signing.skips_empty_body,
            protected,
            critical: b64.into_iter().chain(signing.critical.iter().cloned()).collect(),
        })
    }

    pub(super) fn sign(
        &self,
        request: &mut Request<Bytes>,
        moment: &Moment,
    ) -> Result<Vec<SecretString>, PrepareError> {
        if self.skips_empty_body && request.body().is_empty() {
            return Ok(Vec::new());
        }
        let (key, mut header) = self.key.current().map_err(PrepareError::unreadable_credential)?;
        for (name, template) in &self.protected {
            header.insert(name.clone(), parameter(template, HoleValues { request, moment, signature: &[] })?);
        }
        if !self.critical.is_empty() {
            header.insert("crit".to_owned(), self.critical.clone().into());
        }

        let signed = if self.is_unencoded {
            header.insert("b64".to_owned(), false.into());
            key.sign(header, request.body())
        } else {
            key.sign(header, BASE64_URL_SAFE_NO_PAD.encode(request.body()).as_bytes())
        };
        let [header, signature] = signed.ok_or(PrepareError::Signature)?;
        let jws = format!("{header}..{signature}");
        request.headers_mut().insert(&self.header, sensitive_header(&jws)?);
        Ok(vec![jws.into(), signature.into()])
    }

    pub(super) fn recent_secrets(&self) -> Vec<SecretString> {
        self.key.recent_secrets()
    }
}

/// A timestamp that stands alone is a number, as JOSE has its times.
fn parameter(template: &SigningTemplate, values: HoleValues<'_>) -> Result<Value, PrepareError> {
    match template.0.as_slice() {
        [TemplatePiece::Hole(RequestPart::Timestamp, steps)] if steps.is_empty() => {
            Ok(values.moment.time.as_second().into())
        }
        [TemplatePiece::Hole(RequestPart::TimestampMs, steps)] if steps.is_empty() => {
            Ok(values.moment.time.as_millisecond().into())
        }
        _ => values.fill_text(template).map(Value::from),
    }
}
