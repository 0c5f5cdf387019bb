//! Fills in the holes of a bundle's signing template from a request.

use std::time::{Duration, UNIX_EPOCH};

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use http::Request;
use hyper::body::Bytes;
use jiff::Timestamp;
use remit_config::signing::{RequestPart, SigningTemplate, TemplatePiece, Transform};
use ring::digest::{SHA256, SHA512, digest};

use super::target::host;
use crate::environment::{Environment, EnvironmentError, variable};
use crate::http::error::PrepareError;
use crate::http::private_key::random_uuid;

/// The time and the nonce of one request, which are the same in every hole.
#[derive(Debug)]
pub(super) struct Moment {
    pub(super) time: Timestamp,
    pub(super) nonce: String,
}

/// What the holes are filled from.
#[derive(Clone, Copy)]
pub(super) struct HoleValues<'a> {
    pub(super) request: &'a Request<Bytes>,
    pub(super) moment: &'a Moment,
    /// Empty until the request has been signed.
    pub(super) signature: &'a [u8],
}

impl Moment {
    pub(super) fn now() -> Result<Self, PrepareError> {
        Ok(Self { time: Timestamp::now(), nonce: random_uuid().ok_or(PrepareError::Signature)? })
    }
}

impl HoleValues<'_> {
    /// `template` has been through [`with_variables`].
    pub(super) fn fill(self, template: &SigningTemplate) -> Vec<u8> {
        template.0.iter().flat_map(|piece| self.piece(piece)).collect()
    }

    /// The same for a value that is sent, which `remit check` has shown to be text.
    pub(super) fn fill_text(self, template: &SigningTemplate) -> Result<String, PrepareError> {
        String::from_utf8(self.fill(template)).map_err(|_| PrepareError::Signature)
    }

    pub(super) fn piece(self, piece: &TemplatePiece) -> Vec<u8> {
        match piece {
            TemplatePiece::Text(text) | TemplatePiece::Variable(text) => text.as_bytes().to_vec(),
            TemplatePiece::Hole(part, steps) => steps.iter().fold(self.part(part), |bytes, step| apply(*step, &bytes)),
        }
    }

    fn part(self, part: &RequestPart) -> Vec<u8> {
        let uri = self.request.uri();
        let time = self.moment.time;
        match part {
            RequestPart::Method => self.request.method().as_str().into(),
            RequestPart::Host => host(self.request).into(),
            RequestPart::Path => uri.path().into(),
            RequestPart::Query => uri.query().unwrap_or_default().into(),
            RequestPart::Target => uri.path_and_query().map_or("/", |target| target.as_str()).into(),
            RequestPart::Url => uri.to_string().into(),
            RequestPart::Body => self.request.body().to_vec(),
            RequestPart::Header(name) => {
                self.request.headers().get(name).map(|value| value.as_bytes().to_vec()).unwrap_or_default()
            }
            RequestPart::Timestamp => time.as_second().to_string().into(),
            RequestPart::TimestampMs => time.as_millisecond().to_string().into(),
            RequestPart::Time => format!("{time:.3}").into(),
            RequestPart::HttpDate => {
                httpdate::fmt_http_date(UNIX_EPOCH + Duration::from_secs(time.as_second().unsigned_abs())).into()
            }
            RequestPart::Nonce => self.moment.nonce.as_str().into(),
            RequestPart::Signature => self.signature.to_vec(),
        }
    }
}

/// `template`, with each variable replaced by its value.
pub(super) fn with_variables(
    template: &SigningTemplate,
    environment: Environment<'_>,
) -> Result<SigningTemplate, EnvironmentError> {
    let resolve = |piece: &TemplatePiece| match piece {
        TemplatePiece::Variable(name) => variable(name, environment).map(TemplatePiece::Text),
        other => Ok(other.clone()),
    };
    template.0.iter().map(resolve).collect::<Result<_, _>>().map(SigningTemplate)
}

fn apply(step: Transform, bytes: &[u8]) -> Vec<u8> {
    match step {
        Transform::Sha256 => digest(&SHA256, bytes).as_ref().to_vec(),
        Transform::Sha512 => digest(&SHA512, bytes).as_ref().to_vec(),
        Transform::Hex => hex::encode(bytes).into(),
        Transform::Base64 => BASE64_STANDARD.encode(bytes).into(),
        Transform::Base64Url => BASE64_URL_SAFE_NO_PAD.encode(bytes).into(),
        Transform::Upper => bytes.to_ascii_uppercase(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_hole_has_its_part_of_the_request_as_that_is_sent() {
        let request = Request::post("https://bank.example:8443/v1/a%20b?x=1&y=%2B").header("x-key", "k");
        let request = request.body(Bytes::from("{}")).unwrap();
        let moment = Moment { time: "2027-01-04T09:30:00.0456Z".parse().unwrap(), nonce: "n".to_owned() };
        let values = HoleValues { request: &request, moment: &moment, signature: &[0xfb, 0xff] };
        for (part, steps, expected) in [
            (RequestPart::Method, &[][..], "POST"),
            (RequestPart::Host, &[], "bank.example:8443"),
            (RequestPart::Path, &[], "/v1/a%20b"),
            (RequestPart::Query, &[], "x=1&y=%2B"),
            (RequestPart::Target, &[], "/v1/a%20b?x=1&y=%2B"),
            (RequestPart::Url, &[], "https://bank.example:8443/v1/a%20b?x=1&y=%2B"),
            (RequestPart::Body, &[], "{}"),
            (
                RequestPart::Body,
                &[Transform::Sha256, Transform::Base64],
                "RBNvo1WzZ4oRRq0W9+hknpT7T8If536DEMBg9hyq/4o=",
            ),
            (RequestPart::Header("x-key".to_owned()), &[], "k"),
            (RequestPart::Header("x-absent".to_owned()), &[], ""),
            (RequestPart::Timestamp, &[], "1799055000"),
            (RequestPart::TimestampMs, &[], "1799055000045"),
            (RequestPart::Time, &[], "2027-01-04T09:30:00.045Z"),
            (RequestPart::HttpDate, &[], "Mon, 04 Jan 2027 09:30:00 GMT"),
            (RequestPart::Signature, &[Transform::Hex, Transform::Upper], "FBFF"),
            (RequestPart::Signature, &[Transform::Base64], "+/8="),
            (RequestPart::Signature, &[Transform::Base64Url], "-_8"),
        ] {
            let template = SigningTemplate(vec![TemplatePiece::Hole(part, steps.to_vec())]);
            assert_eq!(values.fill_text(&template).unwrap(), expected, "{template:?}");
        }
    }
}
