//! What goes into a column, and what comes out of one.

use remit_contract::budget::limit::CounterKey;
use remit_evidence::receipt::EventKind;
use remit_types::digest::Digest;
use remit_types::names::{ActionId, SystemName, TaskId, Tenant};
use remit_types::outcome::State;
use remit_types::time::Timestamp;
use serde::de::DeserializeOwned;

use crate::error::{LedgerError, Result};

/// The types of column that the ledger uses. Flags and times are integers, and ids and digests are text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum SqlValue {
    Null,
    Integer(i64),
    Text(String),
    Bytes(Vec<u8>),
}

/// The columns of one row, which are taken from left to right.
#[derive(Debug)]
pub(crate) struct Row(std::vec::IntoIter<SqlValue>);

pub(crate) trait FromValue: Sized {
    /// `None` if the column holds something else.
    fn from_value(value: SqlValue) -> Option<Self>;
}

/// A statement's `given` row, in the order of its columns, from anything that converts to a [`SqlValue`].
macro_rules! values {
    ($($value:expr),* $(,)?) => { vec![$($crate::database::value::SqlValue::from($value)),*] };
}
pub(crate) use values;

impl Row {
    pub(super) fn new(values: Vec<SqlValue>) -> Self {
        Self(values.into_iter())
    }

    pub(crate) fn take<T: FromValue>(&mut self) -> Result<T> {
        let wrong_type = || LedgerError::unreadable(format!("a column holds no {}", std::any::type_name::<T>()));
        self.0.next().and_then(T::from_value).ok_or_else(wrong_type)
    }

    /// A column of JSON. `None` if it is null.
    pub(crate) fn take_json<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        Ok(self.take::<Option<String>>()?.as_deref().map(serde_json::from_str).transpose()?)
    }
}

impl SqlValue {
    /// `None` unless it is text that parses.
    pub(crate) fn parse<T: std::str::FromStr>(&self) -> Option<T> {
        self.as_text()?.parse().ok()
    }

    pub(super) fn as_integer(&self) -> Option<i64> {
        if let Self::Integer(integer) = self { Some(*integer) } else { None }
    }

    pub(super) fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub(super) fn as_bytes(&self) -> Option<&[u8]> {
        if let Self::Bytes(bytes) = self { Some(bytes) } else { None }
    }
}

impl<T: Into<SqlValue>> From<Option<T>> for SqlValue {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

macro_rules! into_value {
    ($($kind:ty => $convert:expr),* $(,)?) => {$(
        impl From<$kind> for SqlValue {
            fn from(value: $kind) -> Self {
                $convert(value)
            }
        }
    )*};
}

into_value! {
    i64 => Self::Integer,
    usize => |count| Self::Integer(i64::try_from(count).unwrap_or(i64::MAX)),
    bool => |flag| Self::Integer(i64::from(flag)),
    Timestamp => |time| Self::Integer(Timestamp::millis(time)),
    Vec<u8> => Self::Bytes,
    String => Self::Text,
    &str => text,
    &ActionId => text,
    &TaskId => text,
    &Tenant => text,
    &SystemName => text,
    Digest => text,
    State => text,
    &CounterKey => |counter: &CounterKey| text(&counter.0),
}

fn text(value: impl ToString) -> SqlValue {
    SqlValue::Text(value.to_string())
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: SqlValue) -> Option<Self> {
        if value == SqlValue::Null { Some(None) } else { T::from_value(value).map(Some) }
    }
}

impl FromValue for i64 {
    fn from_value(value: SqlValue) -> Option<Self> {
        value.as_integer()
    }
}

impl FromValue for bool {
    fn from_value(value: SqlValue) -> Option<Self> {
        value.as_integer().map(|flag| flag != 0)
    }
}

impl FromValue for Timestamp {
    fn from_value(value: SqlValue) -> Option<Self> {
        value.as_integer().map(Self::from_millis)
    }
}

impl FromValue for String {
    fn from_value(value: SqlValue) -> Option<Self> {
        if let SqlValue::Text(text) = value { Some(text) } else { None }
    }
}

impl FromValue for Vec<u8> {
    fn from_value(value: SqlValue) -> Option<Self> {
        if let SqlValue::Bytes(bytes) = value { Some(bytes) } else { None }
    }
}

macro_rules! parsed_from_text {
    ($($kind:ty),*) => {$(
        impl FromValue for $kind {
            fn from_value(value: SqlValue) -> Option<Self> {
                value.parse()
            }
        }
    )*};
}

parsed_from_text!(ActionId, TaskId, Tenant, SystemName, Digest, State, EventKind);
