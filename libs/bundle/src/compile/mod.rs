//! Checks the files of a bundle against each other, and turns them into terms.
//!
//! A part that has an error is left out or replaced by a default, so that its neighbours are still checked. A bundle
//! with any error is never used.

mod budget;
mod compiled_settings;
mod drafts;
mod field_paths;
mod money;
mod paging;
mod profile;
mod reply;
mod request;
mod resolve;
mod scenario;
mod settings;
mod symbol_table;
mod tool;
mod types;
mod values;

use std::sync::Arc;

use remit_config::bundle::Bundle;
use remit_config::policy_file::PolicyFile;
use remit_contract::terms::profile::Terms;
use remit_types::names::ProfileName;

use self::drafts::ToolsAndDrafts;
use self::symbol_table::SymbolTable;
use crate::diagnostics::Diagnostics;
use crate::reader::files::FileKind;
use crate::reader::sources::BundleSources;
use crate::reader::typed::{FromYaml, Spanned};
use crate::reader::yaml;
use crate::scenario::Scenario;
use crate::schema::{ProfileFile, SettingsFile, TestsFile};

/// Compiles the settings, then the tools against them, then the profiles against both.
pub(crate) fn bundle(sources: &BundleSources, diagnostics: &mut Diagnostics) -> Bundle {
    let settings_files = read_files::<SettingsFile>(sources, FileKind::Settings, diagnostics);
    let tool_files = read_files::<ToolsAndDrafts>(sources, FileKind::Tools, diagnostics);
    let profile_files = read_files::<ProfileFile>(sources, FileKind::Profile, diagnostics);
    let Some(settings_file) = settings_files.files.first() else { return Bundle::default() };
    let settings = settings::compile(settings_file, diagnostics);

    let mut tools = SymbolTable::new("tool", tool_files.is_complete);
    for (name, form) in tool_files.files.iter().flat_map(|file| &file.tools.0) {
        let tool = form.as_ref().and_then(|form| tool::compile(name, form, &settings, diagnostics));
        tools.insert_unique(name, tool, sources, diagnostics);
    }

    drafts::report(&tool_files.files, &profile_files.files, &mut tools, sources, diagnostics);

    let all_have_names = profile_files.files.iter().all(|file| file.profile.get().is_some());
    let mut profiles = SymbolTable::new("profile", profile_files.is_complete && all_have_names);
    for file in &profile_files.files {
        let terms = profile::compile(file, &settings, &tools, diagnostics);
        if let Some(name) = file.profile.spanned() {
            profiles.insert_unique(name, terms, sources, diagnostics);
        }
    }
    check_routed_profiles(settings_file, &profile_files.files, &profiles, diagnostics);
    for file in &profile_files.files {
        profile::satisfiable::check_delegation(file, &settings, diagnostics);
    }

    let policies = sources.files.iter().enumerate().filter(|(_, file)| file.kind == Some(FileKind::Policies));
    let bundle = settings.into_bundle(
        tools.into_valid().map(|(name, compiled)| (name, compiled.tool)).collect(),
        profiles.into_valid().collect(),
        policies.map(|(source, file)| PolicyFile { source, text: file.text.clone() }).collect(),
    );
    if !diagnostics.has_errors() {
        settings::spelling::check(settings_file, &bundle, diagnostics);
    }
    bundle
}

/// Compiles the scenarios. If the bundle has errors, only their syntax is checked, because what was left out of the
/// bundle would show as further errors in them.
pub(crate) fn scenarios(sources: &BundleSources, bundle: &Bundle, diagnostics: &mut Diagnostics) -> Vec<Scenario> {
    let bundle_has_errors = diagnostics.has_errors();
    let test_files = read_files::<TestsFile>(sources, FileKind::Tests, diagnostics);
    if bundle_has_errors {
        return Vec::new();
    }

    let mut scenarios = Vec::new();
    for file in &test_files.files {
        if let Some(source) = sources.files.get(file.span.file) {
            scenarios.extend(scenario::compile(file, &source.path, bundle, diagnostics));
        }
    }
    scenarios
}

/// Requires that each profile that a route or a delegation names exists, and is not one that only a person may open.
fn check_routed_profiles(
    settings_file: &SettingsFile,
    profile_files: &[Spanned<ProfileFile>],
    profiles: &SymbolTable<ProfileName, Arc<Terms>>,
    diagnostics: &mut Diagnostics,
) {
    let routed = settings_file.routes.items().iter().flat_map(|route| route.profiles.items());
    let delegations = profile_files.iter().filter_map(|file| file.delegation.get());
    let delegated = delegations.flat_map(|delegation| delegation.profiles.items());
    for name in routed.chain(delegated) {
        if profiles.find(name, diagnostics).is_some_and(|terms| terms.emergency.is_some()) {
            let hint = "only a person opens it, with `remit task break-glass`";
            diagnostics.error(name.span, format!("`{}` is an emergency profile", name.value)).hint(hint);
        }
    }
}

/// The files of one kind that could be parsed.
struct ParsedFiles<T> {
    files: Vec<Spanned<T>>,
    /// Whether none is missing. A file that could not be read at all may have been of any kind.
    is_complete: bool,
}

fn read_files<T: FromYaml>(sources: &BundleSources, kind: FileKind, diagnostics: &mut Diagnostics) -> ParsedFiles<T> {
    let mut parsed =
        ParsedFiles { files: Vec::new(), is_complete: sources.files.iter().all(|file| file.kind.is_some()) };
    for (index, file) in sources.files.iter().enumerate().filter(|(_, file)| file.kind == Some(kind)) {
        if let Some(node) = yaml::parse(index, &file.text, diagnostics)
            && let Some(value) = T::read(&node, diagnostics)
        {
            parsed.files.push(Spanned { span: node.span, value });
        } else {
            parsed.is_complete = false;
        }
    }
    parsed
}
