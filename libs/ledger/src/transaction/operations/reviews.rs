//! Opening, reading and closing reviews.

use remit_contract::task::lineage::Lineage;

use crate::documents::Review;
use crate::error::Result;
use crate::tables::reviews::ReviewKey;
use crate::tables::writes::row;
use crate::transaction::Transaction;
use crate::transaction::lock::Lock;
use crate::transaction::snapshot::ReadSet;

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
        self.write(row!(AddReviews {
            id: review.id(),
            root: &lineage.root().task.id,
            tenant: &review.tenant,
            body: serde_json::to_string(review)?
        }));
        Ok(())
    }

    /// Closes a review of what a task of `lineage` has done.
    pub fn remove_review(&mut self, lineage: &Lineage, id: &str) -> Result<()> {
        self.require_locks([Lock::tree(lineage)])?;
        self.write(row!(RemoveReviews { id }));
        Ok(())
    }
}
