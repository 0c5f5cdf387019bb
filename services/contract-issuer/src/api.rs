//! The issuer's gRPC service. Messages are parsed here, and errors become statuses.

use remit_evidence::receipt::EventKind;
use remit_evidence::token;
use remit_ledger::reports::TaskFilter;
use remit_proto::convert::InvalidField;
use remit_proto::v1;
use remit_proto::v1::contract_issuer_service_server::ContractIssuerService;
use remit_service::access::AuthorizedRpc;
use remit_service::load::share::LoadShare;
use tonic::{Request, Response, Status};

use crate::issuer::Issuer;
use crate::opening::TaskRequest;

#[tonic::async_trait]
impl ContractIssuerService for Issuer {
    async fn open_task(&self, request: Request<v1::OpenTaskRequest>) -> Result<Response<v1::OpenTaskResponse>, Status> {
        let (rpc, message) = AuthorizedRpc::from_request(request)?;
        let task = TaskRequest::parse(&message.profile, &message.workload, message.inputs)?;
        let tenant = InvalidField::parse_optional("tenant", message.tenant)?.unwrap_or_default();
        rpc.assign_share(LoadShare::of_tenant(&tenant))?;
        let router = rpc.workload()?;
        let principal = InvalidField::parse("principal", &message.principal)?;
        let opened = self.open_for_router(router, task, tenant, principal).await?;
        Ok(Response::new(v1::OpenTaskResponse { opened: Some(opened) }))
    }

    async fn delegate_task(
        &self,
        request: Request<v1::DelegateTaskRequest>,
    ) -> Result<Response<v1::DelegateTaskResponse>, Status> {
        let (rpc, message) = AuthorizedRpc::from_request(request)?;
        let task = TaskRequest::parse(&message.profile, &message.workload, message.inputs)?;
        let caller = rpc.workload()?;
        let parent = self.lineage_of_holder(caller, &token::from_text(&message.contract)).await?;
        rpc.assign_share(LoadShare::of_tenant(&parent.task().tenant))?;
        let opened = self.delegate(caller, &parent, task).await?;
        Ok(Response::new(v1::DelegateTaskResponse { opened: Some(opened) }))
    }

    async fn break_glass(
        &self,
        request: Request<v1::BreakGlassRequest>,
    ) -> Result<Response<v1::BreakGlassResponse>, Status> {
        let (rpc, v1::BreakGlassRequest { profile, tenant, inputs, reason }) = AuthorizedRpc::from_request(request)?;
        let profile = InvalidField::parse("profile", &profile)?;
        let tenant = InvalidField::parse("tenant", &tenant)?;
        let inputs = inputs.into_iter().collect();
        let reason = InvalidField::parse_reason("reason", &reason)?;
        let opened = self.open_emergency_task(rpc.person()?, profile, tenant, inputs, reason).await?;
        Ok(Response::new(v1::BreakGlassResponse { opened: Some(opened) }))
    }

    async fn get_task(&self, request: Request<v1::GetTaskRequest>) -> Result<Response<v1::GetTaskResponse>, Status> {
        let (rpc, message) = AuthorizedRpc::from_request(request)?;
        let task = InvalidField::parse("task", &message.task)?;
        Ok(Response::new(self.describe(rpc.caller(), &task).await?))
    }

    async fn list_tasks(
        &self,
        request: Request<v1::ListTasksRequest>,
    ) -> Result<Response<v1::ListTasksResponse>, Status> {
        let (rpc, v1::ListTasksRequest { quarantined, page_token }) = AuthorizedRpc::from_request(request)?;
        let filter = TaskFilter {
            tenants: rpc.person()?.tenants(),
            quarantined_at: quarantined.then(|| self.context.now()),
            before: InvalidField::parse_optional("page_token", page_token)?,
        };
        Ok(Response::new(self.list(&filter).await?))
    }

    async fn end_task(&self, request: Request<v1::EndTaskRequest>) -> Result<Response<v1::EndTaskResponse>, Status> {
        let (rpc, message) = AuthorizedRpc::from_request(request)?;
        let how = if message.revoke { EventKind::Revoked } else { EventKind::Completed };
        let reason = message.reason.map(|reason| InvalidField::parse_reason("reason", &reason)).transpose()?;
        let state = self.end(rpc.caller(), &InvalidField::parse("task", &message.task)?, how, reason).await?;
        Ok(Response::new(v1::EndTaskResponse { state: state.to_string() }))
    }
}
