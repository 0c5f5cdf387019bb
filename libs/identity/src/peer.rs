//! What a peer's certificate proves, and until when.

use remit_types::names::WorkloadId;
use remit_types::time::Timestamp;
use rustls::pki_types::CertificateDer;

/// The workload at the other end of a connection, as its certificate proved.
#[derive(Clone, Debug)]
pub struct VerifiedPeer {
    pub(crate) id: WorkloadId,
    pub(crate) expires_at: Timestamp,
}

impl VerifiedPeer {
    /// `None` once its certificate has expired, which an open connection outlives.
    pub fn id_at(&self, now: Timestamp) -> Option<&WorkloadId> {
        if now > self.expires_at {
            return None;
        }
        Some(&self.id)
    }

    /// `chain` must already have been verified, by a TLS handshake or the Workload API. It holds until the first of its
    /// certificates expires.
    pub(crate) fn of(chain: &[CertificateDer<'_>]) -> Option<Self> {
        let expiry = |der: &CertificateDer<'_>| {
            let (_, certificate) = x509_parser::parse_x509_certificate(der).ok()?;
            Some(certificate.validity().not_after.timestamp())
        };
        let expires_s = chain.iter().map(expiry).min()??;
        let id = spiffe::cert::spiffe_id_from_der(chain.first()?).ok()?.to_string().parse().ok()?;
        Some(Self { id, expires_at: Timestamp::from_millis(expires_s.saturating_mul(1_000)) })
    }
}
