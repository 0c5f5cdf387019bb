//! Reading a description, in JSON or in YAML 1.2.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};
use serde_saphyr::options::NonFiniteFloatPolicy;

use crate::import::error::ImportError;

/// The reader's own limits suit a configuration file. A description of the largest size has several times as much.
const YAML_EVENTS: usize = 10_000_000;

pub(super) fn parse(text: &str) -> Result<Value, ImportError> {
    let text = text.trim_start_matches('\u{feff}');
    let Tree(document) = if text.trim_start().starts_with('{') {
        // YAML may start so too, and it takes a number such as `1e999`, which the JSON reader does not.
        serde_json::from_str(text).or_else(|error| from_yaml(text).map_err(|_| ImportError::Json(error)))?
    } else {
        from_yaml(text)?
    };
    let version = document.get("openapi").map(Value::to_string).unwrap_or_default();
    match version.trim_matches('"').split('.').next() {
        Some("3") => Ok(document),
        _ if document.get("swagger").is_some() => Err(ImportError::Swagger),
        _ => Err(ImportError::NotOpenApi),
    }
}

/// `NO`, `007` and `1_000` are text.
fn from_yaml(text: &str) -> Result<Tree, ImportError> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        allow_numeric_underscores: false,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        with_snippet: false,
        budget: serde_saphyr::budget! { max_events: YAML_EVENTS, max_nodes: YAML_EVENTS, enforce_alias_anchor_ratio: false },
    };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| ImportError::Yaml(Box::new(error)))
}

/// Read like a `Value`, but a whole number may have over 64 bits, and a repeated key is an error.
struct Tree(Value);

impl<'de> Deserialize<'de> for Tree {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TreeVisitor).map(Self)
    }
}

struct TreeVisitor;

impl<'de> Visitor<'de> for TreeVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i128<E>(self, value: i128) -> Result<Value, E> {
        Ok((value as f64).into())
    }

    fn visit_u128<E>(self, value: u128) -> Result<Value, E> {
        Ok((value as f64).into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(Tree(item)) = access.next_element()? {
            items.push(item);
        }
        Ok(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut entries = Map::new();
        while let Some((key, Tree(value))) = access.next_entry::<String, Tree>()? {
            if entries.contains_key(&key) {
                return Err(de::Error::custom(format!("the key {key:?} is repeated")));
            }
            entries.insert(key, value);
        }
        Ok(Value::Object(entries))
    }
}
