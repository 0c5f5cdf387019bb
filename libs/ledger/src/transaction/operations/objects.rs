//! Holding and freeing objects, and telling whether they have changed since their records were read.

use remit_contract::decision::Object;
use remit_types::digest::Digest;
use remit_types::names::{ActionId, Tenant};

use crate::continuity::LogPosition;
use crate::error::Result;
use crate::tables::objects::{ObjectKey, ObjectRow, ObjectsState};
use crate::tables::writes::row;
use crate::transaction::Transaction;
use crate::transaction::lock::Lock;
use crate::transaction::snapshot::ReadSet;

/// The version of an object that this transaction has changed, which no records can have seen.
const JUST_CHANGED: i64 = i64::MAX;

impl ReadSet {
    /// For reading and freeing the objects with these keys.
    pub fn objects(self, keys: impl IntoIterator<Item = Digest>) -> Self {
        self.with(keys.into_iter().map(ObjectKey))
    }
}

impl Transaction<'_> {
    /// What has happened to `objects` since the ledger was seen at `since`.
    pub fn objects_since(&self, objects: &[Object], since: LogPosition) -> Result<ObjectsState> {
        let keys = || objects.iter().flat_map(Object::keys);
        let holders = self.holders(keys())?;
        if !holders.is_empty() {
            return Ok(ObjectsState::HeldBy(holders));
        }
        let now = self.position();
        let is_comparable =
            since.era == now.era && (self.snapshot.status.objects_pruned_to..=now.size).contains(&since.size);
        for key in keys() {
            if !is_comparable || self.object(key)?.version > since.size {
                return Ok(ObjectsState::Changed);
            }
        }
        Ok(ObjectsState::Unchanged)
    }

    /// The actions that hold any of these.
    pub fn holders(&self, keys: impl Iterator<Item = Digest>) -> Result<Vec<ActionId>> {
        let keys = Vec::from_iter(keys);
        self.require(ReadSet::default().objects(keys.iter().copied()))?;
        let mut holders = Vec::new();
        for key in keys {
            holders.extend(self.object(key)?.holder.clone());
        }
        holders.sort();
        holders.dedup();
        Ok(holders)
    }

    /// Gives `holder` those of an action's objects that are free.
    pub fn take_objects(&mut self, tenant: &Tenant, keys: &[Digest], holder: &ActionId) -> Result<()> {
        self.change_objects(tenant, keys, |earlier| Some(earlier.unwrap_or(holder).clone()))
    }

    /// Marks an action's objects as changed, and frees those that `holder` has. A receipt must come with it.
    pub fn free_objects(&mut self, tenant: &Tenant, keys: &[Digest], holder: &ActionId) -> Result<()> {
        self.change_objects(tenant, keys, |earlier| earlier.filter(|earlier| *earlier != holder).cloned())
    }

    /// Forgets a page of the free objects that have not changed since `up_to`. A recheck on older records is then made
    /// again. False if the ledger has since gone back, so that `up_to` is no position of its.
    pub fn prune_objects(&mut self, up_to: LogPosition) -> bool {
        if up_to.era != self.position().era || up_to.size > self.position().size {
            return false;
        }
        self.write(row!(PruneObjects { up_to: up_to.size }));
        self.write(row!(SaveObjectsPrunedTo { up_to: up_to.size }));
        true
    }

    fn change_objects(
        &mut self,
        tenant: &Tenant,
        keys: &[Digest],
        next_holder: impl Fn(Option<&ActionId>) -> Option<ActionId>,
    ) -> Result<()> {
        self.require_locks(Lock::objects(tenant, keys))?;
        self.require(ReadSet::default().objects(keys.iter().copied()))?;
        for key in keys {
            let holder = next_holder(self.object(*key)?.holder.as_ref());
            self.changes.latest.objects.insert(*key, ObjectRow { version: JUST_CHANGED, holder });
        }
        Ok(())
    }

    fn object(&self, key: Digest) -> Result<&ObjectRow> {
        match self.changes.latest.objects.get(&key) {
            Some(changed) => Ok(changed),
            None => self.loaded(&ObjectKey(key)),
        }
    }
}
