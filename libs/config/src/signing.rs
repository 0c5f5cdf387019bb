//! How a system's requests are signed.

use crate::secret::{Secret, TextOrSecret};

/// The headers that AWS Signature Version 4 may set.
const AWS_HEADERS: [&str; 4] = ["authorization", "x-amz-content-sha256", "x-amz-date", "x-amz-security-token"];

/// One way to sign a request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Signing {
    /// With a shared secret, over a message that the bundle describes.
    Hmac(HmacSigning),
    /// With a private key, over the body.
    Jws(JwsSigning),
    /// With AWS Signature Version 4.
    Aws(AwsSigning),
}

/// An HMAC, and the headers and query parameters that carry it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HmacSigning {
    /// The shared secret.
    pub key: Secret,
    /// How the secret's text stands for the key's bytes.
    pub key_encoding: KeyEncoding,
    /// The HMAC's hash function.
    pub hash: HmacHash,
    /// What is signed.
    pub message: SigningTemplate,
    /// By name, in lower case.
    pub headers: Vec<(String, AddedValue)>,
    /// Added at the end of the query, in this order.
    pub query: Vec<(String, AddedValue)>,
}

/// The value of a header or a query parameter that goes with a signature.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AddedValue {
    /// Made for each request.
    Template(SigningTemplate),
    /// Such as an API key or a passphrase.
    Secret(Secret),
}

/// A detached JWS of the body (RFC 7515, appendix F).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JwsSigning {
    /// What it is signed with.
    pub key: JwsKey,
    /// The HTTP header that carries it, in lower case.
    pub header: String,
    /// Whether the body is signed as it is, and not in base64url (RFC 7797).
    pub is_unencoded: bool,
    /// Whether a request with no body goes unsigned.
    pub skips_empty_body: bool,
    /// More parameters of its protected header.
    pub protected: Vec<(String, SigningTemplate)>,
    /// Those of them that the system must understand.
    pub critical: Vec<String>,
}

/// A private key that signs a JWS or a JWT.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JwsKey {
    /// The key, in PEM form.
    pub secret: Secret,
    /// The `alg`.
    pub algorithm: JwsAlgorithm,
    /// The `kid`.
    pub id: Option<TextOrSecret>,
}

/// The credentials and the scope of an AWS signature.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AwsSigning {
    /// Such as `eu-west-2`. It may hold `${NAME}`.
    pub region: String,
    /// The service's signing name, such as `s3`.
    pub service: String,
    /// Says whose the key is.
    pub access_key_id: TextOrSecret,
    /// The key.
    pub secret_access_key: Secret,
    /// Goes with temporary credentials.
    pub session_token: Option<Secret>,
}

/// Text with holes for parts of the request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SigningTemplate(pub Vec<TemplatePiece>);

/// One piece of a [`SigningTemplate`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TemplatePiece {
    /// Stands for itself.
    Text(String),
    /// The environment variable of this name.
    Variable(String),
    /// A part of the request, after each of these steps in turn.
    Hole(RequestPart, Vec<Transform>),
}

/// What a hole stands for. Each is exactly as it is sent.
#[derive(Clone, Debug, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum RequestPart {
    /// In capitals.
    Method,
    /// With its port, unless that is the scheme's own.
    Host,
    /// With the path of the system's address.
    Path,
    /// Without the `?`.
    Query,
    /// The path, and the `?` and the query if there is one.
    Target,
    /// The whole address.
    Url,
    /// Its bytes.
    Body,
    /// The header of this name, in lower case. Empty if the request has none.
    #[strum(serialize = "header.NAME")]
    Header(String),
    /// Seconds since 1970.
    Timestamp,
    /// Milliseconds since 1970.
    TimestampMs,
    /// As in `2027-01-04T09:30:00.000Z`.
    Time,
    /// As in `Mon, 04 Jan 2027 09:30:00 GMT`.
    HttpDate,
    /// A random UUID.
    Nonce,
    /// The HMAC's bytes.
    Signature,
}

/// One step in a hole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Transform {
    /// The bytes of its SHA-256 hash.
    Sha256,
    /// The bytes of its SHA-512 hash.
    Sha512,
    /// In lower case.
    Hex,
    /// With padding.
    Base64,
    /// Without padding.
    Base64Url,
    /// ASCII letters become capitals.
    Upper,
}

/// How a secret's text stands for an HMAC key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString, strum::VariantNames, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum KeyEncoding {
    /// The text is the key.
    #[default]
    Text,
    /// In either alphabet, with or without padding.
    Base64,
    /// In either letter case.
    Hex,
}

/// The hash function of an HMAC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum HmacHash {
    /// For systems that take nothing newer.
    Sha1,
    /// SHA-256.
    Sha256,
    /// SHA-384.
    Sha384,
    /// SHA-512.
    Sha512,
}

/// A JWS algorithm, by its name in RFC 7518 or RFC 8037.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::VariantNames, strum::Display)]
#[strum(serialize_all = "UPPERCASE")]
pub enum JwsAlgorithm {
    /// RSA PKCS #1 v1.5 with SHA-256.
    Rs256,
    /// RSA PKCS #1 v1.5 with SHA-384.
    Rs384,
    /// RSA PKCS #1 v1.5 with SHA-512.
    Rs512,
    /// RSA-PSS with SHA-256.
    Ps256,
    /// RSA-PSS with SHA-384.
    Ps384,
    /// RSA-PSS with SHA-512.
    Ps512,
    /// ECDSA on P-256.
    Es256,
    /// ECDSA on P-384.
    Es384,
    /// Ed25519.
    #[strum(serialize = "EdDSA")]
    EdDsa,
}

impl Signing {
    /// The headers that it may set, in lower case.
    pub fn headers(&self) -> Vec<&str> {
        match self {
            Self::Hmac(hmac) => hmac.headers.iter().map(|(name, _)| name.as_str()).collect(),
            Self::Jws(jws) => vec![&jws.header],
            Self::Aws(_) => AWS_HEADERS.into(),
        }
    }

    /// The secret that it signs with.
    pub fn key(&self) -> &Secret {
        match self {
            Self::Hmac(hmac) => &hmac.key,
            Self::Jws(jws) => &jws.key.secret,
            Self::Aws(aws) => &aws.secret_access_key,
        }
    }
}

impl HmacSigning {
    /// The secrets and variables whose values it adds to a request.
    pub fn secrets_sent(&self) -> Vec<Secret> {
        let variable = |piece: &TemplatePiece| match piece {
            TemplatePiece::Variable(name) => Some(Secret::Env(name.clone())),
            TemplatePiece::Text(_) | TemplatePiece::Hole(..) => None,
        };
        let secrets_in = |(_, value): &(String, AddedValue)| match value {
            AddedValue::Secret(secret) => vec![secret.clone()],
            AddedValue::Template(template) => template.0.iter().filter_map(variable).collect(),
        };
        self.headers.iter().chain(&self.query).flat_map(secrets_in).collect()
    }
}

impl SigningTemplate {
    /// What its holes stand for.
    pub fn parts(&self) -> impl Iterator<Item = &RequestPart> {
        self.0.iter().filter_map(|piece| if let TemplatePiece::Hole(part, _) = piece { Some(part) } else { None })
    }

    /// Whether it can be filled in only once the request has been signed.
    pub fn holds_signature(&self) -> bool {
        self.parts().any(|part| *part == RequestPart::Signature)
    }
}

impl RequestPart {
    /// Whether it is the time of signing, in one form or another.
    pub fn is_time(&self) -> bool {
        matches!(self, Self::Timestamp | Self::TimestampMs | Self::Time | Self::HttpDate)
    }
}
