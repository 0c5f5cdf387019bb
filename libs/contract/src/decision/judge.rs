//! The second step: every rule of the task and of each ancestor, and then the policies.

use remit_types::outcome::{Denial, ReasonCode};
use remit_types::time::Timestamp;

use super::action::Action;
use super::call::Call;
use super::checks::records_denial;
use super::evaluator::RuleEvaluator;
use super::history::History;
use crate::task::facts::{Facts, Incomplete};
use crate::task::scope::{Evaluation, Scope};

impl Call<'_> {
    /// Applies the rules of the task and every ancestor, and then any policies. If `facts` lacks a record, it says
    /// which.
    pub fn judge(&self, history: &History, facts: &Facts, now: Timestamp) -> Result<Action, Incomplete<Denial>> {
        self.judge_with(history, &Evaluation::new(facts, now))
    }

    /// The same, for a caller that wants to ask `evaluation` afterwards what was consulted.
    pub(super) fn judge_with(
        &self,
        history: &History,
        evaluation: &Evaluation<'_>,
    ) -> Result<Action, Incomplete<Denial>> {
        if let Some(switch) = &history.stopped {
            return Err(Incomplete::Denied(Denial::stopped().with_explanation("stop", switch.to_string(), [].into())));
        }
        if history.refused {
            return Err(Incomplete::Denied(Denial::approval_refused()));
        }

        let mut judged = self.apply_grants_and_policies(history, evaluation);
        match &mut judged {
            Ok(action) => action.records = evaluation.take_recorded(),
            Err(Incomplete::Denied(denial)) => denial.records = evaluation.take_recorded(),
            Err(Incomplete::NeedsFacts(_)) => {}
        }
        judged
    }

    fn apply_grants_and_policies(
        &self,
        history: &History,
        evaluation: &Evaluation<'_>,
    ) -> Result<Action, Incomplete<Denial>> {
        // No check stops the others, so that all the records that they need are asked for in one round.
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
        let checked = evaluator.checks.finish();

        let Some(action) = action else {
            checked?;
            // No check has said why there is no action, and that must still be a denial.
            return Err(Incomplete::Denied(records_denial(&self.tool.name)));
        };
        match checked {
            Ok(()) => self.apply_policies(action, evaluation.now).map_err(Incomplete::Denied),
            Err(Incomplete::Denied(denial)) => {
                // The call is denied either way. Policies are asked only if theirs would be the denial to report.
                if ReasonCode::PolicyDenied.outranks(denial.reason.code) {
                    self.apply_policies(action, evaluation.now).map_err(Incomplete::Denied)?;
                }
                Err(Incomplete::Denied(denial))
            }
            Err(needs_facts) => Err(needs_facts),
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
}
