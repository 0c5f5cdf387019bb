//! The gRPC service: one call for the stage before this one, and the rest for those who vote. Errors become statuses
//! here.

use remit_evidence::person::SignedByPerson;
use remit_proto::convert::InvalidField;
use remit_proto::v1;
use remit_proto::v1::approval_service_server::ApprovalService;
use remit_service::access::AuthorizedRpc;
use remit_stage::pipeline;
use remit_types::people::Membership;
use tonic::{Request, Response, Status};

use crate::stage::ApprovalStage;

#[tonic::async_trait]
impl ApprovalService for ApprovalStage {
    async fn review(&self, request: Request<v1::ReviewRequest>) -> Result<Response<v1::ReviewResponse>, Status> {
        pipeline::receive(
            &self.context,
            self,
            request,
            |request| request.envelope,
            |outcome| v1::ReviewResponse { outcome },
        )
        .await
    }

    async fn describe_caller(
        &self,
        request: Request<v1::DescribeCallerRequest>,
    ) -> Result<Response<v1::DescribeCallerResponse>, Status> {
        let (rpc, _) = AuthorizedRpc::from_request(request)?;
        let member = rpc.person()?.member();
        let describe = |Membership { roles, tenants }: &Membership| v1::Membership {
            roles: roles.iter().map(ToString::to_string).collect(),
            everywhere: tenants.is_none(),
            tenants: tenants.iter().flatten().map(ToString::to_string).collect(),
        };
        let memberships = member.memberships.iter().map(describe).collect();
        Ok(Response::new(v1::DescribeCallerResponse { name: member.name.to_string(), memberships }))
    }

    async fn list_waiting(
        &self,
        request: Request<v1::ListWaitingRequest>,
    ) -> Result<Response<v1::ListWaitingResponse>, Status> {
        let (rpc, message) = AuthorizedRpc::from_request(request)?;
        let after = InvalidField::parse_optional("page_token", message.page_token)?;
        Ok(Response::new(self.list_pending(rpc.caller(), after.as_ref()).await?))
    }

    async fn get_waiting(
        &self,
        request: Request<v1::GetWaitingRequest>,
    ) -> Result<Response<v1::GetWaitingResponse>, Status> {
        let (rpc, message) = AuthorizedRpc::from_request(request)?;
        let action = self.get_pending(rpc.caller(), &InvalidField::parse("action", &message.action)?).await?;
        Ok(Response::new(v1::GetWaitingResponse { action: Some(action) }))
    }

    async fn cast_vote(&self, request: Request<v1::CastVoteRequest>) -> Result<Response<v1::CastVoteResponse>, Status> {
        let (rpc, message) = AuthorizedRpc::from_request(request)?;
        let v1::SignedStatement { statement, signature, login } = InvalidField::require("vote", message.vote)?;
        let action = InvalidField::parse("action", &message.action)?;
        let decided = self.cast(rpc.caller(), &action, &SignedByPerson { statement, signature, login }).await?;
        Ok(Response::new(v1::CastVoteResponse { decided }))
    }
}
