//! Reading JSON Schema: `$ref`, `allOf`, and the alternatives of `oneOf` and `anyOf`. Nothing is fetched.

use std::ptr;

use indexmap::IndexMap;
use percent_encoding::percent_decode_str;
use serde_json::Value;

/// The most `$ref`s and members of `allOf` that are read for one value.
const PARTS: usize = 200;
const ALTERNATIVES: usize = 1_000;

/// Everything that a document says of one value.
#[derive(Clone, Debug)]
pub(super) struct Schema<'a> {
    document: &'a Value,
    /// All of these hold. The nearest comes first.
    parts: Vec<&'a Value>,
    /// Each `oneOf` or `anyOf` of which one member is already among the parts.
    decided: Vec<&'a Value>,
    /// A `$ref` that could not be followed.
    pub(super) broken: Option<&'a str>,
}

impl<'a> Schema<'a> {
    /// The schema that all of `values` make together. Their `$ref`s point into `document`.
    pub(super) fn new(document: &'a Value, values: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut schema = Self { document, parts: Vec::new(), decided: Vec::new(), broken: None };
        values.into_iter().for_each(|value| schema.add(value));
        schema
    }

    fn add(&mut self, value: &'a Value) {
        let mut waiting = vec![value];
        while let Some(part) = waiting.pop() {
            if self.parts.iter().any(|known| ptr::eq(*known, part)) {
                continue;
            }
            if self.parts.len() >= PARTS {
                self.broken = Some("allOf");
                return;
            }
            self.parts.push(part);
            waiting.extend(items(part, "allOf").iter().rev());
            if let Some(reference) = ["$ref", "$dynamicRef", "$recursiveRef"].iter().find_map(|key| text(part, key)) {
                match follow(self.document, reference) {
                    Some(target) => waiting.push(target),
                    None => self.broken = Some(reference),
                }
            }
        }
    }

    /// Where it is written, by which a schema that holds itself is known.
    pub(super) fn origin(&self) -> Option<&'a Value> {
        self.parts.first().copied()
    }

    /// What each part has under `key`.
    pub(super) fn all(&self, key: &str) -> impl Iterator<Item = &'a Value> {
        self.parts.iter().filter_map(move |part| part.get(key))
    }

    pub(super) fn get(&self, key: &str) -> Option<&'a Value> {
        self.all(key).next()
    }

    pub(super) fn text(&self, key: &str) -> Option<&'a str> {
        self.get(key)?.as_str()
    }

    pub(super) fn is(&self, key: &str) -> bool {
        self.parts.iter().any(|part| flag(part, key) == Some(true))
    }

    /// The schema under a key such as `items`.
    pub(super) fn inner(&self, key: &str) -> Self {
        Self::new(self.document, self.all(key))
    }

    /// Whether it is the schema `false`, which no value fits.
    pub(super) fn takes_nothing(&self) -> bool {
        self.parts.contains(&&Value::Bool(false))
    }

    /// In the order written.
    pub(super) fn properties(&self) -> IndexMap<&'a str, Self> {
        let mut properties = IndexMap::new();
        for (name, property) in self.all("properties").filter_map(Value::as_object).flatten() {
            properties.entry(name.as_str()).or_insert_with(|| Self::new(self.document, [])).add(property);
        }
        properties
    }

    /// The names of the properties that must be there.
    pub(super) fn required(&self) -> Vec<&'a str> {
        self.all("required").filter_map(Value::as_array).flatten().filter_map(Value::as_str).collect()
    }

    /// The values that every `enum` and `const` allows, if there is one.
    pub(super) fn values(&self) -> Option<Vec<&'a Value>> {
        let lists = self.all("enum").filter_map(Value::as_array).filter(|list| !list.is_empty()).map(Vec::from_iter);
        lists.chain(self.all("const").map(|only| vec![only])).reduce(|mut common, list| {
            common.retain(|value| list.contains(value));
            common
        })
    }

    /// The types that every part allows, or else those that its other keys imply. `None` if it says nothing.
    pub(super) fn types(&self) -> Option<Vec<&'a str>> {
        let named = |kind: &'a Value| {
            let names = kind.as_array().map_or(std::slice::from_ref(kind), Vec::as_slice);
            Vec::from_iter(names.iter().map(|name| name.as_str().unwrap_or("null")))
        };
        let declared = self.all("type").map(named).reduce(|first, second| {
            let common = |name: &'a str| match name {
                _ if second.contains(&name) => Some(name),
                "integer" | "number" if second.contains(&"integer") || second.contains(&"number") => Some("integer"),
                _ => None,
            };
            first.into_iter().filter_map(common).collect()
        });
        declared.or_else(|| self.implied_types())
    }

    fn implied_types(&self) -> Option<Vec<&'a str>> {
        if let Some(values) = self.values() {
            let mut types = Vec::from_iter(values.into_iter().map(type_of));
            types.sort_unstable();
            types.dedup();
            return Some(types);
        }
        let implied = [("properties", "object"), ("additionalProperties", "object"), ("items", "array")];
        implied.into_iter().find(|(key, _)| self.get(key).is_some()).map(|(_, kind)| vec![kind])
    }

    pub(super) fn may_be(&self, kind: &str) -> bool {
        self.types().is_some_and(|types| types.contains(&kind))
    }

    /// One schema for each way to choose among its `oneOf`s and `anyOf`s. `None` if there are too many.
    pub(super) fn alternatives(&self) -> Option<Vec<Self>> {
        let mut complete = Vec::new();
        let mut waiting = vec![self.clone()];
        while let Some(mut schema) = waiting.pop() {
            let is_open = |union: &&Value| {
                union.as_array().is_some_and(|members| !members.is_empty())
                    && !schema.decided.iter().any(|decided| ptr::eq(*decided, *union))
            };
            let Some(union) = schema.all("oneOf").chain(schema.all("anyOf")).find(is_open) else {
                complete.push(schema);
                continue;
            };
            schema.decided.push(union);
            for member in union.as_array()?.iter().rev() {
                if complete.len() + waiting.len() >= ALTERNATIVES {
                    return None;
                }
                waiting.push_mut(schema.clone()).add(member);
            }
        }
        Some(complete)
    }
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

fn follow<'a>(document: &'a Value, reference: &str) -> Option<&'a Value> {
    document.pointer(&percent_decode_str(reference.strip_prefix('#')?).decode_utf8().ok()?)
}

/// What `value` stands for, where it is no schema. The error is the `$ref` that could not be followed.
pub(super) fn resolve<'a>(document: &'a Value, mut value: &'a Value) -> Result<&'a Value, &'a str> {
    for _ in 0..PARTS {
        let Some(reference) = text(value, "$ref") else { return Ok(value) };
        value = follow(document, reference).ok_or(reference)?;
    }
    Err(text(value, "$ref").unwrap_or_default())
}

pub(super) fn items<'a>(value: &'a Value, key: &str) -> &'a [Value] {
    value.get(key).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

pub(super) fn entries<'a>(value: &'a Value, key: &str) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    value.get(key).and_then(Value::as_object).into_iter().flatten()
}

pub(super) fn text<'a>(value: &'a Value, key: &str) -> Option<&'a str> {
    value.get(key)?.as_str()
}

/// Where only a boolean can be meant, YAML 1.1's words for one count too.
pub(super) fn flag(value: &Value, key: &str) -> Option<bool> {
    match value.get(key)? {
        Value::String(word) => match word.to_lowercase().as_str() {
            "true" | "yes" | "y" | "on" => Some(true),
            "false" | "no" | "n" | "off" => Some(false),
            _ => None,
        },
        other => other.as_bool(),
    }
}
