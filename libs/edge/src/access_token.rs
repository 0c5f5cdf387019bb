//! Access tokens from an OAuth provider that the bundle lists.

use std::sync::Arc;

use remit_config::login::OauthProvider;
use remit_identity::openid::http::ProviderError;
use remit_identity::openid::jwt::{ExpiryCheck, JwtVerifier};
use remit_service::status::refuse_token;
use remit_types::names::WorkloadId;
use tonic::Status;

/// Finds the workload that one provider's token stands for.
#[derive(Debug)]
pub(crate) struct AccessTokenVerifier {
    settings: OauthProvider,
    verifier: Arc<JwtVerifier>,
}

impl AccessTokenVerifier {
    pub(crate) fn new(settings: &OauthProvider) -> Result<Self, ProviderError> {
        Ok(Self { settings: settings.clone(), verifier: JwtVerifier::new(&settings.issuer, Some(&settings.jwks))? })
    }

    pub(crate) fn issuer(&self) -> &str {
        self.verifier.issuer()
    }

    pub(crate) async fn verify(&self, token: &str, audiences: &[String]) -> Result<WorkloadId, Status> {
        let claims = self.verifier.verify(token, audiences, ExpiryCheck::Enforce).await.map_err(refuse_token)?;
        let OauthProvider { claim, workloads, .. } = &self.settings;
        let unlisted = || format!("this token's `{claim}` is not under its provider's `workloads` in remit.yaml");
        let workload = claims.text(claim).and_then(|subject| workloads.get(subject));
        workload.cloned().ok_or_else(|| Status::permission_denied(unlisted()))
    }
}
