//! A profile, compiled together with its tools and lookups. A task keeps the terms that it was opened with.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::budget::{Allowance, Budget};
use crate::{
    BudgetName, Condition, Cost, Currency, Fallback, Fields, Lookup, LookupName, MoneySent, Operand, Period,
    ProfileName, Reference, Role, Root, Rule, Tool, ToolName, WorkloadId,
};

/// Unknown keys are refused throughout, so an older replica denies what it does not understand.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Terms {
    pub profile: ProfileName,
    pub purpose: String,
    pub lifetime: Period,
    pub inputs: Fields,
    /// In order: a binding may use those before it.
    pub bindings: Vec<Binding>,
    pub lookups: BTreeMap<LookupName, Lookup>,
    pub grants: BTreeMap<ToolName, Grant>,
    pub budget: Budget,
    pub delegation: Option<Delegation>,
    pub combines_duties: bool,
    /// The role of the people who may open it themselves, by breaking glass. No router can.
    pub emergency: Option<Role>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Binding {
    pub name: String,
    pub value: Reference,
    /// Set if `value` is the id of an earlier action of this tool, which is what gets bound.
    pub action_of: Option<ToolName>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Grant {
    pub tool: Arc<Tool>,
    /// An argument that is not listed must be absent.
    pub args: BTreeMap<String, Vec<Rule>>,
    pub conditions: Vec<Condition>,
    /// The tool's own cost, or the one that the profile gives it.
    pub cost: Option<Cost>,
    /// What must fit a cost of `at_most`.
    #[serde(default, skip_serializing_if = "MoneySent::is_empty")]
    pub money_sent: MoneySent,
    pub budget: Budget,
    pub draws_on: Vec<SharedBudget>,
    pub approvals: Vec<ApprovalRule>,
    pub after: Vec<ToolName>,
    pub until: Vec<ToolName>,
    /// The binding of the action that this one commits or compensates.
    pub follows: Option<String>,
    pub when_tainted: WhenTainted,
    pub fields: BTreeSet<String>,
    pub rights: Rights,
    pub fallback: Option<Fallback>,
}

/// The part of its system's credentials that a grant's calls are sent with.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rights {
    pub credential: Option<String>,
    pub scopes: BTreeSet<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SharedBudget {
    pub name: BudgetName,
    pub per: Vec<Reference>,
    pub window: Period,
    pub allowance: Allowance,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ApprovalRule {
    pub when: Vec<Condition>,
    /// Facts that the approver sees and signs.
    pub show: Vec<Reference>,
    pub approval: Approval,
}

/// Whose votes an action needs.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Approval {
    pub by: Approver,
    pub quorum: u32,
    pub valid_for: Period,
    pub proof: Proof,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Approver {
    Role(Role),
    Principal,
}

/// The weakest evidence that a vote may come with. A `key` vote satisfies all three.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Proof {
    Router,
    Login,
    Key,
}

/// What changes once the task tree has read untrusted content.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WhenTainted {
    /// These further rules apply, and every recipient must be pinned.
    Narrow(BTreeMap<String, Vec<Rule>>),
    Approve(Approval),
    Deny,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Delegation {
    pub profiles: BTreeSet<ProfileName>,
    pub workloads: Vec<WorkloadId>,
    pub max_children: i64,
}

/// The parts of the current bundle that can narrow a live task.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    pub tools: BTreeMap<ToolName, Arc<Tool>>,
    pub budgets: BTreeMap<BudgetName, SharedLimits>,
    /// If so, any action may turn out to need approval.
    pub has_policies: bool,
}

/// A shared budget as `remit.yaml` has it.
#[derive(Clone, Debug)]
pub struct SharedLimits {
    /// As written.
    pub per: Vec<String>,
    pub window: Period,
    pub allowance: Allowance,
}

impl Grant {
    pub fn may_ask(&self) -> bool {
        let rules = match &self.when_tainted {
            WhenTainted::Approve(_) => return true,
            WhenTainted::Narrow(further) => Vec::from_iter(self.args.values().chain(further.values())),
            WhenTainted::Deny => Vec::from_iter(self.args.values()),
        };
        !self.approvals.is_empty() || rules.into_iter().flatten().any(Rule::may_ask)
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
        let is_named = self.approvals.iter().any(|rule| rule.currencies().any(|it| Some(it) == currency));
        self.approvals.iter().filter(move |rule| !is_named || rule.currencies().all(|it| Some(it) == currency))
    }

    /// Whether a descendant's grant is for the same tool, with no credential or scope that this one lacks.
    pub(crate) fn covers(&self, below: &Self) -> bool {
        self.tool == below.tool
            && self.rights.credential == below.rights.credential
            && self.rights.scopes.is_superset(&below.rights.scopes)
    }
}

impl Rights {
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

impl fmt::Display for Approval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.by, self.quorum) {
            (Approver::Principal, _) => f.write_str("the principal"),
            (Approver::Role(role), 1) => write!(f, "1 person with the role {role}"),
            (Approver::Role(role), quorum) => write!(f, "{quorum} people with the role {role}"),
        }
    }
}
