//! Applies one grant's rules, conditions, order and approvals to a call, and collects what they ask for.

use std::collections::{BTreeMap, BTreeSet};

use remit_types::approval::Approval;
use remit_types::json::Json;
use remit_types::outcome::State;

use super::call::{Call, progress_counter};
use super::checks::{Checks, FailureReport};
use super::history::History;
use crate::budget::scope::BudgetScope;
use crate::language::condition::Condition;
use crate::language::reference::{NoValue, Reference, Root, allow_omitted};
use crate::language::rule::Rule;
use crate::language::value::Value;
use crate::task::contract::Contract;
use crate::task::prior_action::PriorAction;
use crate::task::scope::{Evaluation, ProposalValues, Scope};
use crate::terms::allowance::Dimension;
use crate::terms::profile::Grant;
use crate::terms::tool::Duty;

/// The state of one pass over a call's rules, from the root's grant to the task's own.
pub(super) struct RuleEvaluator<'a> {
    pub(super) call: &'a Call<'a>,
    pub(super) history: &'a History,
    pub(super) evaluation: &'a Evaluation<'a>,
    pub(super) checks: Checks<'a>,
    pub(super) approvals: BTreeSet<Approval>,
    pub(super) shown_facts: BTreeMap<String, Json>,
    pub(super) budgets: Vec<BudgetScope>,
    /// The arguments that the grants so far have pinned. Ancestors come first: a child's pin does nothing for them.
    pub(super) pinned: BTreeSet<String>,
}

impl Call<'_> {
    /// The value of a reference in the tool's own entry. It must be the same for every ancestor, or a child could
    /// send, under its own bindings, what its parent could not.
    pub(super) fn agreed_value(
        &self,
        reference: &Reference,
        proposed: &ProposalValues,
        evaluation: &Evaluation<'_>,
    ) -> Result<Value, NoValue> {
        let value_in = |contract| Scope { contract, proposed, evaluation }.value(reference);
        let own = value_in(self.lineage.own());
        // A child may run as another workload, and the call is then sent as that one.
        if reference.root == Root::Workload {
            return own;
        }
        if self.lineage.contracts().skip(1).any(|ancestor| value_in(ancestor) != own) {
            return Err(NoValue::Missing);
        }
        own
    }
}

impl<'a> RuleEvaluator<'a> {
    pub(super) fn new(call: &'a Call<'a>, history: &'a History, evaluation: &'a Evaluation<'a>) -> Self {
        let checks = Checks::new(evaluation, &call.tool.name);
        Self {
            call,
            history,
            evaluation,
            checks,
            approvals: BTreeSet::new(),
            shown_facts: BTreeMap::new(),
            budgets: Vec::new(),
            pinned: BTreeSet::new(),
        }
    }

    /// The rules on each argument, and the conditions under `where`.
    pub(super) fn apply_rules(&mut self, grant: &Grant, scope: &Scope<'_>) {
        self.check_arguments(&grant.args, scope, |name, rule| {
            let (key, advice) = rule.key_and_advice();
            FailureReport::new(format!("args.{name}.{key}"), rule, format!("`{name}` {advice}. Change it, or stop."))
        });
        for condition in &grant.conditions {
            let failure =
                || FailureReport::new("where", condition, "The arguments do not meet a condition of this task.");
            self.checks.require_true(|| scope.holds(condition) == Some(true), failure);
        }
    }

    /// Checks each argument that was given. An optional that was left out meets every rule.
    pub(super) fn check_arguments(
        &mut self,
        rules: &BTreeMap<String, Vec<Rule>>,
        scope: &Scope<'_>,
        describe_failure: impl Fn(&str, &Rule) -> FailureReport,
    ) {
        for (name, rules) in rules.iter().filter(|(name, _)| scope.proposed.arguments.contains_key(*name)) {
            let argument = Root::Argument(name.clone()).into();
            for rule in rules {
                let check = || rule.checker(scope, &self.history.given)(&scope.value(&argument).ok()?);
                if let Some(approvals) = self.checks.require(check, || describe_failure(name, rule)) {
                    self.approvals.extend(approvals);
                }
            }
        }
    }

    /// `after` and `until`.
    pub(super) fn apply_order(&mut self, grant: &Grant, contract: &Contract) {
        let count = |tool, dimension| {
            progress_counter(&contract.task, tool, dimension).map(|counter| self.history.progress.used_of(&counter))
        };
        for tool in grant.after.iter().filter(|tool| count(tool, Dimension::Commits).is_none_or(|count| count == 0)) {
            let message = format!("This tool can be used only after `{tool}` has committed. Do that first.");
            self.checks.fail(FailureReport::new("after", format!("after: {tool}"), message));
        }
        // A use counts from the reservation on, and is given back only when nothing happened.
        for tool in grant.until.iter().filter(|tool| count(tool, Dimension::Uses) != Some(0)) {
            let message = format!("This tool can no longer be used in this task, now that `{tool}` has been.");
            self.checks.fail(FailureReport::new("until", format!("until: {tool}"), message));
        }
    }

    /// `follows`.
    pub(super) fn apply_follows(&mut self, grant: &Grant, contract: &Contract) {
        let Some(name) = &grant.follows else { return };
        let prior = contract.task.prior_actions.get(name);
        if !prior.is_some_and(|prior| self.may_follow(prior, grant, contract)) {
            let message = "This task was not opened for an earlier action that this tool can follow.";
            self.checks.fail(FailureReport::new("follows", format!("follows: {name}"), message));
        }
    }

    fn may_follow(&self, prior: &PriorAction, grant: &Grant, contract: &Contract) -> bool {
        // The ledger marks one action as followed, so every grant in the lineage must mean that one.
        if self.call.follows().is_none_or(|first| first.action != prior.action) {
            return false;
        }
        // What is only accepted or partly done can be compensated, and not committed.
        if prior.state != State::Committed && grant.tool.duty != Duty::Compensate {
            return false;
        }
        if contract.terms.combines_duties {
            return true;
        }
        // A descendant may have another workload than the task that was opened to follow it.
        self.call.lineage.contracts().all(|each| !prior.workloads.contains(&each.task.workload))
    }

    /// Adds the approval of each tier whose conditions hold, and the facts that it shows.
    pub(super) fn apply_approvals(&mut self, grant: &Grant, scope: &Scope<'_>) {
        let message = "Whether this call needs approval cannot be worked out, so it cannot run.";
        let currency = scope.proposed.cost().map(|cost| cost.currency());
        for rule in grant.approvals_in(currency) {
            let holds = |condition: &Condition| {
                let failure = || FailureReport::new("approval.when", condition, message);
                self.checks.require(|| scope.holds(condition), failure) == Some(true)
            };
            if !rule.when.iter().all(holds) {
                continue;
            }
            self.approvals.insert(rule.approval.clone());
            for reference in &rule.show {
                let failure =
                    || FailureReport::new("approval.show", reference, "What the approver must see is missing.");
                let value = self.checks.require(|| allow_omitted(scope.value(reference)), failure).flatten();
                // An ancestor's fact comes first and stays, since a child's bindings came from a model.
                self.shown_facts
                    .entry(reference.to_string())
                    .or_insert(value.map_or(Json::Null, |value| value.to_json()));
            }
        }
    }

    /// Adds the budgets of the grant, of its task, and the shared ones that it draws on.
    pub(super) fn collect_budgets(&mut self, grant: &Grant, scope: &Scope<'_>) {
        let task = &scope.contract.task;
        let failure = |place: &str| FailureReport::new(place, place, "The budget for this call cannot be worked out.");
        self.budgets.extend(self.checks.require(|| BudgetScope::of_tool(task, &grant.tool.name), || failure("budget")));
        self.budgets.push(BudgetScope::of_task(task));
        for budget in &grant.draws_on {
            let shared = || BudgetScope::shared(budget, scope, self.call.catalog);
            self.budgets.extend(self.checks.require(shared, || failure("draws_on")));
        }
    }
}
