//! `policies/*.cedar`.

mod compile;
mod request;
mod schema;
mod spelling;

use std::collections::BTreeMap;
use std::sync::Arc;

use cedar_policy::{AuthorizationError, Authorizer, PolicySet};
use remit_bundle::{Bundle, Checked, Report, Severity};
use remit_contract::decision::Action;
use remit_contract::{Approval, Denial, Digest, Lineage, Policies, ReasonCode, Ruling, Timestamp};

pub use self::schema::schema;
use crate::question::Question;

const FORBIDDEN: &str =
    "A policy of the organisation forbids this. Do not try another way; tell the person you act for.";
const UNDECIDED: &str = "A policy of the organisation cannot be evaluated for this call, so it cannot run.";

#[derive(Debug)]
pub struct Cedar {
    bundle: Arc<Bundle>,
    trust_domain: String,
    set: PolicySet,
    types: request::EntityTypes,
    digest: Digest,
    consequences: BTreeMap<String, Consequence>,
}

/// What it means when a policy matches.
#[derive(Debug)]
enum Consequence {
    Deny { advice: Option<String> },
    Approve(Approval),
}

/// Adds what is wrong with a bundle's policies to its report.
pub fn check(checked: Checked) -> Result<Checked, Report> {
    let faults = compile::policies(&checked.bundle).faults;
    checked.with_policy_faults(faults)
}

/// Each policy as JSON, so that layout and comments make no difference.
pub fn by_name(bundle: &Bundle) -> BTreeMap<String, String> {
    let as_json =
        |policy: &cedar_policy::Policy| policy.to_json().map_or_else(|_| policy.to_string(), |json| json.to_string());
    compile::policies(bundle).set.policies().map(|policy| (name(policy.id()), as_json(policy))).collect()
}

impl Cedar {
    pub fn new(bundle: Arc<Bundle>, trust_domain: &str) -> Result<Self, String> {
        let compile::Compiled { set, consequences, faults } = compile::policies(&bundle);
        if let Some(fault) = faults.iter().find(|fault| fault.severity == Severity::Error) {
            return Err(format!("a policy has a fault, which `remit check` shows: {}", fault.message));
        }
        let digest = Digest::of("policies", bundle.policies.iter().map(|file| file.text.replace("\r\n", "\n")));
        let types = request::EntityTypes::new().map_err(|error| error.to_string())?;
        Ok(Self { bundle, trust_domain: trust_domain.to_owned(), set, types, digest, consequences })
    }

    fn deny(&self, deciding: Vec<String>, rule: String, message: &str) -> Denial {
        let place = deciding.first().map_or("policies".to_owned(), |name| format!("policies.{name}"));
        Denial::new(ReasonCode::PolicyDenied, &place, message).explained(place, rule, [].into()).ruled(Ruling {
            set: Some(self.digest),
            deciding,
            outside: None,
        })
    }
}

impl Policies for Cedar {
    fn apply(&self, lineage: &Lineage, action: &Action, now: Timestamp) -> Result<(Vec<Approval>, Ruling), Denial> {
        if self.consequences.is_empty() {
            return Ok(Default::default());
        }
        let question = Question::new(&self.bundle, &self.trust_domain, lineage, action);
        let (request, entities) = request::of(question, &self.types, now)
            .map_err(|error| self.deny(Vec::new(), error.to_string(), UNDECIDED))?;
        let response = Authorizer::new().is_authorized(&request, &self.set, &entities);

        // Cedar itself passes over a policy that fails.
        let failed = |AuthorizationError::PolicyEvaluationError(it): &_| (name(it.policy_id()), it.inner().to_string());
        if let Some((name, error)) = response.diagnostics().errors().map(failed).min() {
            return Err(self.deny(vec![name], error, UNDECIDED));
        }
        let matched = Vec::from_iter(response.diagnostics().reason().map(name));
        let (mut approvals, mut asking, mut denying) = (Vec::new(), Vec::new(), BTreeMap::new());
        for (name, consequence) in self.consequences.iter().filter(|(name, _)| matched.contains(name)) {
            match consequence {
                Consequence::Deny { advice } => drop(denying.insert(name.clone(), advice.as_deref())),
                Consequence::Approve(approval) => {
                    approvals.push(approval.clone());
                    asking.push(name.clone());
                }
            }
        }
        match denying.values().next().map(|advice| advice.unwrap_or(FORBIDDEN)) {
            Some(advice) => Err(self.deny(denying.into_keys().collect(), "forbid".to_owned(), advice)),
            None => Ok((approvals, Ruling { set: Some(self.digest), deciding: asking, outside: None })),
        }
    }
}

/// As it was written: displaying an id escapes it.
fn name(id: &cedar_policy::PolicyId) -> String {
    AsRef::<str>::as_ref(id).to_owned()
}
