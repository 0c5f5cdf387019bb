//! Reads YAML nodes as Rust types, and describes those types as JSON Schema.
//!
//! Serde would stop at a file's first error. These readers record it and read on.

mod containers;
pub(crate) mod records;
pub(crate) mod scalars;
pub(crate) mod text;

use std::ops::Deref;

use serde_json::{Map as JsonMap, Value};

use super::yaml::YamlNode;
use crate::diagnostics::{Diagnostics, SourceSpan};

pub(crate) type Definitions = JsonMap<String, Value>;

/// A type that is read from a YAML node, and that describes what it accepts as JSON Schema.
pub(crate) trait FromYaml: Sized {
    /// Returns `None` only after recording an error.
    fn read(node: &YamlNode, diagnostics: &mut Diagnostics) -> Option<Self>;

    fn schema(definitions: &mut Definitions) -> Value;
}

/// A value and where it was written.
#[derive(Clone, Debug)]
pub(crate) struct Spanned<T> {
    pub(crate) span: SourceSpan,
    pub(crate) value: T,
}

/// One key of a record. It may be written and still have no value, if that value had an error.
#[derive(Debug)]
pub(crate) struct Property<T> {
    /// Where the key is written. `None` if it is left out.
    pub(crate) key_span: Option<SourceSpan>,
    pub(crate) read: Option<Spanned<T>>,
}

/// A list, each item with its span. A lone item needs no brackets.
pub(crate) type List<T> = Vec<Spanned<T>>;

/// Entries in the order written. One whose value had an error keeps its name, so that its uses draw no further error.
#[derive(Debug)]
pub(crate) struct Map<K, V>(pub(crate) Vec<(Spanned<K>, Option<Spanned<V>>)>);

/// A short form, or a map with more to say.
#[derive(Debug)]
pub(crate) enum ShortOrLong<S, L> {
    Short(S),
    Long(L),
}

/// A map that must not be empty, because that would read as a rule and allow everything.
#[derive(Debug)]
pub(crate) struct NonEmpty<T>(Box<T>);

impl<T> Property<T> {
    pub(crate) fn spanned(&self) -> Option<&Spanned<T>> {
        self.read.as_ref()
    }

    pub(crate) fn get(&self) -> Option<&T> {
        self.spanned().map(|at| &at.value)
    }

    pub(crate) fn is_written(&self) -> bool {
        self.key_span.is_some()
    }

    /// Whether it is written with a value that had an error, which has been reported already.
    pub(crate) fn is_invalid(&self) -> bool {
        self.is_written() && self.read.is_none()
    }
}

impl<T: Clone> Property<T> {
    pub(crate) fn cloned(&self) -> Option<T> {
        self.get().cloned()
    }
}

impl<T> Property<List<T>> {
    pub(crate) fn items(&self) -> &[Spanned<T>] {
        self.get().map_or(&[], Vec::as_slice)
    }

    pub(crate) fn values<C: FromIterator<T>>(&self) -> C
    where
        T: Clone,
    {
        self.items().iter().map(|item| item.value.clone()).collect()
    }
}

impl<K, V> Property<Map<K, V>> {
    /// Every entry, with no value where that had an error.
    pub(crate) fn all(&self) -> impl Iterator<Item = (&Spanned<K>, Option<&Spanned<V>>)> {
        self.get().into_iter().flat_map(|map| map.0.iter().map(|(name, value)| (name, value.as_ref())))
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = (&Spanned<K>, &Spanned<V>)> {
        self.get().into_iter().flat_map(Map::entries)
    }
}

impl<K, V> Map<K, V> {
    /// Those that have a value.
    pub(crate) fn entries(&self) -> impl Iterator<Item = (&Spanned<K>, &Spanned<V>)> {
        self.0.iter().filter_map(|(name, value)| Some((name, value.as_ref()?)))
    }
}

impl<T> Spanned<T> {
    /// Another value, at the same span.
    pub(crate) fn with<U>(&self, value: U) -> Spanned<U> {
        Spanned { span: self.span, value }
    }
}

impl<T> Deref for Spanned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> Deref for NonEmpty<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}
