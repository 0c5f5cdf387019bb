//! The first step: which grant a proposal asks for, and whether its arguments have their types.

use std::collections::{BTreeMap, BTreeSet};

use remit_types::digest::Digest;
use remit_types::json::Json;
use remit_types::limits;
use remit_types::money::Currency;
use remit_types::names::{ActionId, ToolName};
use remit_types::outcome::{Denial, ReasonCode};
use serde::{Deserialize, Serialize};

use super::history::Provenance;
use super::policies::Policies;
use crate::budget::limit::BudgetLimit;
use crate::budget::scope::BudgetScope;
use crate::language::model_arguments;
use crate::language::rule::Rule;
use crate::language::value::Value;
use crate::task::contract::{Contract, Task};
use crate::task::lineage::Lineage;
use crate::task::prior_action::PriorAction;
use crate::terms::allowance::Dimension;
use crate::terms::profile::{Catalog, Grant, WhenTainted};
use crate::terms::tool::Tool;

/// What an agent sent, word for word, and the id that the intake gave it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Proposal {
    /// The id that the action will have.
    pub id: ActionId,
    /// The name of a tool, which has not been checked.
    pub tool: String,
    /// JSON text, which has not been parsed.
    pub arguments: String,
    /// The agent's own account. It is shown to approvers, and is never grounds for a decision.
    pub why: String,
}

/// A proposal for a tool that the task and all its ancestors grant, with arguments of the right types.
#[derive(Debug)]
pub struct Call<'a> {
    pub(super) lineage: &'a Lineage,
    pub(super) catalog: Option<&'a Catalog>,
    pub(super) policies: Option<&'a dyn Policies>,
    pub(super) id: &'a ActionId,
    pub(super) tool: &'a std::sync::Arc<Tool>,
    /// The root's first.
    pub(super) grants: Vec<(&'a Contract, &'a Grant)>,
    pub(super) raw_arguments: Json,
    /// Money is still a plain decimal where the tool's currency is not fixed.
    pub(super) arguments: BTreeMap<String, Value>,
}

impl Proposal {
    /// Covers every field, so that no stage can change the proposal unnoticed.
    pub fn digest(&self) -> Digest {
        Digest::of("proposal", [self.id.as_str(), &self.tool, &self.arguments, &self.why])
    }

    /// Denies a proposal that is too large, without parsing it.
    pub fn check_size(&self) -> Result<(), Denial> {
        let too_long = |part: &str, most: usize| {
            Denial::new(
                ReasonCode::InvalidArguments,
                part,
                format!("`{part}` may take at most {most} bytes. Send less."),
            )
        };

        if self.tool.len() > limits::NAME_BYTES {
            return Err(too_long("tool", limits::NAME_BYTES));
        }
        if self.arguments.len() > limits::ARGUMENTS_BYTES {
            return Err(too_long("args", limits::ARGUMENTS_BYTES));
        }
        if self.why.len() > limits::WHY_BYTES {
            return Err(too_long("why", limits::WHY_BYTES));
        }
        let most = limits::PARSED_ARGUMENTS_BYTES;
        if Json::parsed_bytes(&self.arguments) > most {
            let message = format!("`args` may take at most {most} bytes once parsed. Send fewer lists and records.");
            return Err(Denial::new(ReasonCode::InvalidArguments, "args", message));
        }
        Ok(())
    }
}

impl<'a> Call<'a> {
    /// Finds the grants for a proposal, and parses its arguments.
    ///
    /// Only the executor brings a `catalog`: where replicas differ, its bundle decides.
    pub fn read(lineage: &'a Lineage, proposal: &'a Proposal, catalog: Option<&'a Catalog>) -> Result<Self, Denial> {
        let grant_in = |contract: &'a Contract| contract.terms.grants.get(proposal.tool.as_str());
        let own = grant_in(lineage.own()).ok_or_else(|| not_granted(lineage))?;
        let tool = &own.tool;

        // Delegating never adds authority, so every ancestor must grant the same tool, with the same rights or more.
        let mut grants = Vec::new();
        for contract in lineage.contracts().rev() {
            let grant = grant_in(contract).ok_or_else(|| not_granted(lineage))?;
            if !grant.covers(own) {
                return Err(not_granted(lineage));
            }
            grants.push((contract, grant));
        }

        if let Some(catalog) = catalog
            && catalog.tools.get(&tool.name).is_none_or(|current| current.version != tool.version)
        {
            let message = "This tool has been withdrawn or changed since the task opened. Using it needs a new task.";
            return Err(Denial::new(ReasonCode::ToolNotGranted, format!("{}.version", tool.name), message));
        }

        proposal.check_size()?;
        let raw_arguments = Json::parse(&proposal.arguments)
            .map_err(|error| invalid_arguments(tool, format!("The arguments must be one JSON object: {error}.")))?;
        let raw_arguments = model_arguments::as_meant(raw_arguments, &tool.args, &proposal.arguments);
        let mut call = Self {
            lineage,
            catalog,
            policies: None,
            id: &proposal.id,
            tool,
            grants,
            raw_arguments,
            arguments: BTreeMap::new(),
        };
        call.arguments = call.parse_arguments(tool.fixed_currency())?;

        for (_, grant) in &call.grants {
            if let Some(name) = call.arguments.keys().find(|name| !grant.args.contains_key(*name)) {
                return Err(invalid_arguments(tool, format!("`{name}` may not be set in this task. Leave it out.")));
            }
        }
        Ok(call)
    }

    /// For the stages that decide. The resolver judges only to learn which records the rules ask for.
    pub fn with_policies(self, policies: &'a dyn Policies) -> Self {
        Self { policies: Some(policies), ..self }
    }

    /// The contracts that it is made under.
    pub fn lineage(&self) -> &Lineage {
        self.lineage
    }

    /// The id of its proposal.
    pub fn id(&self) -> &ActionId {
        self.id
    }

    /// The tool, as the task's terms have it.
    pub fn tool(&self) -> &Tool {
        self.tool
    }

    /// The earlier action that it would commit or compensate.
    pub fn follows(&self) -> Option<&PriorAction> {
        self.grants.iter().find_map(|(contract, grant)| contract.task.prior_actions.get(grant.follows.as_ref()?))
    }

    /// The arguments in canonical form, as one JSON object.
    pub fn arguments(&self) -> Json {
        Json::object(self.arguments.iter().map(|(name, value)| (name, value.to_json())))
    }

    /// Equal for two proposals of one task exactly when they have the same tool and canonical arguments.
    /// It needs no record, so a repeat is known for one however the records have moved.
    pub fn fingerprint(&self) -> Digest {
        self.digest_of(self.lineage.task(), &self.arguments())
    }

    /// The same for the whole task tree, so that delegating makes no action new.
    pub fn tree_fingerprint(&self) -> Digest {
        self.digest_of(&self.lineage.root().task, &self.arguments())
    }

    pub(super) fn digest_of(&self, task: &Task, arguments: &Json) -> Digest {
        Digest::of("call", [task.salt.to_string(), self.tool.name.to_string(), arguments.to_string()])
    }

    /// What [`History::given`](super::History::given) must answer.
    pub fn provenance_needed(&self) -> BTreeSet<Provenance> {
        let mut asked = BTreeSet::new();
        for (contract, grant) in &self.grants {
            for (name, rule) in grant.rules() {
                let Some(value) = self.arguments.get(name) else { continue };
                rule.visit_provenance_rules(value, &mut |tool, field, part| {
                    asked.insert(Provenance::of(&contract.task, tool, field, part));
                });
            }
        }
        asked
    }

    /// What [`History::progress`](super::History::progress) must answer.
    pub fn progress_needed(&self) -> Vec<BudgetLimit> {
        let asked = self.grants.iter().flat_map(|(contract, grant)| {
            let after =
                grant.after.iter().filter_map(|tool| progress_counter(&contract.task, tool, Dimension::Commits));
            after.chain(grant.until.iter().filter_map(|tool| progress_counter(&contract.task, tool, Dimension::Uses)))
        });
        asked.collect()
    }

    /// Whether the history of a live task can change which records its rules ask for.
    pub fn depends_on_history(&self) -> bool {
        let has_rules_for_taint =
            |grant: &Grant| rules_in_force(grant, true).count() > rules_in_force(grant, false).count();
        self.grants.iter().any(|(_, grant)| has_rules_for_taint(grant))
            || !self.provenance_needed().is_empty()
            || !self.progress_needed().is_empty()
    }

    pub(super) fn parse_arguments(&self, currency: Option<Currency>) -> Result<BTreeMap<String, Value>, Denial> {
        self.tool
            .args
            .parse(&self.raw_arguments, currency)
            .map_err(|error| invalid_arguments(self.tool, format!("In the arguments, {error}.")))
    }
}

pub(super) fn progress_counter(task: &Task, tool: &ToolName, dimension: Dimension) -> Option<BudgetLimit> {
    Some(BudgetScope::of_tool(task, tool)?.limit(dimension, None))
}

/// Each argument's rules, with those under `when_tainted` if the task `is_tainted`.
pub(super) fn rules_in_force(grant: &Grant, is_tainted: bool) -> impl Iterator<Item = (&String, &Rule)> {
    let mut further = None;
    if is_tainted && let WhenTainted::Narrow(rules) = &grant.when_tainted {
        further = Some(rules);
    }
    let all = grant.args.iter().chain(further.into_iter().flatten());
    all.flat_map(|(name, rules)| rules.iter().map(move |rule| (name, rule)))
}

fn not_granted(lineage: &Lineage) -> Denial {
    let is_inherited = |tool: &&ToolName| lineage.contracts().all(|contract| contract.terms.grants.contains_key(*tool));
    let mut granted = Vec::new();
    let mut bytes = 0;
    for tool in lineage.own().terms.grants.keys().filter(is_inherited) {
        // The rest would be cut from the message.
        if bytes > limits::REASON_BYTES {
            break;
        }
        bytes += tool.as_str().len() + ", ".len();
        granted.push(tool.as_str());
    }
    let message = format!("This task may not use that tool. It may use: {}.", granted.join(", "));
    Denial::new(ReasonCode::ToolNotGranted, "tools", message)
}

fn invalid_arguments(tool: &Tool, message: String) -> Denial {
    Denial::new(ReasonCode::InvalidArguments, format!("{}.args", tool.name), message)
}
