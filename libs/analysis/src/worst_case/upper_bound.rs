//! An upper bound that remembers which rules set it.

use std::collections::BTreeSet;

/// The most that something can be, and the rules that make it so.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UpperBound {
    /// `None` if nothing bounds it.
    pub amount: Option<i64>,
    /// The places of the rules and budgets that the amount follows from.
    pub set_by: BTreeSet<String>,
}

impl UpperBound {
    pub(super) const UNBOUNDED: Self = Self { amount: None, set_by: BTreeSet::new() };
    pub(super) const ZERO: Self = Self::constant(0);

    pub(super) const fn constant(amount: i64) -> Self {
        Self { amount: Some(amount), set_by: BTreeSet::new() }
    }

    pub(super) fn from_rule(amount: Option<i64>, rule: impl ToString) -> Self {
        amount.map_or(Self::UNBOUNDED, |amount| Self { amount: Some(amount.max(0)), set_by: [rule.to_string()].into() })
    }

    /// Whether it cannot happen at all.
    pub fn is_zero(&self) -> bool {
        self.amount == Some(0)
    }

    /// Of two that are equal, this one.
    pub(super) fn min(self, other: Self) -> Self {
        if other.rank() < self.rank() { other } else { self }
    }

    pub(super) fn max(self, other: Self) -> Self {
        if other.rank() > self.rank() { other } else { self }
    }

    pub(super) fn least(all: impl IntoIterator<Item = Self>) -> Self {
        all.into_iter().fold(Self::UNBOUNDED, Self::min)
    }

    pub(super) fn sum(all: impl IntoIterator<Item = Self>) -> Self {
        all.into_iter().fold(Self::ZERO, |sum, more| sum.combined(more, i64::checked_add))
    }

    pub(super) fn times(self, other: Self) -> Self {
        match (self.is_zero(), other.is_zero()) {
            (true, _) => self,
            (_, true) => other,
            _ => self.combined(other, i64::checked_mul),
        }
    }

    pub(super) fn map(self, change: impl FnOnce(i64) -> i64) -> Self {
        Self { amount: self.amount.map(change), ..self }
    }

    fn combined(mut self, other: Self, combine: fn(i64, i64) -> Option<i64>) -> Self {
        self.set_by.extend(other.set_by);
        let amount = self.amount.zip(other.amount).and_then(|(left, right)| combine(left, right));
        amount.map_or(Self::UNBOUNDED, |amount| Self { amount: Some(amount), ..self })
    }

    fn rank(&self) -> i128 {
        self.amount.map_or(i128::MAX, i128::from)
    }
}
