//! A person's refusal of an action, as the ledger keeps it.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::approval::Approval;
use crate::money::Money;
use crate::names::ActionId;
use crate::time::Timestamp;

/// An action that a person refused. The ledger keeps it for good, and it holds only what a signed receipt does.
///
/// Of one that was refused under ledger schema 1, only the id is known.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RefusedAction {
    /// The action that was refused.
    pub action: ActionId,
    /// What it would have cost.
    pub cost: Option<Money>,
    /// The name of the voter who refused it.
    pub by: Option<String>,
    /// When they refused it.
    pub at: Option<Timestamp>,
    /// The reason that they gave.
    pub comment: Option<String>,
    /// The approval that gave them their say.
    pub approval: Option<Approval>,
}

impl RefusedAction {
    /// The name under which refusals stand among the facts that an approver signs. No reference is written so.
    pub const FACT: &str = "refused before";
}

impl fmt::Display for RefusedAction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.action)?;
        if let Some(cost) = &self.cost {
            write!(f, ", for {cost},")?;
        }
        f.write_str(" was refused")?;
        if let Some(person) = &self.by {
            write!(f, " by {person}")?;
        }
        if let Some(time) = &self.at {
            write!(f, " at {time}")?;
        }
        if let Some(comment) = &self.comment {
            write!(f, ": {comment}")?;
        }
        Ok(())
    }
}
