//! A tool as it is listed to an agent.

use serde::Serialize;
use serde_json::Value;

use crate::names::ToolName;

/// The tool that Remit adds over MCP. No bundle may have one of this name.
pub const WAIT_TOOL: &str = "remit_wait";

/// One tool, as it is listed to an agent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct OfferedTool {
    /// The name to propose it by.
    pub name: ToolName,
    /// The description in the tool's entry.
    pub description: String,
    /// A JSON Schema of its arguments.
    pub input_schema: Value,
    /// Its duty is `read`.
    pub read_only: bool,
    /// All that it does can be undone.
    pub reversible: bool,
    /// Its outcome may come later, from an approver or from its system.
    pub may_wait: bool,
}
