//! Who holds an object, and whether it has changed: one writer at a time, and none on records that are out of date.
//!
//! An object's version is the size of the log once its last writer had settled. So records that were read after the
//! ledger was seen at some `LogPosition` are current if no version is past that position.

use std::collections::BTreeMap;

use remit_types::digest::Digest;
use remit_types::names::ActionId;
use remit_types::time::Timestamp;

use super::key::LoadKey;
use super::writes::{WriteRow, row};
use crate::database::statement::ColumnType::Text;
use crate::database::statement::Statement;
use crate::database::value::{Row, SqlValue, values};
use crate::error::Result;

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

/// One object's version and holder.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ObjectKey(pub(crate) Digest);

#[derive(Clone, Debug, Default)]
pub(crate) struct ObjectRow {
    pub(crate) version: i64,
    pub(crate) holder: Option<ActionId>,
}

impl LoadKey for ObjectKey {
    type Loaded = ObjectRow;

    const LOAD: &Statement =
        &Statement::new(&[("object", Text)], "SELECT place, version, holder FROM given JOIN objects USING (object)");

    fn given(&self, _: Timestamp) -> Vec<SqlValue> {
        values![self.0]
    }

    fn read(mut rows: Vec<Row>) -> Result<ObjectRow> {
        let Some(mut row) = rows.pop() else { return Ok(ObjectRow::default()) };
        Ok(ObjectRow { version: row.take()?, holder: row.take()? })
    }
}

/// Adds the rows for the objects that have changed. The statement gives each its new version.
pub(crate) fn write(objects: &BTreeMap<Digest, ObjectRow>, rows: &mut Vec<WriteRow>) {
    for (key, object) in objects {
        rows.push(row!(SaveObjects { object: *key, holder: object.holder.as_ref() }).into());
    }
}
