//! Finding actions.

use remit_evidence::receipt::ActionEntry;
use remit_types::digest::Digest;
use remit_types::limits;
use remit_types::names::{ActionId, SystemName, TaskId, Tenant};
use remit_types::outcome::State;
use remit_types::time::Timestamp;

use crate::action::ActionRecord;
use crate::database::select::Select;
use crate::database::value::Row;
use crate::error::Result;
use crate::ledger::Ledger;
use crate::tables::actions::read_action;

const PAGE_ACTIONS: usize = 32;

/// Which actions to list.
#[derive(Debug)]
pub struct ActionFilter {
    /// Only those in one of these states. If it is empty, none is listed.
    pub states: Vec<State>,
    /// Only those of these tenants. `None` is every tenant.
    pub tenants: Option<Vec<Tenant>>,
    /// Only those of this task, and of its descendants if it is a root.
    pub task: Option<TaskId>,
    /// Only those that are older than this one. It is how the next page is asked for.
    pub before: Option<ActionId>,
    /// Only this one.
    pub action: Option<ActionId>,
}

/// An action, without its arguments and its result.
#[derive(Debug)]
pub struct ListedAction {
    /// The task that proposed it.
    pub task: TaskId,
    /// That task's tenant.
    pub tenant: Tenant,
    /// When it was proposed.
    pub proposed_at: Timestamp,
    /// What its receipts say.
    pub entry: ActionEntry,
}

/// An action that an executor must look at.
#[derive(Clone, Debug)]
pub struct DueAction {
    /// The action that is due.
    pub action: ActionId,
    /// The task that proposed it.
    pub task: TaskId,
    /// That task's tenant.
    pub tenant: Tenant,
    /// The one that would be asked about it.
    pub system: Option<SystemName>,
}

impl Ledger {
    /// One page, newest first. It is short if its actions are large, and empty only at the end.
    pub async fn actions(&self, filter: &ActionFilter) -> Result<Vec<ListedAction>> {
        let select = Select::new(
            "SELECT id, task, root, tenant, format, document, body, payload FROM (
                 SELECT *, SUM(bytes) OVER (ORDER BY id DESC) - bytes AS bytes_before FROM (
                     SELECT id, task, root, actions.tenant, format, document, body, payload,
                            octet_length(document) + COALESCE(octet_length(body) + octet_length(payload), 0) AS bytes
                     FROM actions LEFT JOIN receipts ON chain = root AND sequence = receipt WHERE",
        );
        // Only what is not committed has an index by state, which SQLite uses only if the query says so too.
        let select =
            select.push(if filter.states.contains(&State::Committed) { "1 = 1" } else { "state <> 'committed'" });
        let mut select = select
            .and_in("state", Some(filter.states.iter().copied()))
            .and_in("actions.tenant", filter.tenants.as_ref())
            .and("id =", filter.action.as_ref())
            .and("id <", filter.before.as_ref());
        if let Some(task) = &filter.task {
            select = select.push("AND root = (SELECT root FROM tasks WHERE id =").bind(task);
            select = select.push(") AND").bind(task).push("IN (task, root)");
        }
        let select =
            select.push("ORDER BY id DESC").limit(PAGE_ACTIONS).push(") AS newest) AS page WHERE bytes_before <");
        let rows = self.select(select.bind(limits::PAGE_BYTES).push("ORDER BY id DESC")).await?;
        let list = |row: Row| {
            let ActionRecord { task, tenant, proposed_at, entry, .. } = read_action(row)?;
            Ok(ListedAction { task, tenant, proposed_at, entry })
        };
        rows.into_iter().map(list).collect()
    }

    /// The latest committed action that a reconcile query of this kind should find.
    pub async fn latest_committed_of_kind(&self, kind: Digest) -> Result<Option<ActionId>> {
        self.select_first(
            Select::new("SELECT id FROM actions WHERE witness_for =").bind(kind).push("ORDER BY id DESC LIMIT 1"),
        )
        .await
    }

    /// Whether a person has refused any action of this tree.
    pub async fn has_refusal(&self, root: &TaskId) -> Result<bool> {
        let select = Select::new("SELECT 1 FROM actions WHERE asked = 1 AND state = 'denied' AND root =").bind(root);
        Ok(!self.select(select.limit(1)).await?.is_empty())
    }

    /// For each tenant and system, the `limit` actions that have been due longest. None is due while the ledger is on
    /// hold.
    pub async fn due_actions(&self, limit: usize) -> Result<Vec<DueAction>> {
        let select = Select::new(
            "SELECT id, task, tenant, system FROM (
                 SELECT id, task, tenant, system, ROW_NUMBER() OVER (PARTITION BY tenant, system ORDER BY due_at) AS turn
                 FROM actions WHERE NOT EXISTS (SELECT 1 FROM hold) AND due_at IS NOT NULL AND due_at <=",
        );
        let select = select.bind(self.estimated_time()).push(") AS due WHERE turn <=").bind(limit);
        let read = |mut row: Row| {
            Ok(DueAction { action: row.take()?, task: row.take()?, tenant: row.take()?, system: row.take()? })
        };
        self.select(select.push("ORDER BY turn").limit(limits::PAGE_ROWS)).await?.into_iter().map(read).collect()
    }
}
