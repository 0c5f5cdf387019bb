//! JSON that is still text, so that a part of it can be read without holding the rest as values.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserializer;
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::json::{Json, JsonError};
use crate::json_parts::{JsonKind, JsonNode, MemoryLeft};

/// The text of one value. Its syntax has been checked. Its depth and keys are checked only as far as it is read.
#[derive(Clone, Copy, Debug)]
pub struct RawJson<'a>(&'a RawValue);

impl<'a> RawJson<'a> {
    /// Checks the syntax of `text`.
    pub fn parse(text: &'a str) -> Result<Self, JsonError> {
        Ok(Self(serde_json::from_str(text)?))
    }

    /// As it was written.
    pub fn text(self) -> &'a str {
        self.0.get()
    }

    /// Whether it is a list.
    pub fn is_array(self) -> bool {
        self.text().starts_with('[')
    }

    /// Whether it is an object.
    pub fn is_object(self) -> bool {
        self.text().starts_with('{')
    }

    /// `None` for a list or an object.
    pub fn to_scalar(self) -> Result<Option<Json>, JsonError> {
        if self.is_array() || self.is_object() { Ok(None) } else { Json::parse(self.text()).map(Some) }
    }

    /// One field of an object.
    pub fn get(self, name: &str) -> Result<Option<Self>, JsonError> {
        Ok(self.fields(|field| field == name)?.into_values().next())
    }
}

impl JsonNode for RawJson<'_> {
    fn kind(self) -> JsonKind {
        match self.text().as_bytes().first() {
            Some(b'n') => JsonKind::Null,
            Some(b'[') => JsonKind::Array,
            Some(b'{') => JsonKind::Object,
            _ => JsonKind::Scalar,
        }
    }

    fn fields(self, is_wanted: impl Fn(&str) -> bool) -> Result<BTreeMap<String, Self>, JsonError> {
        if !self.is_object() {
            return Ok(BTreeMap::new());
        }
        serde_json::Deserializer::from_str(self.text()).deserialize_map(WantedFields(is_wanted))?
    }

    fn for_each_item(self, visit: &mut dyn FnMut(Self) -> Result<(), JsonError>) -> Result<(), JsonError> {
        if !self.is_array() {
            return Ok(());
        }
        serde_json::Deserializer::from_str(self.text()).deserialize_seq(EachItem(visit))?
    }

    fn to_json(self, memory: &mut MemoryLeft) -> Result<Json, JsonError> {
        memory.take(Json::parsed_bytes(self.text()))?;
        Json::parse(self.text())
    }
}

struct WantedFields<F>(F);

impl<'a, F: Fn(&str) -> bool> Visitor<'a> for WantedFields<F> {
    type Value = Result<BTreeMap<String, RawJson<'a>>, JsonError>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut fields = BTreeMap::new();
        let mut has_a_repeat = false;
        while let Some((name, value)) = map.next_entry::<String, &RawValue>()? {
            if self.0(&name) {
                has_a_repeat |= fields.insert(name, RawJson(value)).is_some();
            }
        }
        Ok(if has_a_repeat { Err(JsonError::RepeatedKey) } else { Ok(fields) })
    }
}

struct EachItem<F>(F);

impl<'a, F: FnMut(RawJson<'a>) -> Result<(), JsonError>> Visitor<'a> for EachItem<F> {
    type Value = Result<(), JsonError>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut items: A) -> Result<Self::Value, A::Error> {
        let mut visited = Ok(());
        while let Some(item) = items.next_element()? {
            visited = visited.and_then(|()| self.0(RawJson(item)));
        }
        Ok(visited)
    }
}
