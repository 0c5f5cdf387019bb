//! The second step: every rule of the task and of each ancestor.

use std::collections::{BTreeMap, BTreeSet};

use super::call::progress;
use super::findings::{Complaint, Findings, records_denial};
use super::{Action, Call, History};
use crate::budget::{Account, Dimension};
use crate::scope::{Gap, Inquiry, Proposed, Scope};
use crate::{
    Approval, Condition, Contract, Denial, Duty, Facts, Grant, Json, Precedent, ReasonCode, Reference, Root, Rule,
    State, Stop, Timestamp, Value,
};

/// A judgement in progress.
pub(super) struct Judgement<'a> {
    pub(super) call: &'a Call<'a>,
    pub(super) history: &'a History,
    pub(super) inquiry: &'a Inquiry<'a>,
    pub(super) findings: Findings<'a>,
    pub(super) approvals: BTreeSet<Approval>,
    pub(super) shown: BTreeMap<String, Json>,
    pub(super) accounts: Vec<Account>,
    /// The arguments that the grants so far have pinned. Ancestors come first: a child's pin does nothing for them.
    pub(super) pinned: BTreeSet<String>,
}

impl Call<'_> {
    pub fn judge(&self, history: &History, facts: &Facts, now: Timestamp) -> Result<Action, Stop<Denial>> {
        self.judge_with(history, &Inquiry::new(facts, now))
    }

    /// For a caller that wants to know afterwards what the judgement consulted.
    pub(super) fn judge_with(&self, history: &History, inquiry: &Inquiry<'_>) -> Result<Action, Stop<Denial>> {
        if let Some(switch) = &history.stopped {
            return Err(Stop::Refuse(Denial::stopped().explained("stop", switch.to_string(), [].into())));
        }
        if history.refused {
            return Err(Stop::Refuse(Denial::approval_refused()));
        }
        let now = inquiry.now;
        let mut judgement = Judgement::new(self, history, inquiry);
        let proposed = judgement.priced();
        for (contract, grant) in &self.grants {
            let scope = Scope { contract, proposed: &proposed, inquiry };
            judgement.apply_rules(grant, &scope);
            judgement.apply_ceiling(grant, &scope);
            judgement.apply_order(grant, contract);
            judgement.apply_follows(grant, contract);
            judgement.apply_taint(grant, &scope);
            judgement.apply_approvals(grant, &scope);
            judgement.gather_accounts(grant, &scope);
        }
        let action = judgement.assemble(&proposed);
        let judged = match (action, judgement.findings.conclude()) {
            (Some(action), Ok(())) => self.apply_policies(action, now).map_err(Stop::Refuse),
            (Some(action), Err(Stop::Refuse(denial))) if denial.reason.code > ReasonCode::PolicyDenied => {
                Err(Stop::Refuse(self.apply_policies(action, now).err().unwrap_or(denial)))
            }
            (_, concluded) => concluded.and(Err(Stop::Refuse(records_denial(&self.tool.name)))),
        };
        match judged {
            Ok(mut action) => {
                action.records = inquiry.take_recorded();
                Ok(action)
            }
            Err(Stop::Refuse(denial)) => Err(Stop::Refuse(Denial { records: inquiry.take_recorded(), ..denial })),
            ask => ask,
        }
    }

    fn apply_policies(&self, mut action: Action, now: Timestamp) -> Result<Action, Denial> {
        if let Some(policies) = self.policies {
            let (approvals, ruling) = policies.apply(self.lineage, &action, now)?;
            action.approvals.extend(approvals);
            action.ruling = ruling;
        }
        Ok(action)
    }

    /// The value of a reference in the tool's own entry. It must be the same for every ancestor, or a child could
    /// send, under its own bindings, what its parent could not.
    pub(super) fn agreed(
        &self,
        reference: &Reference,
        proposed: &Proposed,
        inquiry: &Inquiry<'_>,
    ) -> Result<Value, Gap> {
        let value_in = |contract| Scope { contract, proposed, inquiry }.value(reference);
        let own = value_in(self.lineage.own());
        let agree = reference.root == Root::Workload || self.lineage.contracts().skip(1).all(|it| value_in(it) == own);
        if agree { own } else { Err(Gap::Missing) }
    }
}

impl<'a> Judgement<'a> {
    pub(super) fn new(call: &'a Call<'a>, history: &'a History, inquiry: &'a Inquiry<'a>) -> Self {
        let findings = Findings::new(inquiry, &call.tool.name);
        Self {
            call,
            history,
            inquiry,
            findings,
            approvals: BTreeSet::new(),
            shown: BTreeMap::new(),
            accounts: Vec::new(),
            pinned: BTreeSet::new(),
        }
    }

    fn apply_rules(&mut self, grant: &Grant, scope: &Scope<'_>) {
        self.check_arguments(&grant.args, scope, |name, rule| {
            let (key, advice) = rule.advice();
            Complaint::new(format!("args.{name}.{key}"), rule, format!("`{name}` {advice}. Change it, or stop."))
        });
        for condition in &grant.conditions {
            let complain = || Complaint::new("where", condition, "The arguments do not meet a condition of this task.");
            self.findings.require(|| condition.holds(scope)?.then_some(()), complain);
        }
    }

    pub(super) fn check_arguments(
        &mut self,
        rules: &BTreeMap<String, Vec<Rule>>,
        scope: &Scope<'_>,
        complain: impl Fn(&str, &Rule) -> Complaint,
    ) {
        for (name, rules) in rules.iter().filter(|(name, _)| scope.proposed.arguments.contains_key(*name)) {
            let argument = Root::Argument(name.clone()).into();
            for rule in rules {
                let check = || rule.checker(scope, &self.history.given)(&scope.value(&argument).ok()?);
                self.approvals.extend(self.findings.require(check, || complain(name, rule)).into_iter().flatten());
            }
        }
    }

    fn apply_order(&mut self, grant: &Grant, contract: &Contract) {
        let count = |tool, dimension| progress(&contract.task, tool, dimension).map(|it| self.history.progress.of(&it));
        for tool in grant.after.iter().filter(|tool| count(tool, Dimension::Commits).is_none_or(|count| count == 0)) {
            let message = format!("This tool can be used only after `{tool}` has committed. Do that first.");
            self.findings.fail(Complaint::new("after", format!("after: {tool}"), message));
        }
        // A use counts from the reservation on, and is given back only when nothing happened.
        for tool in grant.until.iter().filter(|tool| count(tool, Dimension::Uses) != Some(0)) {
            let message = format!("This tool can no longer be used in this task, now that `{tool}` has been.");
            self.findings.fail(Complaint::new("until", format!("until: {tool}"), message));
        }
    }

    fn apply_follows(&mut self, grant: &Grant, contract: &Contract) {
        let Some(name) = &grant.follows else { return };
        let can_follow = |own: &Precedent| {
            self.call.follows().is_some_and(|first| first.action == own.action)
                && (own.state == State::Committed || grant.tool.duty == Duty::Compensate)
                // A descendant may have another workload than the task that was opened to follow it.
                && (contract.terms.combines_duties
                    || self.call.lineage.contracts().all(|it| !own.workloads.contains(&it.task.workload)))
        };
        if !contract.task.precedents.get(name).is_some_and(can_follow) {
            let message = "This task was not opened for an earlier action that this tool can follow.";
            self.findings.fail(Complaint::new("follows", format!("follows: {name}"), message));
        }
    }

    fn apply_approvals(&mut self, grant: &Grant, scope: &Scope<'_>) {
        let message = "Whether this call needs approval cannot be worked out, so it cannot run.";
        let currency = if let Some(Value::Money(cost)) = scope.proposed.cost { Some(cost.currency()) } else { None };
        for rule in grant.approvals_in(currency) {
            let holds = |condition: &Condition| {
                let complain = || Complaint::new("approval.when", condition, message);
                self.findings.require(|| condition.holds(scope), complain) == Some(true)
            };
            if !rule.when.iter().all(holds) {
                continue;
            }
            self.approvals.insert(rule.approval.clone());
            for reference in &rule.show {
                let complain = || Complaint::new("approval.show", reference, "What the approver must see is missing.");
                let value = self.findings.require(|| optional(scope.value(reference)), complain).flatten();
                // An ancestor's fact comes first and stays, since a child's bindings came from a model.
                self.shown.entry(reference.to_string()).or_insert(value.map_or(Json::Null, |value| value.to_json()));
            }
        }
    }

    pub(super) fn gather_accounts(&mut self, grant: &Grant, scope: &Scope<'_>) {
        let task = &scope.contract.task;
        let complain = |place: &str| Complaint::new(place, place, "The budget for this call cannot be worked out.");
        self.accounts.extend(self.findings.require(|| Account::of_tool(task, &grant.tool.name), || complain("budget")));
        self.accounts.push(Account::of_task(task));
        for budget in &grant.draws_on {
            let account = || Account::shared(budget, scope, self.call.catalog);
            self.accounts.extend(self.findings.require(account, || complain("draws_on")));
        }
    }
}

/// `Some(None)` for an optional that was left out, which is no failure.
pub(super) fn optional(value: Result<Value, Gap>) -> Option<Option<Value>> {
    (value != Err(Gap::Missing)).then(|| value.ok())
}
