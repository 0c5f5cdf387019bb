//! What an organisation adds over every contract. It comes from the current bundle, and can only narrow.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::decision::Action;
use crate::{Approval, Denial, Digest, Lineage, Period, System, Timestamp};

pub trait Policies: fmt::Debug + Sync {
    /// The approvals that they add to an action, unless they deny it.
    fn apply(&self, lineage: &Lineage, action: &Action, now: Timestamp) -> Result<(Vec<Approval>, Ruling), Denial>;
}

/// What a receipt says of policies.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ruling {
    /// The digest of the Cedar policies that ran.
    pub set: Option<Digest>,
    /// Those that denied the action, or asked for approval.
    pub deciding: Vec<String>,
    pub outside: Option<OutsideDecision>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OutsideDecision {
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
pub struct Provisos {
    pub approvals: BTreeSet<Approval>,
    pub outside: Option<OutsideDecision>,
}

#[derive(Clone, Debug)]
pub struct DecisionPoint {
    pub protocol: Protocol,
    /// Its address is the whole URL to ask.
    pub system: System,
    /// `None` if the bundle says that the age of its data is not checked.
    pub max_age: Option<Period>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Opa,
    Authzen,
}

/// What a low-risk read may still return, on a cached decision, while the decision point gives no answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fallback {
    pub lasts: Period,
    pub fields: BTreeSet<String>,
    pub rows: i64,
    pub bytes: i64,
}

impl Ruling {
    pub fn is_cached(&self) -> bool {
        self.outside.as_ref().is_some_and(|decision| decision.cached_from.is_some())
    }
}

impl Fallback {
    pub(crate) fn narrowed(self, other: Self) -> Self {
        Self {
            lasts: self.lasts.min(other.lasts),
            fields: &self.fields & &other.fields,
            rows: self.rows.min(other.rows),
            bytes: self.bytes.min(other.bytes),
        }
    }
}

impl fmt::Display for OutsideDecision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.allowed { "allowed" } else { "denied" })?;
        self.id.iter().try_for_each(|id| write!(f, ", as {id}"))?;
        self.cached_from.iter().try_for_each(|then| write!(f, ", cached from {then}"))?;
        self.reported_by.iter().try_for_each(|stage| write!(f, ", as {stage} reports"))
    }
}
