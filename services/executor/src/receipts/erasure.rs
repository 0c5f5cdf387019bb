//! Erasing what may be personal. Receipts sign only its salted digest, so the log still verifies.

use remit_contract::task::lineage::Lineage;
use remit_evidence::receipt::EventKind;
use remit_ledger::transaction::lock::Lock;
use remit_ledger::transaction::plan::Plan;
use remit_ledger::transaction::snapshot::ReadSet;
use remit_types::names::{TaskId, Tenant};
use remit_types::time::Period;

use crate::error::{ExecutorError, Result};
use crate::operator_request::OperatorRequest;
use crate::store::{ExecutorStore, TaskTransaction};

/// What became of one page of task trees that are old enough to erase.
#[derive(Default)]
pub(crate) struct ErasurePage {
    pub(crate) erased: i64,
    /// How many were left, because something in them is still open.
    pub(crate) unfinished: i64,
    /// The last tree of the page. `None` once there are no more.
    pub(crate) last: Option<TaskId>,
}

impl ExecutorStore {
    /// Erases one task tree. Returns the trees that are tied to it by `follows`, and so hold some of the same values.
    pub(crate) async fn erase(&self, operator: &OperatorRequest<'_>, root: &TaskId) -> Result<Vec<TaskId>> {
        let tied = self.ledger.trees_linked_to(root).await?;
        if let Some(obstacle) = self.try_to_erase(operator, root).await? {
            return Err(ExecutorError::InvalidOperation(format!("{root} cannot be erased yet: {obstacle}")));
        }
        self.purge_leftovers().await?;
        Ok(tied)
    }

    /// One page of the trees that ended at least `age` ago.
    pub(crate) async fn erase_older(
        &self,
        operator: &OperatorRequest<'_>,
        age: Period,
        tenants: Option<&[Tenant]>,
        after: Option<&TaskId>,
    ) -> Result<ErasurePage> {
        let mut page = ErasurePage::default();
        for root in self.ledger.roots_ended_by(self.ledger.estimated_time() - age, tenants, after).await? {
            match self.try_to_erase(operator, &root).await? {
                Some(_) => page.unfinished += 1,
                None => page.erased += 1,
            }
            page.last = Some(root);
        }
        self.purge_leftovers().await?;
        Ok(page)
    }

    /// Erases a tree, or else returns what is in the way.
    async fn try_to_erase(&self, operator: &OperatorRequest<'_>, root: &TaskId) -> Result<Option<String>> {
        let lineage = self.lineage_visible_to(operator.person, root).await?;
        if lineage.task().parent.is_some() {
            return Ok(Some(format!("it is part of {}, which is erased as a whole", lineage.root().task.id)));
        }
        let attribution = operator.attribution();
        let is_large = !self.ledger.large_trees([root]).await?.is_empty();
        let obstacle = self.if_finished(&lineage, move |transaction, root| {
            transaction.sign_event(attribution.event(EventKind::Erased, transaction.now()))?;
            if !is_large {
                transaction.ledger.erase_tree(root)?;
            }
            Ok(())
        });
        let obstacle = obstacle.await?;
        if obstacle.is_some() || !is_large {
            return Ok(obstacle);
        }

        // The receipt has come first, so nothing is erased without one, wherever this is interrupted.
        self.ledger.erase_in_pages(root).await?;
        self.if_finished(&lineage, |transaction, root| Ok(transaction.ledger.erase_tree(root)?)).await
    }

    /// Runs `change` if the tree has ended with nothing open. Otherwise it says what is in the way.
    async fn if_finished(
        &self,
        lineage: &Lineage,
        change: impl Fn(&mut TaskTransaction<'_, '_>, &TaskId) -> Result<()> + Send + 'static,
    ) -> Result<Option<String>> {
        let root = lineage.task().id.clone();
        let reads = ReadSet::default().task_status(lineage).unfinished_in(&root);
        let plan = Plan::alone().locking([Lock::Deliveries]).reading(reads);
        let tried = self.transact(lineage, plan, move |transaction| {
            transaction.require_clock()?;
            let lineage = transaction.lineage;
            if !transaction.ledger.history(lineage)?.has_ended(lineage, transaction.now()) {
                return Ok(Some("it has not ended. Complete or revoke it first".to_owned()));
            }
            if let Some(id) = transaction.ledger.unfinished_in(&root)? {
                return Ok(Some(format!("{id} is still open")));
            }
            change(transaction, &root)?;
            Ok(None)
        });
        Ok(tried.await?.into_inner())
    }

    /// Removes the data that no task owns now, and not at the next pruning.
    async fn purge_leftovers(&self) -> Result<()> {
        self.prune(self.ledger.last_seen_position()).await?;
        Ok(self.ledger.truncate_wal().await?)
    }
}
