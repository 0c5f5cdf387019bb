//! The executor's way to its ledger. Each change to a task is made in one transaction with its receipt.

mod signing;
mod transaction;

use std::sync::Arc;

use remit_contract::{Lineage, TaskId};
use remit_evidence::VerifiedPerson;
use remit_ledger::{Committed, Ledger, Lock, Plan, Position, Purpose, Query};
use remit_stage::Context;

pub(crate) use self::signing::sign_outside_tasks;
pub use self::transaction::TaskTransaction;
pub(crate) use self::transaction::gauges_shown;
use crate::action::Settlements;
use crate::error::Result;
use crate::{CheckpointStore, ExecutorError};

#[derive(Clone, Debug)]
pub(crate) struct Store {
    pub(crate) context: Arc<Context>,
    pub(crate) ledger: Ledger,
    pub(crate) checkpoints: Arc<CheckpointStore>,
    pub(crate) settlements: Arc<Settlements>,
}

impl Store {
    /// The same store, through the connections that are kept for `purpose`.
    pub(crate) fn for_purpose(&self, purpose: Purpose) -> Self {
        Self { ledger: self.ledger.for_purpose(purpose), ..self.clone() }
    }

    /// Locks the tree of `lineage`, beside what `plan` locks, and commits what `decide` changes.
    /// It may be run more than once, so it must have no effect outside the transaction.
    pub(crate) async fn transact<T: Send + 'static>(
        &self,
        lineage: &Lineage,
        plan: Plan,
        decide: impl Fn(&mut TaskTransaction<'_, '_>) -> Result<T> + Send + 'static,
    ) -> Result<Committed<T>> {
        let plan = plan.locking([Lock::tree(lineage)]).reading(Query::default().chain(lineage));
        let context = self.context.clone();
        let lineage = lineage.clone();
        self.ledger.transact(plan, move |ledger| decide(&mut TaskTransaction::begin(&context, &lineage, ledger)?)).await
    }

    /// See [`Ledger::prune`].
    pub(crate) async fn prune(&self, objects_up_to: Position) -> Result<()> {
        let context = self.context.clone();
        Ok(self.ledger.prune(&self.context.bundle.catalog, objects_up_to, move || context.now()).await?)
    }

    /// A task of another tenant is as good as none.
    pub(crate) async fn lineage_for(&self, person: &VerifiedPerson, task: &TaskId) -> Result<Lineage> {
        let lineage = self.ledger.lineage(None, task).await?;
        lineage
            .filter(|lineage| person.covers(Some(&lineage.task().tenant)))
            .ok_or_else(|| ExecutorError::not_found(task))
    }
}

/// The start of a plan for what an agent has asked, which queues with the rest of its tenant's work.
pub(crate) fn queued(lineage: &Lineage) -> Plan {
    Plan::shared_within(&lineage.task().tenant)
}
