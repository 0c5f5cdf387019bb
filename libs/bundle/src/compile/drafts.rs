//! Tools that nobody has classified yet. They are not compiled, so they can neither run nor keep the others from running.

use std::collections::HashMap;
use std::rc::Rc;

use remit_types::names::ToolName;
use serde_json::Value;

use super::symbol_table::SymbolTable;
use super::tool::CompiledTool;
use crate::diagnostics::Diagnostics;
use crate::reader::sources::BundleSources;
use crate::reader::typed::{Definitions, FromYaml, ShortOrLong, Spanned};
use crate::reader::yaml::{YamlEntry, YamlKind, YamlNode};
use crate::schema::{ProfileFile, ToolsFile};

/// What `remit import` writes where a person must decide.
const PLACEHOLDER: &str = "TODO";

/// One file under `tools`.
pub(super) struct ToolsAndDrafts {
    pub(super) tools: ToolsFile,
    drafts: Vec<YamlEntry>,
}

impl FromYaml for ToolsAndDrafts {
    fn read(node: &YamlNode, diagnostics: &mut Diagnostics) -> Option<Self> {
        let mut classified = node.clone();
        let mut drafts = Vec::new();
        if let YamlKind::Map(entries) = &*node.kind {
            drafts.extend(entries.iter().filter(|entry| is_draft(entry)).cloned());
            classified.kind =
                Rc::new(YamlKind::Map(entries.iter().filter(|entry| !is_draft(entry)).cloned().collect()));
        }
        Some(Self { tools: ToolsFile::read(&classified, diagnostics)?, drafts })
    }

    fn schema(definitions: &mut Definitions) -> Value {
        ToolsFile::schema(definitions)
    }
}

/// Only `duty: TODO` makes one. A `duty` that is missing or mistyped is an error like any other.
fn is_draft(tool: &YamlEntry) -> bool {
    entries(&tool.value).iter().any(|entry| entry.key == "duty" && is_placeholder(&entry.value))
}

/// Warns once of each file's drafts, and refuses each use of one in a profile.
pub(super) fn report(
    tool_files: &[Spanned<ToolsAndDrafts>],
    profile_files: &[Spanned<ProfileFile>],
    tools: &mut SymbolTable<ToolName, CompiledTool>,
    sources: &BundleSources,
    diagnostics: &mut Diagnostics,
) {
    for file in tool_files {
        let (span, message) = match file.drafts.as_slice() {
            [] => continue,
            [only] => (only.span, format!("`{}` is a draft, and is left out", only.key)),
            all @ [first, ..] => (first.span, format!("{} tools in this file are drafts, and are left out", all.len())),
        };
        diagnostics
            .warning(span, message)
            .hint("a draft has `duty: TODO`. Classify what you need, and delete the rest");
    }

    let drafts: HashMap<_, _> =
        tool_files.iter().flat_map(|file| &file.drafts).map(|draft| (draft.key.as_str(), draft)).collect();
    // A draft may have been copied to another file and classified there. Its name then means that tool.
    let uses =
        Vec::from_iter(profile_files.iter().flat_map(|file| tools_named(file)).filter(|name| !tools.contains(name)));
    for name in uses {
        let Some(draft) = drafts.get(name.as_str()) else { continue };
        let file = sources.files.get(draft.span.file).map(|file| file.path.display().to_string()).unwrap_or_default();
        let hint = format!("at {file}:{}, settle {}", draft.span.line, open_keys(&draft.value, "").join(", "));
        diagnostics.error(name.span, format!("`{}` is still a draft", name.value)).hint(hint);
        // So that it is not reported as unknown too.
        tools.insert(name, None);
    }
}

/// Those that it grants, and those whose earlier actions it binds.
fn tools_named(file: &ProfileFile) -> impl Iterator<Item = &Spanned<ToolName>> {
    let bound = file.bindings.entries().filter_map(|(_, binding)| match &binding.value {
        ShortOrLong::Long(action) => action.tool.spanned(),
        ShortOrLong::Short(_) => None,
    });
    file.tools.all().map(|(name, _)| name).chain(bound)
}

/// The path of each key in `node` that is still to be filled in or removed.
fn open_keys(node: &YamlNode, prefix: &str) -> Vec<String> {
    let open_in = |entry: &YamlEntry| {
        if entry.key == PLACEHOLDER || is_placeholder(&entry.value) || matches!(*entry.value.kind, YamlKind::Empty) {
            return vec![format!("`{prefix}{}`", entry.key)];
        }
        open_keys(&entry.value, &format!("{prefix}{}.", entry.key))
    };
    entries(node).iter().flat_map(open_in).collect()
}

fn entries(node: &YamlNode) -> &[YamlEntry] {
    if let YamlKind::Map(entries) = &*node.kind { entries } else { &[] }
}

fn is_placeholder(node: &YamlNode) -> bool {
    matches!(&*node.kind, YamlKind::Scalar(scalar) if scalar.text == PLACEHOLDER)
}
