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
use crate::terms::allowance::Dimension;
use crate::terms::profile::Fallback;
use crate::terms::tool::{Duty, ResultShape};

/// What the ledger says of an action's once key and budgets.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LedgerState {
    /// Another action holds this identity: anywhere once it is reserved, and in its own task while it waits.
    pub identity_taken: bool,
    /// Another action follows the one that this would.
    pub already_followed: bool,
    /// An approver refused an action with this identity in this task tree.
    pub identity_refused: bool,
    /// Those of any task that had this identity, or this tool and one of these objects. The latest comes first.
    #[serde(default)]
    pub refusals: Vec<RefusedAction>,
    /// How often this task tree has tried this identity in vain since it last had an effect.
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
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Admission {
    /// What the ledger must add to its counters.
    pub charges: Vec<Charge>,
    /// How much the call may return, given what is left.
    pub room: ResultLimits,
}

/// What an action asks of one limit.
enum Demand {
    Exactly(i64),
    /// Nothing now, but only while something is left.
    Headroom,
    /// Nothing now, and nothing need be left.
    CountOnly,
    Distinct(BTreeSet<Digest>),
}

impl Action {
    /// Checks that the action is new and fits every budget, and works out what to reserve.
    pub fn admit(&self, ledger: &LedgerState, phase: AdmissionPhase) -> Result<Admission, Denial> {
        self.require_new(ledger)?;
        self.require_signable_size()?;
        let limits = limits_of(&self.budgets, self.summary.cost);
        let usage = &ledger.usage;
        let mut room = self.result_limits(&limits, usage);
        if self.policy_decision.is_cached() {
            let Fallback { fields, rows, bytes, .. } = self.fallback.as_ref().ok_or_else(Denial::state_changed)?;
            (room.fields, room.rows, room.bytes) =
                (&room.fields & fields, room.rows.min(*rows), room.bytes.min(*bytes));
        }
        let mut charges = Vec::new();
        for limit in limits {
            let Some(demand) = self.demand(limit.dimension, ledger, &room, phase) else { continue };
            let is_new = |member: &&Digest| !usage.counted.contains(&(limit.meter.clone(), **member));
            let (needed, charge) = match demand {
                Demand::Exactly(amount) => (amount, Charge::of(limit, amount)),
                Demand::Headroom => (1, Charge::of(limit, 0)),
                Demand::CountOnly => (0, Charge::of(limit, 0)),
                Demand::Distinct(members) => (
                    saturating_count(members.iter().filter(is_new).count()),
                    Charge { members, ..Charge::of(limit, 0) },
                ),
            };
            // A limit of zero allows nothing, not even a call that costs nothing.
            let closed = charge.gauge.limit == Some(0) && charge.gauge.dimension == Dimension::SumAmount;
            if closed || usage.left_of(&charge.gauge).is_some_and(|left| needed > left) {
                return Err(budget_exhausted(&charge.gauge, needed, usage));
            }
            charges.push(charge);
        }
        charges.retain(|charge| phase == AdmissionPhase::Run || charge.gauge.dimension == Dimension::Pending);
        Ok(Admission { charges, room })
    }

    fn require_new(&self, ledger: &LedgerState) -> Result<(), Denial> {
        let name = &self.tool.name;
        if ledger.identity_refused {
            return Err(Denial::approval_refused());
        }
        if ledger.identity_taken {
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
        let rows = match (&returns.shape, self.tool.duty) {
            (ResultShape::Rows { max_rows, .. }, _) => *max_rows,
            (_, duty) => (duty == Duty::Read).into(),
        };
        ResultLimits {
            fields: self.fields.clone(),
            is_narrowed: self.policy_decision.is_cached(),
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
        room: &ResultLimits,
        phase: AdmissionPhase,
    ) -> Option<Demand> {
        let if_any = |amount: i64| (amount > 0).then_some(Demand::Exactly(amount));
        // A read with no room left is denied. A write goes ahead, and its result is cut.
        let cut_to = |amount: i64| {
            if amount == 0 && self.tool.duty == Duty::Read { Some(Demand::Headroom) } else { if_any(amount) }
        };
        match dimension {
            Dimension::Calls | Dimension::Uses => if_any(1),
            Dimension::SumAmount => self.summary.cost.map(|cost| Demand::Exactly(cost.minor_units())),
            Dimension::Rows => cut_to(room.rows),
            Dimension::BytesRead => cut_to(room.bytes),
            Dimension::ComputeS => cut_to(room.time.millis()),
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

pub(super) fn budget_exhausted(limit: &BudgetLimit, needed: i64, usage: &BudgetUsage) -> Denial {
    let next = match (limit.dimension, limit.window) {
        (Dimension::Pending, _) => "Wait until an earlier action has been approved or refused.",
        (_, Some(_)) => {
            "It is shared with other tasks and frees up with time. Do less, or report that the limit is reached."
        }
        _ => "Do less, or report that the limit is reached.",
    };
    let message = format!("This call does not fit in what is left of the `{}` budget. {next}", limit.dimension);
    let amounts = [("limit", limit.limit.unwrap_or_default()), ("used", usage.used_of(limit)), ("needed", needed)];
    let values = amounts.map(|(name, amount)| (name.to_owned(), Json::String(limit.format_amount(amount)))).into();
    let denial = Denial::new(ReasonCode::BudgetExhausted, &limit.place, message);
    let is_after_failures = matches!(limit.dimension, Dimension::Failures | Dimension::Retries);
    Denial { is_after_failures, ..denial.with_explanation(&limit.place, "used + needed <= limit", values) }
}
