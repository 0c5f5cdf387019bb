//! Signs a request. It is the last thing done to one, so that the signature covers exactly what is sent.

mod aws;
mod hmac;
mod jws;
mod target;
mod template;

use http::header::CONTENT_LENGTH;
use http::{Method, Request};
use hyper::body::Bytes;
use remit_config::signing::Signing;
use secrecy::SecretString;

use self::aws::AwsSigner;
use self::hmac::HmacSigner;
use self::jws::JwsSigner;
use self::template::Moment;
use super::client::add_usual_headers;
use super::error::PrepareError;
use crate::environment::Environment;
use crate::setup_error::SettingError;

/// Signs the requests to one system, with one key.
#[derive(Debug)]
pub(super) enum RequestSigner {
    Hmac(HmacSigner),
    Jws(JwsSigner),
    Aws(AwsSigner),
}

impl RequestSigner {
    pub(super) fn new(signing: &Signing, environment: Environment<'_>) -> Result<Self, SettingError> {
        match signing {
            Signing::Hmac(hmac) => HmacSigner::new(hmac, environment).map(Self::Hmac),
            Signing::Jws(jws) => JwsSigner::new(jws, environment).map(Self::Jws),
            Signing::Aws(aws) => AwsSigner::new(aws, environment).map(Self::Aws),
        }
    }

    /// Adds the signature to `request`. Gives what it has derived from its secrets, to be redacted from the reply.
    pub(super) fn sign(&self, request: &mut Request<Bytes>) -> Result<Vec<SecretString>, PrepareError> {
        // The client would add these later, and a signature may name them.
        add_usual_headers(request.headers_mut());
        let length = request.body().len();
        if length > 0 || [Method::POST, Method::PUT, Method::PATCH].contains(request.method()) {
            request.headers_mut().insert(CONTENT_LENGTH, length.into());
        }

        let moment = Moment::now()?;
        match self {
            Self::Hmac(signer) => signer.sign(request, &moment),
            Self::Jws(signer) => signer.sign(request, &moment),
            Self::Aws(signer) => signer.sign(request, moment.time),
        }
    }

    pub(super) fn recent_secrets(&self) -> Vec<SecretString> {
        match self {
            Self::Hmac(signer) => signer.recent_secrets(),
            Self::Jws(signer) => signer.recent_secrets(),
            Self::Aws(signer) => signer.recent_secrets(),
        }
    }
}
