//! Whose votes an action needs.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::names::Role;
use crate::time::Period;

/// Whose votes an action needs.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Approval {
    /// Who may vote.
    pub by: Approver,
    /// How many different voters must approve.
    pub quorum: u32,
    /// How long a vote counts.
    pub valid_for: Period,
    /// The weakest evidence that a vote may come with.
    pub proof: Proof,
}

/// Who may give an approval.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Approver {
    /// Anybody with this role in the task's tenant, other than a principal of the action.
    Role(Role),
    /// The person whom the task acts for.
    Principal,
}

/// The weakest evidence that a vote may come with. A `key` vote satisfies all three.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Proof {
    /// The router's signed word that its user confirmed.
    Router,
    /// A signature by a key that an OpenID login vouches for.
    Login,
    /// A signature by a key that is listed under `people`.
    Key,
}

impl fmt::Display for Approval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.by, self.quorum) {
            (Approver::Principal, _) => f.write_str("the principal"),
            (Approver::Role(role), 1) => write!(f, "1 person with the role {role}"),
            (Approver::Role(role), quorum) => write!(f, "{quorum} people with the role {role}"),
        }
    }
}
