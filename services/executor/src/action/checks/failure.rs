//! The ways in which a check of the recheck can fail.

use remit_contract::decision::History;
use remit_ledger::error::LedgerError;
use remit_types::names::ActionId;
use remit_types::outcome::Denial;

use crate::error::ExecutorError;

/// Why a check gave no evidence.
pub(in crate::action) enum RecheckFailure {
    /// The action must not run.
    Denied(Box<Denial>),
    /// The action must be observed again.
    Stale(Stale),
    /// The check could not be made.
    Error(ExecutorError),
}

/// Why an action must be observed again.
#[derive(Debug)]
pub enum Stale {
    /// These actions are writing to its objects.
    Busy(Vec<ActionId>),
    /// Its objects have been written to since its records were read.
    Objects,
    /// Under this history, its rules ask for other records.
    History(Box<History>),
}

impl RecheckFailure {
    /// A denial for when the executor's finding differs from that of the earlier stages. Only the receipt says `how`.
    pub(in crate::action) fn state_changed(how: &str) -> Self {
        Denial::state_changed().with_explanation("recheck", how, [].into()).into()
    }
}

impl From<Denial> for RecheckFailure {
    fn from(denial: Denial) -> Self {
        Self::Denied(Box::new(denial))
    }
}

impl From<ExecutorError> for RecheckFailure {
    fn from(error: ExecutorError) -> Self {
        Self::Error(error)
    }
}

impl From<LedgerError> for RecheckFailure {
    fn from(error: LedgerError) -> Self {
        Self::Error(error.into())
    }
}
