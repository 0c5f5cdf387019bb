//! Opening a task: typing its inputs, and fixing its bindings and limits from systems of record.

use std::collections::BTreeMap;
use std::sync::Arc;

use remit_types::contract_text::ContractText;
use remit_types::digest::Digest;
use remit_types::json::Json;
use remit_types::limits;
use remit_types::names::{ActionId, Principal, TaskId, Tenant, ToolName, WorkloadId};
use remit_types::outcome::State;
use remit_types::time::Timestamp;

use super::contract::{Contract, Task};
use super::facts::{Facts, Incomplete};
use super::limit_exceeded::LimitExceeded;
use super::lineage::Lineage;
use super::prior_action::PriorAction;
use super::scope::{Evaluation, ProposalValues, Scope};
use crate::language::reference::NoValue;
use crate::terms::allowance::{Allowance, Budget};
use crate::terms::parsed::ParsedTerms;
use crate::terms::profile::Terms;

/// Everything that goes into a new task's contract, before its bindings have values.
#[derive(Clone, Debug)]
pub struct TaskOpening<'a> {
    /// The id of the new task.
    pub id: TaskId,
    /// Must be random. See [`Task::salt`].
    pub salt: Digest,
    /// The compiled profile.
    pub terms: Arc<Terms>,
    /// `None` unless the task is delegated.
    pub parent: Option<&'a Lineage>,
    /// The router that opens it, or that opened its root.
    pub router: WorkloadId,
    /// The tenant whose budgets and records it will use.
    pub tenant: Tenant,
    /// The only workload that may present the contract.
    pub workload: WorkloadId,
    /// Who the task acts for.
    pub principal: Principal,
    /// As typed on a command line: JSON for a list or a record, and plain text for anything else.
    pub inputs: BTreeMap<String, String>,
    /// The actions that [`Self::actions_named`] asks for, as far as the ledger has them.
    pub prior_actions: Vec<PriorAction>,
    /// When it opens, from which its lifetime runs.
    pub now: Timestamp,
}

/// Why a task cannot be opened.
#[derive(Debug, thiserror::Error)]
pub enum OpeningError {
    /// An input is missing, unknown or of the wrong type.
    #[error("the input {0}")]
    Input(String),
    /// The reference of a binding leads to nothing.
    #[error("`{0}` has no value: its record or field does not exist. Check the task's inputs")]
    Unbound(String),
    /// An `action_of` binding names no action of that tool that the task could follow.
    #[error(
        "`{0}` is not a `{1}` that its system has done or accepted in this tenant. It may be unknown, failed or erased"
    )]
    NoPriorAction(String, ToolName),
    /// The workload took part in the action that the task would follow, and duties must be separate.
    #[error("{0} did an earlier step of this. Open the task for another workload, or declare `combines_duties`")]
    SameWorkload(WorkloadId),
    /// A reference in a budget gives no usable number.
    #[error("`{0}` is not a limit that its budget can use: it must be exact, not negative, and in a known currency")]
    Limit(String),
    /// The task's text is over [`limits::RECORD_BYTES`].
    #[error("the inputs and bindings take more than {} bytes. Bind fields, not whole records", limits::RECORD_BYTES)]
    TooLarge,
    /// The records that its bindings need are over a limit.
    #[error("this task cannot be opened: {0}. Trying again will not help. Have its lookups read less")]
    LimitExceeded(LimitExceeded),
    /// The contract could not be written as JSON.
    #[error("the contract cannot be written: {0}")]
    Unwritable(#[from] serde_json::Error),
}

impl TaskOpening<'_> {
    /// Makes the contract, or says which records must first be added to `facts`.
    pub fn bind(&self, facts: &Facts) -> Result<ContractText, Incomplete<OpeningError>> {
        let evaluation = Evaluation::new(facts, self.now);
        let bound = self.bind_with(&evaluation);

        // A record that is still to be fetched, or was over a limit, looks like a missing one to `bind_with`.
        if let Some(requests) = evaluation.take_unanswered() {
            return Err(Incomplete::NeedsFacts(requests));
        }
        if let Some(limit) = evaluation.limit_exceeded() {
            return Err(Incomplete::Denied(OpeningError::LimitExceeded(limit)));
        }
        bound.map_err(Incomplete::Denied)
    }

    /// The earlier actions that its inputs name. There are none unless a binding has `action_of`.
    pub fn actions_named(&self) -> impl Iterator<Item = ActionId> {
        let binds_an_action = self.terms.bindings.iter().any(|binding| binding.action_of.is_some());
        let inputs = if binds_an_action { Some(self.inputs.values()) } else { None };
        inputs.into_iter().flatten().filter_map(|text| text.parse().ok())
    }

    /// No child outlives its parent.
    pub fn expires_at(&self) -> Timestamp {
        (self.now + self.terms.lifetime).min(self.parent.map_or(Timestamp::never(), |parent| parent.task().expires_at))
    }

    fn bind_with(&self, evaluation: &Evaluation<'_>) -> Result<ContractText, OpeningError> {
        let terms = ParsedTerms::of(&self.terms)?;
        let mut contract = Contract { terms: self.terms.clone(), task: self.unbound_task(terms.digest())? };
        let proposed = &ProposalValues::default();
        for binding in &self.terms.bindings {
            let mut value = match (Scope { contract: &contract, proposed, evaluation }).value(&binding.value) {
                Ok(value) => value.to_json(),
                Err(NoValue::Omitted) => continue,
                Err(NoValue::Missing) => return Err(OpeningError::Unbound(binding.value.to_string())),
            };
            if let Some(tool) = &binding.action_of {
                let prior = self.prior_action(&value, tool)?;
                value.clone_from(&prior.value);
                contract.task.prior_actions.insert(binding.name.clone(), prior);
            }
            contract.task.bindings.insert(binding.name.clone(), value);
        }

        let scope = Scope { contract: &contract, proposed, evaluation };
        let resolve = |budget: &Budget| {
            budget.resolve(|operand| scope.operand(operand)).map_err(|limit| OpeningError::Limit(limit.to_string()))
        };
        let grants = self.terms.grants.iter();
        let tool_budgets = grants
            .map(|(tool, grant)| Ok((tool.clone(), resolve(&grant.budget)?)))
            .collect::<Result<_, OpeningError>>()?;
        let budget = resolve(&self.terms.budget)?.with_task_defaults();

        let task = serde_json::to_string(&Task { budget, tool_budgets, ..contract.task })?;
        if task.len() > limits::RECORD_BYTES {
            return Err(OpeningError::TooLarge);
        }
        Ok(ContractText { terms: terms.text().to_owned(), task })
    }

    /// The action of `tool` that `id` names, if this task may follow it.
    fn prior_action(&self, id: &Json, tool: &ToolName) -> Result<PriorAction, OpeningError> {
        let is_wanted = |prior: &&PriorAction| {
            id.as_text() == Some(prior.action.as_str())
                && prior.tool == *tool
                && prior.tenant == self.tenant
                && (prior.state.had_effect() || prior.state == State::Accepted)
        };
        let found = match self.parent {
            // A child's inputs come from a model, so it can name only what its parent was given.
            Some(parent) => parent.prior_actions().find(is_wanted),
            None => self.prior_actions.iter().find(is_wanted),
        };
        let Some(prior) = found else {
            return Err(OpeningError::NoPriorAction(id.as_text().unwrap_or_default().to_owned(), tool.clone()));
        };

        // Separation of duties: one compromised workload must not be able to both prepare and commit.
        if prior.workloads.contains(&self.workload) && !self.terms.combines_duties {
            return Err(OpeningError::SameWorkload(self.workload.clone()));
        }
        Ok(prior.clone())
    }

    fn unbound_task(&self, terms: Digest) -> Result<Task, OpeningError> {
        Ok(Task {
            id: self.id.clone(),
            salt: self.salt,
            terms,
            parent: self.parent.map(Lineage::digest),
            router: self.router.clone(),
            tenant: self.tenant.clone(),
            workload: self.workload.clone(),
            principal: self.principal.clone(),
            opened_at: self.now,
            expires_at: self.expires_at(),
            inputs: self.typed_inputs()?,
            bindings: BTreeMap::new(),
            prior_actions: BTreeMap::new(),
            budget: Allowance::default(),
            tool_budgets: BTreeMap::new(),
        })
    }

    fn typed_inputs(&self) -> Result<BTreeMap<String, Json>, OpeningError> {
        let mut given = BTreeMap::new();
        for (name, text) in &self.inputs {
            let json = match self.terms.inputs.0.get(name).map(|field| &field.kind) {
                Some(kind) if kind.is_compound() => {
                    Json::parse(text).map_err(|error| OpeningError::Input(format!("`{name}` must be JSON: {error}")))?
                }
                _ => Json::from(text.as_str()),
            };
            given.insert(name.clone(), json);
        }
        let values = self.terms.inputs.parse(&Json::Object(given), None);
        let values = values.map_err(|error| OpeningError::Input(error.to_string()))?;
        Ok(values.into_iter().map(|(name, value)| (name, value.to_json())).collect())
    }
}
