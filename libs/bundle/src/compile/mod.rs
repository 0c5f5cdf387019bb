//! Checks the forms against each other, and turns them into terms.
//!
//! What has a fault is left out or stood in for, so that its neighbours are still checked. A bundle with any error is
//! never used.

mod amounts;
mod approval;
mod bindings;
mod budget;
mod comparison;
mod console;
mod content_type;
mod credentials;
mod days;
mod decision_point;
mod duties;
mod field_paths;
mod grant;
mod literals;
mod load;
mod lookup;
mod money_sent;
mod names;
mod profile;
mod quorums;
mod reconcile;
mod request;
mod rules;
mod satisfiable;
mod scenario;
mod settings;
mod statement;
mod system;
mod template;
mod tool;
mod types;
mod values;
mod warnings;

use std::collections::BTreeMap;

pub use self::warnings::is_open_ended;
use crate::fault::{Faults, Place};
use crate::form::{At, Form};
use crate::forms::{ProfileFile, SettingsFile, TestsFile, ToolsFile};
use crate::scenario::Scenario;
use crate::source::FileKind;
use crate::{Bundle, PolicyFile, Sources, yaml};

pub(crate) fn bundle(sources: &Sources, faults: &mut Faults) -> Bundle {
    let (settings_file, _) = read::<SettingsFile>(sources, FileKind::Settings, faults);
    let (tool_files, has_all_tools) = read::<ToolsFile>(sources, FileKind::Tools, faults);
    let (profile_files, has_all_profiles) = read::<ProfileFile>(sources, FileKind::Profile, faults);
    let Some(settings_file) = settings_file.first() else { return Bundle::default() };
    let settings = settings::compile(settings_file, faults);

    let mut tools = Declared::new("tool", has_all_tools);
    for (name, form) in tool_files.iter().flat_map(|file| &file.0) {
        let tool = form.as_ref().and_then(|form| tool::compile(name, form, &settings, faults));
        tools.add(name, tool, sources, faults);
    }
    let mut profiles =
        Declared::new("profile", has_all_profiles && profile_files.iter().all(|it| it.profile.get().is_some()));
    for file in &profile_files {
        let terms = profile::compile(file, &settings, &tools, faults);
        if let Some(name) = file.profile.at() {
            profiles.add(name, terms, sources, faults);
        }
    }
    let routed = settings_file.routes.items().iter().flat_map(|route| route.profiles.items());
    let delegated = profile_files.iter().filter_map(|file| file.delegation.get()).flat_map(|it| it.profiles.items());
    for name in routed.chain(delegated) {
        if profiles.find(name, faults).is_some_and(|terms| terms.emergency.is_some()) {
            let hint = "only a person opens it, with `remit task break-glass`";
            faults.error(name.place, format!("`{}` is an emergency profile", name.value)).hint(hint);
        }
    }
    for file in &profile_files {
        satisfiable::check_delegation(file, &settings, faults);
    }
    let policies = sources.files.iter().enumerate().filter(|(_, file)| file.kind == Some(FileKind::Policies));
    let bundle = settings.into_bundle(
        tools.into_sound().map(|(name, it)| (name, it.tool)).collect(),
        profiles.into_sound().collect(),
        policies.map(|(source, file)| PolicyFile { source, text: file.text.clone() }).collect(),
    );
    if !faults.has_errors() {
        settings::spelling::check(settings_file, &bundle, faults);
    }
    bundle
}

/// What a faulty bundle lacks would read as faults in its scenarios, so then only their form is checked.
pub(crate) fn scenarios(sources: &Sources, bundle: &Bundle, faults: &mut Faults) -> Vec<Scenario> {
    let is_sound = !faults.has_errors();
    let (files, _) = read::<TestsFile>(sources, FileKind::Tests, faults);
    let paired = files.iter().filter(|_| is_sound).filter_map(|file| Some((file, sources.files.get(file.place.file)?)));
    paired.flat_map(|(file, source)| scenario::compile(file, &source.path, bundle, faults)).collect()
}

/// The files of one kind, and whether none was lost to a fault.
fn read<T: Form>(sources: &Sources, kind: FileKind, faults: &mut Faults) -> (Vec<At<T>>, bool) {
    let files = sources.files.iter().enumerate().filter(|(_, file)| file.kind == Some(kind));
    let read: Vec<_> = files
        .map(|(index, file)| {
            let node = yaml::parse(index, &file.text, faults)?;
            Some(At { place: node.place, value: T::read(&node, faults)? })
        })
        .collect();
    let is_whole = read.iter().all(Option::is_some) && sources.files.iter().all(|file| file.kind.is_some());
    (read.into_iter().flatten().collect(), is_whole)
}

/// Things of one kind, by name. One with a fault of its own is known but has no value.
struct Declared<K, V> {
    kind: &'static str,
    /// If a whole file was lost, an unknown name may well be in it.
    is_whole: bool,
    entries: BTreeMap<K, (Place, Option<V>)>,
}

impl<K: Ord + Clone + ToString, V> Declared<K, V> {
    fn new(kind: &'static str, is_whole: bool) -> Self {
        Self { kind, is_whole, entries: BTreeMap::new() }
    }

    /// For names that are the keys of one map, and so cannot repeat.
    fn insert(&mut self, name: &At<K>, value: Option<V>) -> Option<Place> {
        self.entries.insert(name.value.clone(), (name.place, value)).map(|(earlier, _)| earlier)
    }

    fn add(&mut self, name: &At<K>, value: Option<V>, sources: &Sources, faults: &mut Faults) {
        if let Some((earlier, file)) = self.insert(name, value).and_then(|it| Some((it, sources.files.get(it.file)?))) {
            let message = format!("the {} `{}` is defined twice", self.kind, name.to_string());
            faults.error(name.place, message).hint(format!("it is also at {}:{}", file.path.display(), earlier.line));
        }
    }

    fn get(&self, name: &K) -> Option<&V> {
        self.entries.get(name)?.1.as_ref()
    }

    fn find(&self, name: &At<K>, faults: &mut Faults) -> Option<&V> {
        if self.is_whole && !self.entries.contains_key(&name.value) {
            faults.unknown(name.place, self.kind, &name.to_string(), self.entries.keys().map(K::to_string));
        }
        self.get(name)
    }

    fn into_sound(self) -> impl Iterator<Item = (K, V)> {
        self.entries.into_iter().filter_map(|(name, (_, value))| Some((name, value?)))
    }
}

/// All of `parts`, or `None`. Unlike `collect`, it visits every part, so that each reports its faults.
fn all<T, C: FromIterator<T>>(parts: impl IntoIterator<Item = Option<T>>) -> Option<C> {
    parts.into_iter().collect::<Vec<_>>().into_iter().collect()
}
