//! The ledger itself: its transactions, its clock, its tables and its pages.

mod cancellation;
mod clocks;
mod late_answers;
mod pages;
mod schema;
mod transactions;
