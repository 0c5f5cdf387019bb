//! What stays open until a person has looked at it. Once closed, it lives on in its receipts.

use remit_contract::task::lineage::Lineage;
use remit_types::time::Timestamp;

use crate::database::statement::ColumnType::Text;
use crate::database::statement::Statement;
use crate::database::value::{Row, Value, values};
use crate::documents::Review;
use crate::error::Result;
use crate::transaction::Transaction;
use crate::transaction::lock::Lock;
use crate::transaction::snapshot::{Key, ReadSet};
use crate::transaction::writes::Write;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ReviewKey(String);

impl Key for ReviewKey {
    type Value = Option<Review>;

    const LOAD: &Statement = &Statement::new(&[("id", Text)], "SELECT place, body FROM given JOIN reviews USING (id)");

    fn given(&self, _: Timestamp) -> Vec<Value> {
        values![self.0.as_str()]
    }

    fn read(mut rows: Vec<Row>) -> Result<Self::Value> {
        rows.pop().map_or(Ok(None), |mut row| row.take_json())
    }
}

impl ReadSet {
    /// For [`Transaction::review`].
    pub fn review(self, id: &str) -> Self {
        self.with([ReviewKey(id.to_owned())])
    }
}

impl Transaction<'_> {
    /// An open review, as it was loaded. `None` if it is not open.
    pub fn review(&self, id: &str) -> Result<Option<Review>> {
        self.loaded(&ReviewKey(id.to_owned())).cloned()
    }

    /// Opens a review of what a task of `lineage` has done, unless it is open already.
    pub fn add_review(&mut self, lineage: &Lineage, review: &Review) -> Result<()> {
        self.require_locks([Lock::tree(lineage)])?;
        let row = values![review.id(), &lineage.root().task.id, &review.tenant, serde_json::to_string(review)?];
        self.write(Write::AddReviews, row);
        Ok(())
    }

    /// Closes a review of what a task of `lineage` has done.
    pub fn remove_review(&mut self, lineage: &Lineage, id: &str) -> Result<()> {
        self.require_locks([Lock::tree(lineage)])?;
        self.write(Write::RemoveReviews, values![id]);
        Ok(())
    }
}
