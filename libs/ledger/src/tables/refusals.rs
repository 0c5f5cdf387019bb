//! What people have refused, by once-key and by object.

use remit_types::digest::Digest;
use remit_types::refused_action::RefusedAction;
use remit_types::time::Timestamp;

use super::key::LoadKey;
use crate::database::statement::ColumnType::Text;
use crate::database::statement::Statement;
use crate::database::value::{Row, SqlValue, values};
use crate::error::Result;

/// The refusals that are filed under one subject.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RefusalsKey(pub(crate) Digest);

impl LoadKey for RefusalsKey {
    type Loaded = Vec<RefusedAction>;

    const LOAD: &Statement =
        &Statement::new(&[("subject", Text)], "SELECT place, body FROM given JOIN refusals USING (subject)");

    fn given(&self, _: Timestamp) -> Vec<SqlValue> {
        values![self.0]
    }

    fn read(rows: Vec<Row>) -> Result<Self::Loaded> {
        rows.into_iter().filter_map(|mut row| row.take_json().transpose()).collect()
    }
}
