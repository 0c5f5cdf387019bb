//! Drafts from the tools that an MCP server lists.

use remit_connectors::mcp::ListedTool;
use remit_types::names::SystemName;
use serde_json::Value;

use super::draft::ToolDraft;
use super::drafts_file::DraftsFile;
use super::error::ImportError;
use super::prose::{self, TOOL_CHARS};
use super::returns::{self, Paging};
use super::schema::{Schema, text};
use super::selection::Selection;
use super::types::drafter::TypeDrafter;
use super::types::{Encoding, Kind};
use super::yaml::{Entry, Node};

/// `settings` is the server's entry for `systems`.
pub(crate) fn from_mcp(
    system: SystemName,
    settings: &Value,
    listed: &[ListedTool],
    mut selection: Selection,
) -> Result<DraftsFile, ImportError> {
    let mut tools = Vec::new();
    for tool in listed {
        if let Some(name) = selection.choose(&tool.name, &[]) {
            tools.push(draft(name, tool, &serde_json::to_value(&tool.definition)?));
        }
    }
    selection.finish()?;
    Ok(DraftsFile { system, settings: Node::from_json(settings), tools, left_out: Vec::new() })
}

fn draft(name: String, tool: &ListedTool, definition: &Value) -> ToolDraft {
    let mut draft = ToolDraft::default();
    draft.name = name;
    let description = text(definition, "description").or(text(definition, "title")).unwrap_or(&tool.name);
    draft.description = prose::shorten(description, TOOL_CHARS);
    draft.hint = match definition.pointer("/annotations/readOnlyHint") {
        Some(Value::Bool(true)) => "Its server says that it only reads",
        _ => "Its server does not say that it only reads",
    };
    draft.target = vec![Entry::new("tool", Node::text(&tool.name)), Entry::new("schema", Node::plain(tool.digest))];
    if let Some(input) = definition.get("inputSchema") {
        add_arguments(&Schema::new(input, [input]), &mut draft);
    }

    let output = definition.get("outputSchema").map(|output| Schema::new(output, [output]));
    let structured = output.filter(|output| !only_wraps_text(output));
    let fields = structured.and_then(|output| returns::from_schema(&output, &Paging::default()));
    draft.returns = Some(fields.unwrap_or_else(|| returns::as_text(None)));
    draft
}

fn add_arguments(schema: &Schema<'_>, draft: &mut ToolDraft) {
    let input = TypeDrafter::new(Encoding::Json, true).field("", schema);
    match input.kind {
        Kind::Record(fields) => {
            draft.notes.extend(input.notes);
            for (name, field) in fields {
                let entry = draft.add_property("arg", &name, field, schema);
                draft.send("arguments", entry);
            }
        }
        Kind::Json(forms) if forms.is_empty() && schema.get("oneOf").or(schema.get("anyOf")).is_none() => {
            // That is how most servers describe a tool that takes nothing.
            if schema.is("additionalProperties") || schema.get("patternProperties").is_some() {
                draft.notes.push("It takes arguments that it does not name. Add any that you need".to_owned());
            }
        }
        _ => {
            draft.notes.extend(input.notes);
            draft.block("Its schema does not name its arguments. Write them under `args` and `arguments`");
        }
    }
}

/// The SDKs describe a tool that returns text as an object with that text as its one field.
fn only_wraps_text(output: &Schema<'_>) -> bool {
    let properties = output.properties();
    properties.len() == 1
        && properties.iter().all(|(name, property)| matches!(*name, "result" | "content") && property.may_be("string"))
}
