//! Checks that the action is not a duplicate, and that it fits in every budget.

use remit_contract::decision::{Admission, AdmissionPhase};

use super::failure::RecheckFailure;
use super::policy::PolicyChecked;

/// Evidence that the action is new, and that all it could use fits in what is left.
#[derive(Debug)]
pub struct WithinBudget {
    admission: Admission,
}

impl WithinBudget {
    pub(in crate::action) fn check(policy: &PolicyChecked<'_>) -> Result<Self, RecheckFailure> {
        Ok(Self { admission: policy.action().admit(policy.ledger_state(), AdmissionPhase::Run)? })
    }

    /// What to reserve, and how much the call may then return.
    pub(in crate::action) fn into_admission(self) -> Admission {
        self.admission
    }
}
