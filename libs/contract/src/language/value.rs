//! Typed values, each in the one canonical form that is checked, approved and sent.

use std::collections::{BTreeMap, BTreeSet};

use jiff::civil::Date;
use remit_types::json::Json;
use remit_types::money::{Currency, Money};
use remit_types::number;
use rust_decimal::Decimal;
use url::Url;

use super::address::Email;

/// A value that has been read in its declared type, or a part of a record that has none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    /// An `id`, `text` or `enum`.
    Text(String),
    /// A whole number.
    Integer(i64),
    /// An exact number, without trailing zeros.
    Decimal(Decimal),
    /// `true` or `false`.
    Boolean(bool),
    /// An amount whose currency is known.
    Money(Money),
    /// One mailbox.
    Email(Email),
    /// A URL with a host.
    Url(Url),
    /// A path with no `.`, `..` or doubled slash in it.
    Path(String),
    /// A UUID, in lower case and with hyphens.
    Uuid(String),
    /// A calendar day.
    Date(Date),
    /// An instant. The offset that it was written with is not kept.
    DateTime(jiff::Timestamp),
    /// The items of a list.
    List(Vec<Value>),
    /// The fields that were given. An optional that was left out is absent.
    Record(BTreeMap<String, Value>),
    /// Part of a record, a literal, a `map` or `json`. It is read in the type of whatever it is compared with.
    Untyped(Json),
}

impl Value {
    /// Its canonical JSON, in which money is text such as `40.00 GBP`.
    pub fn to_json(&self) -> Json {
        self.to_json_with(&|money| Some(Json::String(money.to_string()))).unwrap_or(Json::Null)
    }

    /// `None` if `write_money` cannot write some amount in it.
    pub(crate) fn to_json_with(&self, write_money: &dyn Fn(Money) -> Option<Json>) -> Option<Json> {
        let inner = |value: &Self| value.to_json_with(write_money);
        Some(match self {
            Self::Text(text) | Self::Path(text) | Self::Uuid(text) => Json::String(text.clone()),
            Self::Integer(integer) => Json::from(*integer),
            Self::Decimal(decimal) => Json::Number((*decimal).into()),
            Self::Boolean(value) => Json::Bool(*value),
            Self::Money(money) => write_money(*money)?,
            Self::Email(email) => Json::String(email.to_string()),
            Self::Url(url) => Json::from(url.as_str()),
            Self::Date(date) => Json::String(date.to_string()),
            Self::DateTime(instant) => Json::String(instant.to_string()),
            Self::List(items) => Json::Array(items.iter().map(inner).collect::<Option<_>>()?),
            Self::Record(fields) => Json::Object(
                fields.iter().map(|(name, field)| Some((name.clone(), inner(field)?))).collect::<Option<_>>()?,
            ),
            Self::Untyped(json) => json.clone(),
        })
    }

    /// The text that says when two values are one thing, for once keys, objects and counterparties.
    ///
    /// It errs toward sameness: `17` and `"17"` are one id, an address is one mailbox in any letter case, and a list
    /// has no order.
    pub(crate) fn canonical_text(&self) -> String {
        match self {
            Self::Email(email) => email.to_string().to_lowercase(),
            Self::List(items) => {
                let sorted: BTreeSet<_> = items.iter().map(Self::canonical_text).collect();
                Json::Array(sorted.into_iter().map(Json::String).collect()).to_string()
            }
            other => other.to_json().to_plain_text(),
        }
    }

    /// If it is a number, or money.
    pub fn amount(&self) -> Option<(Decimal, Option<Currency>)> {
        let money: Option<Money> = match self {
            Self::Money(money) => Some(*money),
            other => other.as_text().and_then(|text| text.parse().ok()),
        };
        match money {
            Some(money) => Some((money.amount(), Some(money.currency()))),
            None => Some((decimal_of(self)?, None)),
        }
    }

    /// The items of a list, or else the value alone.
    pub fn items(&self) -> Vec<Self> {
        self.as_list().unwrap_or_else(|| vec![self.clone()])
    }

    /// Every single value in it, however deep.
    pub(crate) fn leaves(&self) -> Vec<&Self> {
        match self {
            Self::List(items) => items.iter().flat_map(Self::leaves).collect(),
            Self::Record(fields) => fields.values().flat_map(Self::leaves).collect(),
            single => vec![single],
        }
    }

    pub(crate) fn as_list(&self) -> Option<Vec<Self>> {
        match self {
            Self::List(items) => Some(items.clone()),
            Self::Untyped(Json::Array(items)) => Some(items.iter().cloned().map(Self::Untyped).collect()),
            _ => None,
        }
    }

    /// Its text, if it is text, a path, a URL or an address, or an untyped string or number.
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) | Self::Path(text) | Self::Uuid(text) => Some(text),
            Self::Url(url) => Some(url.as_str()),
            Self::Email(email) => Some(email.as_str()),
            Self::Untyped(json) => json.as_text(),
            _ => None,
        }
    }
}

/// A number, or text that is written as one.
pub(super) fn decimal_of(value: &Value) -> Option<Decimal> {
    match value {
        Value::Integer(integer) => Some((*integer).into()),
        Value::Decimal(decimal) => Some(*decimal),
        other => number::parse_exact(other.as_text()?),
    }
}
