//! The SQL of the load and write steps, and the rows that it reads and writes. Nothing here decides anything.
//!
//! Each table's file has its keys, with the statements that load them. `writes.rs` has every statement that changes a
//! row.

pub mod log;
pub mod objects;
pub mod receipts;
pub mod tasks;

pub(crate) mod actions;
pub(crate) mod approvals;
pub(crate) mod contracts;
pub(crate) mod erasure;
pub(crate) mod identities;
pub(crate) mod key;
pub(crate) mod notices;
pub(crate) mod provenance;
pub(crate) mod refusals;
pub(crate) mod reviews;
pub(crate) mod setbacks;
pub(crate) mod status;
pub(crate) mod usage;
pub(crate) mod writes;
