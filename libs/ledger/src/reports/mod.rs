//! Lists and searches, for people and for background jobs. They take no lock, and each page is bounded.

mod actions;
mod metrics;
mod queues;
mod receipts;
mod search;
mod tasks;

pub use self::actions::{ActionFilter, DueAction, ListedAction};
pub use self::metrics::LedgerMetrics;
pub use self::receipts::StoredReceipt;
pub use self::search::ReceiptFilter;
pub use self::tasks::TaskFilter;
