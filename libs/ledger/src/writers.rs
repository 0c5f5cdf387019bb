//! Who holds an identity or an object: at most once, and one writer at a time.

use std::collections::BTreeMap;

use remit_contract::decision::Object;
use remit_contract::{ActionId, Digest, TaskId, Timestamp};

use crate::sql::{Sql, batches, parse};
use crate::{Connection, LedgerError, Locked, Result, Session};

/// Some objects at one moment. Two of these are equal only if nothing has written to those objects in between.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ObjectVersions(BTreeMap<Digest, (i64, Option<String>)>);

impl ObjectVersions {
    pub fn are_free(&self) -> bool {
        self.holders().next().is_none()
    }

    pub fn holders(&self) -> impl Iterator<Item = &str> {
        self.0.values().filter_map(|(_, holder)| holder.as_deref())
    }
}

impl<C: Connection> Session<C> {
    pub async fn object_versions(&mut self, objects: &[Object]) -> Result<ObjectVersions> {
        let mut found: BTreeMap<_, _> = objects.iter().flat_map(Object::keys).map(|key| (key, (0, None))).collect();
        for find in versions(objects) {
            for (key, version, holder) in find.all::<(String, _, Option<String>)>(self.connection()).await? {
                found.insert(parse(&key)?, (version, holder));
            }
        }
        Ok(ObjectVersions(found))
    }
}

impl Locked {
    /// Gives `objects` to `holder`.
    pub async fn hold_objects(&mut self, objects: &[Digest], holder: &ActionId) -> Result<()> {
        for batch in batches(objects) {
            let hold = Sql::new(
                "INSERT INTO objects (object, version, holder) VALUES {rows}
                 ON CONFLICT (object) DO UPDATE SET version = objects.version + 1, holder = excluded.holder",
            );
            hold.rows(batch.iter().map(|key| [(*key).into(), 1_i64.into(), holder.into()]))
                .queue(self.connection())
                .await?;
        }
        Ok(())
    }

    /// Marks `objects` as changed, and frees those that `holder` has.
    pub async fn free_objects(&mut self, objects: &[Digest], holder: &ActionId) -> Result<()> {
        for batch in batches(objects) {
            let free = Sql::new(
                "UPDATE objects SET version = version + 1, holder = NULLIF(holder, $1) WHERE object IN ({list})",
            );
            free.bind(holder).list(batch.iter().copied()).queue(self.connection()).await?;
        }
        Ok(())
    }

    /// Takes a free identity, and returns its generation.
    pub async fn hold_identity(&mut self, identity: Digest, holder: &ActionId, now: Timestamp) -> Result<i64> {
        let hold = Sql::new(
            "INSERT INTO identities (identity, generation, holder, held_until) VALUES ($1, 0, $2, $3)
             ON CONFLICT (identity) DO UPDATE SET holder = excluded.holder, held_until = excluded.held_until
             WHERE identities.held_until <= $4 RETURNING generation",
        );
        let held =
            hold.bind(identity).bind(holder).bind(Timestamp::never()).bind(now).optional::<(i64,)>(self.connection());
        Ok(held.await?.ok_or_else(|| LedgerError::unreadable("an identity was taken while it was locked"))?.0)
    }

    /// Says how long `holder` keeps an identity now that it has settled. With `new_key`, whoever takes it next
    /// sends a new idempotency key.
    pub async fn settle_identity(
        &mut self,
        identity: Digest,
        holder: &ActionId,
        until: Option<Timestamp>,
        new_key: bool,
    ) -> Result<()> {
        // A success that comes late keeps the identity taken, however the attempt that has it meanwhile ends.
        let settle = Sql::new(
            "UPDATE identities SET generation = generation + $4,
                 done_until = CASE WHEN done_until > $3 THEN done_until ELSE $3 END,
                 held_until = CASE WHEN holder <> $2 AND held_until > $3 THEN held_until
                                   WHEN done_until > $3 THEN done_until ELSE $3 END
             WHERE identity = $1",
        );
        settle
            .bind(identity)
            .bind(holder)
            .bind(until.map_or(0, Timestamp::millis))
            .bind(new_key)
            .queue(self.connection())
            .await
    }

    /// Counts a failed attempt at an identity, or forgets them all once one has had its effect.
    pub async fn note_attempt(&mut self, root: &TaskId, identity: Digest, failed: bool) -> Result<()> {
        let note = Sql::new(match failed {
            true => {
                "INSERT INTO failed_attempts (root, identity, attempts) VALUES ($1, $2, 1)
                 ON CONFLICT (root, identity) DO UPDATE SET attempts = failed_attempts.attempts + 1"
            }
            false => "DELETE FROM failed_attempts WHERE root = $1 AND identity = $2",
        });
        note.bind(root).bind(identity).queue(self.connection()).await
    }
}

pub(crate) fn versions(objects: &[Object]) -> Vec<Sql> {
    let keys = Vec::from_iter(objects.iter().flat_map(Object::keys));
    let find = || Sql::new("SELECT object, version, holder FROM objects WHERE object IN ({list})");
    batches(&keys).map(|batch| find().list(batch.iter().copied())).collect()
}
