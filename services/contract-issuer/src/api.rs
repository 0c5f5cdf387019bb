//! The gRPC edge.

use remit_evidence::receipt::EventKind;
use remit_evidence::token;
use remit_proto::convert::InvalidField;
use remit_proto::v1;
use remit_proto::v1::contract_issuer_service_server::ContractIssuerService;
use remit_service::access::AdmittedCall;
use remit_service::load::share::LoadShare;
use tonic::{Request, Response, Status};

use crate::Issuer;
use crate::opening::TaskRequest;

#[tonic::async_trait]
impl ContractIssuerService for Issuer {
    async fn open_task(&self, request: Request<v1::OpenTaskRequest>) -> Result<Response<v1::OpenTaskResponse>, Status> {
        let (admitted, message) = AdmittedCall::from_request(request)?;
        let wanted = TaskRequest::parse(&message.profile, &message.workload, message.inputs)?;
        let tenant = InvalidField::parse_optional("tenant", message.tenant)?.unwrap_or_default();
        admitted.assign_share(LoadShare::of_tenant(&tenant))?;
        let opened = self
            .open_for_router(
                admitted.workload()?,
                wanted,
                tenant,
                InvalidField::parse("principal", &message.principal)?,
            )
            .await?;
        Ok(Response::new(v1::OpenTaskResponse { opened: Some(opened) }))
    }

    async fn delegate_task(
        &self,
        request: Request<v1::DelegateTaskRequest>,
    ) -> Result<Response<v1::DelegateTaskResponse>, Status> {
        let (admitted, message) = AdmittedCall::from_request(request)?;
        let wanted = TaskRequest::parse(&message.profile, &message.workload, message.inputs)?;
        let opened = self.delegate(&admitted, &token::from_text(&message.contract), wanted).await?;
        Ok(Response::new(v1::DelegateTaskResponse { opened: Some(opened) }))
    }

    async fn break_glass(
        &self,
        request: Request<v1::BreakGlassRequest>,
    ) -> Result<Response<v1::BreakGlassResponse>, Status> {
        let (admitted, v1::BreakGlassRequest { profile, tenant, inputs, reason }) =
            AdmittedCall::from_request(request)?;
        let profile = InvalidField::parse("profile", &profile)?;
        let tenant = InvalidField::parse("tenant", &tenant)?;
        let inputs = inputs.into_iter().collect();
        let reason = InvalidField::parse_reason("reason", &reason)?;
        let opened = self.open_emergency_task(admitted.person()?, profile, tenant, inputs, reason).await?;
        Ok(Response::new(v1::BreakGlassResponse { opened: Some(opened) }))
    }

    async fn get_task(&self, request: Request<v1::GetTaskRequest>) -> Result<Response<v1::GetTaskResponse>, Status> {
        let (admitted, message) = AdmittedCall::from_request(request)?;
        self.describe(admitted.caller(), &InvalidField::parse("task", &message.task)?).await.map(Response::new)
    }

    async fn list_tasks(
        &self,
        request: Request<v1::ListTasksRequest>,
    ) -> Result<Response<v1::ListTasksResponse>, Status> {
        let (admitted, v1::ListTasksRequest { quarantined, page_token }) = AdmittedCall::from_request(request)?;
        let filter = remit_ledger::reports::TaskFilter {
            tenants: admitted.person()?.tenants(),
            quarantined_at: quarantined.then(|| self.context.now()),
            before: InvalidField::parse_optional("page_token", page_token)?,
        };
        self.list(&filter).await.map(Response::new).map_err(crate::ledger_failed)
    }

    async fn end_task(&self, request: Request<v1::EndTaskRequest>) -> Result<Response<v1::EndTaskResponse>, Status> {
        let (admitted, message) = AdmittedCall::from_request(request)?;
        let how = if message.revoke { EventKind::Revoked } else { EventKind::Completed };
        let reason = message.reason.map(|reason| InvalidField::parse_reason("reason", &reason)).transpose()?;
        let state = self.end(admitted.caller(), &InvalidField::parse("task", &message.task)?, how, reason).await?;
        Ok(Response::new(v1::EndTaskResponse { state: state.to_string() }))
    }
}
