//! Actions. Only the executor writes them.

use std::sync::Arc;

use remit_contract::decision::Call;
use remit_contract::task::lineage::Lineage;
use remit_types::digest::Digest;
use remit_types::names::{ActionId, TaskId};
use remit_types::outcome::State;
use remit_types::time::Timestamp;

use super::WriteRows;
use crate::action::ActionRecord;
use crate::database::statement::ColumnType::Text;
use crate::database::statement::Statement;
use crate::database::value::{Row, Value, values};
use crate::documents::action as document;
use crate::error::Result;
use crate::ledger::Ledger;
use crate::transaction::Transaction;
use crate::transaction::changes::ChangedRows;
use crate::transaction::lock::Lock;
use crate::transaction::snapshot::{Key, ReadSet};
use crate::transaction::writes::Write;

/// The whole action.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ActionKey(ActionId);

/// How much an action of one task has stored.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ActionSizeKey(TaskId, ActionId);

/// The actions of a tree that hold a reservation.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct OpenActionsKey(pub(super) TaskId);

/// Only where an action is in its life.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ActionStateKey(pub(crate) ActionId);

#[derive(Clone, Copy, Debug)]
pub(crate) enum ActionState {
    Stored {
        state: State,
        due_at: Option<Timestamp>,
    },
    /// Only its receipts are left.
    Erased,
    Unknown,
}

/// The actions of one tree that were the same call, and that a later one may have to find.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct EqualCallsKey {
    root: TaskId,
    tree_fingerprint: Digest,
}

#[derive(Clone, Debug)]
pub(crate) struct EqualCall {
    id: ActionId,
    task: TaskId,
    repeat_until: Option<Timestamp>,
    is_refused: bool,
    has_failed_lookup: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct SavedAction {
    pub(super) record: Arc<ActionRecord>,
    due_at: Option<Timestamp>,
    /// The sequence of the receipt that holds its entry and payload just as they are.
    receipt: Option<i64>,
    is_new: bool,
}

impl Key for ActionKey {
    type Value = Option<Arc<ActionRecord>>;

    const LOAD: &Statement = &Statement::new(
        &[("id", Text)],
        "SELECT place, id, task, root, actions.tenant, format, document, body, payload
         FROM given JOIN actions USING (id) LEFT JOIN receipts ON chain = root AND sequence = receipt",
    );

    fn given(&self, _: Timestamp) -> Vec<Value> {
        values![&self.0]
    }

    fn read(mut rows: Vec<Row>) -> Result<Self::Value> {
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

impl Key for ActionSizeKey {
    type Value = Option<i64>;

    const LOAD: &Statement = &Statement::new(
        &[("task", Text), ("id", Text)],
        "SELECT place, octet_length(document) + COALESCE(octet_length(payload), 0)
         FROM given JOIN actions USING (task, id) LEFT JOIN receipts ON chain = root AND sequence = receipt",
    );

    fn given(&self, _: Timestamp) -> Vec<Value> {
        values![&self.0, &self.1]
    }

    fn read(mut rows: Vec<Row>) -> Result<Self::Value> {
        rows.pop().map(|mut row| row.take()).transpose()
    }
}

impl Key for ActionStateKey {
    type Value = ActionState;

    const LOAD: &Statement = &Statement::new(
        &[("id", Text)],
        "SELECT place, state, due_at,
                CASE WHEN state IS NULL THEN (SELECT 1 FROM receipts WHERE action = given.id LIMIT 1) END
         FROM given LEFT JOIN actions ON actions.id = given.id",
    );

    fn given(&self, _: Timestamp) -> Vec<Value> {
        values![&self.0]
    }

    fn read(mut rows: Vec<Row>) -> Result<ActionState> {
        let Some(mut row) = rows.pop() else { return Ok(ActionState::Unknown) };
        Ok(match (row.take()?, row.take()?, row.take::<Option<bool>>()?) {
            (Some(state), due_at, _) => ActionState::Stored { state, due_at },
            (None, _, Some(_)) => ActionState::Erased,
            (None, _, None) => ActionState::Unknown,
        })
    }
}

impl Key for EqualCallsKey {
    type Value = Vec<EqualCall>;

    const LOAD: &Statement = &Statement::new(
        &[("root", Text), ("tree_fingerprint", Text)],
        "SELECT place, id, task, repeat_until, asked = 1 AND state = 'denied', unanswered
         FROM given JOIN actions USING (root, tree_fingerprint)
         WHERE repeat_until IS NOT NULL OR asked = 1 OR unanswered = 1",
    );

    fn given(&self, _: Timestamp) -> Vec<Value> {
        values![&self.root, self.tree_fingerprint]
    }

    fn read(rows: Vec<Row>) -> Result<Self::Value> {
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

impl ReadSet {
    /// For [`Transaction::action`], of one that is likely to exist.
    pub fn action(self, id: &ActionId) -> Self {
        self.with([ActionKey(id.clone())]).action_state(id)
    }

    /// For [`Transaction::action_state`], and for [`Transaction::action`] of one that is likely to be new.
    pub fn action_state(self, id: &ActionId) -> Self {
        self.with([ActionStateKey(id.clone())])
    }

    /// For [`Transaction::repeated_action`].
    pub fn equal_calls(self, call: &Call<'_>) -> Self {
        self.with([EqualCallsKey::of(call)])
    }
}

impl Key for OpenActionsKey {
    type Value = Vec<ActionRecord>;

    const LOAD: &Statement = &Statement::new(
        &[("root", Text)],
        "SELECT place, id, task, root, actions.tenant, format, document, body, payload
         FROM given JOIN actions USING (root) LEFT JOIN receipts ON chain = root AND sequence = receipt
         WHERE state IN ('pending_approval', 'executing', 'accepted', 'unknown')",
    );

    fn given(&self, _: Timestamp) -> Vec<Value> {
        values![&self.0]
    }

    fn read(rows: Vec<Row>) -> Result<Self::Value> {
        rows.into_iter().map(read_action).collect()
    }
}

impl Ledger {
    /// How many bytes reading an action would fetch. `None` if the task of `lineage` has no such action.
    pub async fn action_bytes(&self, lineage: &Lineage, id: &ActionId) -> Result<Option<i64>> {
        let key = ActionSizeKey(lineage.task().id.clone(), id.clone());
        let query = ReadSet::default().with([key.clone()]);
        self.view(Some(&lineage.task().tenant), query, move |view| view.loaded(&key).copied()).await
    }

    /// See [`Transaction::action`].
    pub async fn action(&self, id: &ActionId) -> Result<Option<Arc<ActionRecord>>> {
        let id = id.clone();
        self.view(None, ReadSet::default().action(&id), move |view| view.action(&id)).await
    }
}

impl Transaction<'_> {
    /// `None` if there is no such action, or it has been erased.
    pub fn action(&self, id: &ActionId) -> Result<Option<Arc<ActionRecord>>> {
        if let Some(saved) = self.changes.changed.actions.get(id) {
            return Ok(Some(saved.record.clone()));
        }
        if self.action_state(id)?.is_none() {
            return Ok(None);
        }
        Ok(self.loaded(&ActionKey(id.clone()))?.clone())
    }

    /// Like [`Self::action`], but gives only the state, and so does not read the document.
    pub fn action_state(&self, id: &ActionId) -> Result<Option<State>> {
        Ok(self.state_and_due_time(id)?.map(|(state, _)| state))
    }

    /// Whether only its receipts are left.
    pub fn is_erased_action(&self, id: &ActionId) -> Result<bool> {
        Ok(matches!(self.loaded(&ActionStateKey(id.clone()))?, ActionState::Erased))
    }

    /// The earlier action that `call` repeats.
    pub fn repeated_action(&self, call: &Call<'_>) -> Result<Option<ActionId>> {
        let is_repeated = |earlier: &EqualCall| {
            earlier.task == call.lineage().task().id && earlier.repeat_until.is_some_and(|until| until > self.now())
        };
        Ok(self.equal_calls(&EqualCallsKey::of(call))?.into_iter().filter(is_repeated).map(|earlier| earlier.id).max())
    }

    /// Whether a lookup has failed for an equal call before.
    pub fn has_lookup_failed_before(&self, record: &ActionRecord) -> Result<bool> {
        let Some(tree_fingerprint) = record.tree_fingerprint else { return Ok(false) };
        let earlier = self.equal_calls(&EqualCallsKey { root: record.root.clone(), tree_fingerprint })?;
        Ok(earlier.iter().any(|earlier| earlier.has_failed_lookup))
    }

    /// Saves an action whose entry and payload no receipt holds. `due_at` is when an executor must look at it again, if
    /// ever.
    pub fn save_action(&mut self, record: Arc<ActionRecord>, due_at: Option<Timestamp>) -> Result<()> {
        self.save(record, due_at, None)
    }

    /// Saves an action whose entry and payload are in its chain's latest receipt, so that they are stored only there.
    pub fn save_action_as_signed(&mut self, record: Arc<ActionRecord>, due_at: Option<Timestamp>) -> Result<()> {
        let receipt = self.chain_head(record.root.as_str())?.map(|head| head.sequence);
        self.save(record, due_at, receipt)
    }

    /// Moves a due action's next look to `next`. False if it is not due, as when another executor has got there first.
    pub fn postpone_action(&mut self, lineage: &Lineage, id: &ActionId, next: Timestamp) -> Result<bool> {
        self.require_locks([Lock::tree(lineage)])?;
        let due_at = self.state_and_due_time(id)?.and_then(|(_, due_at)| due_at);
        if due_at.is_none_or(|due_at| due_at > self.now()) || !self.changes.changed.postponed.insert(id.clone()) {
            return Ok(false);
        }
        match self.changes.changed.actions.get_mut(id) {
            Some(saved) => saved.due_at = Some(next),
            None => self.write(Write::PutOffActions, values![id, next]),
        }
        Ok(true)
    }

    /// Makes each waiting action of a tree due now.
    pub fn wake_waiting_actions(&mut self, lineage: &Lineage) -> Result<()> {
        self.require_locks([Lock::tree(lineage)])?;
        let root = &lineage.root().task.id;
        let now = self.now();
        for saved in self.changes.changed.actions.values_mut() {
            if saved.record.root == *root && saved.record.is_waiting() {
                saved.due_at = Some(now);
            }
        }
        self.write(Write::WakeWaitingActions, values![root, now]);
        Ok(())
    }

    /// Whether a person has refused this very call in its tree.
    pub(super) fn was_refused(&self, call: &Call<'_>) -> Result<bool> {
        Ok(self.equal_calls(&EqualCallsKey::of(call))?.iter().any(|earlier| earlier.is_refused))
    }

    fn save(&mut self, record: Arc<ActionRecord>, due_at: Option<Timestamp>, receipt: Option<i64>) -> Result<()> {
        self.require_locks([Lock::Tree(record.root.clone())])?;
        let id = record.id().clone();
        let is_new = !matches!(self.loaded(&ActionStateKey(id.clone()))?, ActionState::Stored { .. });
        self.changes.changed.actions.insert(id, SavedAction { record, due_at, receipt, is_new });
        Ok(())
    }

    fn state_and_due_time(&self, id: &ActionId) -> Result<Option<(State, Option<Timestamp>)>> {
        if let Some(saved) = self.changes.changed.actions.get(id) {
            return Ok(Some((saved.record.state(), saved.due_at)));
        }
        Ok(match *self.loaded(&ActionStateKey(id.clone()))? {
            ActionState::Stored { state, due_at } => Some((state, due_at)),
            ActionState::Erased | ActionState::Unknown => None,
        })
    }

    fn equal_calls(&self, key: &EqualCallsKey) -> Result<Vec<EqualCall>> {
        let saved = &self.changes.changed.actions;
        let unchanged = self.loaded(key)?.iter().filter(|earlier| !saved.contains_key(&earlier.id)).cloned();
        let is_equal =
            |record: &&ActionRecord| record.root == key.root && record.tree_fingerprint == Some(key.tree_fingerprint);
        Ok(unchanged.chain(saved.values().map(|saved| &*saved.record).filter(is_equal).map(EqualCall::of)).collect())
    }
}

impl ActionState {
    /// Erasure takes only actions that have ended, so an erased one has not been lost.
    pub(crate) fn was_reserved(self) -> bool {
        match self {
            Self::Stored { state, .. } => !matches!(state, State::PendingApproval | State::Denied),
            Self::Erased => true,
            Self::Unknown => false,
        }
    }
}

impl EqualCallsKey {
    fn of(call: &Call<'_>) -> Self {
        Self { root: call.lineage().root().task.id.clone(), tree_fingerprint: call.tree_fingerprint() }
    }
}

impl EqualCall {
    fn of(record: &ActionRecord) -> Self {
        Self {
            id: record.id().clone(),
            task: record.task.clone(),
            repeat_until: record.repeat_until,
            is_refused: record.refused && record.state() == State::Denied,
            has_failed_lookup: record.has_failed_lookup(),
        }
    }
}

impl ChangedRows {
    /// Any one of the actions that this transaction leaves ready to be sent.
    pub(crate) fn any_reserved_action(&self) -> Option<&ActionId> {
        self.actions.iter().find(|(_, saved)| saved.record.state() == State::Executing).map(|(id, _)| id)
    }
}

/// A column that only a search needs is null where no search will come.
pub(super) fn write(latest: &ChangedRows, rows: &mut WriteRows) -> Result<()> {
    for SavedAction { record, due_at, receipt, is_new } in latest.actions.values() {
        let is_looked_for = record.repeat_until.is_some() || record.was_put_to_vote() || record.has_failed_lookup();
        let witness_for = record.reserved.as_ref().and_then(|reserved| reserved.query_kind);
        let mut row = values![
            record.id(),
            record.state(),
            record.tree_fingerprint.filter(|_| is_looked_for),
            record.entry.identity.filter(|_| record.was_put_to_vote()),
            record.repeat_until,
            record.was_put_to_vote(),
            record.has_failed_lookup(),
            witness_for.filter(|_| record.state() == State::Committed),
            *due_at,
            due_at.and(record.reconciled_by()),
            *receipt,
            document::FORMAT,
            document::encode(record, receipt.is_some())?,
        ];
        if *is_new {
            row.extend(values![&record.task, &record.root, &record.tenant]);
        }
        rows.push((if *is_new { Write::AddActions } else { Write::UpdateActions }, row));
    }
    Ok(())
}
