//! The ledger itself: its transactions, its clock, its tables and its pages.

mod cancellation;
mod clocks;
mod faults;
mod late_answers;
mod model;
mod pages;
mod schema;
mod transactions;
