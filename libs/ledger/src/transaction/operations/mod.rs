//! What a decision can read and change, with one file for each subject.
//!
//! Each file adds methods to [`Transaction`](super::Transaction), and to [`ReadSet`](super::snapshot::ReadSet) the
//! methods that load their rows. None holds SQL, which is in `tables/`.

mod actions;
mod approvals;
pub(crate) mod contracts;
mod decision_inputs;
mod erasure;
mod hold;
mod identities;
mod log;
mod notices;
mod objects;
mod receipts;
mod refusals;
mod reviews;
mod setbacks;
mod stops;
mod tasks;
mod usage;
