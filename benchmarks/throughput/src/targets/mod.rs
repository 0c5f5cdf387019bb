//! What load is offered to.

pub(crate) mod baseline;
pub(crate) mod floor;
pub(crate) mod open_tasks;
pub(crate) mod whole_tasks;

use anyhow::Result;
use futures_util::future::LocalBoxFuture;

use crate::process::ChildProcess;

/// Something that takes calls: Remit, the baseline or the floor.
pub(crate) trait Target {
    /// Makes the run's call number `turn`, about a new charge. Any outcome but the expected one is an error.
    fn call<'a>(&'a self, turn: usize, charge: &'a str) -> LocalBoxFuture<'a, Result<CallResult>>;

    fn processes(&self) -> &[ChildProcess];
}

pub(crate) enum CallResult {
    Served,
    /// For load, with nothing done.
    Refused,
}

/// How many shared budgets the calls draw on.
#[derive(Clone, Copy)]
pub(crate) enum Budgets {
    /// So many that callers seldom meet.
    Many,
    One,
}
