//! `A OP B`: the only expression in the language.

use std::cmp::Ordering;
use std::fmt;

use remit_types::json::Json;
use remit_types::money::Money;
use serde::{Deserialize, Serialize};

use super::compare::{is_equal, order};
use super::day::possible_days;
use super::reference::{Reference, Root};
use super::value::Value;

/// A comparison of two operands, as written under `where` or an approval's `when`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Condition {
    /// The operand before the operator.
    pub left: Operand,
    /// How the two sides are compared.
    pub operator: ComparisonOperator,
    /// The operand after the operator.
    pub right: Operand,
}

/// One side of a condition, or a bound in a rule or budget.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operand {
    /// A value that is found when the condition is evaluated.
    Reference(Reference),
    /// A constant. It is read in the type of whatever it is compared with.
    Literal(Json),
    /// A constant amount with its currency, such as `600 GBP`.
    Money(Money),
}

/// How a [`Condition`] compares its sides. Only numbers, money, dates and instants have an order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "snake_case")]
pub enum ComparisonOperator {
    /// `==`
    #[strum(serialize = "==")]
    Equal,
    /// `!=`. Like `==`, it fails for values that cannot be compared.
    #[strum(serialize = "!=")]
    NotEqual,
    /// `<`
    #[strum(serialize = "<")]
    Less,
    /// `<=`
    #[strum(serialize = "<=")]
    AtMost,
    /// `>`
    #[strum(serialize = ">")]
    Greater,
    /// `>=`
    #[strum(serialize = ">=")]
    AtLeast,
    /// `in`: the left side equals an item of the list on the right.
    #[strum(serialize = "in")]
    In,
}

impl Condition {
    /// Its sides that are references.
    pub fn references(&self) -> impl Iterator<Item = &Reference> {
        [&self.left, &self.right].into_iter().filter_map(Operand::reference)
    }
}

impl Operand {
    /// Its value, unless it is a reference.
    pub fn constant(&self) -> Option<Value> {
        match self {
            Self::Reference(_) => None,
            Self::Literal(json) => Some(Value::Untyped(json.clone())),
            Self::Money(money) => Some(Value::Money(*money)),
        }
    }

    /// The reference, or `None` for a constant.
    pub fn reference(&self) -> Option<&Reference> {
        if let Self::Reference(reference) = self { Some(reference) } else { None }
    }

    pub(crate) fn is_now(&self) -> bool {
        self.reference().is_some_and(|reference| reference.root == Root::Now)
    }
}

impl ComparisonOperator {
    /// With its sides swapped. `in` has no such form.
    pub fn reversed(self) -> Option<Self> {
        Some(match self {
            Self::Less => Self::Greater,
            Self::AtMost => Self::AtLeast,
            Self::Greater => Self::Less,
            Self::AtLeast => Self::AtMost,
            Self::Equal | Self::NotEqual => self,
            Self::In => return None,
        })
    }

    pub(crate) fn holds(self, left: &Value, right: &Value) -> Option<bool> {
        // Nothing says in which zone an instant is held against a day, so the answer must be the same in all of them.
        if let Some(days) = possible_days(left, right) {
            return unanimous(days.iter().map(|day| self.holds(day, right)));
        }
        if let Some(days) = possible_days(right, left) {
            return unanimous(days.iter().map(|day| self.holds(left, day)));
        }
        match self {
            Self::Equal => is_equal(left, right),
            Self::NotEqual => is_equal(left, right).map(|equal| !equal),
            Self::Less => order(left, right).map(Ordering::is_lt),
            Self::AtMost => order(left, right).map(Ordering::is_le),
            Self::Greater => order(left, right).map(Ordering::is_gt),
            Self::AtLeast => order(left, right).map(Ordering::is_ge),
            Self::In => {
                let matches: Vec<_> = right.as_list()?.iter().map(|item| is_equal(left, item)).collect();
                // An item that cannot be compared might be the one, so it rules out a firm "no".
                if matches.contains(&Some(true)) {
                    Some(true)
                } else if matches.contains(&None) {
                    None
                } else {
                    Some(false)
                }
            }
        }
    }
}

/// The answer that all give. `None` if they differ, or if any has none.
fn unanimous(mut answers: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let first = answers.next()??;
    answers.all(|answer| answer == Some(first)).then_some(first)
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.left, self.operator, self.right)
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reference(reference) => reference.fmt(f),
            Self::Literal(json) => json.fmt(f),
            Self::Money(money) => money.fmt(f),
        }
    }
}
