//! What the checks are given.

use std::sync::Arc;

use remit_policy::cedar::CedarPolicies;

use crate::action::observe::Observation;
use crate::action::request::{ActionRequest, StageClaims};

/// Everything that one recheck reads, other than the ledger.
pub(in crate::action) struct RecheckInputs {
    pub(in crate::action) request: Arc<ActionRequest>,
    pub(in crate::action) claims: Arc<StageClaims>,
    pub(in crate::action) observation: Observation,
    pub(in crate::action) cedar: Arc<CedarPolicies>,
}
