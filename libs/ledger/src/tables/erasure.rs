//! What keeps a task tree from being erased.

use remit_types::names::TaskId;
use remit_types::time::Timestamp;

use super::key::LoadKey;
use crate::database::statement::ColumnType::Text;
use crate::database::statement::Statement;
use crate::database::value::{Row, SqlValue, values};
use crate::error::Result;

/// The id of an action or a review that still needs what a tree holds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct UnfinishedKey(pub(crate) TaskId);

impl LoadKey for UnfinishedKey {
    type Loaded = Option<String>;

    const LOAD: &Statement = &Statement::new(
        &[("root", Text)],
        "SELECT place, COALESCE(
             (SELECT id FROM actions WHERE actions.root = given.root
                  AND state IN ('pending_approval', 'executing', 'accepted', 'unknown') LIMIT 1),
             (SELECT id FROM reviews WHERE reviews.root = given.root LIMIT 1))
         FROM given",
    );

    fn given(&self, _: Timestamp) -> Vec<SqlValue> {
        values![&self.0]
    }

    fn read(mut rows: Vec<Row>) -> Result<Self::Loaded> {
        rows.pop().map_or(Ok(None), |mut row| row.take())
    }
}
