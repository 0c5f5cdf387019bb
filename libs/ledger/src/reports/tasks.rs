//! Finding tasks.

use remit_types::names::{TaskId, Tenant};
use remit_types::time::Timestamp;

use crate::database::select::Select;
use crate::error::Result;
use crate::ledger::Ledger;

const PAGE_TREES: usize = 100;

/// Which tasks to list.
#[derive(Debug)]
pub struct TaskFilter {
    /// Only those of these tenants. `None` is every tenant.
    pub tenants: Option<Vec<Tenant>>,
    /// Only those that are quarantined, and still live at this time.
    pub quarantined_at: Option<Timestamp>,
    /// Only those that are older than this one. It is how the next page is asked for.
    pub before: Option<TaskId>,
}

impl Ledger {
    /// Lists up to `limit` tasks, newest first.
    pub async fn tasks(&self, filter: &TaskFilter, limit: usize) -> Result<Vec<TaskId>> {
        let select = Select::new("SELECT id FROM tasks WHERE 1 = 1")
            .and_in("tenant", filter.tenants.as_ref())
            .and("id IN (SELECT task FROM labels WHERE label = 'quarantined') AND ends_at >", filter.quarantined_at)
            .and("id <", filter.before.as_ref());
        self.select_column(select.push("ORDER BY id DESC").limit(limit)).await
    }

    /// Those of `tasks` that are in one of `tenants`.
    pub async fn tasks_within(&self, tasks: &[&TaskId], tenants: &[Tenant]) -> Result<Vec<TaskId>> {
        let select = Select::new("SELECT id FROM tasks WHERE 1 = 1").and_in("id", Some(tasks.iter().copied()));
        self.select_column(select.and_in("tenant", Some(tenants))).await
    }

    /// One page of the root tasks that had ended by then.
    pub async fn roots_ended_by(
        &self,
        time: Timestamp,
        tenants: Option<&[Tenant]>,
        after: Option<&TaskId>,
    ) -> Result<Vec<TaskId>> {
        let select = Select::new("SELECT id FROM tasks WHERE parent IS NULL AND ends_at <=").bind(time);
        self.select_column(select.and("id >", after).and_in("tenant", tenants).push("ORDER BY id").limit(PAGE_TREES))
            .await
    }

    /// The other trees that follow an action of this one, or have an action that it follows.
    pub async fn trees_linked_to(&self, root: &TaskId) -> Result<Vec<TaskId>> {
        let select =
            Select::new("SELECT precedents.root FROM actions JOIN precedents ON action = id WHERE actions.root =")
                .bind(root)
                .push("UNION SELECT actions.root FROM precedents JOIN actions ON action = id WHERE precedents.root =")
                .bind(root);
        self.select_column(select.limit(PAGE_TREES)).await
    }
}
