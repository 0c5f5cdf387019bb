//! Stage 5. Narrows the token to one use of one tool, on one system, by the executor, for at most 30 seconds.

use std::sync::Arc;

use remit_contract::limits;
use remit_evidence::Service;
use remit_evidence::token::Credential;
use remit_identity::service_id;
use remit_proto::v1::credential_broker_service_server::{CredentialBrokerService, CredentialBrokerServiceServer};
use remit_proto::{Malformed, v1};
use remit_stage::{Context, Envelope, Stage, Unverified, Verdict, fresh_serial};
use tonic::service::Routes;
use tonic::{Request, Response, Status};

/// The broker's gRPC service.
pub fn routes(context: Arc<Context>) -> Routes {
    Routes::new(
        CredentialBrokerServiceServer::new(Broker { context })
            .max_decoding_message_size(limits::INTERNAL_MESSAGE_BYTES),
    )
}

struct Broker {
    context: Arc<Context>,
}

impl Stage for Broker {
    type Claim = Credential;
    type Token = Unverified;

    async fn examine(&self, envelope: &mut Envelope<Unverified>) -> Result<Verdict<Credential>, Status> {
        let (audience, scope) = envelope.access()?;
        Ok(Verdict::Narrow(Credential {
            id: format!("crd_{:032x}", fresh_serial()),
            audience,
            tool: Malformed::parse("tool", &envelope.proposal().tool)?,
            scope: scope.to_owned(),
            executor: Malformed::parse(
                "executor",
                &service_id(self.context.identity.trust_domain(), Service::Executor),
            )?,
            expires_at: self.context.now() + limits::CREDENTIAL_LIFETIME,
        }))
    }
}

#[tonic::async_trait]
impl CredentialBrokerService for Broker {
    async fn issue_credential(
        &self,
        request: Request<v1::IssueCredentialRequest>,
    ) -> Result<Response<v1::IssueCredentialResponse>, Status> {
        self.context
            .receive(self, request, |request| request.envelope, |outcome| v1::IssueCredentialResponse { outcome })
            .await
    }
}
