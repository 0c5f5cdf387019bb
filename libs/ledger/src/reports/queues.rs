//! What waits for a person or for a background job.

use remit_types::limits;
use remit_types::names::{ActionId, TaskId, Tenant};

use crate::database::select::Select;
use crate::documents::{Review, WaitingApproval};
use crate::error::Result;
use crate::ledger::Ledger;

const PAGE_WAITING: usize = 32;

impl Ledger {
    /// One page, oldest first. It is short if they are large, and empty only at the end.
    pub async fn waiting_after(&self, after: Option<&ActionId>) -> Result<Vec<WaitingApproval>> {
        let select = Select::new(
            "SELECT body FROM (
                 SELECT action, body, SUM(octet_length(body)) OVER (ORDER BY action) - octet_length(body) AS bytes_before
                 FROM (SELECT action, body FROM waiting WHERE action >",
        );
        let select = select.bind(after.map_or("", ActionId::as_str)).push("ORDER BY action").limit(PAGE_WAITING);
        let select = select.push(") AS next) AS page WHERE bytes_before <").bind(limits::PAGE_BYTES);
        self.select_documents(select.push("ORDER BY action")).await
    }

    /// The decided actions that the executor has not heard of, and whose turn it is.
    pub async fn due_releases(&self, limit: usize) -> Result<Vec<ActionId>> {
        let select = Select::new("SELECT action FROM releases WHERE due_at <=").bind(self.estimated_time());
        self.select_column(select.push("ORDER BY due_at").limit(limit)).await
    }

    /// Whether there are votes on an action that no longer waits.
    pub async fn has_obsolete_votes(&self) -> Result<bool> {
        let select = "SELECT 1 FROM votes WHERE NOT EXISTS (SELECT 1 FROM waiting WHERE waiting.action = votes.action)";
        Ok(!self.select(Select::new(select).limit(1)).await?.is_empty())
    }

    /// One page of the open reviews.
    pub async fn reviews_after(&self, id: &str, tenants: Option<&[Tenant]>) -> Result<Vec<Review>> {
        let select = Select::new("SELECT body FROM reviews WHERE id >").bind(id).and_in("tenant", tenants);
        self.select_documents(select.push("ORDER BY id").limit(limits::PAGE_ROWS)).await
    }

    /// Whether anything is due for `webhook`. Asking this first keeps an idle ledger from being locked and written.
    pub async fn has_due_deliveries(&self, webhook: &str) -> Result<bool> {
        let select = Select::new("SELECT 1 FROM notices WHERE webhook =").bind(webhook).push("AND due_at <=");
        Ok(!self.select(select.bind(self.estimated_time()).limit(1)).await?.is_empty())
    }

    /// One page of the trees that have an event with no receipt, each with its tenant.
    pub async fn trees_with_events(&self, after: Option<&TaskId>) -> Result<Vec<(TaskId, Tenant)>> {
        let select = Select::new(
            "SELECT DISTINCT task_events.root, tenant FROM task_events JOIN tasks ON id = task WHERE task_events.root >",
        );
        let select = select.bind(after.map_or("", TaskId::as_str)).push("ORDER BY task_events.root");
        let rows = self.select(select.limit(limits::PAGE_ROWS)).await?;
        let mut trees = Vec::new();
        for mut row in rows {
            let root = row.take()?;
            let tenant = row.take()?;
            trees.push((root, tenant));
        }
        Ok(trees)
    }

    /// The last of those trees.
    pub async fn last_tree_with_events(&self) -> Result<Option<TaskId>> {
        self.select_first(Select::new("SELECT root FROM task_events ORDER BY root DESC LIMIT 1")).await
    }
}
