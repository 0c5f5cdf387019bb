//! Finding tasks.

use remit_contract::{TaskId, Tenant, Timestamp};

use crate::database::Select;
use crate::{Ledger, Result};

const PAGE_TREES: usize = 100;

/// Which tasks to list.
#[derive(Debug)]
pub struct TaskFilter {
    pub tenants: Option<Vec<Tenant>>,
    /// Only those that are quarantined, and still live at this time.
    pub quarantined_at: Option<Timestamp>,
    pub before: Option<TaskId>,
}

impl Ledger {
    /// Newest first.
    pub async fn tasks(&self, filter: &TaskFilter, most: usize) -> Result<Vec<TaskId>> {
        let select = Select::new("SELECT id FROM tasks WHERE 1 = 1")
            .and_in("tenant", filter.tenants.as_ref())
            .and("id IN (SELECT task FROM labels WHERE label = 'quarantined') AND ends_at >", filter.quarantined_at)
            .and("id <", filter.before.as_ref());
        self.column(select.push("ORDER BY id DESC").limit(most)).await
    }

    /// Those of `tasks` that are in one of `tenants`.
    pub async fn tasks_within(&self, tasks: &[&TaskId], tenants: &[Tenant]) -> Result<Vec<TaskId>> {
        let select = Select::new("SELECT id FROM tasks WHERE 1 = 1").and_in("id", Some(tasks.iter().copied()));
        self.column(select.and_in("tenant", Some(tenants))).await
    }

    /// One page of the root tasks that had ended by then.
    pub async fn roots_ended_by(
        &self,
        time: Timestamp,
        tenants: Option<&[Tenant]>,
        after: Option<&TaskId>,
    ) -> Result<Vec<TaskId>> {
        let select = Select::new("SELECT id FROM tasks WHERE parent IS NULL AND ends_at <=").bind(time);
        self.column(select.and("id >", after).and_in("tenant", tenants).push("ORDER BY id").limit(PAGE_TREES)).await
    }

    /// The other trees that follow an action of this one, or have an action that it follows.
    pub async fn trees_tied_to(&self, root: &TaskId) -> Result<Vec<TaskId>> {
        let select =
            Select::new("SELECT precedents.root FROM actions JOIN precedents ON action = id WHERE actions.root =")
                .bind(root)
                .push("UNION SELECT actions.root FROM precedents JOIN actions ON action = id WHERE precedents.root =")
                .bind(root);
        self.column(select.limit(PAGE_TREES)).await
    }
}
