//! Reading and saving actions, and finding the earlier ones that a call repeats.

use std::sync::Arc;

use remit_contract::decision::Call;
use remit_contract::task::lineage::Lineage;
use remit_types::names::ActionId;
use remit_types::outcome::State;
use remit_types::time::Timestamp;

use crate::action::ActionRecord;
use crate::error::Result;
use crate::tables::actions::{ActionKey, ActionState, ActionStateKey, EqualCall, EqualCallsKey, SavedAction};
use crate::tables::writes::row;
use crate::transaction::Transaction;
use crate::transaction::lock::Lock;
use crate::transaction::snapshot::ReadSet;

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

impl Transaction<'_> {
    /// `None` if there is no such action, or it has been erased.
    pub fn action(&self, id: &ActionId) -> Result<Option<Arc<ActionRecord>>> {
        if let Some(saved) = self.changes.latest.actions.get(id) {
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

    /// Whether the action is open, and no executor is due to look at it again. Like [`Self::action_state`], it does not
    /// read the document.
    pub fn needs_operator(&self, id: &ActionId) -> Result<bool> {
        Ok(matches!(self.state_and_due_time(id)?, Some((State::Unknown | State::Accepted, None))))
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
        if due_at.is_none_or(|due_at| due_at > self.now()) {
            return Ok(false);
        }
        // The snapshot still shows it as due to a later decision of this transaction, which must not take it too.
        if !self.changes.latest.postponed.insert(id.clone()) {
            return Ok(false);
        }

        match self.changes.latest.actions.get_mut(id) {
            Some(saved) => saved.due_at = Some(next),
            None => self.write(row!(PostponeActions { action: id, until: next })),
        }
        Ok(true)
    }

    /// Makes each waiting action of a tree due now.
    pub fn wake_waiting_actions(&mut self, lineage: &Lineage) -> Result<()> {
        self.require_locks([Lock::tree(lineage)])?;
        let root = &lineage.root().task.id;
        let now = self.now();
        for saved in self.changes.latest.actions.values_mut() {
            if saved.record.root == *root && saved.record.is_waiting() {
                saved.due_at = Some(now);
            }
        }
        self.write(row!(WakeWaitingActions { root, now }));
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
        self.changes.latest.actions.insert(id, SavedAction { record, due_at, receipt, is_new });
        Ok(())
    }

    fn state_and_due_time(&self, id: &ActionId) -> Result<Option<(State, Option<Timestamp>)>> {
        if let Some(saved) = self.changes.latest.actions.get(id) {
            return Ok(Some((saved.record.state(), saved.due_at)));
        }
        Ok(match *self.loaded(&ActionStateKey(id.clone()))? {
            ActionState::Stored { state, due_at, .. } => Some((state, due_at)),
            ActionState::Erased | ActionState::Unknown => None,
        })
    }

    fn equal_calls(&self, key: &EqualCallsKey) -> Result<Vec<EqualCall>> {
        let saved = &self.changes.latest.actions;
        let unchanged = self.loaded(key)?.iter().filter(|earlier| !saved.contains_key(&earlier.id)).cloned();
        let is_equal =
            |record: &&ActionRecord| record.root == key.root && record.tree_fingerprint == Some(key.tree_fingerprint);
        Ok(unchanged.chain(saved.values().map(|saved| &*saved.record).filter(is_equal).map(EqualCall::of)).collect())
    }
}
