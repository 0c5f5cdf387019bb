//! What an organisation's policies and decision point decided. They come from the current bundle, and can only narrow a
//! contract.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::approval::Approval;
use crate::digest::Digest;

use crate::time::Timestamp;

/// What a receipt says of policies.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PolicyDecision {
    /// The digest of the Cedar policies that ran.
    pub set: Option<Digest>,
    /// Those that denied the action, or asked for approval.
    pub deciding: Vec<String>,
    /// The decision point's answer, if the bundle names one.
    #[serde(rename = "outside")]
    pub external: Option<ExternalDecision>,
}

/// The answer of the organisation's decision point.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExternalDecision {
    /// Whether it allowed the action.
    pub allowed: bool,
    /// When it was asked.
    pub at: Timestamp,
    /// The decision point's own id for it.
    pub id: Option<String>,
    /// How recent its data was.
    pub as_of: Option<Timestamp>,
    /// Set if it gave no answer now, and this is what it had said then.
    pub cached_from: Option<Timestamp>,
    /// The stage on whose word it is recorded, unless the executor asked for itself.
    pub reported_by: Option<String>,
}

/// What the policy stage tells the later ones, beside the action's digest.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Obligations {
    /// The approvals that the action needs.
    pub approvals: BTreeSet<Approval>,
    /// The decision point's answer, if the bundle names one.
    #[serde(rename = "outside")]
    pub external: Option<ExternalDecision>,
}

impl PolicyDecision {
    /// Whether the decision point gave no answer, and an earlier one stands in.
    pub fn is_cached(&self) -> bool {
        self.external.as_ref().is_some_and(|decision| decision.cached_from.is_some())
    }
}

impl fmt::Display for ExternalDecision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.allowed { "allowed" } else { "denied" })?;
        if let Some(id) = &self.id {
            write!(f, ", as {id}")?;
        }
        if let Some(then) = &self.cached_from {
            write!(f, ", cached from {then}")?;
        }
        if let Some(stage) = &self.reported_by {
            write!(f, ", as {stage} reports")?;
        }
        Ok(())
    }
}
