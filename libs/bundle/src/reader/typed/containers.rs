//! Readers of values that hold other values.

use serde_json::{Value, json};

use super::{Definitions, FromYaml, List, Map, NonEmpty, ShortOrLong, Spanned};
use crate::diagnostics::Diagnostics;
use crate::reader::yaml::{YamlEntry, YamlKind, YamlNode};

/// Anything, left for later.
impl FromYaml for YamlNode {
    fn read(node: &YamlNode, _: &mut Diagnostics) -> Option<Self> {
        Some(node.clone())
    }

    fn schema(_: &mut Definitions) -> Value {
        json!({})
    }
}

impl<T: FromYaml> FromYaml for Box<T> {
    fn read(node: &YamlNode, diagnostics: &mut Diagnostics) -> Option<Self> {
        T::read(node, diagnostics).map(Box::new)
    }

    fn schema(definitions: &mut Definitions) -> Value {
        T::schema(definitions)
    }
}

impl<T: FromYaml> FromYaml for NonEmpty<T> {
    fn read(node: &YamlNode, diagnostics: &mut Diagnostics) -> Option<Self> {
        if entries_of(node, diagnostics)?.is_empty() {
            return diagnostics
                .error(node.span, "this has no rule")
                .hint("to allow anything, write `{any: true}`")
                .none();
        }
        Box::read(node, diagnostics).map(Self)
    }

    fn schema(definitions: &mut Definitions) -> Value {
        json!({"allOf": [T::schema(definitions)], "minProperties": 1})
    }
}

impl<T: FromYaml> FromYaml for List<T> {
    fn read(node: &YamlNode, diagnostics: &mut Diagnostics) -> Option<Self> {
        let items = match &*node.kind {
            YamlKind::List(items) => items.as_slice(),
            YamlKind::Empty => {
                return diagnostics.error(node.span, "this has no value").hint("write `[]` for none").none();
            }
            _ => std::slice::from_ref(node),
        };
        let read: Vec<_> =
            items.iter().map(|item| Some(Spanned { span: item.span, value: T::read(item, diagnostics)? })).collect();
        read.into_iter().collect()
    }

    fn schema(definitions: &mut Definitions) -> Value {
        let item = T::schema(definitions);
        json!({"anyOf": [{"type": "array", "items": item}, item]})
    }
}

impl<K: FromYaml, V: FromYaml> FromYaml for Map<K, V> {
    fn read(node: &YamlNode, diagnostics: &mut Diagnostics) -> Option<Self> {
        let entries = entries_of(node, diagnostics)?;
        let read = |entry: &YamlEntry| {
            let name =
                K::read(&YamlNode::from_key(entry), diagnostics).map(|value| Spanned { span: entry.span, value });
            name.zip(Some(read_value(entry, diagnostics)))
        };
        Some(Self(entries.iter().filter_map(read).collect()))
    }

    fn schema(definitions: &mut Definitions) -> Value {
        json!({"type": ["object", "null"], "additionalProperties": V::schema(definitions)})
    }
}

impl<S: FromYaml, L: FromYaml> FromYaml for ShortOrLong<S, L> {
    fn read(node: &YamlNode, diagnostics: &mut Diagnostics) -> Option<Self> {
        match &*node.kind {
            YamlKind::Map(_) => L::read(node, diagnostics).map(Self::Long),
            _ => S::read(node, diagnostics).map(Self::Short),
        }
    }

    fn schema(definitions: &mut Definitions) -> Value {
        json!({"anyOf": [S::schema(definitions), L::schema(definitions)]})
    }
}

/// What is wrong with a whole map, such as a missing key, is shown at the key that introduces it.
pub(super) fn read_value<T: FromYaml>(entry: &YamlEntry, diagnostics: &mut Diagnostics) -> Option<Spanned<T>> {
    let node = entry.value.with_span(if matches!(*entry.value.kind, YamlKind::Scalar(_)) {
        entry.value.span
    } else {
        entry.span
    });
    Some(Spanned { span: node.span, value: T::read(&node, diagnostics)? })
}

pub(super) fn entries_of<'a>(node: &'a YamlNode, diagnostics: &mut Diagnostics) -> Option<&'a [YamlEntry]> {
    match &*node.kind {
        YamlKind::Map(entries) => Some(entries),
        YamlKind::Empty => Some(&[]),
        _ => diagnostics
            .error(node.span, "expected a map")
            .hint("write `key: value` pairs, with a space after each colon")
            .none(),
    }
}
