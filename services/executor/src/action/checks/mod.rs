//! The five checks of the recheck. Each is the only way to make its evidence.

mod budget;
mod objects;
mod policy;
mod token;
mod votes;

use remit_contract::Denial;
use remit_ledger::LedgerError;

pub use self::budget::WithinBudget;
pub use self::objects::Unchanged;
pub use self::policy::PolicyChecked;
pub use self::token::TokenAllows;
pub use self::votes::Approved;
use super::Stale;
use crate::ExecutorError;

/// Why a check gave no evidence.
pub(super) enum Failed {
    Denied(Box<Denial>),
    Stale(Stale),
    Error(ExecutorError),
}

impl Failed {
    /// The executor finds otherwise than the stages before it did. Only the receipt says `how`.
    pub(super) fn changed(how: &str) -> Self {
        Denial::state_changed().explained("recheck", how, [].into()).into()
    }
}

impl From<Denial> for Failed {
    fn from(denial: Denial) -> Self {
        Self::Denied(Box::new(denial))
    }
}

impl From<ExecutorError> for Failed {
    fn from(error: ExecutorError) -> Self {
        Self::Error(error)
    }
}

impl From<LedgerError> for Failed {
    fn from(error: LedgerError) -> Self {
        Self::Error(error.into())
    }
}
