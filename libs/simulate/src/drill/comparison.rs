//! Finds a value that meets some comparisons and fails others.
//!
//! It only guesses. The real services judge each guess, so a wrong one can keep the drill from a bound, and no more.

use std::cmp::Ordering;

use remit_contract::language::condition::ComparisonOperator;
use remit_contract::language::value::Value;
use remit_types::json::Json;
use remit_types::time::{Period, Timestamp};
use rust_decimal::Decimal;

const DATE_CHARS: usize = "2027-03-09".len();

/// What a condition says of one of its sides.
pub(super) struct Comparison {
    /// `VALUE operator other`. `None` says that the value is a list that holds `other`.
    pub(super) operator: Option<ComparisonOperator>,
    pub(super) other: Json,
}

/// The value that meets most of `needed`, and then can be compared in most of `avoided`, and then fails most of those.
pub(super) fn best_value(needed: &[Comparison], avoided: &[Comparison]) -> Option<Json> {
    let count = |comparisons: &[Comparison], value: &Json, answer: Option<bool>| {
        comparisons.iter().filter(|comparison| comparison.holds_for(value) == answer).count()
    };
    // The first of equals wins.
    needed.iter().chain(avoided).flat_map(Comparison::candidates).min_by_key(|value| {
        let unmet = needed.len() - count(needed, value, Some(true));
        (unmet, count(avoided, value, None), count(avoided, value, Some(true)))
    })
}

impl Comparison {
    /// `None` if the two cannot be compared.
    pub(super) fn holds_for(&self, value: &Json) -> Option<bool> {
        let is_among = |item: &Json, list: &Json| match list {
            Json::Array(items) => Some(items.iter().any(|other| is_equal(item, other))),
            _ => None,
        };
        match self.operator {
            None => is_among(&self.other, value),
            Some(ComparisonOperator::In) => is_among(value, &self.other),
            Some(ComparisonOperator::Equal) => Some(is_equal(value, &self.other)),
            Some(ComparisonOperator::NotEqual) => Some(!is_equal(value, &self.other)),
            Some(ComparisonOperator::Less) => order(value, &self.other).map(Ordering::is_lt),
            Some(ComparisonOperator::AtMost) => order(value, &self.other).map(Ordering::is_le),
            Some(ComparisonOperator::Greater) => order(value, &self.other).map(Ordering::is_gt),
            Some(ComparisonOperator::AtLeast) => order(value, &self.other).map(Ordering::is_ge),
        }
    }

    /// Values on each side of it.
    pub(super) fn candidates(&self) -> Vec<Json> {
        let items = Vec::from_iter(Value::Untyped(self.other.clone()).items().iter().map(Value::to_json));
        match self.operator {
            None => vec![Json::Array(items), Json::Array(Vec::new())],
            Some(ComparisonOperator::In) => {
                let outside = Vec::from_iter(items.iter().flat_map(neighbours));
                [items, outside, vec![Json::from("something else")]].concat()
            }
            Some(_) => [vec![self.other.clone()], neighbours(&self.other)].concat(),
        }
    }
}

/// Other values of the same type. Where it has an order, one above and one below.
fn neighbours(value: &Json) -> Vec<Json> {
    let text = value.to_plain_text();
    if let Ok(truth) = text.parse::<bool>() {
        return vec![Json::Bool(!truth)];
    }
    if let Some((amount, currency)) = Value::Untyped(value.clone()).amount() {
        let unit = currency.map(|currency| format!(" {currency}")).unwrap_or_default();
        let moved = [amount.checked_add(Decimal::ONE), amount.checked_sub(Decimal::ONE)];
        return moved.into_iter().flatten().map(|amount| Json::String(format!("{amount}{unit}"))).collect();
    }
    if let Some(instant) = instant_of(value) {
        let length = if text.len() == DATE_CHARS { DATE_CHARS } else { usize::MAX };
        let moved = [instant + Period::days(1), instant - Period::days(1)];
        return moved.map(|instant| Json::String(instant.to_string().chars().take(length).collect())).into();
    }
    // An address stays an address, and a URL or a path stays one too.
    vec![Json::String(if text.contains('@') { format!("other-{text}") } else { format!("{text}-other") })]
}

fn is_equal(left: &Json, right: &Json) -> bool {
    order(left, right).map_or_else(|| left.to_plain_text() == right.to_plain_text(), Ordering::is_eq)
}

fn order(left: &Json, right: &Json) -> Option<Ordering> {
    let amount = |json: &Json| Value::Untyped(json.clone()).amount().map(|(amount, _)| amount);
    match (amount(left), amount(right)) {
        (Some(left), Some(right)) => Some(left.cmp(&right)),
        _ => Some(instant_of(left)?.cmp(&instant_of(right)?)),
    }
}

/// A date is its midnight.
fn instant_of(value: &Json) -> Option<Timestamp> {
    let text = value.as_text()?;
    text.parse().or_else(|_| format!("{text}T00:00:00Z").parse()).ok()
}
