//! What a second person must look at: redress, broken glass and late successes.

use remit_evidence::person::VerifiedPerson;
use remit_evidence::receipt::{Event, EventKind};
use remit_evidence::service::Service;
use remit_ledger::documents::{Review, ReviewKind};
use remit_ledger::transaction::plan::Plan;
use remit_ledger::transaction::snapshot::ReadSet;
use remit_types::names::ActionId;

use super::operator_request::OperatorRequest;
use crate::error::{ExecutorError, Result};
use crate::store::{Store, TaskTransaction};

impl Store {
    pub(crate) async fn reviews(&self, person: &VerifiedPerson, after: &str) -> Result<Vec<Review>> {
        self.flush_log().await?;
        Ok(self.ledger.reviews_after(after, person.tenants().as_deref()).await?)
    }

    pub(crate) async fn close_review(&self, operator: &OperatorRequest<'_>, id: &str) -> Result<()> {
        // No id has one, and PostgreSQL takes none in a text.
        if id.contains('\0') {
            return Err(not_open(id));
        }
        self.flush_log().await?;
        let wanted = id.to_owned();
        let review = self.ledger.view(None, ReadSet::default().review(id), move |view| view.review(&wanted)).await?;
        let review =
            review.filter(|review| operator.person.covers(Some(&review.tenant))).ok_or_else(|| not_open(id))?;
        let lineage = self.lineage_visible_to(operator.person, &review.task).await?;
        if lineage.principals().iter().any(|principal| operator.person.may_be(principal)) {
            let name = operator.person.name();
            return Err(ExecutorError::Forbidden(format!(
                "this was done in the name of {name}. Somebody else must close it"
            )));
        }
        let plan = Plan::alone().reading(ReadSet::default().review(id).task_status(&lineage));
        let attribution = operator.attribution();
        let id = id.to_owned();
        let closed = self.transact(&lineage, plan, move |transaction| {
            let lineage = transaction.lineage;
            let has_ended = transaction.ledger.history(lineage)?.has_ended(lineage, transaction.now());
            if review.kind == ReviewKind::BreakGlass && !has_ended {
                return Err(ExecutorError::Refused(format!(
                    "{} can still act. Wait for it to end, or revoke it",
                    review.task
                )));
            }
            transaction.ledger.review(&id)?.ok_or_else(|| not_open(&id))?;
            transaction.ledger.remove_review(lineage, &id)?;
            transaction.sign_event(attribution.event(EventKind::ReviewClosed, transaction.now()).with_detail(&id))
        });
        closed.await.map(drop)
    }
}

impl TaskTransaction<'_, '_> {
    pub(crate) fn open_review(&mut self, kind: ReviewKind, action: Option<&ActionId>, summary: String) -> Result<()> {
        let task = self.lineage.task();
        let review = Review {
            kind,
            task: task.id.clone(),
            action: action.cloned(),
            tenant: task.tenant.clone(),
            opened_at: self.now(),
            summary,
        };
        if kind != ReviewKind::Redress {
            let id = review.id();
            self.ledger.after_commit(move || tracing::error!(alert = %kind, review = id, "a review was opened"));
        }
        self.ledger.add_review(self.lineage, &review)?;
        let event = Event::new(EventKind::ReviewOpened, Service::Executor, self.now());
        self.sign_event(event.with_detail(format!("{}: {}", review.id(), review.summary)))
    }
}

fn not_open(id: &str) -> ExecutorError {
    ExecutorError::Refused(format!("no review `{id}` is open. Give its whole id, as `remit reviews list` does"))
}
