//! The ledger: tasks, budgets, actions and receipts, on PostgreSQL or SQLite.
//!
//! Every change is made by [`Ledger::transact`], in three steps:
//!
//! 1. **Load** takes the locks of a [`Plan`](transaction::plan::Plan), and reads one snapshot. The statements are in
//!    `tables/`.
//! 2. **Decide** is pure code on a [`Transaction`](transaction::Transaction), which is that snapshot with the changes
//!    so far. Its methods are in `transaction/operations/`.
//! 3. **Write** sends the changes with the commit. The statements are in `tables/writes.rs`.
//!
//! On PostgreSQL that is two round trips, which decisions that have queued together share: see `scheduler/`. Lists for
//! people and for background jobs take no lock, and are in `reports/`.

pub mod action;
pub mod continuity;
pub mod database;
pub mod documents;
pub mod error;
pub mod ledger;
pub mod privileges;
pub mod reports;
pub mod tables;
pub mod transaction;

mod archiving;
mod clock;
mod erasure;
mod expectations;
mod migrations;
mod pruning;
mod scheduler;
mod sent_marks;
mod signers;

pub use self::ledger::Ledger;
