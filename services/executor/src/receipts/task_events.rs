//! Receipts for what the issuer has done to tasks. The next action of a task signs them too, and this job covers tasks
//! that have none.

use futures_util::{StreamExt, TryStreamExt, stream};
use remit_types::names::{TaskId, Tenant};

use crate::error::Result;
use crate::store::{ExecutorStore, tenant_plan};

/// They go through their tenants' queues, where this many share a few transactions.
const TREES_AT_ONCE: usize = 64;

impl ExecutorStore {
    /// Signs the events that there are now. It does not wait for those of tasks that open meanwhile.
    pub(crate) async fn sign_task_events(&self) -> Result<()> {
        let Some(last) = self.ledger.last_tree_with_events().await? else { return Ok(()) };
        let mut after = None;
        while after.as_ref().is_none_or(|after| *after < last) {
            let trees = self.ledger.trees_with_events(after.as_ref()).await?;
            let Some((reached, _)) = trees.last() else { break };
            after = Some(reached.clone());
            let sign = |(root, tenant)| self.sign_events_of(root, tenant);
            stream::iter(trees).map(sign).buffer_unordered(TREES_AT_ONCE).try_collect::<()>().await?;
        }
        Ok(())
    }

    async fn sign_events_of(&self, root: TaskId, tenant: Tenant) -> Result<()> {
        let Some(lineage) = self.ledger.lineage(Some(&tenant), &root).await? else { return Ok(()) };
        // Any transaction on a tree signs its events first.
        self.transact(&lineage, tenant_plan(&lineage), |_| Ok(())).await.map(drop)
    }
}
