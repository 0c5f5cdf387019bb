//! What an action reserves of a limit, and how much of that stays spent once it has settled.

use std::collections::BTreeSet;

use remit_types::digest::Digest;
use remit_types::outcome::State;
use remit_types::time::Period;
use serde::{Deserialize, Serialize};

use super::limit::BudgetLimit;
use crate::terms::allowance::Dimension;

/// What one action adds to one counter.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Charge {
    /// The limit that it counts against.
    pub gauge: BudgetLimit,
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
    pub fn of(gauge: BudgetLimit, amount: i64) -> Self {
        Self { gauge, amount, members: BTreeSet::new() }
    }

    /// What stays spent, of this reservation, once its action has settled in `state`.
    pub fn settled(&self, state: State, spent: ActualUsage) -> Self {
        use Dimension::*;
        let amount = match self.gauge.dimension {
            Rows => spent.rows.min(self.amount),
            BytesRead => spent.bytes_read.min(self.amount),
            ComputeS => spent.time.millis().min(self.amount),
            Failures => state.is_failure().into(),
            Commits => (state == State::Committed).into(),
            Retries => self.amount,
            BytesSent if spent.exposure >= Exposure::System => self.amount,
            Contacts | Counterparties if spent.exposure == Exposure::Recipients => return self.clone(),
            _ if state.had_effect() => return self.clone(),
            _ => 0,
        };
        Self::of(self.gauge.clone(), amount)
    }
}
