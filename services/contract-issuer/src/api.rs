//! The gRPC edge.

use remit_evidence::{EventKind, token};
use remit_proto::v1::contract_issuer_service_server::ContractIssuerService;
use remit_proto::{Malformed, v1};
use remit_stage::{Admitted, Share};
use tonic::{Request, Response, Status};

use crate::Issuer;
use crate::opening::Wanted;

#[tonic::async_trait]
impl ContractIssuerService for Issuer {
    async fn open_task(&self, request: Request<v1::OpenTaskRequest>) -> Result<Response<v1::OpenTaskResponse>, Status> {
        let (admitted, message) = Admitted::open(request)?;
        let wanted = Wanted::parse(&message.profile, &message.workload, message.inputs)?;
        let tenant = Malformed::parse_optional("tenant", message.tenant)?.unwrap_or_default();
        admitted.assign(Share::of_tenant(&tenant))?;
        let opened =
            self.open(admitted.workload()?, wanted, tenant, Malformed::parse("principal", &message.principal)?).await?;
        Ok(Response::new(v1::OpenTaskResponse { opened: Some(opened) }))
    }

    async fn delegate_task(
        &self,
        request: Request<v1::DelegateTaskRequest>,
    ) -> Result<Response<v1::DelegateTaskResponse>, Status> {
        let (admitted, message) = Admitted::open(request)?;
        let wanted = Wanted::parse(&message.profile, &message.workload, message.inputs)?;
        let opened = self.delegate(&admitted, &token::from_text(&message.contract), wanted).await?;
        Ok(Response::new(v1::DelegateTaskResponse { opened: Some(opened) }))
    }

    async fn break_glass(
        &self,
        request: Request<v1::BreakGlassRequest>,
    ) -> Result<Response<v1::BreakGlassResponse>, Status> {
        let (admitted, v1::BreakGlassRequest { profile, tenant, inputs, reason }) = Admitted::open(request)?;
        let (profile, tenant) = (Malformed::parse("profile", &profile)?, Malformed::parse("tenant", &tenant)?);
        let (inputs, reason) = (inputs.into_iter().collect(), Malformed::reason("reason", &reason)?);
        let opened = self.break_glass_as(admitted.person()?, profile, tenant, inputs, reason).await?;
        Ok(Response::new(v1::BreakGlassResponse { opened: Some(opened) }))
    }

    async fn get_task(&self, request: Request<v1::GetTaskRequest>) -> Result<Response<v1::GetTaskResponse>, Status> {
        let (admitted, message) = Admitted::open(request)?;
        self.describe(admitted.caller(), &Malformed::parse("task", &message.task)?).await.map(Response::new)
    }

    async fn list_tasks(
        &self,
        request: Request<v1::ListTasksRequest>,
    ) -> Result<Response<v1::ListTasksResponse>, Status> {
        let (admitted, v1::ListTasksRequest { quarantined, page_token }) = Admitted::open(request)?;
        let filter = remit_ledger::TaskFilter {
            tenants: admitted.person()?.tenants(),
            quarantined_at: quarantined.then(|| self.context.now()),
            before: Malformed::parse_optional("page_token", page_token)?,
        };
        self.list(&filter).await.map(Response::new).map_err(crate::ledger_failed)
    }

    async fn end_task(&self, request: Request<v1::EndTaskRequest>) -> Result<Response<v1::EndTaskResponse>, Status> {
        let (admitted, message) = Admitted::open(request)?;
        let how = if message.revoke { EventKind::Revoked } else { EventKind::Completed };
        let reason = message.reason.map(|reason| Malformed::reason("reason", &reason)).transpose()?;
        let state = self.end(admitted.caller(), &Malformed::parse("task", &message.task)?, how, reason).await?;
        Ok(Response::new(v1::EndTaskResponse { state: state.to_string() }))
    }
}
