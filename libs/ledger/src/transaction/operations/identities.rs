//! Taking and settling once-keys, which is what makes an action happen at most once.

use remit_contract::task::lineage::Lineage;
use remit_types::digest::Digest;
use remit_types::names::ActionId;
use remit_types::time::Timestamp;

use crate::error::{LedgerError, Result};
use crate::tables::identities::{ActionPutToVote, IdentityKey, IdentityRow};
use crate::transaction::Transaction;
use crate::transaction::lock::Lock;
use crate::transaction::snapshot::ReadSet;

impl ReadSet {
    /// For holding and settling these once-keys.
    pub fn once_keys(self, lineage: &Lineage, once_keys: impl IntoIterator<Item = Digest>) -> Self {
        self.with(once_keys.into_iter().map(|once_key| IdentityKey::of(lineage, once_key)))
    }
}

impl Transaction<'_> {
    /// Takes a free once-key, and returns its generation.
    pub fn take_once_key(&mut self, lineage: &Lineage, once_key: Digest, holder: &ActionId) -> Result<i64> {
        self.require_locks([Lock::OnceKey(once_key)])?;
        if self.is_once_key_held(lineage, once_key)? {
            return Err(LedgerError::unreadable("an identity was taken while it was locked"));
        }
        let earlier = self.identity_row(lineage, once_key)?;
        let row = IdentityRow {
            generation: earlier.map_or(0, |row| row.generation),
            holder: holder.clone(),
            held_until: Timestamp::never(),
            done_until: earlier.map_or(Timestamp::from_millis(0), |row| row.done_until),
            is_new: earlier.is_none_or(|row| row.is_new),
        };
        Ok(self.changes.latest.identities.entry(once_key).insert_entry(row).get().generation)
    }

    /// Says how long `holder` keeps a once-key now that it has settled. With `needs_new_idempotency_key`, whoever takes it next sends a
    /// new idempotency key.
    pub fn settle_once_key(
        &mut self,
        lineage: &Lineage,
        once_key: Digest,
        holder: &ActionId,
        until: Option<Timestamp>,
        needs_new_idempotency_key: bool,
    ) -> Result<()> {
        self.require_locks([Lock::OnceKey(once_key)])?;
        let Some(mut row) = self.identity_row(lineage, once_key)?.cloned() else { return Ok(()) };
        row.generation += i64::from(needs_new_idempotency_key);
        // A success that comes late keeps the once-key taken, however the attempt that has it meanwhile ends.
        row.done_until = until.map_or(row.done_until, |until| until.max(row.done_until));
        row.held_until = if row.holder == *holder { row.done_until } else { row.held_until.max(row.done_until) };
        self.changes.latest.identities.insert(once_key, row);
        Ok(())
    }

    /// Counts a failed attempt at a once-key, or forgets them all once one has had its effect.
    pub fn record_attempt(&mut self, lineage: &Lineage, once_key: Digest, has_failed: bool) -> Result<()> {
        self.require_locks([Lock::tree(lineage)])?;
        let before = self.failed_attempts(lineage, once_key)?;
        let after = if has_failed { before + 1 } else { 0 };
        if after != before {
            self.changes.latest.failed_attempts.insert((lineage.root().task.id.clone(), once_key), after);
        }
        Ok(())
    }

    /// Whether some action holds the once-key now.
    pub fn is_once_key_held(&self, lineage: &Lineage, once_key: Digest) -> Result<bool> {
        Ok(self.identity_row(lineage, once_key)?.is_some_and(|row| row.held_until > self.now()))
    }

    /// Whether anything keeps `action` from taking the once-key. It may hold the key itself, between two tries.
    pub(super) fn is_once_key_held_against(
        &self,
        lineage: &Lineage,
        once_key: Digest,
        action: &ActionId,
    ) -> Result<bool> {
        let held_until = |row: &IdentityRow| if row.holder == *action { row.done_until } else { row.held_until };
        Ok(self.identity_row(lineage, once_key)?.is_some_and(|row| held_until(row) > self.now()))
    }

    /// How often this tree has tried the once-key in vain since it last had an effect.
    pub fn failed_attempts(&self, lineage: &Lineage, once_key: Digest) -> Result<i64> {
        match self.changes.latest.failed_attempts.get(&(lineage.root().task.id.clone(), once_key)) {
            Some(attempts) => Ok(*attempts),
            None => Ok(self.loaded(&IdentityKey::of(lineage, once_key))?.failed_attempts),
        }
    }

    /// The actions of this tree that have the once-key, and that a person has been asked about.
    pub(super) fn actions_put_to_vote(&self, lineage: &Lineage, once_key: Digest) -> Result<Vec<ActionPutToVote>> {
        let saved = &self.changes.latest.actions;
        let mut asked = self.loaded(&IdentityKey::of(lineage, once_key))?.asked.clone();
        asked.retain(|action| !saved.contains_key(&action.id));
        for record in saved.values().map(|saved| &saved.record) {
            if record.was_put_to_vote()
                && record.root == lineage.root().task.id
                && record.entry.identity == Some(once_key)
            {
                asked.push(ActionPutToVote {
                    id: record.id().clone(),
                    task: record.task.clone(),
                    state: record.state(),
                });
            }
        }
        Ok(asked)
    }

    fn identity_row(&self, lineage: &Lineage, once_key: Digest) -> Result<Option<&IdentityRow>> {
        match self.changes.latest.identities.get(&once_key) {
            Some(changed) => Ok(Some(changed)),
            None => Ok(self.loaded(&IdentityKey::of(lineage, once_key))?.row.as_ref()),
        }
    }
}
