//! Opening a task: typing its inputs, and fixing its bindings and limits from systems of record.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::budget::{Allowance, Budget};
use crate::scope::{Gap, Inquiry, Proposed, Scope};
use crate::{
    ActionId, Contract, ContractText, Digest, Excess, Facts, Json, Lineage, ParsedTerms, Precedent, Principal, State,
    Stop, Task, TaskId, Tenant, Terms, Timestamp, ToolName, WorkloadId, limits,
};

#[derive(Clone, Debug)]
pub struct Opening<'a> {
    pub id: TaskId,
    pub salt: Digest,
    pub terms: Arc<Terms>,
    pub parent: Option<&'a Lineage>,
    pub router: WorkloadId,
    pub tenant: Tenant,
    pub workload: WorkloadId,
    pub principal: Principal,
    /// As typed on a command line: JSON for a list or a record, and plain text for anything else.
    pub inputs: BTreeMap<String, String>,
    /// The actions that [`Self::actions_named`] asks for, as far as the ledger has them.
    pub precedents: Vec<Precedent>,
    pub now: Timestamp,
}

/// Why a task cannot be opened.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("the input {0}")]
    Input(String),
    #[error("`{0}` has no value: its record or field does not exist. Check the task's inputs")]
    Unbound(String),
    #[error(
        "`{0}` is not a `{1}` that its system has done or accepted in this tenant. It may be unknown, failed or erased"
    )]
    NoPrecedent(String, ToolName),
    #[error("{0} did an earlier step of this. Open the task for another workload, or declare `combines_duties`")]
    SameWorkload(WorkloadId),
    #[error("`{0}` is not a limit that its budget can use: it must be exact, not negative, and in a known currency")]
    Limit(String),
    #[error("the inputs and bindings take more than {} bytes. Bind fields, not whole records", limits::RECORD_BYTES)]
    TooLarge,
    #[error("this task cannot be opened: {0}. Trying again will not help. Have its lookups read less")]
    Excess(Excess),
    #[error("the contract cannot be written: {0}")]
    Unwritable(#[from] serde_json::Error),
}

impl Opening<'_> {
    pub fn bind(&self, facts: &Facts) -> Result<ContractText, Stop<Refusal>> {
        let inquiry = Inquiry::new(facts, self.now);
        let bound = self.bind_with(&inquiry);
        let text = inquiry.excess().map_or(bound, |excess| Err(Refusal::Excess(excess)));
        inquiry.take_unanswered().map_or(text.map_err(Stop::Refuse), |questions| Err(Stop::Ask(questions)))
    }

    /// The earlier actions that its inputs name.
    pub fn actions_named(&self) -> impl Iterator<Item = ActionId> {
        let is_wanted = self.terms.bindings.iter().any(|binding| binding.action_of.is_some());
        self.inputs.values().filter(move |_| is_wanted).filter_map(|text| text.parse().ok())
    }

    /// No child outlives its parent.
    pub fn expires_at(&self) -> Timestamp {
        (self.now + self.terms.lifetime).min(self.parent.map_or(Timestamp::never(), |parent| parent.task().expires_at))
    }

    fn bind_with(&self, inquiry: &Inquiry<'_>) -> Result<ContractText, Refusal> {
        let terms = ParsedTerms::of(&self.terms)?;
        let mut contract = Contract { terms: self.terms.clone(), task: self.unbound_task(terms.digest())? };
        let proposed = &Proposed::default();
        for binding in &self.terms.bindings {
            let mut value = match (Scope { contract: &contract, proposed, inquiry }).value(&binding.value) {
                Ok(value) => value.to_json(),
                Err(Gap::Omitted) => continue,
                Err(Gap::Missing) => return Err(Refusal::Unbound(binding.value.to_string())),
            };
            if let Some(tool) = &binding.action_of {
                let precedent = self.precedent(&value, tool)?;
                value.clone_from(&precedent.value);
                contract.task.precedents.insert(binding.name.clone(), precedent);
            }
            contract.task.bindings.insert(binding.name.clone(), value);
        }
        let scope = Scope { contract: &contract, proposed, inquiry };
        let fix = |budget: &Budget| budget.fix(&scope).map_err(|limit| Refusal::Limit(limit.to_string()));
        let grants = self.terms.grants.iter();
        let tool_budgets =
            grants.map(|(tool, grant)| Ok((tool.clone(), fix(&grant.budget)?))).collect::<Result<_, Refusal>>()?;
        let budget = fix(&self.terms.budget)?.with_task_defaults();
        let task = serde_json::to_string(&Task { budget, tool_budgets, ..contract.task })?;
        if task.len() > limits::RECORD_BYTES {
            return Err(Refusal::TooLarge);
        }
        Ok(ContractText { terms: terms.text().to_owned(), task })
    }

    /// A child's inputs come from a model, so it can name only what its parent was given.
    fn precedent(&self, id: &Json, tool: &ToolName) -> Result<Precedent, Refusal> {
        let known: Vec<_> = self.parent.map_or(self.precedents.iter().collect(), |it| it.precedents().collect());
        let is_it = |it: &&Precedent| {
            id.as_text() == Some(it.action.as_str())
                && (&it.tool, &it.tenant) == (tool, &self.tenant)
                && (it.state.had_effect() || it.state == State::Accepted)
        };
        match known.into_iter().find(is_it) {
            None => Err(Refusal::NoPrecedent(id.as_text().unwrap_or_default().to_owned(), tool.clone())),
            Some(it) if it.workloads.contains(&self.workload) && !self.terms.combines_duties => {
                Err(Refusal::SameWorkload(self.workload.clone()))
            }
            Some(precedent) => Ok(precedent.clone()),
        }
    }

    fn unbound_task(&self, terms: Digest) -> Result<Task, Refusal> {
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
            precedents: BTreeMap::new(),
            budget: Allowance::default(),
            tool_budgets: BTreeMap::new(),
        })
    }

    fn typed_inputs(&self) -> Result<BTreeMap<String, Json>, Refusal> {
        let mut given = BTreeMap::new();
        for (name, text) in &self.inputs {
            let json = match self.terms.inputs.0.get(name).map(|field| &field.kind) {
                Some(kind) if kind.is_compound() => {
                    Json::parse(text).map_err(|error| Refusal::Input(format!("`{name}` must be JSON: {error}")))?
                }
                _ => Json::from(text.as_str()),
            };
            given.insert(name.clone(), json);
        }
        let values = self.terms.inputs.parse(&Json::Object(given), None);
        let values = values.map_err(|error| Refusal::Input(error.to_string()))?;
        Ok(values.into_iter().map(|(name, value)| (name, value.to_json())).collect())
    }
}
