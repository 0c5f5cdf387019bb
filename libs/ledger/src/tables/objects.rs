//! Who holds an object, and whether it has changed: one writer at a time, and none on records that are out of date.
//!
//! An object's version is the size of the log once its last writer had settled. So records that were read after the
//! ledger was seen at some [`LogPosition`] are current if no version is past that position.

use remit_contract::decision::Object;
use remit_types::digest::Digest;
use remit_types::names::{ActionId, Tenant};
use remit_types::time::Timestamp;

use super::WriteRows;
use crate::continuity::LogPosition;
use crate::database::statement::ColumnType::Text;
use crate::database::statement::Statement;
use crate::database::value::{Row, Value, values};
use crate::error::Result;
use crate::transaction::Transaction;
use crate::transaction::changes::ChangedRows;
use crate::transaction::lock::Lock;
use crate::transaction::snapshot::{Key, ReadSet};
use crate::transaction::writes::Write;

/// What has happened to the objects of one action since some position.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ObjectsState {
    /// They are free, and nothing has written to them since that position.
    Unchanged,
    /// They are free, but one has been written to since then, or may have been.
    Changed,
    /// These actions hold some of them, and have not been settled.
    HeldBy(Vec<ActionId>),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ObjectKey(Digest);

#[derive(Clone, Debug, Default)]
pub(crate) struct ObjectRow {
    version: i64,
    holder: Option<ActionId>,
}

/// The version of an object that this transaction has changed, which no records can have seen.
const JUST_CHANGED: i64 = i64::MAX;

impl Key for ObjectKey {
    type Value = ObjectRow;

    const LOAD: &Statement =
        &Statement::new(&[("object", Text)], "SELECT place, version, holder FROM given JOIN objects USING (object)");

    fn given(&self, _: Timestamp) -> Vec<Value> {
        values![self.0]
    }

    fn read(mut rows: Vec<Row>) -> Result<ObjectRow> {
        let Some(mut row) = rows.pop() else { return Ok(ObjectRow::default()) };
        Ok(ObjectRow { version: row.take()?, holder: row.take()? })
    }
}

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
    pub fn hold_objects(&mut self, tenant: &Tenant, keys: &[Digest], holder: &ActionId) -> Result<()> {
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
        self.write(Write::PruneObjects, values![up_to.size]);
        self.write(Write::SaveObjectsPrunedTo, values![up_to.size]);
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
            self.changes.changed.objects.insert(*key, ObjectRow { version: JUST_CHANGED, holder });
        }
        Ok(())
    }

    fn object(&self, key: Digest) -> Result<&ObjectRow> {
        match self.changes.changed.objects.get(&key) {
            Some(changed) => Ok(changed),
            None => self.loaded(&ObjectKey(key)),
        }
    }
}

pub(super) fn write(latest: &ChangedRows, rows: &mut WriteRows) {
    rows.extend(latest.objects.iter().map(|(key, row)| (Write::SaveObjects, values![*key, row.holder.as_ref()])));
}
