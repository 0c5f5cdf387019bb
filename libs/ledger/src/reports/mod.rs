//! Lists and searches, for people and for background jobs. They take no lock, and each page is bounded.

mod actions;
mod metrics;
mod queues;
mod receipts;
mod search;
mod tasks;

use serde::de::DeserializeOwned;

pub use self::actions::{ActionFilter, DueAction, ListedAction};
pub use self::metrics::LedgerMetrics;
pub use self::receipts::StoredReceipt;
pub use self::search::ReceiptFilter;
pub use self::tasks::TaskFilter;
use crate::database::select::Select;
use crate::database::value::FromValue;
use crate::error::Result;
use crate::ledger::Ledger;

impl Ledger {
    /// The first column of every row.
    pub(crate) async fn select_column<T: FromValue>(&self, select: Select) -> Result<Vec<T>> {
        self.select(select).await?.into_iter().map(|mut row| row.take()).collect()
    }

    /// The first column of the first row.
    pub(crate) async fn select_first<T: FromValue>(&self, select: Select) -> Result<Option<T>> {
        Ok(self.select_column(select).await?.into_iter().next())
    }

    /// The first column of every row, which is JSON.
    async fn select_documents<T: DeserializeOwned>(&self, select: Select) -> Result<Vec<T>> {
        self.select(select).await?.into_iter().filter_map(|mut row| row.take_json().transpose()).collect()
    }
}
