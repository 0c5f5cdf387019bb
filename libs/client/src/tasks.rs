//! Opening, showing and ending tasks.

use remit_evidence::service::Service;
use remit_identity::channel::Channel;
use remit_proto::convert::InvalidField;
use remit_proto::v1;
use remit_proto::v1::contract_issuer_service_client::ContractIssuerServiceClient;
use remit_types::budget_reading::BudgetReading;
use remit_types::contract_text::ContractText;
use remit_types::limits;
use remit_types::names::{Principal, ProfileName, TaskId, Tenant, WorkloadId};
use remit_types::time::Timestamp;
use serde::{Deserialize, Serialize};

use crate::client::Client;
use crate::error::Result;

/// What a router or a parent task asks for when it opens a task.
#[derive(Clone, Debug)]
pub struct NewTask {
    /// The profile that gives the task its terms.
    pub profile: ProfileName,
    /// The only workload that will be able to use the contract.
    pub workload: WorkloadId,
    /// JSON for a list or a record, and plain text for anything else.
    pub inputs: Vec<(String, String)>,
}

/// A task that has just been opened.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OpenedTask {
    /// The task's id.
    pub task: TaskId,
    /// The token that goes with each proposal. It holds no bound value, and is of no use to any other workload.
    pub contract: String,
    /// When the task ends by itself.
    pub expires_at: Timestamp,
}

/// The present state of one task.
#[derive(Debug)]
pub struct TaskReport {
    /// `open`, `quarantined`, `expired`, `completed` or `revoked`.
    pub state: String,
    /// Whether it has read untrusted content.
    pub tainted: bool,
    /// Its contract and then those of its ancestors, as they are stored.
    pub contracts: Vec<ContractText>,
    /// Each limit of its budgets, and how much of it is used.
    pub budgets: Vec<BudgetReading>,
}

impl Client {
    /// Opens a root task for `principal`. This client's workload must be a router whose routes allow it.
    pub async fn open_task(&self, task: NewTask, principal: &Principal, tenant: &Tenant) -> Result<OpenedTask> {
        let request = v1::OpenTaskRequest {
            profile: task.profile.to_string(),
            workload: task.workload.to_string(),
            principal: principal.to_string(),
            tenant: Some(tenant.to_string()),
            inputs: task.inputs.into_iter().collect(),
        };
        opened(self.issuer()?.open_task(request).await?.into_inner().opened)
    }

    /// Opens a child of the task whose `contract` this is, as far as that task's `delegation` allows.
    pub async fn delegate_task(&self, contract: &str, task: NewTask) -> Result<OpenedTask> {
        let request = v1::DelegateTaskRequest {
            contract: contract.to_owned(),
            profile: task.profile.to_string(),
            workload: task.workload.to_string(),
            inputs: task.inputs.into_iter().collect(),
        };
        opened(self.issuer()?.delegate_task(request).await?.into_inner().opened)
    }

    /// Opens an emergency task for this client's person, to be used from this client's workload.
    pub async fn break_glass(
        &self,
        profile: &ProfileName,
        tenant: &Tenant,
        inputs: Vec<(String, String)>,
        reason: &str,
    ) -> Result<OpenedTask> {
        let message = v1::BreakGlassRequest {
            profile: profile.to_string(),
            tenant: tenant.to_string(),
            inputs: inputs.into_iter().collect(),
            reason: reason.to_owned(),
        };
        let request = self.request("/remit.v1.ContractIssuerService/BreakGlass", message)?;
        opened(self.issuer()?.break_glass(request).await?.into_inner().opened)
    }

    /// Reports on a task, for an operator, an auditor or its router.
    pub async fn task(&self, task: &TaskId) -> Result<TaskReport> {
        let request =
            self.request("/remit.v1.ContractIssuerService/GetTask", v1::GetTaskRequest { task: task.to_string() })?;
        let v1::GetTaskResponse { state, tainted, contracts, budgets } =
            self.issuer()?.get_task(request).await?.into_inner();
        let contracts = contracts
            .into_iter()
            .map(|contract| ContractText { terms: contract.terms_json, task: contract.task_json })
            .collect();

        Ok(TaskReport { state, tainted, contracts, budgets: budgets.into_iter().map(Into::into).collect() })
    }

    /// Newest first, and the token of the next page.
    pub async fn tasks(
        &self,
        quarantined: bool,
        page_token: Option<String>,
    ) -> Result<(Vec<v1::ListedTask>, Option<String>)> {
        let message = v1::ListTasksRequest { quarantined, page_token };
        let mut service = self.issuer()?;
        let request = self.request("/remit.v1.ContractIssuerService/ListTasks", message)?;
        let page = service.list_tasks(request).await?.into_inner();
        Ok((page.tasks, page.next_page_token))
    }

    /// Completes a task, or revokes it. Returns `completed` or `revoked`: whichever happened first.
    pub async fn end_task(&self, task: &TaskId, revoke: bool, reason: Option<String>) -> Result<String> {
        let message = v1::EndTaskRequest { task: task.to_string(), revoke, reason };
        let mut service = self.issuer()?;
        let request = self.request("/remit.v1.ContractIssuerService/EndTask", message)?;
        Ok(service.end_task(request).await?.into_inner().state)
    }

    fn issuer(&self) -> Result<ContractIssuerServiceClient<Channel>> {
        Ok(ContractIssuerServiceClient::new(self.channel(Service::ContractIssuer)?)
            .max_decoding_message_size(limits::INTERNAL_MESSAGE_BYTES))
    }
}

fn opened(opened: Option<v1::OpenedTask>) -> Result<OpenedTask> {
    let v1::OpenedTask { task, contract, expires_at } = InvalidField::require("opened", opened)?;
    Ok(OpenedTask {
        task: InvalidField::parse("task", &task)?,
        contract,
        expires_at: InvalidField::parse("expires_at", &expires_at)?,
    })
}
