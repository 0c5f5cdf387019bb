//! An authority that issues SVIDs: certificates and tokens.

use std::time::Duration;

use anyhow::Result;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use rcgen::{
    BasicConstraints, Certificate, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose, PKCS_ECDSA_P256_SHA256, SanType,
};
use remit_types::limits;
use remit_types::names::WorkloadId;
use serde::{Deserialize, Serialize};
use time::OffsetDateTime;

/// The SPIFFE trust domain of every identity that the local authority issues.
pub const TRUST_DOMAIN: &str = "remit.local";

/// A certificate authority for [`TRUST_DOMAIN`], which also signs JWT-SVIDs.
#[derive(Debug)]
pub struct LocalAuthority {
    issuer: Issuer<'static, KeyPair>,
    certificate: Certificate,
}

/// An X.509 SVID: a certificate that names a SPIFFE ID, and its key.
#[derive(Debug)]
pub struct Svid {
    /// Valid as a TLS client and as a TLS server, and for the host `localhost`.
    pub certificate: Certificate,
    /// The private key, which is new for each SVID.
    pub key: KeyPair,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct JwtSvidClaims {
    pub(crate) sub: WorkloadId,
    pub(crate) aud: Vec<String>,
    pub(crate) exp: u64,
}

impl LocalAuthority {
    /// Generates a P-256 key as PEM, for [`Self::from_key`].
    pub fn new_key() -> Result<String> {
        Ok(KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?.serialize_pem())
    }

    /// Only the key is kept. A certificate made again from it has the same name, and so vouches for the same SVIDs.
    pub fn from_key(pem: &str) -> Result<Self> {
        let key = KeyPair::from_pem(pem)?;
        let mut params = params(&format!("spiffe://{TRUST_DOMAIN}"), "Remit local authority")?;
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        Ok(Self { certificate: params.self_signed(&key)?, issuer: Issuer::new(params, key) })
    }

    /// The self-signed root, which peers must trust.
    pub fn certificate(&self) -> &Certificate {
        &self.certificate
    }

    /// Issues an X.509 SVID. It is valid from a little before now, to allow for clock skew.
    pub fn issue(&self, id: &WorkloadId, lifetime: Duration) -> Result<Svid> {
        let key = KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?;
        let mut params = params(id.in_trust_domain(TRUST_DOMAIN).as_str(), "Remit local workload")?;
        // For HTTPS clients, which know nothing of SPIFFE IDs.
        params.subject_alt_names.push(SanType::DnsName("localhost".try_into()?));
        params.is_ca = IsCa::ExplicitNoCa;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
        params.not_before = OffsetDateTime::now_utc() - limits::CLOCK_SKEW.duration();
        params.not_after = OffsetDateTime::now_utc() + lifetime;
        Ok(Svid { certificate: params.signed_by(&key, &self.issuer)?, key })
    }

    /// A JWT-SVID.
    pub fn issue_token(&self, id: &WorkloadId, audience: Vec<String>, lifetime: Duration) -> Result<String> {
        let sub = id.in_trust_domain(TRUST_DOMAIN);
        let exp = jsonwebtoken::get_current_timestamp() + lifetime.as_secs();
        let header = Header { kid: Some(TRUST_DOMAIN.to_owned()), ..Header::new(Algorithm::ES256) };
        let key = EncodingKey::from_ec_der(self.issuer.key().serialized_der());
        Ok(jsonwebtoken::encode(&header, &JwtSvidClaims { sub, aud: audience, exp }, &key)?)
    }

    pub(crate) fn verify_token(&self, token: &str, audience: &str) -> Result<JwtSvidClaims> {
        let mut validation = Validation::new(Algorithm::ES256);
        validation.set_audience(&[audience]);
        validation.leeway = 0;
        let key = DecodingKey::from_ec_der(self.issuer.key().public_key_raw());
        Ok(jsonwebtoken::decode::<JwtSvidClaims>(token, &key, &validation)?.claims)
    }
}

fn params(spiffe_id: &str, name: &str) -> Result<CertificateParams> {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, name);
    params.subject_alt_names = vec![SanType::URI(spiffe_id.try_into()?)];
    Ok(params)
}
