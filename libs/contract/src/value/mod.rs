//! Typed values, each in the one canonical form that is checked, approved and sent.

mod address;
mod choices;
mod compare;
mod day;
mod types;

use std::collections::{BTreeMap, BTreeSet};

use jiff::civil::Date;
use rust_decimal::Decimal;
use url::Url;

pub(crate) use address::parse_path;
pub use address::{Email, Host};
pub(crate) use choices::Choices;
pub(crate) use compare::{is_equal, order};
pub use day::Zone;
pub(crate) use day::{day_of, now_beside, possible_days};
pub use types::{Field, Fields, Type, TypeError};

use crate::{Currency, Json, Money};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    /// An `id`, `text` or `enum`.
    Text(String),
    Integer(i64),
    Decimal(Decimal),
    Boolean(bool),
    Money(Money),
    Email(Email),
    Url(Url),
    Path(String),
    Date(Date),
    DateTime(jiff::Timestamp),
    List(Vec<Value>),
    Record(BTreeMap<String, Value>),
    /// Part of a record, or a literal. It is read in the type of whatever it is compared with.
    Untyped(Json),
}

impl Value {
    pub fn to_json(&self) -> Json {
        self.to_json_with(&|money| Some(Json::String(money.to_string()))).unwrap_or(Json::Null)
    }

    /// `None` if `write_money` cannot write some amount in it.
    pub(crate) fn to_json_with(&self, write_money: &dyn Fn(Money) -> Option<Json>) -> Option<Json> {
        let inner = |value: &Self| value.to_json_with(write_money);
        Some(match self {
            Self::Text(text) | Self::Path(text) => Json::String(text.clone()),
            Self::Integer(integer) => Json::from(*integer),
            Self::Decimal(decimal) => Json::Number((*decimal).into()),
            Self::Boolean(value) => Json::Bool(*value),
            Self::Money(money) => write_money(*money)?,
            Self::Email(email) => Json::String(email.to_string()),
            Self::Url(url) => Json::from(url.as_str()),
            Self::Date(date) => Json::String(date.to_string()),
            Self::DateTime(instant) => Json::String(instant.to_string()),
            Self::List(items) => Json::Array(items.iter().map(inner).collect::<Option<_>>()?),
            Self::Record(fields) => {
                Json::Object(fields.iter().map(|(name, it)| Some((name.clone(), inner(it)?))).collect::<Option<_>>()?)
            }
            Self::Untyped(json) => json.clone(),
        })
    }

    /// The text that says when two values are one thing, for identities, objects and counterparties.
    ///
    /// It errs toward sameness: `17` and `"17"` are one id, an address is one mailbox in any letter case, and a list
    /// has no order.
    pub(crate) fn identity(&self) -> String {
        match self {
            Self::Email(email) => email.to_string().to_lowercase(),
            Self::List(items) => {
                let sorted: BTreeSet<_> = items.iter().map(Self::identity).collect();
                Json::Array(sorted.into_iter().map(Json::String).collect()).to_string()
            }
            other => {
                let json = other.to_json();
                json.to_plain_text()
            }
        }
    }

    /// If it is a number, or money.
    pub fn amount(&self) -> Option<(Decimal, Option<Currency>)> {
        let money =
            if let Self::Money(money) = self { Some(*money) } else { self.as_text().and_then(|it| it.parse().ok()) };
        money.map(|it: Money| (it.amount(), Some(it.currency()))).or_else(|| Some((compare::decimal_of(self)?, None)))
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

    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::Text(text) | Self::Path(text) => Some(text),
            Self::Url(url) => Some(url.as_str()),
            Self::Email(email) => Some(email.as_str()),
            Self::Untyped(json) => json.as_text(),
            _ => None,
        }
    }
}
