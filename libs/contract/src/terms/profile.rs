//! A profile, compiled together with its tools and lookups. A task keeps the terms that it was opened with.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use remit_types::approval::Approval;
use remit_types::money::Currency;
use remit_types::names::{BudgetName, LookupName, ProfileName, Role, ToolName, WorkloadId};
use remit_types::time::Period;
use serde::{Deserialize, Serialize};

use super::allowance::{Allowance, Budget};
use super::lookup::Lookup;
use super::money_sent::MoneySent;
use super::tool::{Cost, Tool};
use crate::language::condition::{Condition, Operand};
use crate::language::reference::{Reference, Root};
use crate::language::rule::Rule;
use crate::language::value_type::Fields;

/// Unknown keys are refused throughout, so an older replica denies what it does not understand.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Terms {
    /// The name of the profile that they were compiled from.
    pub profile: ProfileName,
    /// What a task is for. Approvers see it.
    pub purpose: String,
    /// How long a task lasts from when it opens.
    pub lifetime: Period,
    /// What a task must be opened with.
    pub inputs: Fields,
    /// In order: a binding may use those before it.
    pub bindings: Vec<Binding>,
    /// The lookups that its references can call.
    pub lookups: BTreeMap<LookupName, Lookup>,
    /// The only tools that a task may use.
    pub grants: BTreeMap<ToolName, Grant>,
    /// The limits on the task as a whole, its descendants included.
    pub budget: Budget,
    /// `None` if a task may open no children.
    pub delegation: Option<Delegation>,
    /// Whether one workload may take more than one step of the same series, such as preparing and committing.
    pub combines_duties: bool,
    /// The role of the people who may open it themselves, by breaking glass. No router can.
    pub emergency: Option<Role>,
}

/// A value that is fixed when a task opens, usually from a system of record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Binding {
    /// Rules refer to it as `task.NAME`.
    pub name: String,
    /// Where its value comes from.
    pub value: Reference,
    /// Set if `value` is the id of an earlier action of this tool, which is what gets bound.
    pub action_of: Option<ToolName>,
}

/// A profile's permission to use one tool, and the limits on that use.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Grant {
    /// The tool, as it was when the terms were compiled.
    pub tool: Arc<Tool>,
    /// An argument that is not listed must be absent.
    pub args: BTreeMap<String, Vec<Rule>>,
    /// The grant's `where`. All must hold.
    pub conditions: Vec<Condition>,
    /// The tool's own cost, or the one that the profile gives it.
    pub cost: Option<Cost>,
    /// What must fit a cost of `at_most`.
    #[serde(default, skip_serializing_if = "MoneySent::is_empty")]
    pub money_sent: MoneySent,
    /// The limits on this tool in one task.
    pub budget: Budget,
    /// The shared budgets that its calls are charged to.
    pub draws_on: Vec<SharedBudget>,
    /// The tiers of approval. Every tier whose conditions hold applies.
    pub approvals: Vec<ApprovalRule>,
    /// Tools that must have committed in this task first.
    pub after: Vec<ToolName>,
    /// Tools whose use ends this grant, from the moment that one is reserved.
    pub until: Vec<ToolName>,
    /// The binding of the action that this one commits or compensates.
    pub follows: Option<String>,
    /// What changes once the task has read untrusted content.
    pub when_tainted: WhenTainted,
    /// The fields of the result that the agent may see.
    pub fields: BTreeSet<String>,
    /// The credential and scopes that its calls are sent with.
    pub rights: CredentialRights,
    /// Set if the call may run on a cached decision while the decision point is down.
    pub fallback: Option<Fallback>,
}

/// The part of its system's credentials that a grant's calls are sent with.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CredentialRights {
    /// One of the system's named tokens. `None` is its usual one.
    pub credential: Option<String>,
    /// The OAuth scopes to ask for.
    pub scopes: BTreeSet<String>,
}

/// A budget that many tasks draw on, as it was when the terms were compiled.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SharedBudget {
    /// Its name under `budgets`.
    pub name: BudgetName,
    /// Each tenant has one allowance for each set of values that these take.
    pub per: Vec<Reference>,
    /// How long a use counts. The window rolls.
    pub window: Period,
    /// The limits of each share.
    pub allowance: Allowance,
}

/// One tier of a grant's `approval`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ApprovalRule {
    /// The tier applies if all of these hold, and always if there are none.
    pub when: Vec<Condition>,
    /// Facts that the approver sees and signs.
    pub show: Vec<Reference>,
    /// The votes that are then needed.
    pub approval: Approval,
}

/// What changes once the task tree has read untrusted content.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WhenTainted {
    /// These further rules apply, and every recipient must be pinned.
    Narrow(BTreeMap<String, Vec<Rule>>),
    /// Every call needs this approval.
    Approve(Approval),
    /// The tool can no longer be used.
    Deny,
}

/// Which children a task may open.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Delegation {
    /// The profiles that a child may have.
    pub profiles: BTreeSet<ProfileName>,
    /// The workloads that a child may be opened for.
    pub workloads: Vec<WorkloadId>,
    /// How many children one task may open.
    pub max_children: i64,
}

/// The parts of the current bundle that can narrow a live task.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    /// A grant holds only while its tool is here with the same version.
    pub tools: BTreeMap<ToolName, Arc<Tool>>,
    /// These can lower a live task's shared budgets, and never raise them.
    pub budgets: BTreeMap<BudgetName, SharedLimits>,
    /// If so, any action may turn out to need approval.
    pub has_policies: bool,
}

/// A shared budget as `remit.yaml` has it.
#[derive(Clone, Debug)]
pub struct SharedLimits {
    /// As written.
    pub per: Vec<String>,
    /// How long a use counts.
    pub window: Period,
    /// The limits of each share.
    pub allowance: Allowance,
}

impl Grant {
    /// Whether some call under this grant could wait for approval, leaving policies aside.
    pub fn may_need_approval(&self) -> bool {
        let rules = match &self.when_tainted {
            WhenTainted::Approve(_) => return true,
            WhenTainted::Narrow(further) => Vec::from_iter(self.args.values().chain(further.values())),
            WhenTainted::Deny => Vec::from_iter(self.args.values()),
        };
        !self.approvals.is_empty() || rules.into_iter().flatten().any(Rule::may_need_approval)
    }

    /// Each argument's rules, with those that apply only once the task is tainted.
    pub fn rules(&self) -> impl Iterator<Item = (&String, &Rule)> {
        let further = if let WhenTainted::Narrow(further) = &self.when_tainted { Some(further) } else { None };
        let all = self.args.iter().chain(further.into_iter().flatten());
        all.flat_map(|(name, rules)| rules.iter().map(move |rule| (name, rule)))
    }

    /// Every reference that judging a proposal may give a value to, those of its tool too.
    pub fn references(&self) -> Vec<&Reference> {
        let mut found = self.tool.references();
        found.extend(self.rules().flat_map(|(_, rule)| rule.references()));
        found.extend(self.conditions.iter().flat_map(Condition::references));
        found.extend(self.draws_on.iter().flat_map(|budget| &budget.per));
        if let Some(Cost::Exactly(cost)) = &self.cost {
            found.push(cost);
        }
        for tier in &self.approvals {
            found.extend(tier.when.iter().flat_map(Condition::references));
            found.extend(&tier.show);
        }
        found
    }

    /// The tiers that apply to a call in `currency`. If none names it, all do, and one that cannot be compared denies.
    pub fn approvals_in(&self, currency: Option<Currency>) -> impl Iterator<Item = &ApprovalRule> {
        let is_named = self.approvals.iter().any(|rule| rule.currencies().any(|named| Some(named) == currency));
        self.approvals.iter().filter(move |rule| !is_named || rule.currencies().all(|named| Some(named) == currency))
    }

    /// Whether a descendant's grant is for the same tool, with no credential or scope that this one lacks.
    pub(crate) fn covers(&self, below: &Self) -> bool {
        self.tool == below.tool
            && self.rights.credential == below.rights.credential
            && self.rights.scopes.is_superset(&below.rights.scopes)
    }
}

impl CredentialRights {
    /// As OAuth writes it.
    pub fn scope(&self) -> String {
        Vec::from_iter(self.scopes.iter().cloned()).join(" ")
    }
}

impl ApprovalRule {
    /// Of the amounts that its conditions hold the cost or an argument against.
    pub fn currencies(&self) -> impl Iterator<Item = Currency> {
        self.when.iter().filter_map(|condition| match (&condition.left, &condition.right) {
            (Operand::Money(money), Operand::Reference(other)) | (Operand::Reference(other), Operand::Money(money)) => {
                matches!(other.root, Root::Cost | Root::Argument(_)).then_some(money.currency())
            }
            _ => None,
        })
    }
}

/// What a low-risk read may still return, on a cached decision, while the decision point gives no answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fallback {
    /// How old the cached decision may be.
    pub lasts: Period,
    /// The only fields that are returned.
    pub fields: BTreeSet<String>,
    /// The most rows that are returned.
    pub rows: i64,
    /// The most bytes that are returned.
    pub bytes: i64,
}

impl Fallback {
    /// What both allow.
    pub fn intersect(self, other: Self) -> Self {
        Self {
            lasts: self.lasts.min(other.lasts),
            fields: &self.fields & &other.fields,
            rows: self.rows.min(other.rows),
            bytes: self.bytes.min(other.bytes),
        }
    }
}
