//! The five checks of the recheck. Each is the only way to make its evidence.

pub(crate) mod budget;
pub(crate) mod objects;
pub(crate) mod policy;
pub(crate) mod token;
pub(crate) mod votes;

use remit_ledger::error::LedgerError;
use remit_types::outcome::Denial;

use super::recheck::Stale;
use crate::error::ExecutorError;

/// Why a check gave no evidence.
pub(super) enum CheckFailure {
    /// The action must not run.
    Denied(Box<Denial>),
    /// The action must be observed again.
    Stale(Stale),
    /// The check could not be made.
    Error(ExecutorError),
}

impl CheckFailure {
    /// A denial for when the executor's finding differs from that of the earlier stages. Only the receipt says `how`.
    pub(super) fn state_changed(how: &str) -> Self {
        Denial::state_changed().with_explanation("recheck", how, [].into()).into()
    }
}

impl From<Denial> for CheckFailure {
    fn from(denial: Denial) -> Self {
        Self::Denied(Box::new(denial))
    }
}

impl From<ExecutorError> for CheckFailure {
    fn from(error: ExecutorError) -> Self {
        Self::Error(error)
    }
}

impl From<LedgerError> for CheckFailure {
    fn from(error: LedgerError) -> Self {
        Self::Error(error.into())
    }
}
