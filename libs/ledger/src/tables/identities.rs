//! Who holds a once-key, which is what makes an action happen at most once. The manual and the tables call it an
//! identity.

use std::collections::BTreeMap;

use remit_contract::task::lineage::Lineage;
use remit_types::digest::Digest;
use remit_types::names::{ActionId, TaskId};
use remit_types::outcome::State;
use remit_types::time::Timestamp;

use super::key::LoadKey;
use super::writes::{WriteRow, row};
use crate::database::statement::ColumnType::Text;
use crate::database::statement::Statement;
use crate::database::value::{Row, SqlValue, values};
use crate::error::Result;

/// A once-key, with what one task tree has tried under it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct IdentityKey {
    pub(crate) root: TaskId,
    pub(crate) once_key: Digest,
}

#[derive(Debug, Default)]
pub(crate) struct LoadedIdentity {
    pub(crate) row: Option<IdentityRow>,
    pub(crate) failed_attempts: i64,
    pub(crate) asked: Vec<ActionPutToVote>,
}

/// A once-key is held while `held_until` is in the future.
#[derive(Clone, Debug)]
pub(crate) struct IdentityRow {
    /// Part of the idempotency key.
    pub(crate) generation: i64,
    pub(crate) holder: ActionId,
    pub(crate) held_until: Timestamp,
    /// By the attempts that had an effect, whoever holds it now.
    pub(crate) done_until: Timestamp,
    pub(crate) is_new: bool,
}

/// An action that waits for votes, or that a person has refused.
#[derive(Clone, Debug)]
pub(crate) struct ActionPutToVote {
    pub(crate) id: ActionId,
    pub(crate) task: TaskId,
    pub(crate) state: State,
}

impl LoadKey for IdentityKey {
    type Loaded = LoadedIdentity;

    const LOAD: &Statement = &Statement::new(
        &[("root", Text), ("identity", Text)],
        "SELECT place, holder, COALESCE(generation, 0), COALESCE(held_until, 0), COALESCE(done_until, 0),
                COALESCE(attempts, 0), actions.id, actions.task, actions.state
         FROM given
         LEFT JOIN identities ON identities.identity = given.identity
         LEFT JOIN failed_attempts AS failed ON failed.root = given.root AND failed.identity = given.identity
         LEFT JOIN actions ON asked = 1 AND actions.root = given.root AND actions.identity = given.identity",
    );

    fn given(&self, _: Timestamp) -> Vec<SqlValue> {
        values![&self.root, self.once_key]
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
                loaded.asked.push(ActionPutToVote { id, task: row.take()?, state: row.take()? });
            }
        }
        Ok(loaded)
    }
}

impl IdentityKey {
    pub(crate) fn of(lineage: &Lineage, once_key: Digest) -> Self {
        Self { root: lineage.root().task.id.clone(), once_key }
    }
}

/// Adds the rows for the once-keys that have changed.
pub(crate) fn write(identities: &BTreeMap<Digest, IdentityRow>, rows: &mut Vec<WriteRow>) {
    for (&identity, &IdentityRow { generation, ref holder, held_until, done_until, is_new }) in identities {
        rows.push(if is_new {
            row!(AddIdentities { identity, generation, holder, held_until, done_until }).into()
        } else {
            row!(UpdateIdentities { identity, generation, holder, held_until, done_until }).into()
        });
    }
}

/// Adds the rows for the counts that have changed, each by its tree and once-key.
pub(crate) fn write_failed_attempts(counts: &BTreeMap<(TaskId, Digest), i64>, rows: &mut Vec<WriteRow>) {
    for ((root, identity), attempts) in counts {
        rows.push(row!(SaveFailedAttempts { root, identity: *identity, attempts: *attempts }).into());
    }
}
