//! Reading an action's outcome again: for an agent that asks, or that repeats its call.

use remit_contract::task::lineage::Lineage;
use remit_ledger::transaction::snapshot::ReadSet;
use remit_types::names::ActionId;
use remit_types::outcome::Outcome;

use crate::error::{ExecutorError, Result};
use crate::store::ExecutorStore;

/// How many times its stored size a result takes in memory. It is held as text, twice as parsed values, and as text
/// again, and parsed values take several times their text.
const STORED_COPIES: usize = 12;

impl ExecutorStore {
    /// The present outcome of one of this task's own actions. One that waits in a task which is no longer live is
    /// denied first.
    pub(crate) async fn outcome(&self, lineage: &Lineage, action: &ActionId) -> Result<Outcome> {
        let task = lineage.task();
        let stored_bytes = self.ledger.action_bytes(lineage, action).await?.ok_or(ExecutorError::UnknownAction)?;
        let bytes = STORED_COPIES.saturating_mul(stored_bytes.try_into().unwrap_or(usize::MAX));
        let _memory = self.context.admit_result(&task.tenant, &task.id, bytes).or(Err(ExecutorError::NoMemory))?;

        let reads = ReadSet::default().action(action).task_status(lineage);
        let own = lineage.clone();
        let action = action.clone();
        let found = self.ledger.view(Some(&task.tenant), reads, move |view| {
            let is_live = view.history(&own)?.require_live(&own, view.now()).is_ok();
            Ok::<_, ExecutorError>((view.action(&action)?.ok_or(ExecutorError::UnknownAction)?, is_live))
        });
        let (record, is_live) = found.await?;
        if record.is_waiting() && !is_live {
            return self.deny_if_no_longer_live(lineage, &record).await;
        }
        Ok(record.outcome())
    }

    /// The answer to a call that repeats `first`.
    pub(super) async fn outcome_of_repeat(&self, lineage: &Lineage, first: &ActionId) -> Result<Outcome> {
        Ok(Outcome { replayed: true, ..self.outcome(lineage, first).await? })
    }
}
