//! The interface through which a decision asks an organisation's own policies.

use std::fmt;

use remit_types::approval::Approval;
use remit_types::outcome::Denial;
use remit_types::policy_decision::PolicyDecision;
use remit_types::time::Timestamp;

use super::action::Action;
use crate::task::lineage::Lineage;

/// An organisation's rules over every contract. They can deny an action or add approvals, and never allow anything.
pub trait Policies: fmt::Debug + Sync {
    /// The approvals that they add to an action, unless they deny it.
    fn apply(
        &self,
        lineage: &Lineage,
        action: &Action,
        now: Timestamp,
    ) -> Result<(Vec<Approval>, PolicyDecision), Denial>;
}
