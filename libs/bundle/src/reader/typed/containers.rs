//! Forms that hold other forms.

use serde_json::{Value, json};

use super::{Definitions, Form, List, Map, NonEmpty, ShortOrLong, Spanned};
use crate::diagnostics::Faults;
use crate::reader::yaml::{Node, YamlEntry, YamlKind};

/// Anything, left for later.
impl Form for Node {
    fn read(node: &Node, _: &mut Faults) -> Option<Self> {
        Some(node.clone())
    }

    fn schema(_: &mut Definitions) -> Value {
        json!({})
    }
}

impl<T: Form> Form for Box<T> {
    fn read(node: &Node, faults: &mut Faults) -> Option<Self> {
        T::read(node, faults).map(Box::new)
    }

    fn schema(definitions: &mut Definitions) -> Value {
        T::schema(definitions)
    }
}

impl<T: Form> Form for NonEmpty<T> {
    fn read(node: &Node, faults: &mut Faults) -> Option<Self> {
        if entries_of(node, faults)?.is_empty() {
            return faults.error(node.place, "this has no rule").hint("to allow anything, write `{any: true}`").none();
        }
        Box::read(node, faults).map(Self)
    }

    fn schema(definitions: &mut Definitions) -> Value {
        json!({"allOf": [T::schema(definitions)], "minProperties": 1})
    }
}

impl<T: Form> Form for List<T> {
    fn read(node: &Node, faults: &mut Faults) -> Option<Self> {
        let items = match &*node.kind {
            YamlKind::List(items) => items.as_slice(),
            YamlKind::Empty => return faults.error(node.place, "this has no value").hint("write `[]` for none").none(),
            _ => std::slice::from_ref(node),
        };
        let read: Vec<_> =
            items.iter().map(|item| Some(Spanned { place: item.place, value: T::read(item, faults)? })).collect();
        read.into_iter().collect()
    }

    fn schema(definitions: &mut Definitions) -> Value {
        let item = T::schema(definitions);
        json!({"anyOf": [{"type": "array", "items": item}, item]})
    }
}

impl<K: Form, V: Form> Form for Map<K, V> {
    fn read(node: &Node, faults: &mut Faults) -> Option<Self> {
        let entries = entries_of(node, faults)?;
        let read = |entry: &YamlEntry| {
            let name = K::read(&Node::from_key(entry), faults).map(|value| Spanned { place: entry.place, value });
            name.zip(Some(read_value(entry, faults)))
        };
        Some(Self(entries.iter().filter_map(read).collect()))
    }

    fn schema(definitions: &mut Definitions) -> Value {
        json!({"type": ["object", "null"], "additionalProperties": V::schema(definitions)})
    }
}

impl<S: Form, L: Form> Form for ShortOrLong<S, L> {
    fn read(node: &Node, faults: &mut Faults) -> Option<Self> {
        match &*node.kind {
            YamlKind::Map(_) => L::read(node, faults).map(Self::Long),
            _ => S::read(node, faults).map(Self::Short),
        }
    }

    fn schema(definitions: &mut Definitions) -> Value {
        json!({"anyOf": [S::schema(definitions), L::schema(definitions)]})
    }
}

/// What is wrong with a whole map, such as a missing key, is shown at the key that introduces it.
pub(super) fn read_value<T: Form>(entry: &YamlEntry, faults: &mut Faults) -> Option<Spanned<T>> {
    let node = entry.value.with_span(if matches!(*entry.value.kind, YamlKind::Scalar(_)) {
        entry.value.place
    } else {
        entry.place
    });
    Some(Spanned { place: node.place, value: T::read(&node, faults)? })
}

pub(super) fn entries_of<'a>(node: &'a Node, faults: &mut Faults) -> Option<&'a [YamlEntry]> {
    match &*node.kind {
        YamlKind::Map(entries) => Some(entries),
        YamlKind::Empty => Some(&[]),
        _ => faults
            .error(node.place, "expected a map")
            .hint("write `key: value` pairs, with a space after each colon")
            .none(),
    }
}
