//! Who holds a once-key, which is what makes an action happen at most once. The manual and the tables call it an
//! identity.

use remit_contract::task::lineage::Lineage;
use remit_types::digest::Digest;
use remit_types::names::{ActionId, TaskId};
use remit_types::outcome::State;
use remit_types::time::Timestamp;

use super::WriteRows;
use crate::database::statement::ColumnType::Text;
use crate::database::statement::Statement;
use crate::database::value::{Row, Value, values};
use crate::error::{LedgerError, Result};
use crate::transaction::Transaction;
use crate::transaction::changes::ChangedRows;
use crate::transaction::lock::Lock;
use crate::transaction::snapshot::{Key, ReadSet};
use crate::transaction::writes::Write;

/// An identity, as one task tree has met it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct IdentityKey {
    root: TaskId,
    identity: Digest,
}

#[derive(Debug, Default)]
pub(crate) struct LoadedIdentity {
    row: Option<IdentityRow>,
    failed_attempts: i64,
    asked: Vec<AskedAction>,
}

#[derive(Clone, Debug)]
pub(crate) struct IdentityRow {
    /// Part of the idempotency key.
    generation: i64,
    holder: ActionId,
    held_until: Timestamp,
    /// By the attempts that had an effect, whoever holds it now.
    done_until: Timestamp,
    is_new: bool,
}

/// An action that waits for votes, or that a person has refused.
#[derive(Clone, Debug)]
pub(super) struct AskedAction {
    pub(super) id: ActionId,
    pub(super) task: TaskId,
    pub(super) state: State,
}

impl Key for IdentityKey {
    type Value = LoadedIdentity;

    const LOAD: &Statement = &Statement::new(
        &[("root", Text), ("identity", Text)],
        "SELECT place, holder, COALESCE(generation, 0), COALESCE(held_until, 0), COALESCE(done_until, 0),
                COALESCE(attempts, 0), actions.id, actions.task, actions.state
         FROM given
         LEFT JOIN identities ON identities.identity = given.identity
         LEFT JOIN failed_attempts AS failed ON failed.root = given.root AND failed.identity = given.identity
         LEFT JOIN actions ON asked = 1 AND actions.root = given.root AND actions.identity = given.identity",
    );

    fn given(&self, _: Timestamp) -> Vec<Value> {
        values![&self.root, self.identity]
    }

    fn read(rows: Vec<Row>) -> Result<LoadedIdentity> {
        let mut loaded = LoadedIdentity::default();
        for mut row in rows {
            let holder: Option<ActionId> = row.take()?;
            let generation = row.take()?;
            let held_until = row.take()?;
            let done_until = row.take()?;
            loaded.row = holder.map(|holder| IdentityRow { generation, holder, held_until, done_until, is_new: false });
            loaded.failed_attempts = row.take()?;
            if let Some(id) = row.take()? {
                loaded.asked.push(AskedAction { id, task: row.take()?, state: row.take()? });
            }
        }
        Ok(loaded)
    }
}

impl ReadSet {
    /// For holding and settling these once-keys.
    pub fn once_keys(self, lineage: &Lineage, once_keys: impl IntoIterator<Item = Digest>) -> Self {
        self.with(once_keys.into_iter().map(|identity| IdentityKey::of(lineage, identity)))
    }
}

impl Transaction<'_> {
    /// Takes a free once-key, and returns its generation.
    pub fn hold_once_key(&mut self, lineage: &Lineage, identity: Digest, holder: &ActionId) -> Result<i64> {
        self.require_locks([Lock::OnceKey(identity)])?;
        if self.is_once_key_held(lineage, identity)? {
            return Err(LedgerError::unreadable("an identity was taken while it was locked"));
        }
        let earlier = self.identity(lineage, identity)?;
        let row = IdentityRow {
            generation: earlier.map_or(0, |row| row.generation),
            holder: holder.clone(),
            held_until: Timestamp::never(),
            done_until: earlier.map_or(Timestamp::from_millis(0), |row| row.done_until),
            is_new: earlier.is_none_or(|row| row.is_new),
        };
        Ok(self.changes.changed.identities.entry(identity).insert_entry(row).get().generation)
    }

    /// Says how long `holder` keeps a once-key now that it has settled. With `new_key`, whoever takes it next sends a
    /// new idempotency key.
    pub fn settle_once_key(
        &mut self,
        lineage: &Lineage,
        identity: Digest,
        holder: &ActionId,
        until: Option<Timestamp>,
        new_key: bool,
    ) -> Result<()> {
        self.require_locks([Lock::OnceKey(identity)])?;
        let Some(mut row) = self.identity(lineage, identity)?.cloned() else { return Ok(()) };
        row.generation += i64::from(new_key);
        // A success that comes late keeps the identity taken, however the attempt that has it meanwhile ends.
        row.done_until = until.map_or(row.done_until, |until| until.max(row.done_until));
        row.held_until = if row.holder == *holder { row.done_until } else { row.held_until.max(row.done_until) };
        self.changes.changed.identities.insert(identity, row);
        Ok(())
    }

    /// Counts a failed attempt at a once-key, or forgets them all once one has had its effect.
    pub fn record_attempt(&mut self, lineage: &Lineage, identity: Digest, has_failed: bool) -> Result<()> {
        self.require_locks([Lock::tree(lineage)])?;
        let before = self.failed_attempts(lineage, identity)?;
        let after = if has_failed { before + 1 } else { 0 };
        if after != before {
            self.changes.changed.failed_attempts.insert((lineage.root().task.id.clone(), identity), after);
        }
        Ok(())
    }

    /// Whether some action holds the once-key now.
    pub fn is_once_key_held(&self, lineage: &Lineage, identity: Digest) -> Result<bool> {
        Ok(self.identity(lineage, identity)?.is_some_and(|row| row.held_until > self.now()))
    }

    pub(super) fn failed_attempts(&self, lineage: &Lineage, identity: Digest) -> Result<i64> {
        match self.changes.changed.failed_attempts.get(&(lineage.root().task.id.clone(), identity)) {
            Some(attempts) => Ok(*attempts),
            None => Ok(self.loaded(&IdentityKey::of(lineage, identity))?.failed_attempts),
        }
    }

    /// The actions of this tree that have the identity, and that a person has been asked about.
    pub(super) fn asked_actions(&self, lineage: &Lineage, identity: Digest) -> Result<Vec<AskedAction>> {
        let saved = &self.changes.changed.actions;
        let mut asked = self.loaded(&IdentityKey::of(lineage, identity))?.asked.clone();
        asked.retain(|action| !saved.contains_key(&action.id));
        for record in saved.values().map(|saved| &saved.record) {
            if record.was_put_to_vote()
                && record.root == lineage.root().task.id
                && record.entry.identity == Some(identity)
            {
                asked.push(AskedAction { id: record.id().clone(), task: record.task.clone(), state: record.state() });
            }
        }
        Ok(asked)
    }

    fn identity(&self, lineage: &Lineage, identity: Digest) -> Result<Option<&IdentityRow>> {
        match self.changes.changed.identities.get(&identity) {
            Some(changed) => Ok(Some(changed)),
            None => Ok(self.loaded(&IdentityKey::of(lineage, identity))?.row.as_ref()),
        }
    }
}

impl IdentityKey {
    fn of(lineage: &Lineage, identity: Digest) -> Self {
        Self { root: lineage.root().task.id.clone(), identity }
    }
}

pub(super) fn write(latest: &ChangedRows, rows: &mut WriteRows) {
    for (identity, row) in &latest.identities {
        let statement = if row.is_new { Write::AddIdentities } else { Write::UpdateIdentities };
        rows.push((statement, values![*identity, row.generation, &row.holder, row.held_until, row.done_until]));
    }
    for ((root, identity), attempts) in &latest.failed_attempts {
        rows.push((Write::SaveFailedAttempts, values![root, *identity, *attempts]));
    }
}
