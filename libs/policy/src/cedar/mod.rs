//! Applies a bundle's `policies/*.cedar` to an action.

pub mod schema;

mod compile;
mod impossible_values;
mod request;

use std::collections::BTreeMap;
use std::sync::Arc;

use self::compile::{CompiledPolicies, PolicyEffect};
use cedar_policy::{AuthorizationError, Authorizer, PolicySet};
use remit_config::bundle::Bundle;
use remit_config::policy_file::{PolicyDiagnostic, Severity};
use remit_contract::decision::{Action, Policies};
use remit_contract::task::lineage::Lineage;
use remit_types::approval::Approval;
use remit_types::digest::Digest;
use remit_types::outcome::{Denial, ReasonCode};
use remit_types::policy_decision::PolicyDecision;
use remit_types::time::Timestamp;

use crate::input::PolicyInput;

const FORBIDDEN: &str =
    "A policy of the organisation forbids this. Do not try another way; tell the person you act for.";
const UNDECIDED: &str = "A policy of the organisation cannot be evaluated for this call, so it cannot run.";

/// A bundle's Cedar policies, compiled and ready to apply.
#[derive(Debug)]
pub struct CedarPolicies {
    bundle: Arc<Bundle>,
    trust_domain: String,
    set: PolicySet,
    types: request::EntityTypes,
    digest: Digest,
    effects: BTreeMap<String, PolicyEffect>,
}

/// What is wrong with a bundle's policies.
pub fn diagnostics(bundle: &Bundle) -> Vec<PolicyDiagnostic> {
    compile::policies(bundle).diagnostics
}

/// Each policy as JSON, so that layout and comments make no difference.
pub fn policies_by_name(bundle: &Bundle) -> BTreeMap<String, String> {
    let as_json =
        |policy: &cedar_policy::Policy| policy.to_json().map_or_else(|_| policy.to_string(), |json| json.to_string());
    compile::policies(bundle).set.policies().map(|policy| (policy_name(policy.id()), as_json(policy))).collect()
}

impl CedarPolicies {
    /// Compiles the bundle's policies, and fails if any has an error.
    pub fn new(bundle: Arc<Bundle>, trust_domain: &str) -> Result<Self, String> {
        let CompiledPolicies { set, effects, diagnostics } = compile::policies(&bundle);
        if let Some(error) = diagnostics.iter().find(|diagnostic| diagnostic.severity == Severity::Error) {
            return Err(format!("a policy has a fault, which `remit check` shows: {}", error.message));
        }
        let digest = Digest::of("policies", bundle.policies.iter().map(|file| file.text.replace("\r\n", "\n")));
        let types = request::EntityTypes::new().map_err(|error| error.to_string())?;
        Ok(Self { bundle, trust_domain: trust_domain.to_owned(), set, types, digest, effects })
    }

    fn deny(&self, deciding: Vec<String>, rule: String, message: &str) -> Denial {
        let place = deciding.first().map_or("policies".to_owned(), |name| format!("policies.{name}"));
        Denial::new(ReasonCode::PolicyDenied, &place, message)
            .with_explanation(place, rule, [].into())
            .with_policy_decision(PolicyDecision { set: Some(self.digest), deciding, external: None })
    }
}

impl Policies for CedarPolicies {
    fn apply(
        &self,
        lineage: &Lineage,
        action: &Action,
        now: Timestamp,
    ) -> Result<(Vec<Approval>, PolicyDecision), Denial> {
        if self.effects.is_empty() {
            return Ok(Default::default());
        }
        let input = PolicyInput::new(&self.bundle, &self.trust_domain, lineage, action);
        let (request, entities) = request::of(input, &self.types, now)
            .map_err(|error| self.deny(Vec::new(), error.to_string(), UNDECIDED))?;
        let response = Authorizer::new().is_authorized(&request, &self.set, &entities);

        // Cedar itself passes over a policy that fails, which would let through what that policy forbids.
        let failed = |AuthorizationError::PolicyEvaluationError(error): &_| {
            (policy_name(error.policy_id()), error.inner().to_string())
        };
        if let Some((name, error)) = response.diagnostics().errors().map(failed).min() {
            return Err(self.deny(vec![name], error, UNDECIDED));
        }

        let matched = Vec::from_iter(response.diagnostics().reason().map(policy_name));
        let mut approvals = Vec::new();
        let mut asking = Vec::new();
        let mut denying = BTreeMap::new();
        for (name, effect) in self.effects.iter().filter(|(name, _)| matched.contains(name)) {
            match effect {
                PolicyEffect::Deny { advice } => {
                    denying.insert(name.clone(), advice.as_deref());
                }
                PolicyEffect::Approve(approval) => {
                    approvals.push(approval.clone());
                    asking.push(name.clone());
                }
            }
        }

        // No approval overrides a denial.
        if let Some(advice) = denying.values().next().copied() {
            return Err(self.deny(denying.into_keys().collect(), "forbid".to_owned(), advice.unwrap_or(FORBIDDEN)));
        }
        Ok((approvals, PolicyDecision { set: Some(self.digest), deciding: asking, external: None }))
    }
}

/// As it was written: displaying an id escapes it.
fn policy_name(id: &cedar_policy::PolicyId) -> String {
    AsRef::<str>::as_ref(id).to_owned()
}
