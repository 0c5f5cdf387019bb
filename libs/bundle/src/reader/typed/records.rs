//! Maps with fixed keys.

use serde_json::{Map as JsonMap, Value, json};

use super::containers::{entries_of, read_value};
use super::{Definitions, FromYaml, Property};
use crate::diagnostics::Diagnostics;
use crate::reader::yaml::{YamlEntry, YamlNode};

/// Declares a map with fixed keys. `[required]` marks a key that must be there, and doc comments go into the schema.
macro_rules! record {
    (
        $(#[doc = $doc:literal])*
        $name:ident { $($(#[doc = $about:literal])* $([$required:ident])? $key:ident: $kind:ty,)* }
    ) => {
        $(#[doc = $doc])*
        #[derive(Debug)]
        pub(crate) struct $name {
            $($(#[doc = $about])* pub(crate) $key: $crate::reader::typed::Property<$kind>,)*
        }

        const _: () = {
            use $crate::reader::typed::records::{PropertySpec, RecordReader};
            use $crate::reader::typed::{Definitions, FromYaml};

            const KEYS: &[PropertySpec] = &[$(PropertySpec {
                identifier: stringify!($key),
                about: concat!($($about),*),
                required: !stringify!($($required)?).is_empty(),
                schema: <$kind as FromYaml>::schema,
            }),*];

            impl FromYaml for $name {
                fn read(
                    node: &$crate::reader::yaml::YamlNode,
                    diagnostics: &mut $crate::diagnostics::Diagnostics,
                ) -> Option<Self> {
                    let record = RecordReader::open(node, KEYS, diagnostics)?;
                    Some(Self { $($key: record.key(stringify!($key), diagnostics),)* })
                }

                fn schema(definitions: &mut Definitions) -> serde_json::Value {
                    RecordReader::schema(stringify!($name), KEYS, definitions)
                }
            }
        };
    };
}
pub(crate) use record;

pub(crate) struct PropertySpec {
    pub(crate) identifier: &'static str,
    pub(crate) about: &'static str,
    pub(crate) required: bool,
    pub(crate) schema: fn(&mut Definitions) -> Value,
}

/// A map that is being read as a record.
pub(crate) struct RecordReader<'a>(&'a [YamlEntry]);

impl PropertySpec {
    fn name(&self) -> &'static str {
        self.identifier.trim_start_matches("r#")
    }
}

impl<'a> RecordReader<'a> {
    pub(crate) fn open(node: &'a YamlNode, keys: &[PropertySpec], diagnostics: &mut Diagnostics) -> Option<Self> {
        let entries = entries_of(node, diagnostics)?;
        for entry in entries.iter().filter(|entry| !keys.iter().any(|key| key.name() == entry.key)) {
            diagnostics.unknown(entry.span, "key", &entry.key, keys.iter().map(PropertySpec::name));
        }
        for key in keys.iter().filter(|key| key.required && !entries.iter().any(|entry| entry.key == key.name())) {
            diagnostics.error(node.span, format!("`{}` is missing", key.name())).hint(format!(
                "add `{}`.{}",
                key.name(),
                key.about
            ));
        }
        Some(Self(entries))
    }

    pub(crate) fn key<T: FromYaml>(&self, identifier: &str, diagnostics: &mut Diagnostics) -> Property<T> {
        let entry = self.0.iter().find(|entry| entry.key == identifier.trim_start_matches("r#"));
        Property {
            key_span: entry.map(|entry| entry.span),
            read: entry.and_then(|entry| read_value(entry, diagnostics)),
        }
    }

    pub(crate) fn schema(name: &str, keys: &[PropertySpec], definitions: &mut Definitions) -> Value {
        // The placeholder ends the recursion of a record that holds itself.
        if !definitions.contains_key(name) {
            definitions.insert(name.to_owned(), Value::Null);
            let describe = |key: &PropertySpec| {
                (key.name().to_owned(), json!({"description": key.about.trim(), "allOf": [(key.schema)(definitions)]}))
            };
            let properties: JsonMap<_, _> = keys.iter().map(describe).collect();
            let required: Vec<_> = keys.iter().filter(|key| key.required).map(PropertySpec::name).collect();
            let schema = json!({
                "type": "object",
                "properties": properties,
                "required": required,
                "additionalProperties": false,
            });
            definitions.insert(name.to_owned(), schema);
        }
        json!({"$ref": format!("#/definitions/{name}")})
    }
}
