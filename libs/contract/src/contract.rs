//! A contract: terms, bound to one task.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::budget::Allowance;
use crate::scope::{Inquiry, Proposed, Scope};
use crate::{
    Digest, Facts, Json, ParsedTerms, Precedent, Principal, Reference, Root, Step, TaskId, Tenant, Terms, Timestamp,
    ToolName, Value, WorkloadId,
};

#[derive(Clone, Debug)]
pub struct Contract {
    pub terms: Arc<Terms>,
    pub task: Task,
}

/// Everything that was fixed when a task opened.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Task {
    pub id: TaskId,
    /// Keeps the digest in the token from confirming a guess at a bound value.
    pub salt: Digest,
    pub terms: Digest,
    /// The digest of the parent's contract.
    pub parent: Option<Digest>,
    pub router: WorkloadId,
    pub tenant: Tenant,
    pub workload: WorkloadId,
    pub principal: Principal,
    pub opened_at: Timestamp,
    pub expires_at: Timestamp,
    pub inputs: BTreeMap<String, Json>,
    pub bindings: BTreeMap<String, Json>,
    /// The bindings that are earlier actions.
    pub precedents: BTreeMap<String, Precedent>,
    pub budget: Allowance,
    pub tool_budgets: BTreeMap<ToolName, Allowance>,
}

/// A contract as it is stored. Digests cover these exact bytes.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ContractText {
    pub terms: String,
    pub task: String,
}

#[derive(Debug, thiserror::Error)]
pub enum ContractError {
    #[error("a contract cannot be read: {0}")]
    Unreadable(#[from] serde_json::Error),
    #[error("a contract does not match its digest")]
    Mismatch,
    #[error("the terms with the digest {0} are missing")]
    MissingTerms(Digest),
}

impl Contract {
    /// The value of a reference to an input or a binding.
    pub fn bound_value(&self, reference: &Reference) -> Option<Value> {
        let facts = Facts::default();
        let scope = Scope {
            contract: self,
            proposed: &Proposed::default(),
            inquiry: &Inquiry::new(&facts, self.task.opened_at),
        };
        scope.value(reference).ok().filter(|_| matches!(reference.root, Root::Task(_)))
    }

    /// Whether the value of `reference` may be a model's own words. A record that a model picked is still a record.
    pub fn quotes_a_model(&self, reference: &Reference) -> bool {
        match &reference.root {
            Root::Argument(_) => true,
            Root::Task(name) => match self.terms.bindings.iter().find(|binding| binding.name == *name) {
                Some(binding) if binding.action_of.is_some() => {
                    reference.steps.first().is_none_or(|step| *step == Step::Field("args".to_owned()))
                }
                Some(binding) => self.quotes_a_model(&binding.value),
                None => self.task.parent.is_some(),
            },
            _ => false,
        }
    }

    /// Whether no model had a say in the value of `reference`.
    pub(crate) fn fixes(&self, reference: &Reference) -> bool {
        match &reference.root {
            Root::Argument(_) | Root::Cost => false,
            Root::Lookup(_, params) => params.iter().all(|param| self.fixes(param)),
            // A delegated task's inputs came from a model, and so did everything bound from them.
            Root::Task(_) if self.task.parent.is_some() => false,
            Root::Task(name) => match self.task.precedents.get(name) {
                Some(precedent) => precedent.pins(&reference.steps),
                None => self.terms.bindings.iter().filter(|it| it.name == *name).all(|it| self.fixes(&it.value)),
            },
            Root::Key | Root::Result | Root::Now | Root::Principal | Root::Workload | Root::Tenant => true,
        }
    }
}

impl Task {
    /// The digest of a contract, from its task's text. That holds the digests of its terms and of its parent.
    pub fn digest_of(text: &str) -> Digest {
        Digest::of("contract", [text])
    }
}

impl ContractText {
    pub fn bytes(&self) -> usize {
        self.terms.len() + self.task.len()
    }

    pub fn digest(&self) -> Digest {
        Task::digest_of(&self.task)
    }

    pub fn terms_digest(&self) -> Digest {
        ParsedTerms::digest_of(&self.terms)
    }
}
