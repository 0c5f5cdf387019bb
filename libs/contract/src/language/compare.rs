//! Exact comparison, in the type of the typed side.
//!
//! `None` means that two values cannot be compared. It fails `==` and `!=` alike.

use std::cmp::Ordering;

use remit_types::json::Json;
use remit_types::money::Money;
use remit_types::number;
use rust_decimal::Decimal;

use super::day::{instant_of, written_day};
use super::value::{Value, decimal_of};
use super::value_type::Type;

pub(crate) fn is_equal(left: &Value, right: &Value) -> Option<bool> {
    match (left, right) {
        (Value::Untyped(_), Value::Untyped(_)) if money_of(left).or(money_of(right)).is_some() => {
            order(left, right).map(Ordering::is_eq)
        }
        (Value::Untyped(left), Value::Untyped(right)) => is_equal_untyped(left, right),
        (Value::Untyped(_), _) => is_equal(right, left),
        (Value::List(items), _) => {
            let others = right.as_list()?;
            if items.len() == others.len() { all_equal(items.iter().zip(&others)) } else { Some(false) }
        }
        (Value::Record(fields), Value::Record(others)) => {
            if fields.keys().eq(others.keys()) {
                all_equal(fields.values().zip(others.values()))
            } else {
                Some(false)
            }
        }
        (Value::Record(_), Value::Untyped(Json::Object(others))) => {
            let present = others.iter().filter(|(_, json)| **json != Json::Null);
            is_equal(
                left,
                &Value::Record(present.map(|(name, json)| (name.clone(), Value::Untyped(json.clone()))).collect()),
            )
        }
        // Inputs are ids unless declared otherwise, so text yields to the other side's type.
        (Value::Text(_), Value::Text(_)) => Some(left == right),
        (Value::Text(text), Value::Untyped(json)) => Some(text == json.as_text()?),
        (Value::Text(_), _) => is_equal(right, left),
        (Value::Boolean(_), _) => is_equal_as(&Type::Boolean, left, right),
        (Value::Email(_), _) => is_equal_as(&Type::Email, left, right),
        (Value::Url(_), _) => is_equal_as(&Type::Url { assume_https: true }, left, right),
        (Value::Path(_), _) => is_equal_as(&Type::Path, left, right),
        (Value::Uuid(_), _) => is_equal_as(&Type::Uuid, left, right),
        _ => order(left, right).map(Ordering::is_eq),
    }
}

/// Only numbers, money in one currency, dates and instants have an order.
pub(crate) fn order(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::Money(money), other) => Some(money.amount().cmp(&comparable_amount(*money, other)?)),
        (Value::Date(day), other) => Some(day.cmp(&written_day(other)?)),
        (_, Value::Money(_) | Value::Date(_)) => order(right, left).map(Ordering::reverse),
        _ => order_by(decimal_of, left, right)
            .or_else(|| order_by(instant_of, left, right))
            .or_else(|| order_by(written_day, left, right))
            .or_else(|| order(&Value::Money(money_of(left)?), right))
            .or_else(|| order(left, &Value::Money(money_of(right)?))),
    }
}

fn is_equal_untyped(left: &Json, right: &Json) -> Option<bool> {
    let values = (left.as_text().and_then(number::parse_exact), right.as_text().and_then(number::parse_exact));
    match (left, right, values) {
        (Json::Null, _, _) | (_, Json::Null, _) => None,
        _ if left == right => Some(true),
        // "40.0" and "40.00" are one amount but two ids, and nothing says which is meant.
        (Json::String(_), Json::String(_), (Some(left), Some(right))) if left == right => None,
        (Json::String(_), Json::String(_), _) | (Json::Bool(_), Json::Bool(_), _) => Some(false),
        (_, _, (Some(left), Some(right))) => Some(left == right),
        _ => None,
    }
}

fn is_equal_as(kind: &Type, typed: &Value, other: &Value) -> Option<bool> {
    Some(*typed == kind.parse(&other.to_json(), None).ok()?)
}

fn all_equal<'a>(mut pairs: impl Iterator<Item = (&'a Value, &'a Value)>) -> Option<bool> {
    pairs.try_fold(true, |so_far, (left, right)| Some(is_equal(left, right)? && so_far))
}

fn order_by<T: Ord>(read: fn(&Value) -> Option<T>, left: &Value, right: &Value) -> Option<Ordering> {
    Some(read(left)?.cmp(&read(right)?))
}

/// A bare number is in the currency of `money`. Another currency cannot be compared.
fn comparable_amount(money: Money, other: &Value) -> Option<Decimal> {
    let other = match other {
        Value::Money(other) => *other,
        _ => match decimal_of(other) {
            Some(amount) => return Some(amount),
            None => money_of(other)?,
        },
    };
    (other.currency() == money.currency()).then(|| other.amount())
}

/// Text such as `40.00 GBP`.
fn money_of(value: &Value) -> Option<Money> {
    value.as_text()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(text: &str) -> Value {
        Value::Untyped(Json::parse(text).unwrap())
    }

    fn money(text: &str) -> Value {
        Value::Money(text.parse().unwrap())
    }

    #[test]
    fn a_record_is_read_in_the_type_of_the_typed_side() {
        assert_eq!(is_equal(&money("40 GBP"), &record(r#""40.00""#)), Some(true));
        assert_eq!(order(&record("39.999"), &money("40 GBP")), Some(Ordering::Less));
        assert_eq!(is_equal(&Value::Text("004417".into()), &record("4417")), Some(false));
        assert_eq!(is_equal(&Value::Text("9007199254740993".into()), &record("9007199254740993")), Some(true));
        assert_eq!(is_equal(&record("0"), &record(r#""0.00 USD""#)), Some(true));
        assert_eq!(order(&record(r#""9 USD""#), &record(r#""10.00 USD""#)), Some(Ordering::Less));
        let address = Value::Email("ana@mail.example".parse().unwrap());
        assert_eq!(is_equal(&record(r#""ana@MAIL.example""#), &address), Some(true));
    }

    #[test]
    fn what_is_ambiguous_is_neither_equal_nor_unequal() {
        assert_eq!(is_equal(&money("40 GBP"), &money("40 EUR")), None);
        assert_eq!(order(&money("40 GBP"), &record(r#""900 EUR""#)), None);
        assert_eq!(is_equal(&record("null"), &record("null")), None);
        assert_eq!(is_equal(&record(r#""40.0""#), &record(r#""40.00""#)), None);
        assert_eq!(is_equal(&record(r#""004417""#), &record("4417")), None);
        assert_eq!(order(&record(r#""apple""#), &record(r#""pear""#)), None);
    }
}
