//! Drafts from an OpenAPI 3 description.

mod body;
mod document;
mod media;
mod operation;
mod parameters;
mod path;
mod reply;
mod style;
mod system;

use remit_types::names::SystemName;
use serde_json::Value;

use self::operation::Operation;
use self::system::SystemDraft;
use super::draft::ToolDraft;
use super::drafts_file::DraftsFile;
use super::error::ImportError;
use super::prose::{self, TOOL_CHARS};
use super::schema::{entries, flag, items, resolve, text};
use super::selection::Selection;

const METHODS: [&str; 5] = ["get", "post", "put", "patch", "delete"];
/// The keys of a path that are no operations.
const PATH_KEYS: [&str; 5] = ["$ref", "description", "parameters", "servers", "summary"];

pub(crate) fn from_openapi(
    name: SystemName,
    source: &str,
    mut selection: Selection,
) -> Result<DraftsFile, ImportError> {
    let document = document::parse(source)?;
    let mut left_out = Vec::new();
    let operations = operations(&document, &mut left_out);
    if operations.is_empty() {
        return Err(ImportError::NoOperations);
    }

    let mut chosen = Vec::new();
    for operation in &operations {
        let title = operation.title();
        let mut labels = vec![title.as_str(), operation.path];
        labels.extend(items(operation.own, "tags").iter().filter_map(Value::as_str));
        // An id in another script would leave nothing of a name.
        let id = text(operation.own, "operationId").filter(|id| id.contains(|c: char| c.is_ascii_alphabetic()));
        let wanted = id.map_or_else(|| operation.fallback_name(), str::to_owned);
        chosen.extend(selection.choose(&wanted, &labels).map(|name| (name, operation)));
    }
    selection.finish()?;

    let system = SystemDraft::new(&document, &Vec::from_iter(chosen.iter().map(|(_, operation)| *operation)));
    let tools = chosen.into_iter().map(|(name, operation)| draft(name, operation, &system)).collect();
    Ok(DraftsFile { settings: system.settings(&name), system: name, tools, left_out })
}

fn operations<'a>(document: &'a Value, left_out: &mut Vec<String>) -> Vec<Operation<'a>> {
    let mut operations = Vec::new();
    for (path, written) in entries(document, "paths").filter(|(path, _)| !path.starts_with("x-")) {
        let item = resolve(document, written).unwrap_or_else(|reference| {
            left_out.push(format!("{path}: `{reference}` cannot be followed. Import a file that holds it"));
            written
        });
        // What stands beside a `$ref` counts too.
        let referred = item.as_object().into_iter().flatten().filter(|(key, _)| written.get(key).is_none());
        for (key, own) in written.as_object().into_iter().flatten().chain(referred) {
            let Some(method) = METHODS.into_iter().find(|method| method == key) else {
                if !key.starts_with("x-") && !PATH_KEYS.contains(&key.as_str()) {
                    left_out.push(format!("{key} {path}: Remit sends only {}", METHODS.join(", ")));
                }
                continue;
            };
            match resolve(document, own) {
                Ok(own) => operations.push(Operation { document, method, path, own, items: [written, item] }),
                Err(reference) => left_out
                    .push(format!("{key} {path}: `{reference}` cannot be followed. Import a file that holds it")),
            }
        }
    }
    operations
}

fn draft(name: String, operation: &Operation<'_>, system: &SystemDraft<'_>) -> ToolDraft {
    let mut draft = ToolDraft::default();
    draft.name = name;
    draft.description = description(operation);
    draft.hint = if operation.may_write() { "It is no GET" } else { "A GET should only read" };
    if flag(operation.own, "deprecated") == Some(true) {
        draft.notes.push("It is deprecated".to_owned());
    }
    system.note_differences(operation, &mut draft);

    let parameters = parameters::read(operation, &mut draft);
    path::add(operation, &parameters, &mut draft);
    parameters::add(operation, &parameters, system, &mut draft);
    let encoding = body::add(operation, &mut draft);
    reply::add(operation, &parameters, encoding, &mut draft);
    draft
}

fn description(operation: &Operation<'_>) -> String {
    let summary = prose::shorten(text(operation.own, "summary").unwrap_or_default(), TOOL_CHARS);
    let details = prose::shorten(text(operation.own, "description").unwrap_or_default(), TOOL_CHARS);
    let mut both = if details.starts_with(&summary) { String::new() } else { summary };
    prose::append(&mut both, &details);
    prose::shorten(&if both.is_empty() { operation.title() } else { both }, TOOL_CHARS)
}
