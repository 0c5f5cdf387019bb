//! One limit of one budget, the counter behind it, and what the ledger says of such counters.

use std::collections::{BTreeMap, BTreeSet};

use remit_types::budget_reading::BudgetReading;
use remit_types::digest::Digest;
use remit_types::money::{Currency, Money};
use remit_types::names::BudgetName;
use remit_types::time::Period;
use serde::{Deserialize, Serialize};

use crate::terms::allowance::Dimension;

/// Starts the `place` of every limit of a shared budget, as in `budgets.refunds.calls`.
pub(super) const SHARED_PLACE_PREFIX: &str = "budgets.";

/// The name of one counter in the ledger.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CounterKey(pub String);

/// One dimension of one budget: a counter in the ledger, and the most that it may reach.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BudgetLimit {
    /// The counter that holds its use.
    pub counter: CounterKey,
    /// Where a bundle sets it, such as `refund_charge.budget.calls`.
    pub place: String,
    /// What it counts.
    pub dimension: Dimension,
    /// Set for `sum_amount` only.
    pub currency: Option<Currency>,
    /// In the dimension's own unit. `None` if use is only counted.
    pub limit: Option<i64>,
    /// How long a use counts. `None` is for good, as in a task's own budgets.
    pub window: Option<Period>,
}

/// What the ledger says of some counters, now.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct BudgetUsage {
    /// The total of each counter. One that is absent is at zero.
    pub used: BTreeMap<CounterKey, i64>,
    /// Of the members asked about, those that are already counted.
    pub counted: BTreeSet<(CounterKey, Digest)>,
}

impl BudgetLimit {
    /// Whether there is a most that its counter may reach.
    pub fn is_limited(&self) -> bool {
        self.limit.is_some()
    }

    /// The shared budget that it is a limit of. `None` if it is a task's own.
    ///
    /// The name is read from `place` because a stored reservation has it nowhere else: the counter's key is a digest.
    pub fn shared_budget(&self) -> Option<BudgetName> {
        // A tool or profile may itself be named `budgets`, but only a shared budget has a window.
        self.window?;
        let (name, _dimension) = self.place.strip_prefix(SHARED_PLACE_PREFIX)?.rsplit_once('.')?;
        name.parse().ok()
    }

    /// `None` if it has no limit.
    pub fn reading(&self, usage: &BudgetUsage) -> Option<BudgetReading> {
        Some(BudgetReading {
            budget: self.place.clone(),
            used: self.format_amount(usage.used_of(self)),
            left: self.format_amount(usage.left_of(self)?),
        })
    }

    /// Reads an amount as users write it. `None` if it is not in this limit's unit.
    pub fn parse(&self, text: &str) -> Option<i64> {
        match self.currency {
            Some(own) => text.parse().ok().filter(|money: &Money| money.currency() == own).map(Money::minor_units),
            None => self.dimension.parse_count(text),
        }
    }

    /// Writes an amount in this limit's unit, as users do.
    pub fn format_amount(&self, amount: i64) -> String {
        self.dimension.format_amount(amount, self.currency)
    }
}

impl BudgetUsage {
    /// How much of `limit` is spent or reserved.
    pub fn used_of(&self, limit: &BudgetLimit) -> i64 {
        self.used.get(&limit.counter).copied().unwrap_or(0)
    }

    /// How much of `limit` remains, which is never negative. `None` if use is only counted.
    pub fn left_of(&self, limit: &BudgetLimit) -> Option<i64> {
        Some(limit.limit?.saturating_sub(self.used_of(limit)).max(0))
    }
}
