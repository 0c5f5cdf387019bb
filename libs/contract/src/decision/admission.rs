//! The third step: whether an action is new, and whether it fits every budget.

use std::collections::BTreeSet;

use remit_types::digest::Digest;
use remit_types::json::Json;
use remit_types::limits::{self, defaults};
use remit_types::outcome::{Denial, ReasonCode};
use remit_types::refused_action::RefusedAction;
use remit_types::time::Period;
use serde::{Deserialize, Serialize};

use super::action::Action;
use super::filtered_result::ResultLimits;
use super::ledger_keys::{limits_of, members_of};
use crate::budget::charge::Charge;
use crate::budget::limit::{BudgetLimit, BudgetUsage};
use crate::budget::shortfall::Shortfall;
use crate::terms::allowance::Dimension;
use crate::terms::tool::Duty;

/// What the ledger says of an action's once key and budgets.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LedgerState {
    /// Another action holds this once key: anywhere once it is reserved, and in its own task while it waits.
    pub once_key_taken: bool,
    /// Another action follows the one that this would.
    pub already_followed: bool,
    /// An approver refused an action with this once key in this task tree.
    pub once_key_refused: bool,
    /// Those of any task that had this once key, or this tool and one of these objects. The latest comes first.
    #[serde(default)]
    pub refusals: Vec<RefusedAction>,
    /// How often this task tree has tried this once key in vain since it last had an effect.
    pub failed_attempts: i64,
    /// The use of each limit that the action must fit.
    pub usage: BudgetUsage,
}

/// What an action is admitted to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AdmissionPhase {
    /// To wait for approval, which reserves nothing but a place among the `pending`.
    Wait,
    /// To be sent now, which reserves all that it may use.
    Run,
}

/// What an action reserves, once it is known to fit its budgets.
#[derive(Clone, Debug)]
pub struct Admission {
    /// What the ledger must add to its counters.
    pub charges: Vec<Charge>,
    /// How much the call may return, given what is left.
    pub result_limits: ResultLimits,
}

/// What an action asks of one limit.
enum Demand {
    /// This much, which is reserved.
    Exactly(i64),
    /// Nothing now, but only while something is left.
    Headroom,
    /// Nothing now, and nothing need be left.
    CountOnly,
    /// One for each of these that is not counted yet.
    Distinct(BTreeSet<Digest>),
}

impl Demand {
    /// The charge for it, unless it needs more than is left of `limit`.
    fn fit(self, limit: BudgetLimit, usage: &BudgetUsage, action: &Action) -> Result<Charge, Box<Shortfall>> {
        let needed = match &self {
            Self::Exactly(amount) => *amount,
            Self::Headroom => 1,
            Self::CountOnly => 0,
            Self::Distinct(members) => {
                let is_new = |member: &&Digest| !usage.counted.contains(&(limit.counter.clone(), **member));
                saturating_count(members.iter().filter(is_new).count())
            }
        };

        // A limit of zero allows nothing, not even a call that costs nothing.
        let is_closed = limit.limit == Some(0) && limit.dimension == Dimension::SumAmount;
        if is_closed || usage.left_of(&limit).is_some_and(|left| needed > left) {
            let needed_alone =
                if let Self::Distinct(members) = &self { saturating_count(members.len()) } else { needed };
            let depends_on_arguments = Shortfall::is_set_by_arguments(limit.dimension, &action.tool);
            return Err(Box::new(Shortfall { limit, needed, needed_alone, depends_on_arguments }));
        }

        Ok(match self {
            Self::Exactly(amount) => Charge::of(limit, amount),
            Self::Headroom | Self::CountOnly => Charge::of(limit, 0),
            Self::Distinct(members) => Charge { members, ..Charge::of(limit, 0) },
        })
    }
}

impl Action {
    /// Checks that the action is new and fits every budget, and works out what to reserve.
    pub fn admit(&self, ledger: &LedgerState, phase: AdmissionPhase) -> Result<Admission, Denial> {
        self.require_new(ledger)?;
        self.require_signable_size()?;

        let limits = limits_of(&self.budgets, self.summary.cost);
        let usage = &ledger.usage;
        let mut result_limits = self.result_limits(&limits, usage);
        if self.policy_decision.is_cached() {
            // A cached decision allows no more than the grant's fallback, and nothing without one.
            let fallback = self.fallback.as_ref().ok_or_else(Denial::state_changed)?;
            result_limits.fields = &result_limits.fields & &fallback.fields;
            result_limits.rows = result_limits.rows.min(fallback.rows);
            result_limits.bytes = result_limits.bytes.min(fallback.bytes);
        }

        let mut charges = Vec::new();
        let mut shortfalls = Vec::new();
        for limit in limits {
            let Some(demand) = self.demand(limit.dimension, ledger, &result_limits, phase) else { continue };
            match demand.fit(limit, usage, self) {
                Ok(charge) => charges.push(charge),
                Err(shortfall) => shortfalls.push(*shortfall),
            }
        }
        if let Some((first, others)) = shortfalls.split_first() {
            return Err(first.denial(others, usage));
        }

        // An action that waits must fit now, but reserves only its place among the `pending` until it runs.
        charges.retain(|charge| phase == AdmissionPhase::Run || charge.budget_limit.dimension == Dimension::Pending);
        Ok(Admission { charges, result_limits })
    }

    fn require_new(&self, ledger: &LedgerState) -> Result<(), Denial> {
        let name = &self.tool.name;
        if ledger.once_key_refused {
            return Err(Denial::approval_refused());
        }
        if ledger.once_key_taken {
            let message = "This action has already been done or asked for, with other arguments or in another task. \
                           It happens only once, so do not try it again.";
            return Err(Denial::new(ReasonCode::DuplicateAction, format!("{name}.once_per"), message));
        }
        if ledger.already_followed {
            let message = "The earlier action has already been committed or compensated. That happens only once.";
            return Err(Denial::new(ReasonCode::DuplicateAction, format!("{name}.follows"), message));
        }
        if self.has_default_retries && ledger.failed_attempts > defaults::RETRIES_PER_ACTION {
            let message = "This action has failed too often to be tried again in this task. Report the failure.";
            let denial = Denial::new(ReasonCode::BudgetExhausted, format!("{name}.budget.retries"), message);
            return Err(Denial { is_after_failures: true, ..denial });
        }
        Ok(())
    }

    /// A receipt keeps all that a vote signs, so nobody is asked to sign more than it can keep.
    fn require_signable_size(&self) -> Result<(), Denial> {
        if self.approvals.is_empty() {
            return Ok(());
        }
        let values = self.summary.sends.iter().chain(&self.summary.facts);
        let bytes: usize = values.map(|(name, value)| name.len() + value.to_string().len()).sum();
        if bytes <= limits::SIGNED_FACTS_BYTES {
            return Ok(());
        }
        let place = format!("{}.approval.show", self.tool.name);
        let message = "What an approver would have to sign is too large. Tell the person you act for.";
        let rule = format!("the values sent and shown take at most {} bytes", limits::SIGNED_FACTS_BYTES);
        let values = [("bytes".to_owned(), Json::from(saturating_count(bytes)))].into();
        Err(Denial::new(ReasonCode::RuleFailed, &place, message).with_explanation(place, rule, values))
    }

    /// The lesser of the tool's most and what is left. A write gets its whole timeout: cutting one short would
    /// leave its outcome unknown.
    fn result_limits(&self, limits: &[BudgetLimit], usage: &BudgetUsage) -> ResultLimits {
        let most = |dimension: Dimension, own: i64| {
            limits
                .iter()
                .filter(|limit| limit.dimension == dimension)
                .filter_map(|limit| usage.left_of(limit))
                .fold(own, i64::min)
        };
        let returns = &self.tool.returns;
        let timeout = self.tool.timeout;
        let rows = returns.max_rows().unwrap_or((self.tool.duty == Duty::Read).into());
        let has_row_budget = limits.iter().any(|limit| limit.dimension == Dimension::Rows && limit.limit.is_some());
        ResultLimits {
            fields: self.fields.clone(),
            is_narrowed: self.policy_decision.is_cached(),
            counts_nested_records: has_row_budget || returns.max_rows_in_record.is_some(),
            rows: most(Dimension::Rows, rows),
            bytes: most(Dimension::BytesRead, returns.max_bytes),
            time: match self.tool.duty {
                Duty::Read => Period::from_millis(most(Dimension::ComputeS, timeout.millis())),
                _ => timeout,
            },
        }
    }

    /// `None` where the dimension has nothing to do with this action.
    fn demand(
        &self,
        dimension: Dimension,
        ledger: &LedgerState,
        result_limits: &ResultLimits,
        phase: AdmissionPhase,
    ) -> Option<Demand> {
        let if_any = |amount: i64| (amount > 0).then_some(Demand::Exactly(amount));
        // A read with nothing left is denied. A write goes ahead, and its result is cut.
        let cut_to = |amount: i64| {
            if amount == 0 && self.tool.duty == Duty::Read { Some(Demand::Headroom) } else { if_any(amount) }
        };
        match dimension {
            Dimension::Calls | Dimension::Uses => if_any(1),
            Dimension::SumAmount => self.summary.cost.map(|cost| Demand::Exactly(cost.minor_units())),
            Dimension::Rows => cut_to(result_limits.rows),
            Dimension::BytesRead => cut_to(result_limits.bytes),
            Dimension::ComputeS => cut_to(result_limits.time.millis()),
            Dimension::BytesSent => {
                if_any(self.draft_request().map_or(i64::MAX, |request| saturating_count(request.size_bytes())))
            }
            Dimension::Contacts => if_any(saturating_count(self.recipients.len())),
            Dimension::Counterparties | Dimension::Objects => {
                Some(Demand::Distinct(members_of(dimension, &self.recipients, &self.objects)))
            }
            Dimension::Pending => if_any((phase == AdmissionPhase::Wait).into()),
            Dimension::Retries => if_any((ledger.failed_attempts > 0).into()),
            Dimension::Compensations => if_any((self.tool.duty == Duty::Compensate).into()),
            Dimension::Denials | Dimension::Failures => Some(Demand::Headroom),
            Dimension::Commits => Some(Demand::CountOnly),
        }
    }
}

pub(super) fn saturating_count(length: usize) -> i64 {
    length.try_into().unwrap_or(i64::MAX)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use remit_types::action_summary::ActionSummary;
    use remit_types::names::TaskId;
    use serde_json::json;

    use super::*;
    use crate::budget::scope::BudgetScope;
    use crate::terms::allowance::Dimension::*;

    /// A call of a tool that posts to `/refunds` within 10 s, and returns up to 100 rows. It reaches `ana` twice and
    /// `ben` once, and its one budget limits `dimension`.
    fn action(duty: Duty, dimension: Dimension, limit: i64) -> Action {
        let http = json!({"method": "POST", "path": [{"text": "/refunds"}], "query": {}, "headers": {}});
        let shape = json!({"rows": {"path": [], "max_rows": 100}});
        let tool = json!({
            "name": "refund", "version": "1", "owner": "shop", "description": "", "duty": duty, "risk": "low",
            "effects": [], "args": {}, "sends_to": [], "timeout": "10s",
            "call": {"system": "shop", "operation": {"http": http}, "money": "decimal", "scales": {}},
            "returns": {"shape": shape, "fields": [], "trusted": "everything", "max_bytes": 4096, "errors": false},
        });
        let allowance = match dimension {
            SumAmount => json!({"counts": {}, "money": {"GBP": limit}}),
            _ => json!({"counts": {dimension.to_string(): limit}}),
        };
        let allowance = serde_json::from_value(allowance).unwrap();
        let budget =
            BudgetScope::of_share(&"daily".parse().unwrap(), &Default::default(), &[], Period::days(1), allowance);
        Action {
            tool: Arc::new(serde_json::from_value(tool).unwrap()),
            summary: ActionSummary {
                task: TaskId::from_serial(1),
                tool: "refund".parse().unwrap(),
                version: "1".to_owned(),
                arguments: [].into(),
                cost: Some("40 GBP".parse().unwrap()),
                sends: [].into(),
                facts: [].into(),
                salt: Digest([0; 32]),
            },
            arguments: [].into(),
            once_key: None,
            objects: Vec::new(),
            follows: None,
            influence: Default::default(),
            approvals: [].into(),
            policy_decision: Default::default(),
            records: None,
            rights: Default::default(),
            fallback: None,
            recipients: ["ana", "ben", "ana"].map(str::to_owned).into(),
            typed_recipients: Vec::new(),
            budgets: vec![budget],
            fields: [].into(),
            has_default_retries: true,
            values: Vec::new(),
        }
    }

    fn having_used(action: &Action, amount: i64) -> LedgerState {
        let limits = limits_of(&action.budgets, action.summary.cost);
        let used = limits.into_iter().map(|limit| (limit.counter, amount)).collect();
        LedgerState { usage: BudgetUsage { used, ..BudgetUsage::default() }, ..LedgerState::default() }
    }

    /// All that it reserves. `None` if it does not fit.
    fn reserved(action: &Action, ledger: &LedgerState, phase: AdmissionPhase) -> Option<i64> {
        match action.admit(ledger, phase) {
            Ok(admission) => Some(admission.charges.iter().map(|charge| charge.amount).sum()),
            Err(denial) => {
                assert_eq!(denial.reason.code, ReasonCode::BudgetExhausted);
                None
            }
        }
    }

    #[test]
    fn an_action_reserves_what_it_may_use_or_is_denied() {
        for (duty, dimension, limit, used, expected) in [
            (Duty::Commit, Calls, 3, 2, Some(1)),
            (Duty::Commit, Calls, 3, 3, None),
            (Duty::Commit, Calls, 0, 0, None),
            (Duty::Commit, SumAmount, 10_000, 6_000, Some(4_000)),
            (Duty::Commit, SumAmount, 10_000, 6_001, None),
            (Duty::Commit, BytesSent, 8, 0, Some(8)),
            (Duty::Commit, BytesSent, 8, 1, None),
            (Duty::Commit, Contacts, 3, 0, Some(3)),
            (Duty::Commit, Contacts, 2, 0, None),
            // The ledger adds those that are new.
            (Duty::Commit, Counterparties, 2, 0, Some(0)),
            (Duty::Commit, Counterparties, 2, 1, None),
            (Duty::Commit, Failures, 20, 19, Some(0)),
            (Duty::Commit, Failures, 20, 20, None),
            (Duty::Commit, Compensations, 1, 1, Some(0)),
            (Duty::Compensate, Compensations, 1, 0, Some(1)),
            (Duty::Compensate, Compensations, 1, 1, None),
            // A read takes the lesser of its most and what is left.
            (Duty::Read, Rows, 500, 0, Some(100)),
            (Duty::Read, Rows, 500, 470, Some(30)),
            (Duty::Read, Rows, 500, 500, None),
            (Duty::Read, BytesRead, 5_000, 4_000, Some(1_000)),
            (Duty::Read, ComputeS, 60_000, 57_000, Some(3_000)),
            // A write is never cut short, and goes ahead with no room for its result.
            (Duty::Commit, ComputeS, 60_000, 50_000, Some(10_000)),
            (Duty::Commit, ComputeS, 60_000, 57_000, None),
            (Duty::Commit, Rows, 500, 500, Some(0)),
        ] {
            let action = action(duty, dimension, limit);
            let reserved = reserved(&action, &having_used(&action, used), AdmissionPhase::Run);
            assert_eq!(reserved, expected, "{duty}, {used} of {limit} {dimension}");
        }
    }

    #[test]
    fn time_is_said_to_help_only_if_the_call_alone_is_within_a_shared_budget() {
        for (limit, frees_up) in [(4_000, true), (3_999, false)] {
            let action = action(Duty::Commit, SumAmount, limit);
            let message = action.admit(&having_used(&action, 1), AdmissionPhase::Run).unwrap_err().reason.message;
            assert_eq!(message.contains("frees up with time"), frees_up, "{message}");
            assert!(!message.contains("Do less"), "no argument sets its cost: {message}");
        }
    }

    #[test]
    fn a_waiting_action_must_fit_and_reserves_only_its_place() {
        for (dimension, limit, used, expected) in [
            (Pending, 3, 2, Some(1)),
            (Pending, 3, 3, None),
            (SumAmount, 4_000, 0, Some(0)),
            (SumAmount, 3_999, 0, None),
        ] {
            let action = action(Duty::Commit, dimension, limit);
            let reserved = reserved(&action, &having_used(&action, used), AdmissionPhase::Wait);
            assert_eq!(reserved, expected, "{used} of {limit} {dimension}");
        }
    }

    #[test]
    fn money_is_never_converted_and_zero_allows_nothing() {
        for (cost, limit, expected) in [("1 EUR", 10_000, None), ("0 GBP", 0, None), ("0 GBP", 1, Some(0))] {
            let mut action = action(Duty::Commit, SumAmount, limit);
            action.summary.cost = Some(cost.parse().unwrap());
            assert_eq!(reserved(&action, &LedgerState::default(), AdmissionPhase::Run), expected, "{cost} of {limit}");
        }
    }

    #[test]
    fn a_failed_action_may_be_tried_once_more_unless_a_budget_says_otherwise() {
        for (has_default_retries, failed_attempts, expected) in
            [(true, 0, Some(0)), (true, 1, Some(1)), (true, 2, None), (false, 2, Some(1))]
        {
            let action = Action { has_default_retries, ..action(Duty::Commit, Retries, 5) };
            let ledger = LedgerState { failed_attempts, ..LedgerState::default() };
            assert_eq!(reserved(&action, &ledger, AdmissionPhase::Run), expected, "{failed_attempts} failed");
        }
    }
}
