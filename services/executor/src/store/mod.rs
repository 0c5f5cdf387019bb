//! The executor's way to its ledger. Each change to a task is made in one transaction with its receipt.

mod counters;
mod notifier;
mod signing;
mod transaction;
mod webhook_events;

use std::sync::Arc;

use remit_contract::task::lineage::Lineage;
use remit_evidence::person::VerifiedPerson;
use remit_ledger::Ledger;
use remit_ledger::continuity::LogPosition;
use remit_ledger::database::pool::ConnectionPurpose;
use remit_ledger::transaction::Committed;
use remit_ledger::transaction::lock::Lock;
use remit_ledger::transaction::plan::Plan;
use remit_ledger::transaction::snapshot::ReadSet;
use remit_service::context::ServiceContext;
use remit_types::names::TaskId;

pub(crate) use self::counters::count_repeat;
pub(crate) use self::notifier::SettlementNotifier;
pub(crate) use self::signing::sign_deployment_event;
pub use self::transaction::TaskTransaction;
pub(crate) use self::transaction::limits_in_receipt;
use crate::checkpoint_store::CheckpointStore;
use crate::error::{ExecutorError, Result};

/// The ledger, with what the executor needs to sign and announce its changes.
#[derive(Clone, Debug)]
pub(crate) struct ExecutorStore {
    pub(crate) context: Arc<ServiceContext>,
    pub(crate) ledger: Ledger,
    pub(crate) checkpoints: Arc<CheckpointStore>,
    pub(crate) notifier: Arc<SettlementNotifier>,
}

impl ExecutorStore {
    /// The same store, through the connections that are kept for `purpose`.
    pub(crate) fn for_purpose(&self, purpose: ConnectionPurpose) -> Self {
        Self { ledger: self.ledger.for_purpose(purpose), ..self.clone() }
    }

    /// Locks the tree of `lineage`, beside what `plan` locks, and commits what `decide` changes.
    /// `decide` may be run more than once, so it must have no effect outside the transaction.
    pub(crate) async fn transact<T: Send + 'static>(
        &self,
        lineage: &Lineage,
        plan: Plan,
        decide: impl Fn(&mut TaskTransaction<'_, '_>) -> Result<T> + Send + 'static,
    ) -> Result<Committed<T>> {
        let plan = plan.locking([Lock::tree(lineage)]).reading(ReadSet::default().chain(lineage));
        let context = self.context.clone();
        let lineage = lineage.clone();
        self.ledger.transact(plan, move |ledger| decide(&mut TaskTransaction::begin(&context, &lineage, ledger)?)).await
    }

    /// See [`Ledger::prune`].
    pub(crate) async fn prune(&self, objects_up_to: LogPosition) -> Result<()> {
        let context = self.context.clone();
        Ok(self.ledger.prune(&self.context.bundle.catalog, objects_up_to, move || context.now()).await?)
    }

    /// Loads a task for a person. One in a tenant where they have no role is reported as not found, so that they do not
    /// learn that it exists.
    pub(crate) async fn lineage_visible_to(&self, person: &VerifiedPerson, task: &TaskId) -> Result<Lineage> {
        let Some(lineage) = self.ledger.lineage(None, task).await? else { return Err(ExecutorError::not_found(task)) };
        if !person.covers(Some(&lineage.task().tenant)) {
            return Err(ExecutorError::not_found(task));
        }
        Ok(lineage)
    }
}

/// The start of a plan for what an agent has asked, which queues with the rest of its tenant's work.
pub(crate) fn tenant_plan(lineage: &Lineage) -> Plan {
    Plan::shared_within(&lineage.task().tenant)
}
