//! AWS Signature Version 4, in the `Authorization` header.

use std::collections::BTreeMap;

use http::Request;
use http::header::AUTHORIZATION;
use hyper::body::Bytes;
use jiff::Timestamp;
use percent_encoding::percent_decode_str;
use remit_config::signing::AwsSigning;
use ring::digest::{SHA256, digest};
use ring::hmac;
use secrecy::{ExposeSecret, SecretString};

use super::target::{encode, host, set_target};
use crate::environment::{Environment, EnvironmentError, expand};
use crate::http::error::PrepareError;
use crate::http::request::sensitive_header;
use crate::secret::{RotatingName, RotatingSecret};
use crate::setup_error::SettingError;

const ALGORITHM: &str = "AWS4-HMAC-SHA256";
/// A proxy or a load balancer on the way may change these.
const UNSIGNED_HEADERS: [&str; 5] = ["accept-encoding", "authorization", "te", "user-agent", "x-amzn-trace-id"];
/// Their paths are keys, which are encoded once and never normalised.
const S3_SERVICES: [&str; 4] = ["s3", "s3-object-lambda", "s3-outposts", "s3express"];
/// Like S3, these want the body's hash in a header too.
const HASH_HEADER_SERVICES: [&str; 2] = ["aoss", "glacier"];

#[derive(Debug)]
pub(in crate::http) struct AwsSigner {
    region: String,
    service: String,
    access_key_id: RotatingName,
    secret_access_key: RotatingSecret,
    session_token: Option<RotatingSecret>,
}

/// The three parts of one credential, as they were at one time.
struct AccessKey {
    id: SecretString,
    secret: SecretString,
    session_token: Option<SecretString>,
}

impl AwsSigner {
    pub(super) fn new(signing: &AwsSigning, environment: Environment<'_>) -> Result<Self, SettingError> {
        Ok(Self {
            region: expand(&signing.region, environment)?,
            service: signing.service.clone(),
            access_key_id: RotatingName::new(&signing.access_key_id, environment)?,
            secret_access_key: RotatingSecret::new(&signing.secret_access_key, environment)?,
            session_token: RotatingSecret::optional(signing.session_token.as_ref(), environment)?,
        })
    }

    pub(super) fn sign(
        &self,
        request: &mut Request<Bytes>,
        time: Timestamp,
    ) -> Result<Vec<SecretString>, PrepareError> {
        let key = self.current_key().map_err(PrepareError::unreadable_credential)?;
        let date_time = time.strftime("%Y%m%dT%H%M%SZ").to_string();
        let body_hash = sha256_hex(request.body());
        let headers = request.headers_mut();
        headers.insert("x-amz-date", sensitive_header(&date_time)?);
        if let Some(token) = &key.session_token {
            headers.insert("x-amz-security-token", sensitive_header(token.expose_secret())?);
        }
        if self.is_s3() || HASH_HEADER_SERVICES.contains(&self.service.as_str()) {
            headers.insert("x-amz-content-sha256", sensitive_header(&body_hash)?);
        }

        let target = self.canonicalise_target(request)?;
        let headers = canonical_headers(request);
        let names = Vec::from_iter(headers.keys().copied()).join(";");
        let lines = String::from_iter(headers.iter().map(|(name, value)| format!("{name}:{value}\n")));
        let canonical = format!("{}\n{target}\n{lines}\n{names}\n{body_hash}", request.method());

        let date = time.strftime("%Y%m%d").to_string();
        let scope = [date.as_str(), &self.region, &self.service, "aws4_request"];
        let secret = format!("AWS4{}", key.secret.expose_secret()).into_bytes();
        let signing_key = scope.iter().fold(secret, |key, part| hmac_sha256(&key, part));
        let scope = scope.join("/");
        let message = format!("{ALGORITHM}\n{date_time}\n{scope}\n{}", sha256_hex(canonical.as_bytes()));
        let signature = hex::encode(hmac_sha256(&signing_key, &message));

        let id = key.id.expose_secret();
        let header = format!("{ALGORITHM} Credential={id}/{scope}, SignedHeaders={names}, Signature={signature}");
        request.headers_mut().insert(AUTHORIZATION, sensitive_header(&header)?);
        let spelled_token = key.session_token.as_ref().map(spelled_in_hex);
        Ok([signature.into()].into_iter().chain(key.session_token).chain(spelled_token).collect())
    }

    pub(super) fn recent_secrets(&self) -> Vec<SecretString> {
        let mut secrets = self.access_key_id.recent_secrets();
        secrets.extend(self.secret_access_key.recent());
        secrets.extend(self.session_token.iter().flat_map(RotatingSecret::recent));
        secrets
    }

    fn is_s3(&self) -> bool {
        S3_SERVICES.contains(&self.service.as_str())
    }

    /// Its files may be replaced together while they are being read. The id then differs, and they are read again.
    fn current_key(&self) -> Result<AccessKey, EnvironmentError> {
        let key = self.read_key()?;
        if self.access_key_id.current()?.expose_secret() == key.id.expose_secret() {
            return Ok(key);
        }
        self.read_key()
    }

    fn read_key(&self) -> Result<AccessKey, EnvironmentError> {
        Ok(AccessKey {
            id: self.access_key_id.current()?,
            secret: self.secret_access_key.current()?,
            session_token: self.session_token.as_ref().map(RotatingSecret::current).transpose()?,
        })
    }

    /// Gives the path and the query of the canonical request. The request itself is spelled the same way, so that AWS
    /// cannot read a `+` or a `:` in it otherwise than it was signed.
    fn canonicalise_target(&self, request: &mut Request<Bytes>) -> Result<String, PrepareError> {
        let uri = request.uri().clone();
        let pairs = uri.query().unwrap_or_default().split('&').filter(|pair| !pair.is_empty());
        let mut pairs = Vec::from_iter(pairs.map(|pair| {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            [name, value].map(|text| reencode(&text.replace('+', " ")))
        }));
        let query = |pairs: &[[String; 2]]| Vec::from_iter(pairs.iter().map(|pair| pair.join("="))).join("&");

        let canonical_path = if self.is_s3() {
            let path = Vec::from_iter(uri.path().split('/').map(reencode)).join("/");
            set_target(request, &path, &query(&pairs))?;
            path
        } else {
            set_target(request, uri.path(), &query(&pairs))?;
            encoded_again(uri.path())
        };
        pairs.sort();
        Ok(format!("{canonical_path}\n{}", query(&pairs)))
    }
}

/// By name, with each run of spaces as one.
fn canonical_headers(request: &Request<Bytes>) -> BTreeMap<&str, String> {
    let mut headers = BTreeMap::from([("host", host(request).to_owned())]);
    for name in request.headers().keys().filter(|name| !UNSIGNED_HEADERS.contains(&name.as_str())) {
        let values =
            request.headers().get_all(name).iter().map(|value| {
                Vec::from_iter(String::from_utf8_lossy(value.as_bytes()).split_ascii_whitespace()).join(" ")
            });
        headers.insert(name.as_str(), Vec::from_iter(values).join(","));
    }
    headers
}

fn reencode(text: &str) -> String {
    encode(&Vec::from_iter(percent_decode_str(text)))
}

/// Every service but S3 drops empty segments, and encodes the path once more than it is sent.
fn encoded_again(path: &str) -> String {
    let segments = path.split('/').filter(|segment| !segment.is_empty());
    let mut canonical = String::from_iter(segments.map(|segment| format!("/{}", encode(segment.as_bytes()))));
    if path.ends_with('/') {
        canonical.push('/');
    }
    canonical
}

/// When S3 refuses a signature, it quotes the canonical request byte by byte, as in `47 45 54`.
fn spelled_in_hex(secret: &SecretString) -> SecretString {
    Vec::from_iter(secret.expose_secret().bytes().map(|byte| format!("{byte:02x}"))).join(" ").into()
}

fn sha256_hex(bytes: &[u8]) -> String {
    hex::encode(digest(&SHA256, bytes))
}

fn hmac_sha256(key: &[u8], message: &str) -> Vec<u8> {
    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), message.as_bytes()).as_ref().to_vec()
}

#[cfg(test)]
mod tests {
    use remit_config::secret::{Secret, TextOrSecret};

    use super::*;

    #[test]
    fn a_path_is_encoded_once_for_s3_and_twice_for_any_other_service() {
        for (service, target, sent, canonical) in [
            ("s3", "/a:b//c+d%2Fe", "/a%3Ab//c%2Bd%2Fe", "/a%3Ab//c%2Bd%2Fe\n"),
            ("lambda", "/a:b//c%20d/", "/a:b//c%20d/", "/a%3Ab/c%2520d/\n"),
            ("sqs", "/?b=x+y&a-b=1,2&a=%2b&acl", "/?b=x%20y&a-b=1%2C2&a=%2B&acl=", "/\na=%2B&a-b=1%2C2&acl=&b=x%20y"),
        ] {
            let signing = AwsSigning {
                region: "eu-west-2".to_owned(),
                service: service.to_owned(),
                access_key_id: TextOrSecret::Text("id".to_owned()),
                secret_access_key: Secret::Env("KEY".to_owned()),
                session_token: None,
            };
            let signer = AwsSigner::new(&signing, &|_| Some("key".to_owned())).unwrap();
            let mut request = Request::get(format!("https://aws.example{target}")).body(Bytes::new()).unwrap();
            assert_eq!(signer.canonicalise_target(&mut request).unwrap(), canonical);
            assert_eq!(request.uri().to_string(), format!("https://aws.example{sent}"));
        }
    }
}
