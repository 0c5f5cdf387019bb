//! The third step: whether an action is new, and whether it fits every budget.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::ledger_keys::{gauges_of, members_of};
use super::{Action, RefusedAction};
use crate::budget::{Charge, Dimension, Gauge, Usage};
use crate::limits::{self, defaults};
use crate::{Denial, Digest, Duty, Fallback, Json, Period, ReasonCode, Room, Shape};

/// What the ledger says of an action's identity and budgets.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Standing {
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
    pub usage: Usage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// To wait for approval, which reserves nothing but a place among the `pending`.
    Wait,
    Run,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Admission {
    pub charges: Vec<Charge>,
    pub room: Room,
}

/// What an action asks of one gauge.
enum Demand {
    Exactly(i64),
    /// Nothing now, but only while something is left.
    Headroom,
    /// Nothing now, and nothing need be left.
    Tally,
    Distinct(BTreeSet<Digest>),
}

impl Action {
    pub fn admit(&self, standing: &Standing, phase: Phase) -> Result<Admission, Denial> {
        self.require_new(standing)?;
        self.require_keepable()?;
        let gauges = gauges_of(&self.accounts, self.summary.cost);
        let usage = &standing.usage;
        let mut room = self.room(&gauges, usage);
        if self.ruling.is_cached() {
            let Fallback { fields, rows, bytes, .. } = self.fallback.as_ref().ok_or_else(Denial::state_changed)?;
            (room.fields, room.rows, room.bytes) =
                (&room.fields & fields, room.rows.min(*rows), room.bytes.min(*bytes));
        }
        let mut charges = Vec::new();
        for gauge in gauges {
            let Some(demand) = self.demand(gauge.dimension, standing, &room, phase) else { continue };
            let is_new = |member: &&Digest| !usage.counted.contains(&(gauge.meter.clone(), **member));
            let (needed, charge) = match demand {
                Demand::Exactly(amount) => (amount, Charge::of(gauge, amount)),
                Demand::Headroom => (1, Charge::of(gauge, 0)),
                Demand::Tally => (0, Charge::of(gauge, 0)),
                Demand::Distinct(members) => {
                    (count(members.iter().filter(is_new).count()), Charge { members, ..Charge::of(gauge, 0) })
                }
            };
            // A limit of zero allows nothing, not even a call that costs nothing.
            let closed = charge.gauge.limit == Some(0) && charge.gauge.dimension == Dimension::SumAmount;
            if closed || usage.left(&charge.gauge).is_some_and(|left| needed > left) {
                return Err(exhausted(&charge.gauge, needed, usage));
            }
            charges.push(charge);
        }
        charges.retain(|charge| phase == Phase::Run || charge.gauge.dimension == Dimension::Pending);
        Ok(Admission { charges, room })
    }

    fn require_new(&self, standing: &Standing) -> Result<(), Denial> {
        let name = &self.tool.name;
        if standing.identity_refused {
            return Err(Denial::approval_refused());
        }
        if standing.identity_taken {
            let message = "This action has already been done or asked for, with other arguments or in another task. \
                           It happens only once, so do not try it again.";
            return Err(Denial::new(ReasonCode::DuplicateAction, format!("{name}.once_per"), message));
        }
        if standing.already_followed {
            let message = "The earlier action has already been committed or compensated. That happens only once.";
            return Err(Denial::new(ReasonCode::DuplicateAction, format!("{name}.follows"), message));
        }
        if self.has_default_retries && standing.failed_attempts > defaults::RETRIES_PER_ACTION {
            let message = "This action has failed too often to be tried again in this task. Report the failure.";
            let denial = Denial::new(ReasonCode::BudgetExhausted, format!("{name}.budget.retries"), message);
            return Err(Denial { is_after_failures: true, ..denial });
        }
        Ok(())
    }

    /// A receipt keeps all that a vote signs, so nobody is asked to sign more than it can keep.
    fn require_keepable(&self) -> Result<(), Denial> {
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
        let values = [("bytes".to_owned(), Json::from(count(bytes)))].into();
        Err(Denial::new(ReasonCode::RuleFailed, &place, message).explained(place, rule, values))
    }

    /// The lesser of the tool's most and what is left. A write gets its whole timeout: cutting one short would
    /// leave its outcome unknown.
    fn room(&self, gauges: &[Gauge], usage: &Usage) -> Room {
        let most = |dimension: Dimension, own: i64| {
            gauges.iter().filter(|it| it.dimension == dimension).filter_map(|it| usage.left(it)).fold(own, i64::min)
        };
        let (returns, timeout) = (&self.tool.returns, self.tool.timeout);
        let rows = match (&returns.shape, self.tool.duty) {
            (Shape::Rows { max_rows, .. }, _) => *max_rows,
            (_, duty) => (duty == Duty::Read).into(),
        };
        Room {
            fields: self.fields.clone(),
            is_narrowed: self.ruling.is_cached(),
            rows: most(Dimension::Rows, rows),
            bytes: most(Dimension::BytesRead, returns.max_bytes),
            time: match self.tool.duty {
                Duty::Read => Period::from_millis(most(Dimension::ComputeS, timeout.millis())),
                _ => timeout,
            },
        }
    }

    /// `None` where the dimension has nothing to do with this action.
    fn demand(&self, dimension: Dimension, standing: &Standing, room: &Room, phase: Phase) -> Option<Demand> {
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
            Dimension::BytesSent => if_any(self.draft().map_or(i64::MAX, |request| count(request.size_bytes()))),
            Dimension::Contacts => if_any(count(self.recipients.len())),
            Dimension::Counterparties | Dimension::Objects => {
                Some(Demand::Distinct(members_of(dimension, &self.recipients, &self.objects)))
            }
            Dimension::Pending => if_any((phase == Phase::Wait).into()),
            Dimension::Retries => if_any((standing.failed_attempts > 0).into()),
            Dimension::Compensations => if_any((self.tool.duty == Duty::Compensate).into()),
            Dimension::Denials | Dimension::Failures => Some(Demand::Headroom),
            Dimension::Commits => Some(Demand::Tally),
        }
    }
}

pub(super) fn count(length: usize) -> i64 {
    length.try_into().unwrap_or(i64::MAX)
}

pub(super) fn exhausted(gauge: &Gauge, needed: i64, usage: &Usage) -> Denial {
    let next = match (gauge.dimension, gauge.window) {
        (Dimension::Pending, _) => "Wait until an earlier action has been approved or refused.",
        (_, Some(_)) => {
            "It is shared with other tasks and frees up with time. Do less, or report that the limit is reached."
        }
        _ => "Do less, or report that the limit is reached.",
    };
    let message = format!("This call does not fit in what is left of the `{}` budget. {next}", gauge.dimension);
    let amounts = [("limit", gauge.limit.unwrap_or_default()), ("used", usage.of(gauge)), ("needed", needed)];
    let values = amounts.map(|(name, amount)| (name.to_owned(), Json::String(gauge.show(amount)))).into();
    let denial = Denial::new(ReasonCode::BudgetExhausted, &gauge.place, message);
    let is_after_failures = matches!(gauge.dimension, Dimension::Failures | Dimension::Retries);
    Denial { is_after_failures, ..denial.explained(&gauge.place, "used + needed <= limit", values) }
}
