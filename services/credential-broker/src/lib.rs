//! Stage 5. Narrows the token to one use of one tool, on one system, by the executor, for at most 30 seconds.

use std::sync::Arc;

use remit_evidence::service::Service;
use remit_evidence::token::CredentialClaim;
use remit_identity::svid::service_id;
use remit_proto::convert::InvalidField;
use remit_proto::v1;
use remit_proto::v1::credential_broker_service_server::{CredentialBrokerService, CredentialBrokerServiceServer};
use remit_service::context::ServiceContext;
use remit_service::random::new_serial;
use remit_stage::envelope::{Envelope, Unverified};
use remit_stage::pipeline;
use remit_stage::pipeline::{Stage, Verdict};
use remit_types::limits;
use tonic::service::Routes;
use tonic::{Request, Response, Status};

/// Builds the broker's gRPC service.
pub fn routes(context: Arc<ServiceContext>) -> Routes {
    Routes::new(
        CredentialBrokerServiceServer::new(Broker { context })
            .max_decoding_message_size(limits::INTERNAL_MESSAGE_BYTES),
    )
}

/// It holds no secret of any system. Its credential is a block of the token, which the executor checks.
struct Broker {
    context: Arc<ServiceContext>,
}

impl Stage for Broker {
    type Claim = CredentialClaim;
    type Token = Unverified;

    async fn examine(&self, envelope: &mut Envelope<Unverified>) -> Result<Verdict<CredentialClaim>, Status> {
        let (audience, scope) = envelope.access()?;
        let executor = service_id(self.context.identity.trust_domain(), Service::Executor);
        Ok(Verdict::Narrow(CredentialClaim {
            id: format!("crd_{:032x}", new_serial()),
            audience,
            tool: InvalidField::parse("tool", &envelope.proposal().tool)?,
            scope: scope.to_owned(),
            executor: InvalidField::parse("executor", &executor)?,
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
        pipeline::receive(
            &self.context,
            self,
            request,
            |request| request.envelope,
            |outcome| v1::IssueCredentialResponse { outcome },
        )
        .await
    }
}
