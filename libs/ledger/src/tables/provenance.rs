//! The values that each task has been given by results, as digests.

use remit_contract::decision::Provenance;
use remit_types::time::Timestamp;

use super::key::LoadKey;
use crate::database::statement::ColumnType::Text;
use crate::database::statement::Statement;
use crate::database::value::{Row, SqlValue, values};
use crate::error::Result;

/// Whether a task has been given this value.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ProvenanceKey(pub(crate) Provenance);

impl LoadKey for ProvenanceKey {
    type Loaded = bool;

    const LOAD: &Statement =
        &Statement::new(&[("digest", Text)], "SELECT place FROM given JOIN provenance USING (digest)");

    fn given(&self, _: Timestamp) -> Vec<SqlValue> {
        values![self.0.0]
    }

    fn read(rows: Vec<Row>) -> Result<bool> {
        Ok(!rows.is_empty())
    }
}
