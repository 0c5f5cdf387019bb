//! Access tokens from an OAuth provider that the bundle lists.

use std::sync::Arc;

use remit_config::login::OauthProvider;
use remit_service::openid::issuer::JwtVerifier;
use remit_types::names::WorkloadId;
use tonic::Status;

#[derive(Debug)]
pub(crate) struct AccessTokenVerifier {
    settings: OauthProvider,
    issuer: Arc<JwtVerifier>,
}

impl AccessTokenVerifier {
    pub(crate) fn new(settings: &OauthProvider) -> Result<Self, String> {
        Ok(Self { settings: settings.clone(), issuer: JwtVerifier::new(&settings.issuer, Some(&settings.jwks))? })
    }

    pub(crate) fn issuer(&self) -> &str {
        self.issuer.issuer()
    }

    pub(crate) async fn verify(&self, token: &str, audiences: &[String]) -> Result<WorkloadId, Status> {
        let claims = self.issuer.verify(token, audiences, true).await?;
        let OauthProvider { claim, workloads, .. } = &self.settings;
        let unlisted = || format!("this token's `{claim}` is not under its provider's `workloads` in remit.yaml");
        let workload = claims.get(claim).and_then(|subject| workloads.get(subject.as_str()?));
        workload.cloned().ok_or_else(|| Status::permission_denied(unlisted()))
    }
}
