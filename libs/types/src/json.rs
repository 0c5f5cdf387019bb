//! JSON that keeps every digit and refuses a repeated key. `serde_json::Value` does neither.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fmt;

use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};
use serde_json::value::RawValue;

use crate::limits;
use crate::number::Number;

/// What [`crate::json_flaws`] puts in place of a flawed key, and twice in an object in place of a flawed value.
const FLAWED_KEY: &str = "\0";

// What values take in memory beside their text. An object's first entries share one node of a B-tree.
const ITEM_BYTES: usize = 40;
const LIST_BYTES: usize = 128;
const NODE_BYTES: usize = 640;
const ENTRIES_IN_A_NODE: usize = 11;
const ENTRY_BYTES: usize = 16;
const FURTHER_ENTRY_BYTES: usize = 112;

/// Displays as compact JSON with sorted keys, which is the form that digests cover.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Json {
    /// `null`
    Null,
    /// `true` or `false`
    Bool(bool),
    /// A number, with the digits that it was written with.
    Number(Number),
    /// A string, with its escapes decoded.
    String(String),
    /// A list.
    Array(Vec<Json>),
    /// An object. No key appeared twice in its text.
    Object(BTreeMap<String, Json>),
}

/// Why a text is not accepted as JSON.
#[derive(Debug, thiserror::Error)]
pub enum JsonError {
    /// It is not JSON at all.
    #[error("{0}")]
    Malformed(#[from] serde_json::Error),
    /// Parsers disagree about which of the two values counts, so what is checked might not be what is used.
    #[error("a key appears twice in one object")]
    RepeatedKey,
    /// It nests deeper than [`limits::JSON_DEPTH`].
    #[error("it nests more than {} levels deep", limits::JSON_DEPTH)]
    TooDeep,
    /// What is wanted of it would take too much memory.
    #[error("it would take over {} bytes once parsed", limits::PARSED_BYTES)]
    TooLarge,
    /// It has a list where a path expects one value, or the reverse. Leaving that out would pass for there being none.
    #[error("it has a list where a path expects one value, or the reverse")]
    UnexpectedShape,
}

/// What becomes of a value that cannot be read.
#[derive(Clone, Copy, PartialEq, Eq)]
enum OnFlaw {
    Fail,
    ReadAsNull,
}

impl Json {
    /// Parses text from outside Remit, refusing repeated keys and deep nesting.
    pub fn parse(text: &str) -> Result<Self, JsonError> {
        Self::from_raw(serde_json::from_str(text)?, limits::JSON_DEPTH, OnFlaw::Fail)
    }

    /// The same, but a value that cannot be read is `null`, which passes no rule. So is that of a repeated key.
    pub fn parse_around_flaws(text: &str) -> Result<Self, JsonError> {
        Self::from_raw(serde_json::from_str(text)?, limits::JSON_DEPTH, OnFlaw::ReadAsNull)
    }

    /// For what Remit itself wrote, which may wrap a value that was at the limit.
    pub fn parse_stored(text: &str) -> Result<Self, JsonError> {
        Self::from_raw(serde_json::from_str(text)?, 2 * limits::JSON_DEPTH, OnFlaw::Fail)
    }

    /// About how much memory `text` would take once parsed, found without parsing it. That is at least its length,
    /// and can be a hundred times as much: `{"a":0}` takes about 660 bytes.
    pub fn parsed_bytes(text: &str) -> usize {
        let mut total = text.len();
        // For each list or object that is open: how many entries it has so far.
        let mut entries = Vec::new();
        let mut bytes = text.bytes();
        while let Some(byte) = bytes.next() {
            match byte {
                b'"' => skip_string(&mut bytes),
                // No parser goes any deeper.
                b'[' | b'{' if entries.len() > 2 * limits::JSON_DEPTH => total += NODE_BYTES,
                b'[' => {
                    entries.push(0);
                    total += LIST_BYTES;
                }
                b'{' => entries.push(0),
                b']' | b'}' => {
                    entries.pop();
                }
                b',' if entries.last() == Some(&0) => total += ITEM_BYTES,
                b':' if let Some(count) = entries.last_mut() => {
                    *count += 1;
                    total += Self::object_bytes(*count) - Self::object_bytes(*count - 1);
                }
                _ => {}
            }
        }
        total
    }

    /// About how much memory an object with so many entries takes as an item of a list, beside its keys and values.
    pub fn object_bytes(entries: usize) -> usize {
        let further = entries.saturating_sub(ENTRIES_IN_A_NODE);
        ITEM_BYTES + NODE_BYTES * entries.min(1) + ENTRY_BYTES * entries + FURTHER_ENTRY_BYTES * further
    }

    /// Builds an object. Of two entries with one key, the later stays.
    pub fn object<K: Into<String>>(entries: impl IntoIterator<Item = (K, Json)>) -> Self {
        Self::Object(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
    }

    /// One field of an object. `None` for any other kind of value.
    pub fn get(&self, key: &str) -> Option<&Self> {
        match self {
            Self::Object(entries) => entries.get(key),
            _ => None,
        }
    }

    /// A string without its quotes, and anything else as JSON.
    pub fn to_plain_text(&self) -> String {
        self.as_text().map_or_else(|| self.to_string(), str::to_owned)
    }

    /// The text of a string, or of a number as it was written.
    pub fn as_text(&self) -> Option<&str> {
        match self {
            Self::String(text) => Some(text),
            Self::Number(number) => Some(number.as_str()),
            _ => None,
        }
    }

    /// Like [`Self::as_text`], but a boolean also has a text.
    pub fn as_plain_text(&self) -> Option<&str> {
        if let Self::Bool(value) = self { Some(if *value { "true" } else { "false" }) } else { self.as_text() }
    }

    /// Whether it, or any value inside it, `is_wanted`.
    pub fn holds(&self, is_wanted: &impl Fn(&Self) -> bool) -> bool {
        is_wanted(self)
            || match self {
                Self::Array(items) => items.iter().any(|item| item.holds(is_wanted)),
                Self::Object(entries) => entries.values().any(|value| value.holds(is_wanted)),
                _ => false,
            }
    }

    /// Whether it has nothing but `null`s and empty texts, lists and objects.
    pub fn is_blank(&self) -> bool {
        !self.holds(&|value| value.as_plain_text().is_some_and(|text| !text.is_empty()))
    }

    /// With every string and key changed by `change`.
    pub fn map_texts(self, change: &impl Fn(String) -> String) -> Self {
        match self {
            Self::String(text) => Self::String(change(text)),
            Self::Array(items) => Self::Array(items.into_iter().map(|item| item.map_texts(change)).collect()),
            Self::Object(entries) => {
                Self::object(entries.into_iter().map(|(key, value)| (change(key), value.map_texts(change))))
            }
            other => other,
        }
    }

    fn from_raw(raw: &RawValue, depth_left: usize, on_flaw: OnFlaw) -> Result<Self, JsonError> {
        let text = raw.get();
        let inner = |raw| match Self::from_raw(raw, depth_left.checked_sub(1).ok_or(JsonError::TooDeep)?, on_flaw) {
            Err(_) if on_flaw == OnFlaw::ReadAsNull => Ok(Self::Null),
            parsed => parsed,
        };
        if let Some(number) = Number::parse(text) {
            return Ok(Self::Number(number));
        }
        Ok(match text.as_bytes().first() {
            Some(b'"') => Self::String(serde_json::from_str(text)?),
            Some(b'[') => {
                Self::Array(serde_json::from_str::<Vec<_>>(text)?.into_iter().map(inner).collect::<Result<_, _>>()?)
            }
            Some(b'{') => {
                let mut entries = BTreeMap::new();
                for (key, raw) in serde_json::Deserializer::from_str(text).deserialize_map(EntriesVisitor)? {
                    match entries.entry(key) {
                        Entry::Vacant(new) => {
                            new.insert(inner(raw)?);
                        }
                        Entry::Occupied(mut repeated) => {
                            if on_flaw == OnFlaw::Fail || repeated.key() == FLAWED_KEY {
                                return Err(JsonError::RepeatedKey);
                            }
                            repeated.insert(Self::Null);
                        }
                    }
                }
                if on_flaw == OnFlaw::ReadAsNull {
                    entries.remove(FLAWED_KEY);
                }
                Self::Object(entries)
            }
            _ => serde_json::from_str::<Option<bool>>(text)?.map_or(Self::Null, Self::Bool),
        })
    }
}

/// Moves past the closing quote.
fn skip_string(bytes: &mut impl Iterator<Item = u8>) {
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => return,
            b'\\' => {
                bytes.next();
            }
            _ => {}
        }
    }
}

struct EntriesVisitor;

impl<'de> Visitor<'de> for EntriesVisitor {
    type Value = Vec<(String, &'de RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}

impl From<&str> for Json {
    fn from(text: &str) -> Self {
        Self::String(text.to_owned())
    }
}

impl From<i64> for Json {
    fn from(integer: i64) -> Self {
        Self::Number(integer.into())
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(value) => value.serialize(serializer),
            Self::Number(number) => {
                serde_json::from_str::<&RawValue>(number.as_str()).map_err(ser::Error::custom)?.serialize(serializer)
            }
            Self::String(text) => text.serialize(serializer),
            Self::Array(items) => items.serialize(serializer),
            Self::Object(entries) => entries.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse_stored(Box::<RawValue>::deserialize(deserializer)?.get()).map_err(de::Error::custom)
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_every_digit_and_keys_are_sorted() {
        let json = Json::parse(r#" {"b": [19.90, 9007199254740993123], "a": {"n": null, "t": true}} "#).unwrap();
        assert_eq!(json.to_string(), r#"{"a":{"n":null,"t":true},"b":[19.90,9007199254740993123]}"#);
    }

    #[test]
    fn a_repeated_key_is_refused_however_it_is_spelled() {
        assert!(matches!(Json::parse(r#"[{"a": 1, "\u0061": 2}]"#), Err(JsonError::RepeatedKey)));
    }

    #[test]
    fn what_values_take_is_known_from_their_text() {
        let beside_text = |text: &str| Json::parsed_bytes(text) - text.len();
        assert_eq!(beside_text(r#""{[,:\"{[,:""#), 0);
        assert_eq!(beside_text("[0, 0, 0]"), LIST_BYTES + 2 * ITEM_BYTES);
        assert_eq!(beside_text(r#"{"a": {}, "b": {"c": 0}}"#), 2 * NODE_BYTES + 3 * ENTRY_BYTES);
        assert!(ITEM_BYTES >= size_of::<Json>() && NODE_BYTES >= ENTRIES_IN_A_NODE * size_of::<(String, Json)>());
    }

    #[test]
    fn deep_nesting_is_refused() {
        let nested = |depth| format!("{}1{}", "[".repeat(depth), "]".repeat(depth));
        assert!(Json::parse(&nested(limits::JSON_DEPTH)).is_ok());
        assert!(matches!(Json::parse(&nested(100_000)), Err(JsonError::TooDeep)));
    }
}
