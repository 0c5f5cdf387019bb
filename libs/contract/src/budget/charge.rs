//! What an action reserves of a limit, and how much of that stays spent once it has settled.

use std::collections::BTreeSet;

use remit_types::digest::Digest;
use remit_types::outcome::State;
use remit_types::time::Period;
use serde::{Deserialize, Serialize};

use super::limit::BudgetLimit;
use crate::terms::allowance::Dimension;

/// What one action adds to one counter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Charge {
    /// The limit that it counts against.
    pub budget_limit: BudgetLimit,
    /// In the dimension's own unit.
    pub amount: i64,
    /// In a dimension that counts distinct things, the things. The ledger works out how many are new.
    pub members: BTreeSet<Digest>,
}

/// What a call turned out to use.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct ActualUsage {
    /// Rows returned to the agent.
    pub rows: i64,
    /// Bytes returned to the agent.
    pub bytes_read: i64,
    /// How long the system took.
    pub time: Period,
    /// How far the request's data may have gone.
    pub exposure: Exposure,
}

/// How far a request's data may have gone, though it had no effect.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exposure {
    /// It never left Remit.
    #[default]
    Unsent,
    /// The system has seen it.
    System,
    /// A read reaches whoever it names, whatever they then answer.
    Recipients,
}

impl ActualUsage {
    /// What two calls for one action used together.
    pub fn plus(self, other: Self) -> Self {
        Self {
            rows: self.rows + other.rows,
            bytes_read: self.bytes_read + other.bytes_read,
            time: Period::from_millis(self.time.millis() + other.time.millis()),
            exposure: self.exposure.max(other.exposure),
        }
    }
}

impl Charge {
    /// A charge of an amount, with no distinct things.
    pub fn of(budget_limit: BudgetLimit, amount: i64) -> Self {
        Self { budget_limit, amount, members: BTreeSet::new() }
    }

    /// What stays spent, of this reservation, once its action has settled in `state`.
    pub fn settled(&self, state: State, actual: ActualUsage) -> Self {
        let with_amount = |amount| Self::of(self.budget_limit.clone(), amount);
        let kept_if = |is_kept| if is_kept { self.clone() } else { with_amount(0) };
        match self.budget_limit.dimension {
            // The most was reserved, and what was not used is given back.
            Dimension::Rows => with_amount(actual.rows.min(self.amount)),
            Dimension::BytesRead => with_amount(actual.bytes_read.min(self.amount)),
            Dimension::ComputeS => with_amount(actual.time.millis().min(self.amount)),

            // Nothing was reserved, since these count outcomes.
            Dimension::Failures => with_amount(state.is_failure().into()),
            Dimension::Commits => with_amount((state == State::Committed).into()),

            // An attempt was made, however it ended.
            Dimension::Retries => with_amount(self.amount),

            // Data that has left cannot be taken back, even if the call then failed.
            Dimension::BytesSent => kept_if(state.had_effect() || actual.exposure >= Exposure::System),
            Dimension::Contacts | Dimension::Counterparties => {
                kept_if(state.had_effect() || actual.exposure == Exposure::Recipients)
            }

            Dimension::Calls
            | Dimension::SumAmount
            | Dimension::Objects
            | Dimension::Pending
            | Dimension::Denials
            | Dimension::Compensations
            | Dimension::Uses => kept_if(state.had_effect()),
        }
    }

    /// What stays spent once its system has asked Remit to slow down. That is no failure and no attempt, but the
    /// request has left all the same.
    pub fn slowed_down(&self, actual: ActualUsage) -> Self {
        match self.budget_limit.dimension {
            Dimension::Failures | Dimension::Retries => Self::of(self.budget_limit.clone(), 0),
            _ => self.settled(State::FailedBeforeEffect, actual),
        }
    }
}

#[cfg(test)]
mod tests {
    use remit_types::outcome::State::{Committed, FailedBeforeEffect, Partial, Rejected};

    use super::Exposure::{Recipients, System, Unsent};
    use super::*;
    use crate::budget::limit::CounterKey;
    use crate::terms::allowance::Dimension::*;

    fn reserved(dimension: Dimension, amount: i64) -> Charge {
        let limit = BudgetLimit {
            counter: CounterKey("counter".to_owned()),
            place: format!("budget.{dimension}"),
            dimension,
            currency: None,
            limit: Some(1_000_000),
            window: None,
        };
        Charge::of(limit, amount)
    }

    #[test]
    fn what_stays_spent_depends_on_the_outcome_and_on_how_far_the_request_went() {
        for (dimension, amount, state, exposure, expected) in [
            (Calls, 1, Committed, System, 1),
            (Calls, 1, Partial, System, 1),
            (Calls, 1, Rejected, System, 0),
            (Calls, 1, FailedBeforeEffect, Unsent, 0),
            (SumAmount, 4_000, Committed, System, 4_000),
            (SumAmount, 4_000, Partial, System, 4_000),
            (SumAmount, 4_000, Rejected, System, 0),
            (SumAmount, 4_000, FailedBeforeEffect, Unsent, 0),
            (BytesSent, 300, Committed, System, 300),
            (BytesSent, 300, Rejected, System, 300),
            (BytesSent, 300, FailedBeforeEffect, Recipients, 300),
            (BytesSent, 300, FailedBeforeEffect, Unsent, 0),
            (Contacts, 2, Committed, System, 2),
            (Contacts, 2, Rejected, System, 0),
            (Contacts, 2, FailedBeforeEffect, Recipients, 2),
            (Failures, 0, Committed, System, 0),
            (Failures, 0, Partial, System, 0),
            (Failures, 0, Rejected, System, 1),
            (Failures, 0, FailedBeforeEffect, Unsent, 1),
            (Retries, 1, Committed, System, 1),
            (Retries, 1, FailedBeforeEffect, Unsent, 1),
            (Compensations, 1, Committed, System, 1),
            (Compensations, 1, Rejected, System, 0),
            (Commits, 0, Committed, System, 1),
            (Commits, 0, Partial, System, 0),
            (Uses, 1, Partial, System, 1),
            (Uses, 1, Rejected, System, 0),
        ] {
            let settled =
                reserved(dimension, amount).settled(state, ActualUsage { exposure, ..ActualUsage::default() });
            assert_eq!(settled.amount, expected, "{dimension}, {state}, {exposure:?}");
        }
    }

    #[test]
    fn being_told_to_slow_down_costs_only_what_has_left() {
        for (dimension, amount, exposure, expected) in [
            (Calls, 1, System, 0),
            (Uses, 1, System, 0),
            (SumAmount, 4_000, System, 0),
            (Failures, 0, System, 0),
            (Retries, 1, System, 0),
            (Contacts, 2, System, 0),
            (Contacts, 2, Recipients, 2),
            (BytesSent, 300, System, 300),
        ] {
            let spent = reserved(dimension, amount).slowed_down(ActualUsage { exposure, ..ActualUsage::default() });
            assert_eq!(spent.amount, expected, "{dimension}, {exposure:?}");
        }
    }

    #[test]
    fn a_result_settles_to_what_it_used_and_never_to_more_than_was_reserved() {
        let actual = ActualUsage { rows: 7, bytes_read: 900, time: Period::from_millis(250), exposure: System };
        for (dimension, amount, expected) in [
            (Rows, 100, 7),
            (Rows, 5, 5),
            (BytesRead, 4_096, 900),
            (BytesRead, 512, 512),
            (ComputeS, 10_000, 250),
            (ComputeS, 200, 200),
        ] {
            assert_eq!(
                reserved(dimension, amount).settled(Committed, actual).amount,
                expected,
                "{dimension} of {amount}"
            );
        }
    }

    #[test]
    fn distinct_things_stay_counted_only_if_they_were_reached() {
        for (dimension, state, exposure, expected) in [
            (Counterparties, Committed, System, 1),
            (Counterparties, Rejected, System, 0),
            (Counterparties, FailedBeforeEffect, Recipients, 1),
            (Objects, Partial, System, 1),
            (Objects, Rejected, System, 0),
            (Objects, FailedBeforeEffect, Recipients, 0),
        ] {
            let charge = Charge { members: [Digest([1; 32])].into(), ..reserved(dimension, 0) };
            let settled = charge.settled(state, ActualUsage { exposure, ..ActualUsage::default() });
            assert_eq!(settled.members.len(), expected, "{dimension}, {state}, {exposure:?}");
        }
    }
}
