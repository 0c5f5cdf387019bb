//! Checks the files of a bundle against each other, and turns them into terms.
//!
//! A part that has an error is left out or replaced by a default, so that its neighbours are still checked. A bundle
//! with any error is never used.

pub mod warnings;

mod budget;
mod field_paths;
mod money;
mod profile;
mod request;
mod resolve;
mod scenario;
mod settings;
mod tool;
mod types;
mod values;

use std::collections::BTreeMap;

use remit_config::bundle::Bundle;
use remit_config::policy_file::PolicyFile;

use crate::diagnostics::{Faults, SourceSpan};
use crate::reader::sources::{BundleSources, FileKind};
use crate::reader::typed::{Form, Spanned};
use crate::reader::yaml;
use crate::scenario::Scenario;
use crate::schema::{ProfileFile, SettingsFile, TestsFile, ToolsFile};

pub(crate) fn bundle(sources: &BundleSources, faults: &mut Faults) -> Bundle {
    let (settings_file, _) = read_files::<SettingsFile>(sources, FileKind::Settings, faults);
    let (tool_files, has_all_tools) = read_files::<ToolsFile>(sources, FileKind::Tools, faults);
    let (profile_files, has_all_profiles) = read_files::<ProfileFile>(sources, FileKind::Profile, faults);
    let Some(settings_file) = settings_file.first() else { return Bundle::default() };
    let settings = settings::compile(settings_file, faults);

    let mut tools = SymbolTable::new("tool", has_all_tools);
    for (name, form) in tool_files.iter().flat_map(|file| &file.0) {
        let tool = form.as_ref().and_then(|form| tool::compile(name, form, &settings, faults));
        tools.insert_unique(name, tool, sources, faults);
    }
    let mut profiles =
        SymbolTable::new("profile", has_all_profiles && profile_files.iter().all(|file| file.profile.get().is_some()));
    for file in &profile_files {
        let terms = profile::compile(file, &settings, &tools, faults);
        if let Some(name) = file.profile.spanned() {
            profiles.insert_unique(name, terms, sources, faults);
        }
    }
    let routed = settings_file.routes.items().iter().flat_map(|route| route.profiles.items());
    let delegated = profile_files
        .iter()
        .filter_map(|file| file.delegation.get())
        .flat_map(|delegation| delegation.profiles.items());
    for name in routed.chain(delegated) {
        if profiles.find(name, faults).is_some_and(|terms| terms.emergency.is_some()) {
            let hint = "only a person opens it, with `remit task break-glass`";
            faults.error(name.place, format!("`{}` is an emergency profile", name.value)).hint(hint);
        }
    }
    for file in &profile_files {
        profile::satisfiable::check_delegation(file, &settings, faults);
    }
    let policies = sources.files.iter().enumerate().filter(|(_, file)| file.kind == Some(FileKind::Policies));
    let bundle = settings.into_bundle(
        tools.into_valid().map(|(name, compiled)| (name, compiled.tool)).collect(),
        profiles.into_valid().collect(),
        policies.map(|(source, file)| PolicyFile { source, text: file.text.clone() }).collect(),
    );
    if !faults.has_errors() {
        settings::spelling::check(settings_file, &bundle, faults);
    }
    bundle
}

/// Compiles the scenarios. If the bundle has errors, only their syntax is checked, because what was left out of the
/// bundle would show as further errors in them.
pub(crate) fn scenarios(sources: &BundleSources, bundle: &Bundle, faults: &mut Faults) -> Vec<Scenario> {
    let is_valid = !faults.has_errors();
    let (files, _) = read_files::<TestsFile>(sources, FileKind::Tests, faults);
    let paired = files.iter().filter(|_| is_valid).filter_map(|file| Some((file, sources.files.get(file.place.file)?)));
    paired.flat_map(|(file, source)| scenario::compile(file, &source.path, bundle, faults)).collect()
}

/// The files of one kind, and whether every file could be read.
fn read_files<T: Form>(sources: &BundleSources, kind: FileKind, faults: &mut Faults) -> (Vec<Spanned<T>>, bool) {
    let files = sources.files.iter().enumerate().filter(|(_, file)| file.kind == Some(kind));
    let read: Vec<_> = files
        .map(|(index, file)| {
            let node = yaml::parse(index, &file.text, faults)?;
            Some(Spanned { place: node.place, value: T::read(&node, faults)? })
        })
        .collect();
    let is_complete = read.iter().all(Option::is_some) && sources.files.iter().all(|file| file.kind.is_some());
    (read.into_iter().flatten().collect(), is_complete)
}

/// The systems, tools or other things of one kind, by name. One with an error of its own is known but has no value, so
/// that its uses draw no further error.
struct SymbolTable<K, V> {
    kind: &'static str,
    /// Whether every file could be read. If not, an unknown name may be in the missing file, and is not reported.
    is_complete: bool,
    entries: BTreeMap<K, (SourceSpan, Option<V>)>,
}

impl<K: Ord + Clone + ToString, V> SymbolTable<K, V> {
    fn new(kind: &'static str, is_complete: bool) -> Self {
        Self { kind, is_complete, entries: BTreeMap::new() }
    }

    /// For names that are the keys of one map, and so cannot repeat.
    fn insert(&mut self, name: &Spanned<K>, value: Option<V>) -> Option<SourceSpan> {
        self.entries.insert(name.value.clone(), (name.place, value)).map(|(earlier, _)| earlier)
    }

    fn insert_unique(&mut self, name: &Spanned<K>, value: Option<V>, sources: &BundleSources, faults: &mut Faults) {
        if let Some((earlier, file)) =
            self.insert(name, value).and_then(|earlier| Some((earlier, sources.files.get(earlier.file)?)))
        {
            let message = format!("the {} `{}` is defined twice", self.kind, name.to_string());
            faults.error(name.place, message).hint(format!("it is also at {}:{}", file.path.display(), earlier.line));
        }
    }

    fn get(&self, name: &K) -> Option<&V> {
        self.entries.get(name)?.1.as_ref()
    }

    /// Like `get`, but reports a name that is not declared.
    fn find(&self, name: &Spanned<K>, faults: &mut Faults) -> Option<&V> {
        if self.is_complete && !self.entries.contains_key(&name.value) {
            faults.unknown(name.place, self.kind, &name.to_string(), self.entries.keys().map(K::to_string));
        }
        self.get(name)
    }

    fn into_valid(self) -> impl Iterator<Item = (K, V)> {
        self.entries.into_iter().filter_map(|(name, (_, value))| Some((name, value?)))
    }
}

/// All of `parts`, or `None`. Unlike `collect`, it visits every part, so that each reports its errors.
fn collect_all<T, C: FromIterator<T>>(parts: impl IntoIterator<Item = Option<T>>) -> Option<C> {
    parts.into_iter().collect::<Vec<_>>().into_iter().collect()
}
