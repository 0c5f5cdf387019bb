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
        let derived = match self {
            Self::Hmac(signer) => signer.sign(request, &moment),
            Self::Jws(signer) => signer.sign(request, &moment),
            Self::Aws(signer) => signer.sign(request, moment.time),
        };
        // The client states a length of 0 itself. Left here, it would take a late request round the gate in `send.rs`.
        if length == 0 {
            request.headers_mut().remove(CONTENT_LENGTH);
        }
        derived
    }

    pub(super) fn recent_secrets(&self) -> Vec<SecretString> {
        match self {
            Self::Hmac(signer) => signer.recent_secrets(),
            Self::Jws(signer) => signer.recent_secrets(),
            Self::Aws(signer) => signer.recent_secrets(),
        }
    }
}

#[cfg(test)]
mod tests {
    use remit_config::secret::Secret;
    use remit_config::signing::{AddedValue, HmacHash, HmacSigning, RequestPart, SigningTemplate, TemplatePiece};

    use super::*;

    #[test]
    fn an_empty_post_is_signed_with_its_length_and_leaves_that_header_to_the_client() {
        let hole = TemplatePiece::Hole(RequestPart::Header("content-length".to_owned()), Vec::new());
        let length = SigningTemplate(vec![hole]);
        let signing = Signing::Hmac(HmacSigning {
            key: Secret::Env("KEY".to_owned()),
            key_encoding: Default::default(),
            hash: HmacHash::Sha256,
            message: length.clone(),
            headers: vec![("x-signed-length".to_owned(), AddedValue::Template(length))],
            query: Vec::new(),
        });
        let signer = RequestSigner::new(&signing, &|_| Some("a long secret".to_owned())).unwrap();
        let mut request = Request::post("https://desk.example/void").body(Bytes::new()).unwrap();
        signer.sign(&mut request).unwrap();
        assert_eq!(request.headers()["x-signed-length"], "0");
        assert!(!request.headers().contains_key(CONTENT_LENGTH));
    }
}
