//! Looks up what a bundle declares by its name, and reports unknown and repeated names.

use std::collections::BTreeMap;

use crate::diagnostics::{Diagnostics, SourceSpan};
use crate::reader::sources::BundleSources;
use crate::reader::typed::Spanned;

/// The systems, tools or other things of one kind, by name. One with an error of its own is known but has no value, so
/// that its uses draw no further error.
pub(crate) struct SymbolTable<K, V> {
    kind: &'static str,
    /// Whether every file could be read. If not, an unknown name may be in the missing file, and is not reported.
    is_complete: bool,
    entries: BTreeMap<K, (SourceSpan, Option<V>)>,
}

impl<K: Ord + Clone + ToString, V> SymbolTable<K, V> {
    pub(crate) fn new(kind: &'static str, is_complete: bool) -> Self {
        Self { kind, is_complete, entries: BTreeMap::new() }
    }

    /// Returns where the name was declared before, if it was. The keys of one map cannot repeat, and need no more.
    pub(crate) fn insert(&mut self, name: &Spanned<K>, value: Option<V>) -> Option<SourceSpan> {
        self.entries.insert(name.value.clone(), (name.span, value)).map(|(earlier, _)| earlier)
    }

    /// Like `insert`, but reports a name that is declared twice.
    pub(crate) fn insert_unique(
        &mut self,
        name: &Spanned<K>,
        value: Option<V>,
        sources: &BundleSources,
        diagnostics: &mut Diagnostics,
    ) {
        if let Some(earlier) = self.insert(name, value)
            && let Some(file) = sources.files.get(earlier.file)
        {
            let message = format!("the {} `{}` is defined twice", self.kind, name.to_string());
            diagnostics.error(name.span, message).hint(format!(
                "it is also at {}:{}",
                file.path.display(),
                earlier.line
            ));
        }
    }

    /// Whether the name is declared, with an error or without.
    pub(crate) fn contains(&self, name: &K) -> bool {
        self.entries.contains_key(name)
    }

    pub(crate) fn get(&self, name: &K) -> Option<&V> {
        self.entries.get(name)?.1.as_ref()
    }

    /// Like `get`, but reports a name that is not declared.
    pub(crate) fn find(&self, name: &Spanned<K>, diagnostics: &mut Diagnostics) -> Option<&V> {
        if self.is_complete && !self.contains(name) {
            diagnostics.unknown(name.span, self.kind, &name.to_string(), self.entries.keys().map(K::to_string));
        }
        self.get(name)
    }

    pub(crate) fn into_valid(self) -> impl Iterator<Item = (K, V)> {
        self.entries.into_iter().filter_map(|(name, (_, value))| Some((name, value?)))
    }
}
