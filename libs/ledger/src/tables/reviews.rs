//! What stays open until a person has looked at it. Once closed, it lives on in its receipts.

use remit_types::time::Timestamp;

use super::key::LoadKey;
use crate::database::statement::ColumnType::Text;
use crate::database::statement::Statement;
use crate::database::value::{Row, SqlValue, values};
use crate::documents::Review;
use crate::error::Result;

/// An open review, by its id.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ReviewKey(pub(crate) String);

impl LoadKey for ReviewKey {
    type Loaded = Option<Review>;

    const LOAD: &Statement = &Statement::new(&[("id", Text)], "SELECT place, body FROM given JOIN reviews USING (id)");

    fn given(&self, _: Timestamp) -> Vec<SqlValue> {
        values![self.0.as_str()]
    }

    fn read(mut rows: Vec<Row>) -> Result<Self::Loaded> {
        rows.pop().map_or(Ok(None), |mut row| row.take_json())
    }
}
