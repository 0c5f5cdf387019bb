//! The ledger: tasks, budgets, actions and receipts, on PostgreSQL or SQLite.
//!
//! Every change is made by [`Ledger::transact`], in three steps:
//!
//! 1. **Load** takes the locks of a [`Plan`], and reads one snapshot. The statements are in `tables/`.
//! 2. **Decide** is pure code on a [`Transaction`], which is that snapshot with the changes so far.
//! 3. **Write** sends the changes with the commit. The statements are in `transaction/writes.rs`.
//!
//! On PostgreSQL that is two round trips, which decisions that have queued together share. Lists for people and for
//! background jobs take no lock, and are in `reports/`.

mod archiving;
mod clock;
mod continuity;
mod database;
mod documents;
mod error;
mod ledger;
mod migrations;
mod pruning;
mod reports;
mod rights;
mod sent_marks;
mod signers;
mod tables;
mod transaction;

pub use archiving::ArchivedPart;
pub use continuity::{Loss, Position};
pub use database::{DatabaseError, Purpose};
pub use documents::{Delivery, Hold, Review, ReviewKind, Stopped, Waiting};
pub use error::{LedgerError, Result};
pub use ledger::{Ledger, ReadOnlyLedger};
pub use reports::{ActionFilter, DueAction, ListedAction, ReceiptFilter, StoredReceipt, TaskFilter, Vitals};
pub use rights::WrongRights;
pub use tables::{ActionRecord, ChainHead, Label, Log, ObjectsState, Reserved, TaskStatus};
pub use transaction::{Committed, Lock, Plan, Query, Transaction};
