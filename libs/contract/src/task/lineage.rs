//! A task's contract, with those of the tasks that it was delegated from.

use std::collections::BTreeSet;
use std::sync::Arc;

use remit_types::contract_text::ContractText;
use remit_types::digest::Digest;
use remit_types::json::Json;
use remit_types::limits;
use remit_types::names::{Principal, ToolName};
use remit_types::stop_switch::StopSwitch;

use super::contract::{Contract, ContractError, Task};
use super::prior_action::{PriorAction, PriorActionRecord};
use crate::terms::parsed::ParsedTerms;

/// A task's contract and those of its ancestors, each known to match the digest that names it. Clones share it.
#[derive(Clone, Debug)]
pub struct Lineage {
    own: Arc<LineageEntry>,
    /// The parent first.
    ancestors: Arc<[Arc<LineageEntry>]>,
}

/// One task of a lineage, and what it was parsed from.
#[derive(Debug)]
struct LineageEntry {
    contract: Contract,
    digest: Digest,
    task_text: String,
    terms: Arc<ParsedTerms>,
}

impl Lineage {
    /// `texts` runs from the task to its root.
    pub fn parse(texts: &[ContractText]) -> Result<Self, ContractError> {
        let mut terms_texts = texts.iter().map(|text| &text.terms);
        Self::from_tasks(texts.iter().map(|text| text.task.as_str()), |digest| {
            let text = terms_texts.next().ok_or(ContractError::MissingTerms(digest))?;
            Ok(ParsedTerms::parse_cached(digest, text)?)
        })
    }

    /// `tasks` runs from the task to its root. `find_terms` is asked for the terms of each in turn, by their digest.
    pub fn from_tasks<'a>(
        tasks: impl IntoIterator<Item = &'a str>,
        mut find_terms: impl FnMut(Digest) -> Result<Arc<ParsedTerms>, ContractError>,
    ) -> Result<Self, ContractError> {
        let mut tasks = tasks.into_iter().take(1 + limits::DELEGATION_DEPTH);
        let own = LineageEntry::parse(tasks.next().ok_or(ContractError::Mismatch)?, &mut find_terms)?;
        let mut ancestors = Vec::new();
        let mut parent = own.contract.task.parent;
        for text in tasks {
            let ancestor = LineageEntry::parse(text, &mut find_terms)?;
            if parent != Some(ancestor.digest) {
                return Err(ContractError::Mismatch);
            }
            parent = ancestor.contract.task.parent;
            ancestors.push(ancestor);
        }
        // Without an ancestor's contract, its rules and budgets would not apply.
        if parent.is_some() {
            return Err(ContractError::Mismatch);
        }
        Ok(Self { own, ancestors: ancestors.into() })
    }

    /// Of a task that is being opened.
    pub fn of_new(text: &ContractText, parent: Option<&Self>) -> Result<Self, ContractError> {
        let own = LineageEntry::parse(&text.task, |digest| Ok(ParsedTerms::parse_cached(digest, &text.terms)?))?;
        Ok(Self { own, ancestors: parent.into_iter().flat_map(Self::entries).cloned().collect() })
    }

    /// The digest in the task's token. It covers every ancestor too.
    pub fn digest(&self) -> Digest {
        self.own.digest
    }

    /// The task's own contract.
    pub fn own(&self) -> &Contract {
        &self.own.contract
    }

    /// What was fixed when the task opened.
    pub fn task(&self) -> &Task {
        &self.own.contract.task
    }

    /// The contract of the task that a router opened.
    pub fn root(&self) -> &Contract {
        &self.ancestors.last().unwrap_or(&self.own).contract
    }

    /// The task's principal, and those of the actions that it or an ancestor follows.
    pub fn principals(&self) -> BTreeSet<Principal> {
        let earlier = self.prior_actions().flat_map(|prior| &prior.principals);
        earlier.chain([&self.task().principal]).cloned().collect()
    }

    /// The earlier actions that the task or an ancestor was opened for.
    pub fn prior_actions(&self) -> impl Iterator<Item = &PriorAction> {
        self.contracts().flat_map(|contract| contract.task.prior_actions.values())
    }

    /// From the task to its root.
    pub fn contracts(&self) -> impl DoubleEndedIterator<Item = &Contract> {
        self.entries().map(|entry| &entry.contract)
    }

    /// The exact text of each task, from the task to its root.
    pub fn task_texts(&self) -> impl Iterator<Item = &str> {
        self.entries().map(|entry| entry.task_text.as_str())
    }

    /// The terms of each task, from the task to its root.
    pub fn terms(&self) -> impl Iterator<Item = &Arc<ParsedTerms>> {
        self.entries().map(|entry| &entry.terms)
    }

    fn entries(&self) -> impl DoubleEndedIterator<Item = &Arc<LineageEntry>> {
        std::iter::once(&self.own).chain(self.ancestors.iter())
    }
}

impl LineageEntry {
    fn parse(
        text: &str,
        find_terms: impl FnOnce(Digest) -> Result<Arc<ParsedTerms>, ContractError>,
    ) -> Result<Arc<Self>, ContractError> {
        let task: Task = serde_json::from_str(text)?;
        let terms = find_terms(task.terms)?;
        if terms.digest() != task.terms {
            return Err(ContractError::Mismatch);
        }
        let contract = Contract { terms: terms.terms().clone(), task };
        Ok(Arc::new(Self { contract, digest: Task::digest_of(text), task_text: text.to_owned(), terms }))
    }
}

impl Lineage {
    /// Whether `switch` stops this task, which is stopped with any of its ancestors. With no `tool`, this asks whether
    /// the whole task is stopped.
    pub fn is_stopped_by(&self, switch: &StopSwitch, tool: Option<&ToolName>) -> bool {
        let has_profile = |wanted: &_| self.contracts().any(|contract| contract.terms.profile == *wanted);
        let has_workload = |wanted: &_| self.contracts().any(|contract| contract.task.workload == *wanted);
        switch.tool.as_ref().is_none_or(|wanted| Some(wanted) == tool)
            && switch.tenant.as_ref().is_none_or(|wanted| *wanted == self.task().tenant)
            && switch.profile.as_ref().is_none_or(has_profile)
            && switch.workload.as_ref().is_none_or(has_workload)
    }
}

impl PriorAction {
    /// An action as a later task binds it. `lineage` is that of the action's own task. `None` if its arguments have
    /// been erased.
    pub fn of(past: &PriorActionRecord<'_>, lineage: &Lineage) -> Option<Self> {
        let tool = &lineage.own().terms.grants.get(past.tool)?.tool;
        let own_workloads = lineage.contracts().map(|contract| &contract.task.workload);
        let earlier_workloads = lineage.prior_actions().flat_map(|prior| &prior.workloads);
        let fields = [
            ("action", Some(Json::from(past.id.as_str()))),
            ("args", Some(past.arguments?.clone())),
            ("cost", past.cost.map(|cost| Json::String(cost.to_string()))),
            ("reference", past.reference.map(Json::from)),
            ("result", past.result.cloned()),
        ];
        let returns = &tool.returns;
        let trusted = returns.fields.iter().filter(|field| returns.trusts(field) && returns.keeps_its_place(field));
        Some(Self {
            action: past.id.clone(),
            origin: past.origin.clone(),
            tool: past.tool.clone(),
            state: past.state,
            tenant: lineage.task().tenant.clone(),
            effects: tool.effects.clone(),
            principals: lineage.principals(),
            workloads: own_workloads.chain(earlier_workloads).cloned().collect(),
            tainted: past.influence.tainted,
            pinned_arguments: past.influence.pinned.clone(),
            trusted_fields: trusted.clone().filter(|field| !returns.nested.contains_key(*field)).cloned().collect(),
            trusted_paths: trusted.filter_map(|field| returns.nested.get(field)).cloned().collect(),
            value: Json::object(fields.into_iter().filter_map(|(name, value)| Some((name, value?)))),
        })
    }
}
