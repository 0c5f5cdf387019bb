//! What a candidate bundle makes of a call, in a replay or in shadow.

use std::fmt;

use remit_types::outcome::{Reason, State};
use serde::Serialize;

/// What a bundle makes of a call, whatever its system then does.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(tag = "verdict", rename_all = "snake_case")]
pub enum Judgement {
    /// It would be sent.
    Allowed,
    /// It would wait for votes.
    NeedsApproval {
        /// The rule that asks for them.
        rule: String,
    },
    /// It would be denied.
    Denied {
        /// The rule that denies it, or another cause in words.
        rule: String,
    },
    /// It would get the outcome of an earlier call, and not be sent.
    Repeat,
    /// Too little is known to judge it.
    CannotTell {
        /// What is missing.
        why: String,
    },
}

impl Judgement {
    pub(crate) fn of(state: State, reason: Option<&Reason>) -> Self {
        let rule = reason.map(|reason| reason.rule.clone()).unwrap_or_default();
        match state {
            State::Denied => Self::Denied { rule },
            State::PendingApproval => Self::NeedsApproval { rule },
            _ => Self::Allowed,
        }
    }

    /// What each call comes to in a task that the issuer refused.
    pub(crate) fn unopened(refusal: &str) -> Self {
        Self::Denied { rule: format!("its task not opening ({refusal})") }
    }

    pub(crate) fn is_same_kind(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
    }
}

impl fmt::Display for Judgement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Allowed => f.write_str("allowed"),
            Self::Repeat => f.write_str("a repeat"),
            Self::NeedsApproval { rule } => write!(f, "held for approval by {rule}"),
            Self::Denied { rule } => write!(f, "denied by {rule}"),
            Self::CannotTell { why } => write!(f, "in doubt, since {why}"),
        }
    }
}
