//! Erasing what may be personal. Receipts sign only its salted digest, so the log still verifies.

use remit_contract::{Lineage, Period, TaskId, Tenant};
use remit_evidence::EventKind;
use remit_ledger::{Lock, Plan, Query};

use crate::ExecutorError;
use crate::error::Result;
use crate::operations::Mandate;
use crate::store::{Store, TaskTransaction};

#[derive(Default)]
pub(crate) struct Erased {
    pub(crate) erased: i64,
    pub(crate) unfinished: i64,
    /// `None` once there are no more.
    pub(crate) last: Option<TaskId>,
}

impl Store {
    /// Returns the trees that are tied to it by `follows`, and so hold some of the same values.
    pub(crate) async fn erase(&self, mandate: &Mandate<'_>, root: &TaskId) -> Result<Vec<TaskId>> {
        let tied = self.ledger.trees_tied_to(root).await?;
        if let Some(obstacle) = self.try_to_erase(mandate, root).await? {
            return Err(ExecutorError::Refused(format!("{root} cannot be erased yet: {obstacle}")));
        }
        self.remove_what_is_left().await?;
        Ok(tied)
    }

    /// One page of the trees that ended at least `age` ago.
    pub(crate) async fn erase_older(
        &self,
        mandate: &Mandate<'_>,
        age: Period,
        tenants: Option<&[Tenant]>,
        after: Option<&TaskId>,
    ) -> Result<Erased> {
        let mut page = Erased::default();
        for root in self.ledger.roots_ended_by(self.ledger.estimated_time() - age, tenants, after).await? {
            match self.try_to_erase(mandate, &root).await? {
                Some(_) => page.unfinished += 1,
                None => page.erased += 1,
            }
            page.last = Some(root);
        }
        self.remove_what_is_left().await?;
        Ok(page)
    }

    /// Says what is in the way, if anything is.
    async fn try_to_erase(&self, mandate: &Mandate<'_>, root: &TaskId) -> Result<Option<String>> {
        let lineage = self.lineage_for(mandate.person, root).await?;
        if lineage.task().parent.is_some() {
            return Ok(Some(format!("it is part of {}, which is erased as a whole", lineage.root().task.id)));
        }
        let author = mandate.author();
        let is_large = !self.ledger.large_trees([root]).await?.is_empty();
        let obstacle = self.if_finished(&lineage, move |transaction, root| {
            transaction.note(author.event(EventKind::Erased, transaction.now()))?;
            if !is_large {
                transaction.ledger.erase_tree(root)?;
            }
            Ok(())
        });
        match obstacle.await? {
            // The receipt has come first, so nothing is erased without one, wherever this is interrupted.
            None if is_large => {
                self.ledger.erase_bulk_of(root).await?;
                self.if_finished(&lineage, |transaction, root| Ok(transaction.ledger.erase_tree(root)?)).await
            }
            obstacle => Ok(obstacle),
        }
    }

    /// Runs `change` if the tree has ended with nothing open. Otherwise it says what is in the way.
    async fn if_finished(
        &self,
        lineage: &Lineage,
        change: impl Fn(&mut TaskTransaction<'_, '_>, &TaskId) -> Result<()> + Send + 'static,
    ) -> Result<Option<String>> {
        let root = lineage.task().id.clone();
        let query = Query::default().task_status(lineage).unfinished_in(&root);
        let tried = self.transact(lineage, Plan::alone().locking([Lock::Notices]).reading(query), move |transaction| {
            transaction.require_clock()?;
            let lineage = transaction.lineage;
            if !transaction.ledger.history(lineage)?.has_ended(lineage, transaction.now()) {
                return Ok(Some("it has not ended. Complete or revoke it first".to_owned()));
            }
            if let Some(id) = transaction.ledger.unfinished_in(&root)? {
                return Ok(Some(format!("{id} is still open")));
            }
            change(transaction, &root).map(|()| None)
        });
        Ok(tried.await?.into_inner())
    }

    /// What no task owns goes now, and not at the next pruning.
    async fn remove_what_is_left(&self) -> Result<()> {
        self.prune(self.ledger.last_seen()).await?;
        Ok(self.ledger.drop_old_pages().await?)
    }
}
