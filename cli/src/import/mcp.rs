//! Drafts from the tools that an MCP server lists.

use anyhow::Result;
use remit_connectors::mcp::ListedTool;
use serde_json::Value;

use super::draft::ToolDraft;
use super::json_schema::SchemaResolver;
use super::yaml::quoted;

pub(crate) fn from_mcp(tool: &ListedTool) -> Result<ToolDraft> {
    let definition = serde_json::to_value(&tool.definition)?;
    let schema = definition.get("inputSchema").unwrap_or(&Value::Null);
    let mut draft = ToolDraft {
        name: tool.name.clone(),
        description: definition.get("description").and_then(Value::as_str).unwrap_or_default().to_owned(),
        hint: match definition.pointer("/annotations/readOnlyHint") {
            Some(Value::Bool(true)) => "Its server says that it only reads",
            _ => "Its server does not say that it only reads",
        },
        call: vec![("tool", quoted(&tool.name)), ("schema", tool.digest.to_string())],
        returns: "{text: true}".to_owned(),
        ..ToolDraft::default()
    };
    draft.add_properties("arguments", schema, &SchemaResolver::in_document(schema));
    Ok(draft)
}
