//! How a kind of row is looked up by its key.

use std::fmt::Debug;

use remit_types::time::Timestamp;

use crate::database::statement::Statement;
use crate::database::value::{Row, SqlValue};
use crate::error::Result;

/// Something that can be looked up. One statement looks up all the keys of a type.
pub(crate) trait LoadKey: Clone + Debug + Ord + 'static {
    type Loaded: Debug;

    /// The first column of each row that it gives is the `place` of the key that the row is for.
    const LOAD: &'static Statement;

    /// Its row of `given`. The ledger's clock is known not to be before `earliest`.
    fn given(&self, earliest: Timestamp) -> Vec<SqlValue>;

    /// From all of this key's rows, without their first column.
    fn read(rows: Vec<Row>) -> Result<Self::Loaded>;
}
