//! What a second person must look at: redress, broken glass and late successes.

use remit_contract::ActionId;
use remit_evidence::{Event, EventKind, Service, VerifiedPerson};
use remit_ledger::{Plan, Query, Review, ReviewKind};

use super::Mandate;
use crate::error::Result;
use crate::store::Store;
use crate::{ExecutorError, TaskTransaction};

impl Store {
    pub(crate) async fn reviews(&self, person: &VerifiedPerson, after: &str) -> Result<Vec<Review>> {
        self.catch_up().await?;
        Ok(self.ledger.reviews_after(after, person.tenants().as_deref()).await?)
    }

    pub(crate) async fn close_review(&self, mandate: &Mandate<'_>, id: &str) -> Result<()> {
        // No id has one, and PostgreSQL takes none in a text.
        if id.contains('\0') {
            return Err(not_open(id));
        }
        self.catch_up().await?;
        let wanted = id.to_owned();
        let review = self.ledger.view(None, Query::default().review(id), move |view| view.review(&wanted)).await?;
        let review = review.filter(|review| mandate.person.covers(Some(&review.tenant))).ok_or_else(|| not_open(id))?;
        let lineage = self.lineage_for(mandate.person, &review.task).await?;
        if lineage.principals().iter().any(|principal| mandate.person.may_be(principal)) {
            let name = mandate.person.name();
            return Err(ExecutorError::Forbidden(format!(
                "this was done in the name of {name}. Somebody else must close it"
            )));
        }
        let plan = Plan::alone().reading(Query::default().review(id).task_status(&lineage));
        let (author, id) = (mandate.author(), id.to_owned());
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
            transaction.note(author.event(EventKind::ReviewClosed, transaction.now()).about(&id))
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
        self.note(event.about(format!("{}: {}", review.id(), review.summary)))
    }
}

fn not_open(id: &str) -> ExecutorError {
    ExecutorError::Refused(format!("no review `{id}` is open. Give its whole id, as `remit reviews list` does"))
}
