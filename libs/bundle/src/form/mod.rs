//! Reads YAML nodes as Rust types, and describes those types as JSON Schema.
//!
//! Serde would stop at a file's first fault. A [`Form`] records it and reads on.

mod containers;
mod records;
mod scalars;
mod text;

use std::ops::Deref;

use serde_json::{Map as JsonMap, Value};

pub(crate) use self::records::{KeySpec, Record, record};
pub(crate) use self::scalars::scalar;
pub(crate) use self::text::{Text, VERBATIM, verbatim};
use crate::fault::{Faults, Place};
use crate::yaml::Node;

pub(crate) type Definitions = JsonMap<String, Value>;

pub(crate) trait Form: Sized {
    /// `None` only after recording a fault.
    fn read(node: &Node, faults: &mut Faults) -> Option<Self>;

    fn schema(definitions: &mut Definitions) -> Value;
}

/// A value and where it was written.
#[derive(Clone, Debug)]
pub(crate) struct At<T> {
    pub(crate) place: Place,
    pub(crate) value: T,
}

/// One key of a record. It may be written and still have no value, if that was at fault.
#[derive(Debug)]
pub(crate) struct Key<T> {
    pub(crate) written_at: Option<Place>,
    pub(crate) read: Option<At<T>>,
}

/// A lone item needs no brackets.
pub(crate) type List<T> = Vec<At<T>>;

/// Entries in the order written. One whose value was at fault keeps its name, so its users draw no further fault.
#[derive(Debug)]
pub(crate) struct Map<K, V>(pub(crate) Vec<(At<K>, Option<At<V>>)>);

/// A short form, or a map with more to say.
#[derive(Debug)]
pub(crate) enum Either<S, L> {
    Short(S),
    Long(L),
}

/// A map that must not be empty, because that would read as a rule and allow everything.
#[derive(Debug)]
pub(crate) struct Filled<T>(Box<T>);

impl<T> Key<T> {
    pub(crate) fn at(&self) -> Option<&At<T>> {
        self.read.as_ref()
    }

    pub(crate) fn get(&self) -> Option<&T> {
        self.at().map(|at| &at.value)
    }

    pub(crate) fn is_written(&self) -> bool {
        self.written_at.is_some()
    }

    pub(crate) fn is_broken(&self) -> bool {
        self.is_written() && self.read.is_none()
    }
}

impl<T: Clone> Key<T> {
    pub(crate) fn cloned(&self) -> Option<T> {
        self.get().cloned()
    }
}

impl<T> Key<List<T>> {
    pub(crate) fn items(&self) -> &[At<T>] {
        self.get().map_or(&[], Vec::as_slice)
    }

    pub(crate) fn values<C: FromIterator<T>>(&self) -> C
    where
        T: Clone,
    {
        self.items().iter().map(|item| item.value.clone()).collect()
    }
}

impl<K, V> Key<Map<K, V>> {
    /// Every entry, with no value where that was at fault.
    pub(crate) fn all(&self) -> impl Iterator<Item = (&At<K>, Option<&At<V>>)> {
        self.get().into_iter().flat_map(|map| map.0.iter().map(|(name, value)| (name, value.as_ref())))
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = (&At<K>, &At<V>)> {
        self.get().into_iter().flat_map(Map::entries)
    }
}

impl<K, V> Map<K, V> {
    /// Those that have a value.
    pub(crate) fn entries(&self) -> impl Iterator<Item = (&At<K>, &At<V>)> {
        self.0.iter().filter_map(|(name, value)| Some((name, value.as_ref()?)))
    }
}

impl<T> At<T> {
    pub(crate) fn with<U>(&self, value: U) -> At<U> {
        At { place: self.place, value }
    }
}

impl<T> Deref for At<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> Deref for Filled<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}
