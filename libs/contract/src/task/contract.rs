//! A contract: terms, bound to one task.

use std::collections::BTreeMap;
use std::sync::Arc;

use remit_types::contract_text::ContractText;
use remit_types::digest::Digest;
use remit_types::json::Json;
use remit_types::names::{Principal, TaskId, Tenant, ToolName, WorkloadId};
use remit_types::time::Timestamp;
use serde::{Deserialize, Serialize};

use super::prior_action::PriorAction;
use crate::language::reference::{Reference, ReferenceStep, Root};
use crate::terms::allowance::Allowance;
use crate::terms::profile::Terms;

/// What one task may do: a profile's terms, and the values that were bound when the task opened.
#[derive(Clone, Debug)]
pub struct Contract {
    /// Shared by every task that was opened from the same version of the profile.
    pub terms: Arc<Terms>,
    /// The part that is this task's own.
    pub task: Task,
}

/// Everything that was fixed when a task opened.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Task {
    /// Given by the contract issuer.
    pub id: TaskId,
    /// Keeps the digest in the token from confirming a guess at a bound value.
    pub salt: Digest,
    /// The digest of the terms' text.
    pub terms: Digest,
    /// The digest of the parent's contract.
    pub parent: Option<Digest>,
    /// The router that opened the task, or its root.
    pub router: WorkloadId,
    /// The tenant whose budgets and records the task uses.
    pub tenant: Tenant,
    /// The only workload that may present this contract.
    pub workload: WorkloadId,
    /// Who the task acts for.
    pub principal: Principal,
    /// When the task was opened.
    pub opened_at: Timestamp,
    /// The task has ended from this instant on. It is never later than the parent's.
    pub expires_at: Timestamp,
    /// The profile's inputs, in canonical form.
    pub inputs: BTreeMap<String, Json>,
    /// The value of each binding. One that rests on an omitted optional input is absent.
    pub bindings: BTreeMap<String, Json>,
    /// The bindings that are earlier actions.
    #[serde(rename = "precedents")]
    pub prior_actions: BTreeMap<String, PriorAction>,
    /// The profile's budget, with its references resolved and the defaults added.
    pub budget: Allowance,
    /// The same for each grant's budget, without defaults.
    pub tool_budgets: BTreeMap<ToolName, Allowance>,
}

/// Why stored contracts cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum ContractError {
    /// The text is not JSON of the expected form, or has a key that this version does not know.
    #[error("a contract cannot be read: {0}")]
    Unreadable(#[from] serde_json::Error),
    /// A text has another digest than the one that names it, or the chain of ancestors is incomplete.
    #[error("a contract does not match its digest")]
    Mismatch,
    /// A task names terms that were not supplied.
    #[error("the terms with the digest {0} are missing")]
    MissingTerms(Digest),
}

impl Contract {
    /// Whether the value of `reference` may be a model's own words. A record that a model picked is still a record.
    pub fn may_hold_model_text(&self, reference: &Reference) -> bool {
        match &reference.root {
            Root::Argument(_) => true,
            Root::Task(name) => match self.terms.bindings.iter().find(|binding| binding.name == *name) {
                Some(binding) if binding.action_of.is_some() => {
                    reference.steps.first().is_none_or(|step| *step == ReferenceStep::Field("args".to_owned()))
                }
                Some(binding) => self.may_hold_model_text(&binding.value),
                None => self.task.parent.is_some(),
            },
            _ => false,
        }
    }

    /// Whether no model had a say in the value of `reference`.
    pub(crate) fn is_fixed(&self, reference: &Reference) -> bool {
        match &reference.root {
            Root::Argument(_) | Root::Cost => false,
            Root::Lookup(_, params) => params.iter().all(|param| self.is_fixed(param)),
            // A delegated task's inputs came from a model, and so did everything bound from them.
            Root::Task(_) if self.task.parent.is_some() => false,
            Root::Task(name) => match self.task.prior_actions.get(name) {
                Some(prior) => prior.is_pinned(&reference.steps),
                None => self
                    .terms
                    .bindings
                    .iter()
                    .filter(|binding| binding.name == *name)
                    .all(|binding| self.is_fixed(&binding.value)),
            },
            Root::Key | Root::Result | Root::Now | Root::Principal | Root::Workload | Root::Tenant => true,
        }
    }
}

impl Task {
    /// The digest of a contract, from its task's text. That holds the digests of its terms and of its parent.
    pub fn digest_of(text: &str) -> Digest {
        ContractText::digest_of_task(text)
    }
}
