//! The ledger: its transactions, clock, tables and pages, and how it fares when its database fails.

mod cancellation;
mod clocks;
mod faults;
mod late_answers;
mod model;
mod pages;
mod schema;
mod transactions;
