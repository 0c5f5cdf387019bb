//! From JSON Schema to a bundle's types. What has no counterpart becomes `TODO`.

use std::cell::Cell;
use std::collections::BTreeMap;

use serde_json::Value;

use super::yaml::quoted;

/// Schemas may refer to themselves.
const DEPTH: usize = 5;
const TYPES_IN_ONE_ARGUMENT: usize = 200;

pub(super) struct SchemaResolver<'a> {
    /// What `$ref` points into. Nothing is fetched.
    document: &'a Value,
    types_left: Cell<usize>,
}

impl<'a> SchemaResolver<'a> {
    pub(super) fn in_document(document: &'a Value) -> Self {
        Self { document, types_left: Cell::default() }
    }

    pub(super) fn resolve<'b>(&'b self, value: &'b Value) -> &'b Value {
        let target = |value: &&Value| {
            Some(
                value
                    .get("$ref")?
                    .as_str()?
                    .strip_prefix('#')
                    .and_then(|pointer| self.document.pointer(pointer))
                    .unwrap_or(&Value::Null),
            )
        };
        std::iter::successors(Some(value), target).take(DEPTH).last().unwrap_or(value)
    }

    /// Its own and those under every `allOf`, each once, and whether it is required.
    pub(super) fn properties<'b>(&'b self, schema: &'b Value) -> BTreeMap<&'b String, (&'b Value, bool)> {
        let mut parts = vec![self.resolve(schema)];
        let mut next = 0;
        while parts.len() < TYPES_IN_ONE_ARGUMENT
            && let Some(part) = parts.get(next).copied()
        {
            parts.extend(items(part, "allOf").iter().map(|inner| self.resolve(inner)));
            next += 1;
        }
        let is_required =
            |name: &String| parts.iter().flat_map(|part| items(part, "required")).any(|required| required == name);
        let all = parts.iter().rev().filter_map(|part| part.get("properties")?.as_object()).flatten();
        all.map(|(name, property)| (name, (property, is_required(name)))).collect()
    }

    /// Those that a request may hold.
    pub(super) fn writable<'b>(&'b self, schema: &'b Value) -> impl Iterator<Item = (&'b String, (&'b Value, bool))> {
        self.properties(schema)
            .into_iter()
            .filter(|(_, (property, _))| self.resolve(property).get("readOnly") != Some(&true.into()))
    }

    pub(super) fn write(&self, schema: &Value, optional: bool) -> String {
        self.types_left.set(TYPES_IN_ONE_ARGUMENT);
        self.write_at(schema, optional, 0)
    }

    fn write_at(&self, schema: &Value, optional: bool, depth: usize) -> String {
        let (name, more) = self.kind(schema, depth).unwrap_or(("TODO", String::new()));
        match (more.is_empty(), optional) {
            (true, false) => name.to_owned(),
            (_, false) => format!("{{type: {name}{more}}}"),
            (_, true) => format!("{{type: {name}{more}, optional: true}}"),
        }
    }

    fn kind(&self, schema: &Value, depth: usize) -> Option<(&'static str, String)> {
        // A schema may refer to itself, or fan out without end.
        if depth >= DEPTH {
            return None;
        }
        self.types_left.set(self.types_left.get().checked_sub(1)?);

        let schema = self.resolve(schema);
        let choices = ["anyOf", "oneOf", "allOf"].into_iter().flat_map(|key| items(schema, key));
        match choices.filter(|choice| choice.get("type") != Some(&"null".into())).collect::<Vec<_>>().as_slice() {
            [] => {}
            _ if schema.get("allOf").is_some() && !self.properties(schema).is_empty() => {}
            [only] => return self.kind(only, depth + 1),
            _ => return None,
        }

        let names = items(schema, "type").iter().chain(schema.get("type")).filter_map(Value::as_str);
        let values: Vec<_> = items(schema, "enum").iter().filter_map(Value::as_str).map(quoted).collect();
        let simple = match (
            names.filter(|name| *name != "null").collect::<Vec<_>>().as_slice(),
            schema.get("format").and_then(Value::as_str),
        ) {
            ([] | ["string"], _) if !values.is_empty() => {
                return Some(("enum", format!(", values: [{}]", values.join(", "))));
            }
            (["string"], Some("email")) => "email",
            (["string"], Some("uri" | "url")) => "url",
            (["string"], Some("date")) => "date",
            (["string"], Some("date-time")) => "datetime",
            (["string"], Some("uuid")) => "id",
            (["string"], _) => "text",
            (["integer"], _) => "integer",
            (["number"], _) => "decimal",
            (["boolean"], _) => "boolean",
            (["array"], _) => {
                return Some(("list", format!(", of: {}", self.write_at(schema.get("items")?, false, depth + 1))));
            }
            ([] | ["object"], _) => {
                let field = |(name, (property, is_required)): (&String, (_, bool))| {
                    format!("{}: {}", quoted(name), self.write_at(property, !is_required, depth + 1))
                };
                let fields = Vec::from_iter(self.writable(schema).map(field));
                if fields.is_empty() {
                    return None;
                }
                return Some(("record", format!(", fields: {{{}}}", fields.join(", "))));
            }
            _ => return None,
        };
        Some((simple, String::new()))
    }
}

pub(super) fn items<'a>(value: &'a Value, key: &str) -> &'a [Value] {
    value.get(key).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}
