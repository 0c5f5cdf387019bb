//! What operators ask for.

use std::collections::BTreeSet;

use remit_contract::limits;
use remit_ledger::{ActionFilter, ListedAction, Review, Stopped};
use remit_proto::v1::budget_holder::Holder as WireHolder;
use remit_proto::v1::operations_service_server::OperationsService;
use remit_proto::{Malformed, v1};
use remit_stage::Admitted;
use tonic::{Request, Response, Status};

use super::Api;
use crate::ExecutorError;
use crate::operations::{HoldReport, Holder, Mandate, tenants_of};

type Answer<T> = Result<Response<T>, Status>;

#[tonic::async_trait]
impl OperationsService for Api {
    async fn list_actions(&self, request: Request<v1::ListActionsRequest>) -> Answer<v1::ListActionsResponse> {
        let (admitted, v1::ListActionsRequest { states, tenant, task, before, action }) = Admitted::open(request)?;
        let filter = ActionFilter {
            states: BTreeSet::from_iter(states)
                .iter()
                .map(|state| Malformed::parse("states", state))
                .collect::<Result<_, _>>()?,
            tenants: tenants_of(admitted.person()?, Malformed::parse_optional("tenant", tenant)?)?,
            task: Malformed::parse_optional("task", task)?,
            action: Malformed::parse_optional("action", action)?,
            before: Malformed::parse_optional("before", before)?,
        };
        let actions = self.reports.ledger.actions(&filter).await.map_err(ExecutorError::from)?;
        Ok(Response::new(v1::ListActionsResponse { actions: actions.into_iter().map(listed_action).collect() }))
    }

    async fn resolve_action(&self, request: Request<v1::ResolveActionRequest>) -> Answer<v1::ResolveActionResponse> {
        let (admitted, message) = Admitted::open(request)?;
        let (action, state) =
            (Malformed::parse("action", &message.action)?, Malformed::parse("state", &message.state)?);
        Malformed::reason("evidence", &message.evidence)?;
        let (mandate, reference) = (Mandate::new(&admitted, &message.evidence)?, message.external_reference);
        if reference.as_ref().is_some_and(|reference| reference.len() > limits::ID_BYTES) {
            return Err(Malformed::new("external_reference", "it is longer than any id").into());
        }
        let outcome = self.operators.resolve(&mandate, &action, state, reference.as_deref()).await?;
        Ok(Response::new(v1::ResolveActionResponse { outcome: Some(outcome.into()) }))
    }

    async fn release_task(&self, request: Request<v1::ReleaseTaskRequest>) -> Answer<v1::ReleaseTaskResponse> {
        let (admitted, v1::ReleaseTaskRequest { task, reason }) = Admitted::open(request)?;
        let (mandate, task) = (Mandate::new(&admitted, &reason)?, Malformed::parse("task", &task)?);
        Ok(Response::new(v1::ReleaseTaskResponse { is_still_held: self.operators.release(&mandate, &task).await? }))
    }

    async fn get_budgets(&self, request: Request<v1::GetBudgetsRequest>) -> Answer<v1::GetBudgetsResponse> {
        let (admitted, message) = Admitted::open(request)?;
        let readings = self.operators.budgets(admitted.person()?, &holder(message.holder)?).await?;
        Ok(Response::new(v1::GetBudgetsResponse { budgets: readings.into_iter().map(Into::into).collect() }))
    }

    async fn replenish_budget(
        &self,
        request: Request<v1::ReplenishBudgetRequest>,
    ) -> Answer<v1::ReplenishBudgetResponse> {
        let (admitted, message) = Admitted::open(request)?;
        let (mandate, holder) = (Mandate::new(&admitted, &message.reason)?, holder(message.holder)?);
        let (given, reading) = self.operators.replenish(&mandate, &holder, &message.budget, &message.amount).await?;
        Ok(Response::new(v1::ReplenishBudgetResponse { given, budget: reading.map(Into::into) }))
    }

    async fn set_stop(&self, request: Request<v1::SetStopRequest>) -> Answer<v1::SetStopResponse> {
        let (admitted, v1::SetStopRequest { switch, on, reason }) = Admitted::open(request)?;
        let (mandate, switch) = (Mandate::new(&admitted, &reason)?, Malformed::require("switch", switch)?.try_into()?);
        Ok(Response::new(v1::SetStopResponse { unlisted: self.operators.set_stop(&mandate, switch, on).await? }))
    }

    async fn list_stops(&self, request: Request<v1::ListStopsRequest>) -> Answer<v1::ListStopsResponse> {
        let (admitted, _) = Admitted::open(request)?;
        let listed = |Stopped { switch, event }| v1::ListedStop {
            switch: Some(switch.into()),
            by: event.by,
            at: event.at.to_string(),
            reason: event.reason.unwrap_or_default(),
        };
        let stops = self.operators.stops(admitted.person()?).await?.into_iter().map(listed).collect();
        Ok(Response::new(v1::ListStopsResponse { stops }))
    }

    async fn list_reviews(&self, request: Request<v1::ListReviewsRequest>) -> Answer<v1::ListReviewsResponse> {
        let (admitted, message) = Admitted::open(request)?;
        let listed = |review: Review| v1::OpenReview {
            review: review.id(),
            task: review.task.to_string(),
            tenant: review.tenant.to_string(),
            opened_at: review.opened_at.to_string(),
            summary: review.summary,
        };
        let reviews = self.reports.reviews(admitted.person()?, &message.after.unwrap_or_default()).await?;
        Ok(Response::new(v1::ListReviewsResponse { reviews: reviews.into_iter().map(listed).collect() }))
    }

    async fn close_review(&self, request: Request<v1::CloseReviewRequest>) -> Answer<v1::CloseReviewResponse> {
        let (admitted, v1::CloseReviewRequest { review, reason }) = Admitted::open(request)?;
        self.operators.close_review(&Mandate::new(&admitted, &reason)?, &review).await?;
        Ok(Response::new(v1::CloseReviewResponse {}))
    }

    async fn get_hold(&self, request: Request<v1::GetHoldRequest>) -> Answer<v1::GetHoldResponse> {
        let (admitted, _) = Admitted::open(request)?;
        // The sizes count the receipts of every tenant.
        let sizes_are_withheld = !admitted.person()?.covers(None);
        let hold = self.operators.hold().await?.map(|HoldReport { hold, size, last_receipt_at }| v1::Hold {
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

    async fn accept_restore(&self, request: Request<v1::AcceptRestoreRequest>) -> Answer<v1::AcceptRestoreResponse> {
        let (admitted, message) = Admitted::open(request)?;
        let revoked = self.operators.accept_restore(&Mandate::new(&admitted, &message.reason)?).await?;
        Ok(Response::new(v1::AcceptRestoreResponse { revoked }))
    }
}

fn holder(message: Option<v1::BudgetHolder>) -> Result<Holder, Malformed> {
    Ok(match Malformed::require("holder", message.and_then(|it| it.holder))? {
        WireHolder::Task(task) => Holder::Task(Malformed::parse("task", &task)?),
        WireHolder::Share(v1::Share { budget, tenant, per }) => Holder::Share {
            budget: Malformed::parse("budget", &budget)?,
            tenant: Malformed::parse("tenant", &tenant)?,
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
