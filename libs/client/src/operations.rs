//! What an operator does.

use remit_evidence::service::Service;
use remit_identity::channel::Channel;
use remit_proto::convert::InvalidField;
use remit_proto::v1;
use remit_proto::v1::budget_holder::Holder;
use remit_proto::v1::operations_service_client::OperationsServiceClient;
use remit_types::budget_reading::BudgetReading;
use remit_types::limits;
use remit_types::names::{ActionId, BudgetName, TaskId, Tenant};
use remit_types::outcome::{Outcome, State};
use remit_types::stop_switch::StopSwitch;
use serde::Serialize;
use strum::VariantNames;
use tonic::Request;

use crate::client::Client;
use crate::error::Result;

/// Which actions [`Client::actions`] lists.
#[derive(Clone, Debug, Default)]
pub struct ActionQuery {
    /// Those in any of these states. There must be at least one.
    pub states: Vec<State>,
    /// Only this tenant's.
    pub tenant: Option<Tenant>,
    /// Only this task's, and those of its descendants if it is a root.
    pub task: Option<TaskId>,
    /// Only those that are older than this action.
    pub before: Option<ActionId>,
}

/// Whose budgets to read or replenish.
#[derive(Clone, Debug)]
pub enum BudgetHolder {
    /// One task's own budgets.
    Task(TaskId),
    /// One allowance of a shared budget, with a value for each of its `per`.
    Share {
        /// The shared budget's name in the bundle.
        budget: BudgetName,
        /// Each tenant has allowances of its own.
        tenant: Tenant,
        /// One value for each of the budget's `per`, in order.
        per: Vec<String>,
    },
}

/// What [`Client::replenish`] did.
#[derive(Debug, Serialize)]
pub struct Replenished {
    /// How much was given back, such as `100 GBP`. It is less than was asked if less had been spent.
    pub given: String,
    /// The budget afterwards.
    pub budget: BudgetReading,
}

impl Client {
    /// The newest actions that match `query`, up to `most` of them.
    pub async fn actions(&self, query: &ActionQuery, most: usize) -> Result<Vec<v1::ListedAction>> {
        let mut message = v1::ListActionsRequest {
            states: query.states.iter().map(State::to_string).collect(),
            tenant: query.tenant.as_ref().map(Tenant::to_string),
            task: query.task.as_ref().map(TaskId::to_string),
            action: None,
            before: query.before.as_ref().map(ActionId::to_string),
        };
        let mut actions = Vec::new();
        while actions.len() < most {
            let mut service = self.operations()?;
            let request = self.operations_request("ListActions", message.clone())?;
            let page = service.list_actions(request).await?.into_inner();
            let Some(last) = page.actions.last() else { break };
            message.before = Some(last.action.clone());
            actions.extend(page.actions);
        }
        actions.truncate(most);
        Ok(actions)
    }

    /// `None` if there is no such action in this person's tenants.
    pub async fn action(&self, action: &ActionId) -> Result<Option<v1::ListedAction>> {
        let states = State::VARIANTS.iter().map(ToString::to_string).collect();
        let message = v1::ListActionsRequest { states, action: Some(action.to_string()), ..Default::default() };
        let mut service = self.operations()?;
        let request = self.operations_request("ListActions", message)?;
        Ok(service.list_actions(request).await?.into_inner().actions.pop())
    }

    /// Records how an action ended, where Remit could not tell. `evidence` says how the operator knows, and `reference`
    /// is the system's own id for it.
    pub async fn resolve(
        &self,
        action: &ActionId,
        state: State,
        evidence: &str,
        reference: Option<String>,
    ) -> Result<Outcome> {
        let message = v1::ResolveActionRequest {
            action: action.to_string(),
            state: state.to_string(),
            evidence: evidence.to_owned(),
            external_reference: reference,
        };
        let mut service = self.operations()?;
        let request = self.operations_request("ResolveAction", message)?;
        let reply = service.resolve_action(request).await?;
        Ok(InvalidField::require("outcome", reply.into_inner().outcome)?.try_into()?)
    }

    /// Lifts a task's quarantine. Returns whether an ancestor's quarantine still holds it.
    pub async fn release_task(&self, task: &TaskId, reason: &str) -> Result<bool> {
        let message = v1::ReleaseTaskRequest { task: task.to_string(), reason: reason.to_owned() };
        let mut service = self.operations()?;
        let request = self.operations_request("ReleaseTask", message)?;
        Ok(service.release_task(request).await?.into_inner().is_still_held)
    }

    /// Each limit of the holder's budgets, and how much of it is used.
    pub async fn budgets(&self, holder: &BudgetHolder) -> Result<Vec<BudgetReading>> {
        let request = self.operations_request("GetBudgets", v1::GetBudgetsRequest { holder: Some(holder.into()) })?;
        Ok(self.operations()?.get_budgets(request).await?.into_inner().budgets.into_iter().map(Into::into).collect())
    }

    /// Gives back up to `amount`, such as `3` or `100 GBP`, of what has been spent. `budget` is a name from
    /// [`Self::budgets`].
    pub async fn replenish(
        &self,
        holder: &BudgetHolder,
        budget: &str,
        amount: &str,
        reason: &str,
    ) -> Result<Replenished> {
        let message = v1::ReplenishBudgetRequest {
            holder: Some(holder.into()),
            budget: budget.to_owned(),
            amount: amount.to_owned(),
            reason: reason.to_owned(),
        };
        let mut service = self.operations()?;
        let request = self.operations_request("ReplenishBudget", message)?;
        let reply = service.replenish_budget(request).await?.into_inner();
        Ok(Replenished { given: reply.given, budget: InvalidField::require("budget", reply.budget)?.into() })
    }

    /// Turns a stop switch on or off. Returns the parts of `switch` that the bundle does not name.
    pub async fn set_stop(&self, switch: StopSwitch, on: bool, reason: &str) -> Result<Vec<String>> {
        let message = v1::SetStopRequest { switch: Some(switch.into()), on, reason: reason.to_owned() };
        let mut service = self.operations()?;
        let request = self.operations_request("SetStop", message)?;
        Ok(service.set_stop(request).await?.into_inner().unlisted)
    }

    /// The stop switches that are on.
    pub async fn stops(&self) -> Result<Vec<v1::ListedStop>> {
        let mut service = self.operations()?;
        let request = self.operations_request("ListStops", v1::ListStopsRequest {})?;
        Ok(service.list_stops(request).await?.into_inner().stops)
    }

    /// Every review that is still open.
    pub async fn reviews(&self) -> Result<Vec<v1::OpenReview>> {
        let mut reviews = Vec::<v1::OpenReview>::new();
        loop {
            let message = v1::ListReviewsRequest { after: reviews.last().map(|last| last.review.clone()) };
            let mut service = self.operations()?;
            let request = self.operations_request("ListReviews", message)?;
            let page = service.list_reviews(request).await?.into_inner();
            if page.reviews.is_empty() {
                return Ok(reviews);
            }
            reviews.extend(page.reviews);
        }
    }

    /// Closes one of [`Self::reviews`]. `reason` goes into the receipt.
    pub async fn close_review(&self, review: &str, reason: &str) -> Result<()> {
        let message = v1::CloseReviewRequest { review: review.to_owned(), reason: reason.to_owned() };
        let mut service = self.operations()?;
        let request = self.operations_request("CloseReview", message)?;
        service.close_review(request).await?;
        Ok(())
    }

    /// Why the ledger is on hold. `None` if it takes writes.
    pub async fn hold(&self) -> Result<Option<v1::Hold>> {
        let mut service = self.operations()?;
        let request = self.operations_request("GetHold", v1::GetHoldRequest {})?;
        Ok(service.get_hold(request).await?.into_inner().hold)
    }

    /// Accepts a ledger that was restored from a backup. Returns how many task trees that revoked.
    pub async fn accept_restore(&self, reason: &str) -> Result<i64> {
        let request =
            self.operations_request("AcceptRestore", v1::AcceptRestoreRequest { reason: reason.to_owned() })?;
        Ok(self.operations()?.accept_restore(request).await?.into_inner().revoked)
    }

    fn operations_request<T>(&self, method: &str, message: T) -> Result<Request<T>> {
        self.request(&format!("/remit.v1.OperationsService/{method}"), message)
    }

    fn operations(&self) -> Result<OperationsServiceClient<Channel>> {
        Ok(OperationsServiceClient::new(self.channel(Service::Executor)?)
            .max_decoding_message_size(limits::INTERNAL_MESSAGE_BYTES))
    }
}

impl From<&BudgetHolder> for v1::BudgetHolder {
    fn from(holder: &BudgetHolder) -> Self {
        let holder = match holder.clone() {
            BudgetHolder::Task(task) => Holder::Task(task.to_string()),
            BudgetHolder::Share { budget, tenant, per } => {
                Holder::Share(v1::Share { budget: budget.to_string(), tenant: tenant.to_string(), per })
            }
        };
        Self { holder: Some(holder) }
    }
}
