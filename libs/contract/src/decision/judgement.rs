//! The second step: every rule of the task and of each ancestor.

use std::collections::{BTreeMap, BTreeSet};

use remit_types::approval::Approval;
use remit_types::json::Json;
use remit_types::outcome::{Denial, ReasonCode, State};
use remit_types::time::Timestamp;

use super::action::Action;
use super::call::{Call, progress_counter};
use super::checks::{CheckFailure, Checks, records_denial};
use super::history::History;
use crate::budget::scope::BudgetScope;
use crate::language::condition::Condition;
use crate::language::reference::{Reference, Root};
use crate::language::rule::Rule;
use crate::language::value::Value;
use crate::task::contract::Contract;
use crate::task::facts::{Facts, Incomplete};
use crate::task::prior_action::PriorAction;
use crate::task::scope::{Evaluation, NoValue, ProposalValues, Scope};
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
    /// Applies the rules of the task and every ancestor, and then any policies. If `facts` lacks a record, it says
    /// which.
    pub fn judge(&self, history: &History, facts: &Facts, now: Timestamp) -> Result<Action, Incomplete<Denial>> {
        self.judge_with(history, &Evaluation::new(facts, now))
    }

    /// For a caller that wants to know afterwards what the judgement consulted.
    pub(super) fn judge_with(
        &self,
        history: &History,
        evaluation: &Evaluation<'_>,
    ) -> Result<Action, Incomplete<Denial>> {
        if let Some(switch) = &history.stopped {
            return Err(Incomplete::Refused(Denial::stopped().with_explanation("stop", switch.to_string(), [].into())));
        }
        if history.refused {
            return Err(Incomplete::Refused(Denial::approval_refused()));
        }
        let now = evaluation.now;
        let mut evaluator = RuleEvaluator::new(self, history, evaluation);
        let proposed = evaluator.price_call();
        for (contract, grant) in &self.grants {
            let scope = Scope { contract, proposed: &proposed, evaluation };
            evaluator.apply_rules(grant, &scope);
            evaluator.check_cost_ceiling(grant, &scope);
            evaluator.apply_order(grant, contract);
            evaluator.apply_follows(grant, contract);
            evaluator.apply_taint(grant, &scope);
            evaluator.apply_approvals(grant, &scope);
            evaluator.collect_budgets(grant, &scope);
        }
        let action = evaluator.build_action(&proposed);
        let judged = match (action, evaluator.checks.finish()) {
            (Some(action), Ok(())) => self.apply_policies(action, now).map_err(Incomplete::Refused),
            (Some(action), Err(Incomplete::Refused(denial))) if denial.reason.code > ReasonCode::PolicyDenied => {
                Err(Incomplete::Refused(self.apply_policies(action, now).err().unwrap_or(denial)))
            }
            (_, concluded) => concluded.and(Err(Incomplete::Refused(records_denial(&self.tool.name)))),
        };
        match judged {
            Ok(mut action) => {
                action.records = evaluation.take_recorded();
                Ok(action)
            }
            Err(Incomplete::Refused(denial)) => {
                Err(Incomplete::Refused(Denial { records: evaluation.take_recorded(), ..denial }))
            }
            ask => ask,
        }
    }

    fn apply_policies(&self, mut action: Action, now: Timestamp) -> Result<Action, Denial> {
        if let Some(policies) = self.policies {
            let (approvals, policy_decision) = policies.apply(self.lineage, &action, now)?;
            action.approvals.extend(approvals);
            action.policy_decision = policy_decision;
        }
        Ok(action)
    }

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
        let agree = reference.root == Root::Workload
            || self.lineage.contracts().skip(1).all(|ancestor| value_in(ancestor) == own);
        if agree { own } else { Err(NoValue::Missing) }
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

    fn apply_rules(&mut self, grant: &Grant, scope: &Scope<'_>) {
        self.check_arguments(&grant.args, scope, |name, rule| {
            let (key, advice) = rule.key_and_advice();
            CheckFailure::new(format!("args.{name}.{key}"), rule, format!("`{name}` {advice}. Change it, or stop."))
        });
        for condition in &grant.conditions {
            let failure =
                || CheckFailure::new("where", condition, "The arguments do not meet a condition of this task.");
            self.checks.require(|| condition.holds(scope)?.then_some(()), failure);
        }
    }

    pub(super) fn check_arguments(
        &mut self,
        rules: &BTreeMap<String, Vec<Rule>>,
        scope: &Scope<'_>,
        describe_failure: impl Fn(&str, &Rule) -> CheckFailure,
    ) {
        for (name, rules) in rules.iter().filter(|(name, _)| scope.proposed.arguments.contains_key(*name)) {
            let argument = Root::Argument(name.clone()).into();
            for rule in rules {
                let check = || rule.checker(scope, &self.history.given)(&scope.value(&argument).ok()?);
                self.approvals
                    .extend(self.checks.require(check, || describe_failure(name, rule)).into_iter().flatten());
            }
        }
    }

    fn apply_order(&mut self, grant: &Grant, contract: &Contract) {
        let count = |tool, dimension| {
            progress_counter(&contract.task, tool, dimension).map(|counter| self.history.progress.used_of(&counter))
        };
        for tool in grant.after.iter().filter(|tool| count(tool, Dimension::Commits).is_none_or(|count| count == 0)) {
            let message = format!("This tool can be used only after `{tool}` has committed. Do that first.");
            self.checks.fail(CheckFailure::new("after", format!("after: {tool}"), message));
        }
        // A use counts from the reservation on, and is given back only when nothing happened.
        for tool in grant.until.iter().filter(|tool| count(tool, Dimension::Uses) != Some(0)) {
            let message = format!("This tool can no longer be used in this task, now that `{tool}` has been.");
            self.checks.fail(CheckFailure::new("until", format!("until: {tool}"), message));
        }
    }

    fn apply_follows(&mut self, grant: &Grant, contract: &Contract) {
        let Some(name) = &grant.follows else { return };
        let can_follow = |own: &PriorAction| {
            self.call.follows().is_some_and(|first| first.action == own.action)
                && (own.state == State::Committed || grant.tool.duty == Duty::Compensate)
                // A descendant may have another workload than the task that was opened to follow it.
                && (contract.terms.combines_duties
                    || self.call.lineage.contracts().all(|task_contract| !own.workloads.contains(&task_contract.task.workload)))
        };
        if !contract.task.precedents.get(name).is_some_and(can_follow) {
            let message = "This task was not opened for an earlier action that this tool can follow.";
            self.checks.fail(CheckFailure::new("follows", format!("follows: {name}"), message));
        }
    }

    fn apply_approvals(&mut self, grant: &Grant, scope: &Scope<'_>) {
        let message = "Whether this call needs approval cannot be worked out, so it cannot run.";
        let currency = if let Some(Value::Money(cost)) = scope.proposed.cost { Some(cost.currency()) } else { None };
        for rule in grant.approvals_in(currency) {
            let holds = |condition: &Condition| {
                let failure = || CheckFailure::new("approval.when", condition, message);
                self.checks.require(|| condition.holds(scope), failure) == Some(true)
            };
            if !rule.when.iter().all(holds) {
                continue;
            }
            self.approvals.insert(rule.approval.clone());
            for reference in &rule.show {
                let failure =
                    || CheckFailure::new("approval.show", reference, "What the approver must see is missing.");
                let value = self.checks.require(|| allow_omitted(scope.value(reference)), failure).flatten();
                // An ancestor's fact comes first and stays, since a child's bindings came from a model.
                self.shown_facts
                    .entry(reference.to_string())
                    .or_insert(value.map_or(Json::Null, |value| value.to_json()));
            }
        }
    }

    pub(super) fn collect_budgets(&mut self, grant: &Grant, scope: &Scope<'_>) {
        let task = &scope.contract.task;
        let failure = |place: &str| CheckFailure::new(place, place, "The budget for this call cannot be worked out.");
        self.budgets.extend(self.checks.require(|| BudgetScope::of_tool(task, &grant.tool.name), || failure("budget")));
        self.budgets.push(BudgetScope::of_task(task));
        for budget in &grant.draws_on {
            let shared = || BudgetScope::shared(budget, scope, self.call.catalog);
            self.budgets.extend(self.checks.require(shared, || failure("draws_on")));
        }
    }
}

/// `Some(None)` for an optional that was left out, which is no failure.
pub(super) fn allow_omitted(value: Result<Value, NoValue>) -> Option<Option<Value>> {
    (value != Err(NoValue::Missing)).then(|| value.ok())
}
