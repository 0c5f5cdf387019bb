//! What goes with one message to a server over HTTP, beside its text.

use std::sync::Mutex;

use remit_types::json::Json;
use secrecy::SecretString;

use super::tool_list::ListedTool;
use crate::auth::RequestAuth;
use crate::reply_reader::ReplyReader;

/// One call of a tool.
pub(super) struct ToolCall<'a> {
    pub(super) reader: &'a ReplyReader<'a>,
    pub(super) auth: Option<&'a dyn RequestAuth>,
    /// The credentials that its requests have carried, to be redacted from its result.
    pub(super) sent_secrets: Mutex<Vec<SecretString>>,
}

/// The default is for the handshake and the list of tools.
#[derive(Default)]
pub(super) struct MessageContext<'a> {
    /// The headers that repeat parts of a call.
    pub(super) mirrored: Vec<(String, &'a str)>,
    pub(super) call: Option<&'a ToolCall<'a>>,
}

impl<'a> MessageContext<'a> {
    pub(super) fn of_call(tool: &'a ListedTool, arguments: &'a Json, call: &'a ToolCall<'a>) -> Self {
        let mut context = Self { mirrored: vec![("mcp-name".to_owned(), &tool.name)], call: Some(call) };
        context.mirror(tool.definition.get("inputSchema"), arguments);
        context
    }

    /// A schema may ask for an argument in a header too, so that proxies can route by it.
    fn mirror(&mut self, schema: Option<&Json>, value: &'a Json) {
        let header = schema.and_then(|schema| schema.get("x-mcp-header")?.as_text());
        if let Some(header) = header
            && let Some(text) = value.as_plain_text()
        {
            self.mirrored.push((format!("mcp-param-{header}"), text));
        }
        if let Json::Object(fields) = value {
            for (name, field) in fields {
                self.mirror(schema.and_then(|schema| schema.get("properties")?.get(name)), field);
            }
        }
    }
}
