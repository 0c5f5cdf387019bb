//! Maps with fixed keys.

use serde_json::{Map as JsonMap, Value, json};

use super::containers::{entries_of, read_value};
use super::{Definitions, Form, Key};
use crate::diagnostics::Faults;
use crate::reader::yaml::{Node, YamlEntry};

/// Declares a map with fixed keys. `[required]` marks a key that must be there, and doc comments go into the schema.
macro_rules! record {
    ($(#[doc = $doc:literal])* $name:ident { $($(#[doc = $about:literal])* $([$required:ident])? $key:ident: $kind:ty,)* }) => {
        $(#[doc = $doc])*
        #[derive(Debug)]
        pub(crate) struct $name {
            $($(#[doc = $about])* pub(crate) $key: $crate::reader::typed::Key<$kind>,)*
        }

        const _: () = {
            use $crate::reader::typed::records::{KeySpec, Record};
            use $crate::reader::typed::{Definitions, Form};

            const KEYS: &[KeySpec] = &[$(KeySpec {
                identifier: stringify!($key),
                about: concat!($($about),*),
                required: !stringify!($($required)?).is_empty(),
                schema: <$kind as Form>::schema,
            }),*];

            impl Form for $name {
                fn read(node: &$crate::reader::yaml::Node, faults: &mut $crate::diagnostics::Faults) -> Option<Self> {
                    let record = Record::open(node, KEYS, faults)?;
                    Some(Self { $($key: record.key(stringify!($key), faults),)* })
                }

                fn schema(definitions: &mut Definitions) -> serde_json::Value {
                    Record::schema(stringify!($name), KEYS, definitions)
                }
            }
        };
    };
}
pub(crate) use record;

pub(crate) struct KeySpec {
    pub(crate) identifier: &'static str,
    pub(crate) about: &'static str,
    pub(crate) required: bool,
    pub(crate) schema: fn(&mut Definitions) -> Value,
}

/// A map that is being read as a record.
pub(crate) struct Record<'a>(&'a [YamlEntry]);

impl KeySpec {
    fn name(&self) -> &'static str {
        self.identifier.trim_start_matches("r#")
    }
}

impl<'a> Record<'a> {
    pub(crate) fn open(node: &'a Node, keys: &[KeySpec], faults: &mut Faults) -> Option<Self> {
        let entries = entries_of(node, faults)?;
        for entry in entries.iter().filter(|entry| !keys.iter().any(|key| key.name() == entry.key)) {
            faults.unknown(entry.place, "key", &entry.key, keys.iter().map(KeySpec::name));
        }
        for key in keys.iter().filter(|key| key.required && !entries.iter().any(|entry| entry.key == key.name())) {
            faults.error(node.place, format!("`{}` is missing", key.name())).hint(format!(
                "add `{}`.{}",
                key.name(),
                key.about
            ));
        }
        Some(Self(entries))
    }

    pub(crate) fn key<T: Form>(&self, identifier: &str, faults: &mut Faults) -> Key<T> {
        let entry = self.0.iter().find(|entry| entry.key == identifier.trim_start_matches("r#"));
        Key { written_at: entry.map(|entry| entry.place), read: entry.and_then(|entry| read_value(entry, faults)) }
    }

    pub(crate) fn schema(name: &str, keys: &[KeySpec], definitions: &mut Definitions) -> Value {
        // The placeholder ends the recursion of a record that holds itself.
        if !definitions.contains_key(name) {
            definitions.insert(name.to_owned(), Value::Null);
            let describe = |key: &KeySpec| {
                (key.name().to_owned(), json!({"description": key.about.trim(), "allOf": [(key.schema)(definitions)]}))
            };
            let properties: JsonMap<_, _> = keys.iter().map(describe).collect();
            let required: Vec<_> = keys.iter().filter(|key| key.required).map(KeySpec::name).collect();
            let schema = json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false});
            definitions.insert(name.to_owned(), schema);
        }
        json!({"$ref": format!("#/definitions/{name}")})
    }
}
