//! This process's own identity, kept fresh by a SPIFFE Workload API.

use std::sync::Arc;
use std::time::Duration;

use remit_evidence::service::Service;
use remit_types::clock::Clock;
use remit_types::names::WorkloadId;
use remit_types::time::Timestamp;
use spiffe::x509_source::{MetricsErrorKind, MetricsRecorder};
use spiffe::{JwtSvid, SpiffeId, WorkloadApiClient, WorkloadApiError, X509Source, X509SourceBuilder};
use tonic::Status;

use crate::peer::VerifiedPeer;

/// A Workload API may be slow to know a pod that has just started.
const FIRST_SVID_TIMEOUT: Duration = Duration::from_secs(30);

/// This process's X.509 SVID and trust bundles, which are renewed in the background. Clones share them.
#[derive(Clone, Debug)]
pub struct Identity {
    pub(crate) source: X509Source,
    api: Arc<WorkloadApiClient>,
    id: WorkloadId,
    trust_domain: String,
}

/// Why this process has no identity that it can use.
#[derive(Debug, thiserror::Error)]
pub enum IdentityError {
    /// The Workload API could not be reached, or has no X.509 SVID for this process.
    #[error("the SPIFFE Workload API gave no identity: {0}")]
    Source(#[from] spiffe::X509SourceError),
    /// The first SVID did not come within 30 seconds.
    #[error("the SPIFFE Workload API gave no identity in time. Check its socket, and that this workload is registered")]
    Timeout,
    /// A call to the Workload API failed, such as one for a JWT-SVID.
    #[error("the SPIFFE Workload API failed: {0}")]
    Api(#[from] WorkloadApiError),
    /// The SVID's SPIFFE ID is not one that Remit takes as a workload's id.
    #[error("this SPIFFE ID cannot be used: {0}")]
    Name(#[from] remit_types::names::NameError),
    /// A TLS configuration could not be built from the SVID.
    #[error("TLS cannot be set up: {0}")]
    Tls(#[from] spiffe_rustls::Error),
}

impl Identity {
    /// `endpoint` is such as `unix:///run/spire/agent.sock`.
    pub async fn from_workload_api(endpoint: &str) -> Result<Self, IdentityError> {
        let source = first_svid(X509Source::builder().endpoint(endpoint)).await?;
        Self::of(source, WorkloadApiClient::connect_to(endpoint).await?)
    }

    /// `builder` and `api` must lead to the same Workload API.
    pub async fn from_source(builder: X509SourceBuilder, api: WorkloadApiClient) -> Result<Self, IdentityError> {
        Self::of(first_svid(builder).await?, api)
    }

    fn of(source: X509Source, api: WorkloadApiClient) -> Result<Self, IdentityError> {
        let svid = source.svid()?;
        let id = svid.spiffe_id();
        let api = Arc::new(api);
        Ok(Self { id: id.to_string().parse()?, trust_domain: id.trust_domain_name().to_owned(), source, api })
    }

    /// A JWT-SVID of this workload.
    pub async fn token(&self, audience: &str) -> Result<String, IdentityError> {
        Ok(self.api.fetch_jwt_token([audience], Some(self.source.svid()?.spiffe_id())).await?)
    }

    /// Whose JWT-SVID this is. The Workload API verifies it, for whichever of `audiences` it names.
    pub async fn verify_token(&self, token: &str, audiences: &[String]) -> Result<WorkloadId, Status> {
        let refuse = |problem: &str| Status::unauthenticated(format!("the token was refused: {problem}"));
        // The unverified claims only choose which audience to verify the token for.
        let claimed = JwtSvid::parse_insecure(token)
            .map_err(|_| refuse("it is no JWT-SVID, and its issuer is not under `oauth`"))?;
        let audience = audiences.iter().find(|audience| claimed.audience().contains(audience));
        let audience = audience.ok_or_else(|| refuse("its audience is not this service's URL"))?;
        let verified = self.api.validate_jwt_token(audience, token).await.map_err(|error| {
            tracing::info!(%error, "the Workload API did not vouch for a token");
            refuse("it has expired, or cannot be verified")
        })?;
        verified.spiffe_id().to_string().parse().map_err(|_| refuse("its SPIFFE ID cannot be used"))
    }

    /// For connections to a peer with exactly this SPIFFE ID.
    pub fn client_tls(&self, expected: &str, protocol: &str) -> Result<rustls::ClientConfig, IdentityError> {
        let expected = expected.to_owned();
        let config = spiffe_rustls::mtls_client(self.source.clone());
        Ok(config
            .authorize(move |peer: &SpiffeId| peer.to_string() == expected)
            .with_alpn_protocols([protocol])
            .build()?)
    }

    /// The current certificates and their private key.
    pub fn pem(&self) -> Result<String, IdentityError> {
        let svid = self.source.svid()?;
        let chain = svid.cert_chain().iter().map(|certificate| pem::Pem::new("CERTIFICATE", certificate.as_bytes()));
        let mut blocks: Vec<_> = chain.collect();
        blocks.push(pem::Pem::new("PRIVATE KEY", svid.private_key().as_bytes()));
        Ok(pem::encode_many(&blocks))
    }

    /// This process's SPIFFE ID, as its first SVID gave it.
    pub fn id(&self) -> &WorkloadId {
        &self.id
    }

    /// The trust domain of [`Self::id`], such as `example.org`.
    pub fn trust_domain(&self) -> &str {
        &self.trust_domain
    }

    /// When the first of the current certificates in the chain expires. `None` if there is no SVID that can be read.
    pub fn expires_at(&self) -> Option<Timestamp> {
        let svid = self.source.try_svid()?;
        let chain: Vec<_> = svid.cert_chain().iter().map(|certificate| certificate.as_bytes().into()).collect();
        Some(VerifiedPeer::of(&chain)?.expires_at)
    }

    /// False once the certificate has expired without being renewed.
    pub fn is_current(&self) -> bool {
        self.expires_at().is_some_and(|end| Clock::system_now() <= end)
    }
}

/// Raises an alert when a renewal fails. The source itself keeps the last good certificate and trust bundle.
struct RenewalAlerts;

impl MetricsRecorder for RenewalAlerts {
    fn record_update(&self) {}

    fn record_reconnect(&self) {}

    fn record_error(&self, kind: MetricsErrorKind) {
        if matches!(kind, MetricsErrorKind::UpdateRejected | MetricsErrorKind::StreamError) {
            tracing::error!(
                alert = "svid_not_renewed",
                kind = kind.as_str(),
                "keeping the last certificate and trust bundle"
            );
        }
    }
}

async fn first_svid(builder: X509SourceBuilder) -> Result<X509Source, IdentityError> {
    let builder = builder.metrics(Arc::new(RenewalAlerts));
    Ok(tokio::time::timeout(FIRST_SVID_TIMEOUT, builder.build()).await.map_err(|_| IdentityError::Timeout)??)
}

/// Paths under `remit/` belong to Remit's own services.
pub fn service_id(trust_domain: &str, service: Service) -> String {
    format!("spiffe://{trust_domain}/remit/{service}")
}

/// The service whose [`service_id`] is `id`, if there is one.
pub(crate) fn service_with_id(trust_domain: &str, id: &str) -> Option<Service> {
    id.strip_prefix("spiffe://")?.strip_prefix(trust_domain)?.strip_prefix("/remit/")?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_services_exact_id_names_it() {
        for service in Service::ALL {
            assert_eq!(service_with_id("a.example", &service_id("a.example", service)), Some(service));
        }
        for id in [
            "spiffe://a.example.org/remit/executor",
            "spiffe://b.example/remit/executor",
            "spiffe://a.example/agent/remit/executor",
            "spiffe://a.example/remit/executor/2",
            "spiffe://a.example/remit/Executor",
            "a.example/remit/executor",
        ] {
            assert_eq!(service_with_id("a.example", id), None, "{id}");
        }
    }
}
