//! Erasing a task tree, all but the signed part of its receipts.

use remit_contract::{TaskId, Tenant, Timestamp};

use crate::sql::Sql;
use crate::{Connection, Locked, Result, Session};

const PAGE_TREES: usize = 100;

impl<C: Connection> Session<C> {
    /// One page of the root tasks that had ended by then.
    pub async fn roots_ended_by(
        &mut self,
        time: Timestamp,
        tenants: Option<&[Tenant]>,
        after: Option<&TaskId>,
    ) -> Result<Vec<TaskId>> {
        let find = Sql::new("SELECT id FROM tasks WHERE parent IS NULL AND ends_at <= $1 AND id > $2");
        let find = find.bind(time).bind(after.map_or("", TaskId::as_str)).and("tenant IN ({list})", tenants);
        find.then("ORDER BY id").limit(PAGE_TREES).column(self.connection()).await
    }

    /// The other trees that follow an action of this one, or have an action that it follows.
    pub async fn trees_tied_to(&mut self, root: &TaskId) -> Result<Vec<TaskId>> {
        let find = Sql::new(
            "SELECT precedents.root FROM actions JOIN precedents ON action = id WHERE actions.root = $1
             UNION SELECT actions.root FROM precedents JOIN actions ON action = id WHERE precedents.root = $1",
        );
        find.bind(root).limit(PAGE_TREES).column(self.connection()).await
    }

    /// The id of an action or a review that still needs what the tree holds.
    pub async fn unfinished_in(&mut self, root: &TaskId) -> Result<Option<String>> {
        let find = Sql::new(
            "SELECT id FROM actions WHERE root = $1 AND state IN ('pending_approval', 'executing', 'accepted', 'unknown')
             UNION ALL SELECT id FROM reviews WHERE root = $1 LIMIT 1",
        );
        Ok(find.bind(root).column(self.connection()).await?.pop())
    }
}

impl Locked {
    /// Identities, refusals and shared budgets stay, so that nothing can happen twice for having been erased.
    pub async fn erase_tree(&mut self, root: &TaskId) -> Result<()> {
        for statement in [
            "UPDATE receipts SET payload = NULL WHERE chain = $1",
            "DELETE FROM actions WHERE root = $1",
            "DELETE FROM precedents WHERE root = $1",
            "DELETE FROM failed_attempts WHERE root = $1",
            "DELETE FROM setbacks WHERE root = $1",
            "DELETE FROM labels WHERE task IN (SELECT id FROM tasks WHERE root = $1)",
            "DELETE FROM tasks WHERE root = $1",
        ] {
            Sql::new(statement).bind(root).run(self.connection()).await?;
        }
        Ok(())
    }
}
