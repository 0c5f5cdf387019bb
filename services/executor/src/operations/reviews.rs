//! What a second person must look at: redress, broken glass and late successes.

use remit_evidence::person::VerifiedPerson;
use remit_evidence::receipt::EventKind;
use remit_ledger::documents::{Review, ReviewKind};
use remit_ledger::transaction::plan::Plan;
use remit_ledger::transaction::snapshot::ReadSet;

use crate::error::{ExecutorError, Result};
use crate::operator_request::OperatorRequest;
use crate::store::ExecutorStore;

impl ExecutorStore {
    /// One page of the open reviews in this person's tenants, from after the id `after`.
    pub(crate) async fn reviews(&self, person: &VerifiedPerson, after: &str) -> Result<Vec<Review>> {
        self.flush_log().await?;
        Ok(self.ledger.reviews_after(after, person.tenants().as_deref()).await?)
    }

    /// Closes a review. Nobody may close one of what was done in their own name.
    pub(crate) async fn close_review(&self, operator: &OperatorRequest<'_>, id: &str) -> Result<()> {
        // No id contains NUL, and PostgreSQL would refuse it as text.
        if id.contains('\0') {
            return Err(not_open(id));
        }
        self.flush_log().await?;
        let wanted = id.to_owned();
        let review = self.ledger.view(None, ReadSet::default().review(id), move |view| view.review(&wanted)).await?;
        let Some(review) = review else { return Err(not_open(id)) };
        // A review of another tenant gets the same answer as one that does not exist.
        if !operator.person.covers(Some(&review.tenant)) {
            return Err(not_open(id));
        }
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
                return Err(ExecutorError::InvalidOperation(format!(
                    "{} can still act. Wait for it to end, or revoke it",
                    review.task
                )));
            }
            // Somebody else may have closed it before the lock was taken.
            if transaction.ledger.review(&id)?.is_none() {
                return Err(not_open(&id));
            }
            transaction.ledger.remove_review(lineage, &id)?;
            transaction.sign_event(attribution.event(EventKind::ReviewClosed, transaction.now()).with_detail(&id))
        });
        closed.await.map(drop)
    }
}

fn not_open(id: &str) -> ExecutorError {
    ExecutorError::InvalidOperation(format!(
        "no review `{id}` is open. Give its whole id, as `remit reviews list` does"
    ))
}
