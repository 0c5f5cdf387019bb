//! What operators ask for.

use std::collections::BTreeSet;

use remit_ledger::documents::{ActiveStop, Review};
use remit_ledger::reports::{ActionFilter, ListedAction};
use remit_proto::convert::InvalidField;
use remit_proto::v1;
use remit_proto::v1::budget_holder::Holder as WireHolder;
use remit_proto::v1::operations_service_server::OperationsService;
use remit_service::access::AuthorizedRpc;
use remit_types::limits;
use tonic::{Request, Response, Status};

use super::ExecutorApi;
use crate::error::ExecutorError;
use crate::operations::{BudgetOwner, HoldReport};
use crate::operator_request::{OperatorRequest, visible_tenants};

type OperationsResult<T> = Result<Response<T>, Status>;

#[tonic::async_trait]
impl OperationsService for ExecutorApi {
    async fn list_actions(
        &self,
        request: Request<v1::ListActionsRequest>,
    ) -> OperationsResult<v1::ListActionsResponse> {
        let (rpc, v1::ListActionsRequest { states, tenant, task, before, action }) =
            AuthorizedRpc::from_request(request)?;
        let filter = ActionFilter {
            states: BTreeSet::from_iter(states)
                .iter()
                .map(|state| InvalidField::parse("states", state))
                .collect::<Result<_, _>>()?,
            tenants: visible_tenants(rpc.person()?, InvalidField::parse_optional("tenant", tenant)?)?,
            task: InvalidField::parse_optional("task", task)?,
            action: InvalidField::parse_optional("action", action)?,
            before: InvalidField::parse_optional("before", before)?,
        };
        let actions = self.reports.ledger.actions(&filter).await.map_err(ExecutorError::from)?;
        Ok(Response::new(v1::ListActionsResponse { actions: actions.into_iter().map(listed_action).collect() }))
    }

    async fn resolve_action(
        &self,
        request: Request<v1::ResolveActionRequest>,
    ) -> OperationsResult<v1::ResolveActionResponse> {
        let (rpc, message) = AuthorizedRpc::from_request(request)?;
        let action = InvalidField::parse("action", &message.action)?;
        let state = InvalidField::parse("state", &message.state)?;
        InvalidField::parse_reason("evidence", &message.evidence)?;
        let operator = OperatorRequest::new(&rpc, &message.evidence)?;
        let reference = message.external_reference;
        if reference.as_ref().is_some_and(|reference| reference.len() > limits::ID_BYTES) {
            return Err(InvalidField::new("external_reference", "it is longer than any id").into());
        }
        let outcome = self.operators.resolve(&operator, &action, state, reference.as_deref()).await?;
        Ok(Response::new(v1::ResolveActionResponse { outcome: Some(outcome.into()) }))
    }

    async fn release_task(
        &self,
        request: Request<v1::ReleaseTaskRequest>,
    ) -> OperationsResult<v1::ReleaseTaskResponse> {
        let (rpc, v1::ReleaseTaskRequest { task, reason }) = AuthorizedRpc::from_request(request)?;
        let operator = OperatorRequest::new(&rpc, &reason)?;
        let task = InvalidField::parse("task", &task)?;
        Ok(Response::new(v1::ReleaseTaskResponse {
            is_still_held: self.operators.release_quarantine(&operator, &task).await?,
        }))
    }

    async fn get_budgets(&self, request: Request<v1::GetBudgetsRequest>) -> OperationsResult<v1::GetBudgetsResponse> {
        let (rpc, message) = AuthorizedRpc::from_request(request)?;
        let readings = self.operators.budgets(rpc.person()?, &parse_holder(message.holder)?).await?;
        Ok(Response::new(v1::GetBudgetsResponse { budgets: readings.into_iter().map(Into::into).collect() }))
    }

    async fn replenish_budget(
        &self,
        request: Request<v1::ReplenishBudgetRequest>,
    ) -> OperationsResult<v1::ReplenishBudgetResponse> {
        let (rpc, message) = AuthorizedRpc::from_request(request)?;
        let operator = OperatorRequest::new(&rpc, &message.reason)?;
        let holder = parse_holder(message.holder)?;
        let result = self.operators.replenish(&operator, &holder, &message.budget, &message.amount).await?;
        Ok(Response::new(v1::ReplenishBudgetResponse { given: result.given, budget: result.reading.map(Into::into) }))
    }

    async fn set_stop(&self, request: Request<v1::SetStopRequest>) -> OperationsResult<v1::SetStopResponse> {
        let (rpc, v1::SetStopRequest { switch, on, reason }) = AuthorizedRpc::from_request(request)?;
        let operator = OperatorRequest::new(&rpc, &reason)?;
        let switch = InvalidField::require("switch", switch)?.try_into()?;
        Ok(Response::new(v1::SetStopResponse { unlisted: self.operators.set_stop(&operator, switch, on).await? }))
    }

    async fn list_stops(&self, request: Request<v1::ListStopsRequest>) -> OperationsResult<v1::ListStopsResponse> {
        let (rpc, _) = AuthorizedRpc::from_request(request)?;
        let listed = |ActiveStop { switch, event }| v1::ListedStop {
            switch: Some(switch.into()),
            by: event.by,
            at: event.at.to_string(),
            reason: event.reason.unwrap_or_default(),
        };
        let stops = self.operators.stops(rpc.person()?).await?.into_iter().map(listed).collect();
        Ok(Response::new(v1::ListStopsResponse { stops }))
    }

    async fn list_reviews(
        &self,
        request: Request<v1::ListReviewsRequest>,
    ) -> OperationsResult<v1::ListReviewsResponse> {
        let (rpc, message) = AuthorizedRpc::from_request(request)?;
        let listed = |review: Review| v1::OpenReview {
            review: review.id(),
            task: review.task.to_string(),
            tenant: review.tenant.to_string(),
            opened_at: review.opened_at.to_string(),
            summary: review.summary,
        };
        let reviews = self.reports.reviews(rpc.person()?, &message.after.unwrap_or_default()).await?;
        Ok(Response::new(v1::ListReviewsResponse { reviews: reviews.into_iter().map(listed).collect() }))
    }

    async fn close_review(
        &self,
        request: Request<v1::CloseReviewRequest>,
    ) -> OperationsResult<v1::CloseReviewResponse> {
        let (rpc, v1::CloseReviewRequest { review, reason }) = AuthorizedRpc::from_request(request)?;
        self.operators.close_review(&OperatorRequest::new(&rpc, &reason)?, &review).await?;
        Ok(Response::new(v1::CloseReviewResponse {}))
    }

    async fn get_hold(&self, request: Request<v1::GetHoldRequest>) -> OperationsResult<v1::GetHoldResponse> {
        let (rpc, _) = AuthorizedRpc::from_request(request)?;
        // The sizes count the receipts of every tenant, so somebody who is limited to tenants does not get them.
        let sizes_are_withheld = !rpc.person()?.covers(None);
        let hold = self.operators.hold_report().await?.map(|HoldReport { hold, size, last_receipt_at }| v1::Hold {
            since: hold.since.to_string(),
            cause: hold.cause.to_string(),
            kept_size: if sizes_are_withheld { 0 } else { hold.kept.as_ref().map_or(0, |kept| kept.size) },
            kept_at: hold.kept.map_or(hold.since, |kept| kept.at).to_string(),
            size: if sizes_are_withheld { 0 } else { size },
            sizes_are_withheld,
            last_receipt_at: last_receipt_at.map(|at| at.to_string()),
        });
        Ok(Response::new(v1::GetHoldResponse { hold }))
    }

    async fn accept_restore(
        &self,
        request: Request<v1::AcceptRestoreRequest>,
    ) -> OperationsResult<v1::AcceptRestoreResponse> {
        let (rpc, message) = AuthorizedRpc::from_request(request)?;
        let revoked = self.operators.accept_restore(&OperatorRequest::new(&rpc, &message.reason)?).await?;
        Ok(Response::new(v1::AcceptRestoreResponse { revoked }))
    }
}

fn parse_holder(message: Option<v1::BudgetHolder>) -> Result<BudgetOwner, InvalidField> {
    Ok(match InvalidField::require("holder", message.and_then(|message| message.holder))? {
        WireHolder::Task(task) => BudgetOwner::Task(InvalidField::parse("task", &task)?),
        WireHolder::Share(v1::Share { budget, tenant, per }) => BudgetOwner::Share {
            budget: InvalidField::parse("budget", &budget)?,
            tenant: InvalidField::parse("tenant", &tenant)?,
            per,
        },
    })
}

fn listed_action(ListedAction { entry, task, tenant, proposed_at }: ListedAction) -> v1::ListedAction {
    v1::ListedAction {
        action: entry.id.to_string(),
        state: entry.state.to_string(),
        tool: entry.tool,
        task: task.to_string(),
        tenant: tenant.to_string(),
        proposed_at: proposed_at.to_string(),
        cost: entry.cost.map(|cost| cost.to_string()),
        objects: entry.objects,
        idempotency_key: entry.idempotency_key,
        external_reference: entry.external_reference,
        stage: entry.stage.to_string(),
        rule: entry.reason.as_ref().map(|reason| reason.rule.clone()),
        message: entry.reason.map(|reason| reason.message),
    }
}
