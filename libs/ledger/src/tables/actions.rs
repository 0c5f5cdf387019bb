//! Actions. Only the executor writes them.

use std::collections::BTreeMap;
use std::sync::Arc;

use remit_contract::decision::Call;
use remit_types::digest::Digest;
use remit_types::names::{ActionId, TaskId};
use remit_types::outcome::State;
use remit_types::time::Timestamp;

use super::key::LoadKey;
use super::writes::{WriteRow, columns, row};
use crate::action::ActionRecord;
use crate::database::statement::ColumnType::Text;
use crate::database::statement::Statement;
use crate::database::value::{Row, SqlValue, values};
use crate::documents::action as document;
use crate::error::Result;

/// The whole action.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ActionKey(pub(crate) ActionId);

/// How much an action of one task has stored.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ActionSizeKey {
    pub(crate) task: TaskId,
    pub(crate) action: ActionId,
}

/// The actions of a tree that hold a reservation.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct OpenActionsKey(pub(crate) TaskId);

/// Only where an action is in its life.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ActionStateKey(pub(crate) ActionId);

#[derive(Clone, Copy, Debug)]
pub(crate) enum ActionState {
    Stored {
        state: State,
        due_at: Option<Timestamp>,
        /// If it waits or is denied, the place in the log of the receipt that says so.
        leaf: Option<i64>,
    },
    /// Only its receipts are left.
    Erased,
    Unknown,
}

/// The actions of one tree that were the same call, and that a later one may have to find.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct EqualCallsKey {
    pub(crate) root: TaskId,
    pub(crate) tree_fingerprint: Digest,
}

#[derive(Clone, Debug)]
pub(crate) struct EqualCall {
    pub(crate) id: ActionId,
    pub(crate) task: TaskId,
    pub(crate) repeat_until: Option<Timestamp>,
    pub(crate) is_refused: bool,
    pub(crate) has_failed_lookup: bool,
}

/// An action as this transaction will write it.
#[derive(Clone, Debug)]
pub(crate) struct SavedAction {
    pub(crate) record: Arc<ActionRecord>,
    pub(crate) due_at: Option<Timestamp>,
    /// The sequence of the receipt that holds its entry and payload just as they are.
    pub(crate) receipt: Option<i64>,
    pub(crate) is_new: bool,
}

impl LoadKey for ActionKey {
    type Loaded = Option<Arc<ActionRecord>>;

    const LOAD: &Statement = &Statement::new(
        &[("id", Text)],
        "SELECT place, id, task, root, actions.tenant, format, document, body, payload
         FROM given JOIN actions USING (id) LEFT JOIN receipts ON chain = root AND sequence = receipt",
    );

    fn given(&self, _: Timestamp) -> Vec<SqlValue> {
        values![&self.0]
    }

    fn read(mut rows: Vec<Row>) -> Result<Self::Loaded> {
        rows.pop().map(|row| read_action(row).map(Arc::new)).transpose()
    }
}

/// From the columns that [`ActionKey`] loads.
pub(crate) fn read_action(mut row: Row) -> Result<ActionRecord> {
    document::decode(document::ActionColumns {
        id: row.take()?,
        task: row.take()?,
        root: row.take()?,
        tenant: row.take()?,
        format: row.take()?,
        document: row.take()?,
        receipt: row.take_json()?,
        payload: row.take_json()?,
    })
}

impl LoadKey for ActionSizeKey {
    type Loaded = Option<i64>;

    const LOAD: &Statement = &Statement::new(
        &[("task", Text), ("id", Text)],
        "SELECT place, octet_length(document) + COALESCE(octet_length(payload), 0)
         FROM given JOIN actions USING (task, id) LEFT JOIN receipts ON chain = root AND sequence = receipt",
    );

    fn given(&self, _: Timestamp) -> Vec<SqlValue> {
        values![&self.task, &self.action]
    }

    fn read(mut rows: Vec<Row>) -> Result<Self::Loaded> {
        rows.pop().map(|mut row| row.take()).transpose()
    }
}

impl LoadKey for ActionStateKey {
    type Loaded = ActionState;

    const LOAD: &Statement = &Statement::new(
        &[("id", Text)],
        "SELECT place, state, due_at,
                CASE WHEN state IS NULL THEN (SELECT 1 FROM receipts WHERE action = given.id LIMIT 1) END,
                CASE WHEN state IN ('pending_approval', 'denied')
                     THEN (SELECT leaf FROM receipts WHERE chain = actions.root AND sequence = actions.receipt) END
         FROM given LEFT JOIN actions ON actions.id = given.id",
    );

    fn given(&self, _: Timestamp) -> Vec<SqlValue> {
        values![&self.0]
    }

    fn read(mut rows: Vec<Row>) -> Result<ActionState> {
        let Some(mut row) = rows.pop() else { return Ok(ActionState::Unknown) };
        let state: Option<State> = row.take()?;
        let due_at = row.take()?;
        let has_receipt = row.take::<Option<bool>>()?.is_some();
        let leaf = row.take()?;
        Ok(match state {
            Some(state) => ActionState::Stored { state, due_at, leaf },
            None if has_receipt => ActionState::Erased,
            None => ActionState::Unknown,
        })
    }
}

impl LoadKey for EqualCallsKey {
    type Loaded = Vec<EqualCall>;

    const LOAD: &Statement = &Statement::new(
        &[("root", Text), ("tree_fingerprint", Text)],
        "SELECT place, id, task, repeat_until, asked = 1 AND state = 'denied', unanswered
         FROM given JOIN actions USING (root, tree_fingerprint)
         WHERE repeat_until IS NOT NULL OR asked = 1 OR unanswered = 1",
    );

    fn given(&self, _: Timestamp) -> Vec<SqlValue> {
        values![&self.root, self.tree_fingerprint]
    }

    fn read(rows: Vec<Row>) -> Result<Self::Loaded> {
        let read = |mut row: Row| {
            Ok(EqualCall {
                id: row.take()?,
                task: row.take()?,
                repeat_until: row.take()?,
                is_refused: row.take()?,
                has_failed_lookup: row.take()?,
            })
        };
        rows.into_iter().map(read).collect()
    }
}

impl LoadKey for OpenActionsKey {
    type Loaded = Vec<ActionRecord>;

    const LOAD: &Statement = &Statement::new(
        &[("root", Text)],
        "SELECT place, id, task, root, actions.tenant, format, document, body, payload
         FROM given JOIN actions USING (root) LEFT JOIN receipts ON chain = root AND sequence = receipt
         WHERE state IN ('pending_approval', 'executing', 'accepted', 'unknown')",
    );

    fn given(&self, _: Timestamp) -> Vec<SqlValue> {
        values![&self.0]
    }

    fn read(rows: Vec<Row>) -> Result<Self::Loaded> {
        rows.into_iter().map(read_action).collect()
    }
}

impl ActionState {
    /// Whether the ledger knows of a reservation that was made when its log had `size` receipts.
    pub(crate) fn was_reserved_at(self, size: i64) -> bool {
        match self {
            // An approved action that was told to slow down has gone back to waiting, with a later receipt.
            Self::Stored { state: State::PendingApproval | State::Denied, leaf, .. } => {
                leaf.is_some_and(|leaf| leaf >= size)
            }
            Self::Stored { .. } => true,
            // Erasure takes only actions that have ended, so an erased one has not been lost.
            Self::Erased => true,
            Self::Unknown => false,
        }
    }
}

impl EqualCallsKey {
    pub(crate) fn of(call: &Call<'_>) -> Self {
        Self { root: call.lineage().root().task.id.clone(), tree_fingerprint: call.tree_fingerprint() }
    }
}

impl EqualCall {
    pub(crate) fn of(record: &ActionRecord) -> Self {
        Self {
            id: record.id().clone(),
            task: record.task.clone(),
            repeat_until: record.repeat_until,
            is_refused: record.refused && record.state() == State::Denied,
            has_failed_lookup: record.has_failed_lookup(),
        }
    }
}

/// Adds the rows for `actions`. A column that only a search needs is null where no search will come, which keeps its
/// index small.
pub(crate) fn write(actions: &BTreeMap<ActionId, SavedAction>, rows: &mut Vec<WriteRow>) -> Result<()> {
    for SavedAction { record, due_at, receipt, is_new } in actions.values() {
        let was_put_to_vote = record.was_put_to_vote();
        let is_found_by_call = record.repeat_until.is_some() || was_put_to_vote || record.has_failed_lookup();
        let is_committed = record.state() == State::Committed;
        let query_kind = record.reserved.as_ref().and_then(|reserved| reserved.query_kind);
        let update = row!(UpdateActions {
            id: record.id(),
            state: record.state(),
            tree_fingerprint: if is_found_by_call { record.tree_fingerprint } else { None },
            identity: if was_put_to_vote { record.entry.identity } else { None },
            repeat_until: record.repeat_until,
            asked: was_put_to_vote,
            unanswered: record.has_failed_lookup(),
            witness_for: if is_committed { query_kind } else { None },
            due_at: *due_at,
            system: if due_at.is_some() { record.reconciled_by() } else { None },
            receipt: *receipt,
            format: document::FORMAT,
            document: document::encode(record, receipt.is_some())?,
        });
        rows.push(if *is_new { as_insert(update, record).into() } else { update.into() });
    }
    Ok(())
}

/// The same row, with the columns that never change.
fn as_insert(update: columns::UpdateActions, record: &ActionRecord) -> columns::AddActions {
    row!(AddActions {
        id: update.id,
        state: update.state,
        tree_fingerprint: update.tree_fingerprint,
        identity: update.identity,
        repeat_until: update.repeat_until,
        asked: update.asked,
        unanswered: update.unanswered,
        witness_for: update.witness_for,
        due_at: update.due_at,
        system: update.system,
        receipt: update.receipt,
        format: update.format,
        document: update.document,
        task: &record.task,
        root: &record.root,
        tenant: &record.tenant,
    })
}
