//! The contracts of tasks, which never change. Terms are stored once, however many tasks have them.

use std::sync::Arc;

use remit_types::digest::Digest;
use remit_types::names::TaskId;
use remit_types::time::Timestamp;

use super::key::LoadKey;
use crate::database::statement::ColumnType::Text;
use crate::database::statement::Statement;
use crate::database::value::{Row, SqlValue, values};
use crate::error::Result;

/// The texts of a task and its ancestors, from the task to its root, each with the digest of its terms.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ContractKey(pub(crate) TaskId);

/// One task's contract, with its terms by their digest.
#[derive(Debug)]
pub(crate) struct ContractRow {
    pub(crate) terms: Digest,
    pub(crate) task: String,
}

/// The text of the terms with this digest.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TermsKey(pub(crate) Digest);

/// Whether the ledger has these terms.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct KnownTermsKey(pub(crate) Digest);

impl LoadKey for ContractKey {
    type Loaded = Vec<ContractRow>;

    // The bound on the depth is only against a ledger whose parents go round in a circle.
    const LOAD: &Statement = &Statement::new(
        &[("task", Text)],
        ", lineage (place, depth, terms, body, parent) AS (
             SELECT place, 0, terms, body, parent FROM given JOIN tasks ON id = task
             UNION ALL SELECT place, depth + 1, tasks.terms, tasks.body, tasks.parent
                       FROM lineage JOIN tasks ON id = lineage.parent WHERE depth < 16)
         SELECT place, terms, body FROM lineage ORDER BY depth",
    );

    fn given(&self, _: Timestamp) -> Vec<SqlValue> {
        values![&self.0]
    }

    fn read(rows: Vec<Row>) -> Result<Self::Loaded> {
        rows.into_iter().map(|mut row| Ok(ContractRow { terms: row.take()?, task: row.take()? })).collect()
    }
}

impl LoadKey for TermsKey {
    type Loaded = Option<Arc<str>>;

    const LOAD: &Statement =
        &Statement::new(&[("digest", Text)], "SELECT place, body FROM given JOIN terms USING (digest)");

    fn given(&self, _: Timestamp) -> Vec<SqlValue> {
        values![self.0]
    }

    fn read(mut rows: Vec<Row>) -> Result<Self::Loaded> {
        rows.pop().map(|mut row| row.take::<String>().map(Arc::from)).transpose()
    }
}

impl LoadKey for KnownTermsKey {
    type Loaded = bool;

    const LOAD: &Statement = &Statement::new(&[("digest", Text)], "SELECT place FROM given JOIN terms USING (digest)");

    fn given(&self, _: Timestamp) -> Vec<SqlValue> {
        values![self.0]
    }

    fn read(rows: Vec<Row>) -> Result<bool> {
        Ok(!rows.is_empty())
    }
}
