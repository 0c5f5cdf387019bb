//! For each table: its keys with the statements that load them, and what a [`crate::Transaction`] does with its rows.

pub mod log;
pub mod objects;
pub mod receipts;
pub mod tasks;

pub(crate) mod actions;
pub(crate) mod approvals;
pub(crate) mod contracts;
pub(crate) mod decision_inputs;
pub(crate) mod erasure;
pub(crate) mod identities;
pub(crate) mod notices;
pub(crate) mod refusals;
pub(crate) mod reviews;
pub(crate) mod setbacks;
pub(crate) mod status;
mod stops;
pub(crate) mod usage;

use self::receipts::NewReceipt;
use crate::database::value::Value;
use crate::error::Result;
use crate::transaction::changes::ChangedRows;
use crate::transaction::writes::Write;

type WriteRows = Vec<(Write, Vec<Value>)>;

/// The rows that are written as the last decision left them.
pub(crate) fn rows_to_write(latest: &ChangedRows, new_receipts: Vec<NewReceipt>) -> Result<WriteRows> {
    let mut rows = WriteRows::new();
    actions::write(latest, &mut rows)?;
    identities::write(latest, &mut rows);
    objects::write(latest, &mut rows);
    usage::write(latest, &mut rows);
    setbacks::write(latest, &mut rows);
    receipts::write(latest, new_receipts, &mut rows);
    Ok(rows)
}
