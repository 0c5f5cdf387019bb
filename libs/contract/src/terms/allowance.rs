//! A budget's limits by dimension: as a profile writes them, and as the plain numbers that they become.

use std::collections::BTreeMap;

use remit_types::limits::{self, defaults};
use remit_types::money::{Currency, Money};
use remit_types::number;
use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use crate::language::condition::Operand;
use crate::language::value::Value;

/// Something that a budget can limit, or that the ledger counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Dimension {
    /// Actions.
    Calls,
    /// Money, in minor units. Each currency is counted by itself.
    SumAmount,
    /// Rows returned. A read's single record is one.
    Rows,
    /// Bytes of JSON returned to the agent.
    BytesRead,
    /// Bytes of requests, and of lookups that hold an argument.
    BytesSent,
    /// Recipients, counting repeats.
    Contacts,
    /// Different recipients.
    Counterparties,
    /// Different objects changed.
    Objects,
    /// Time spent waiting for calls. It is written in seconds, and counted in milliseconds.
    ComputeS,
    /// Actions that wait for approval at once.
    Pending,
    /// Denied proposals, other than setbacks.
    Denials,
    /// Actions that were rejected or failed.
    Failures,
    /// Attempts at an action that has failed before.
    Retries,
    /// Actions of `compensate` tools.
    Compensations,
    /// Never limited. `after` reads it.
    Commits,
    /// Never limited, and so never replenished. `until` reads it.
    Uses,
}

/// A budget as a profile writes it. Its references get their values when a task opens.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Budget(pub BTreeMap<Dimension, Vec<DeclaredLimit>>);

/// One limit as a profile writes it. Where a dimension has several, the lowest holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DeclaredLimit {
    /// A constant, or a reference to an input or binding.
    pub value: Operand,
    /// The currency of a `sum_amount` that does not name its own.
    pub currency: Option<Currency>,
}

/// A budget in plain numbers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Allowance {
    counts: BTreeMap<Dimension, i64>,
    /// Minor units. Once money is limited at all, a currency that is not listed is allowed nothing.
    money: Option<BTreeMap<Currency, i64>>,
}

impl Dimension {
    /// The limits of a task whose profile does not set them.
    pub const TASK_DEFAULTS: [(Self, i64); 3] =
        [(Self::Denials, defaults::DENIALS), (Self::Failures, defaults::FAILURES), (Self::Pending, defaults::PENDING)];

    /// An amount in the unit that is metered, as users write it.
    pub fn format_amount(self, amount: i64, currency: Option<Currency>) -> String {
        match (self, currency) {
            (_, Some(currency)) => format!("{} {currency}", Decimal::new(amount, currency.digits())),
            (Self::ComputeS, _) => Decimal::new(amount, 3).normalize().to_string(),
            _ => amount.to_string(),
        }
    }

    /// A whole number as users write it, in the unit that is metered.
    pub(crate) fn parse_count(self, text: &str) -> Option<i64> {
        let count = number::parse_exact(text).filter(|count| count.scale() == 0)?.mantissa();
        let count = i64::try_from(count).ok().filter(|count| (0..=limits::QUANTITY).contains(count))?;
        Some(if self == Self::ComputeS { count * 1_000 } else { count })
    }
}

impl Budget {
    /// The allowance of a budget that has no references.
    pub fn literal(&self) -> Option<Allowance> {
        self.resolve(Operand::constant).ok()
    }

    /// Whether it sets `retries`, so that the default for each action does not apply.
    pub fn limits_retries(&self) -> bool {
        self.0.contains_key(&Dimension::Retries)
    }

    /// Its limits as numbers. The error is the first operand that gives no usable one.
    pub(crate) fn resolve(&self, value_of: impl Fn(&Operand) -> Option<Value>) -> Result<Allowance, &Operand> {
        let mut allowance =
            Allowance { money: self.0.get(&Dimension::SumAmount).map(|_| BTreeMap::new()), ..Allowance::default() };
        for (dimension, limits) in &self.0 {
            for limit in limits {
                let value = value_of(&limit.value).ok_or(&limit.value)?;
                allowance.add(*dimension, &value.canonical_text(), limit.currency).ok_or(&limit.value)?;
            }
        }
        Ok(allowance)
    }
}

impl Allowance {
    /// `None` if the dimension is not limited.
    pub fn limit(&self, dimension: Dimension, currency: Option<Currency>) -> Option<i64> {
        match dimension {
            Dimension::SumAmount => Some(self.money.as_ref()?.get(&currency?).copied().unwrap_or(0)),
            _ => self.counts.get(&dimension).copied(),
        }
    }

    /// The dimensions that it limits, other than money.
    pub fn counted_dimensions(&self) -> impl Iterator<Item = Dimension> {
        self.counts.keys().copied()
    }

    /// The currencies in which it allows an amount.
    pub fn currencies(&self) -> impl Iterator<Item = Currency> {
        self.money.iter().flat_map(|money| money.keys().copied())
    }

    /// What both allow.
    pub fn intersect(mut self, other: &Self) -> Self {
        for (dimension, limit) in &other.counts {
            lower(&mut self.counts, *dimension, *limit);
        }
        self.money = match (self.money, &other.money) {
            (Some(own), Some(other)) => Some(
                own.into_iter()
                    .filter_map(|(currency, limit)| Some((currency, limit.min(*other.get(&currency)?))))
                    .collect(),
            ),
            (own, other) => own.or_else(|| other.clone()),
        };
        self
    }

    pub(crate) fn with_task_defaults(mut self) -> Self {
        for (dimension, limit) in Dimension::TASK_DEFAULTS {
            self.counts.entry(dimension).or_insert(limit);
        }
        self
    }

    fn add(&mut self, dimension: Dimension, text: &str, currency: Option<Currency>) -> Option<()> {
        if dimension == Dimension::SumAmount {
            let money = Money::parse_in(text, currency).ok()?;
            lower(self.money.as_mut()?, money.currency(), money.minor_units());
        } else {
            lower(&mut self.counts, dimension, dimension.parse_count(text)?);
        }
        Some(())
    }
}

fn lower<K: Ord>(limits: &mut BTreeMap<K, i64>, key: K, limit: i64) {
    limits.entry(key).and_modify(|known| *known = limit.min(*known)).or_insert(limit);
}
