//! JSON-RPC messages from a server, and the answers to its own requests.

use std::collections::BTreeMap;

use remit_types::json::{Json, JsonError};
use remit_types::json_flaws::replace_lone_surrogates;
use remit_types::json_parts::JsonNode;
use remit_types::limits;
use remit_types::raw_json::RawJson;

use crate::charset::Charset;
use crate::reply_reader::parse_blocking;

const CONTENT: &str = "content";
const STRUCTURED_CONTENT: &str = "structuredContent";

/// A message from a server, parsed only as far as is needed to route it.
#[derive(Debug)]
pub(super) struct McpMessage {
    /// Of a tool's result it has only the single values. The rest may be large, and stays text until it is needed.
    pub(super) json: Json,
    pub(super) content: Option<String>,
    pub(super) structured_content: Option<String>,
    /// If not, `json` only says which request this answers and how that ended. None of its values may be passed on.
    pub(super) is_text: bool,
}

impl McpMessage {
    /// What stands for the answer to a notification.
    pub(super) const NONE: Self = Self { json: Json::Null, content: None, structured_content: None, is_text: true };

    /// MCP has no status beside its message, so one that is not all text is still read for whether the call worked.
    pub(super) fn parse(bytes: &[u8], charset: Charset) -> Option<Self> {
        parse_blocking(bytes.len(), || match charset.decode(bytes) {
            Ok(text) => Self::read(text.trim_start_matches('\u{feff}')),
            Err(_) => Some(Self { is_text: false, ..Self::read(&encoding_rs::mem::decode_latin1(bytes))? }),
        })
    }

    fn read(text: &str) -> Option<Self> {
        let message = RawJson::parse(text).ok()?;
        let is_read = |name: &str| [CONTENT, STRUCTURED_CONTENT, "isError", "resultType"].contains(&name);
        let result = message.get("result").ok()?.map(|result| result.fields(is_read)).transpose().ok()?;
        let Some(mut result) =
            result.filter(|result| result.contains_key(CONTENT) || result.contains_key(STRUCTURED_CONTENT))
        else {
            // Only a tool's result can be cut down, so any other message must fit in memory whole.
            if Json::parsed_bytes(text) > limits::MCP_MESSAGE_PARSED_BYTES {
                return None;
            }
            return Some(Self { json: Json::parse(&replace_lone_surrogates(text)).ok()?, ..Self::NONE });
        };

        let content = result.remove(CONTENT).map(|raw| raw.text().to_owned());
        let structured_content = result.remove(STRUCTURED_CONTENT).map(|raw| raw.text().to_owned());
        let mut outline = single_values(message.fields(|name| name == "id" || name == "method").ok()?).ok()?;
        outline.insert("result".to_owned(), Json::Object(single_values(result).ok()?));
        Some(Self { json: Json::Object(outline), content, structured_content, is_text: true })
    }
}

/// What to say to a request from the server. Remit offers it nothing but a sign of life.
pub(super) fn answer_to(message: &Json) -> Option<Json> {
    let answer = match message.get("method")?.as_text()? {
        "ping" => ("result", empty_object()),
        _ => ("error", Json::object([("code", Json::from(-32_601)), ("message", "Remit does not offer this".into())])),
    };
    Some(Json::object([("jsonrpc", "2.0".into()), ("id", message.get("id")?.clone()), answer]))
}

pub(super) fn empty_object() -> Json {
    Json::Object([].into())
}

/// An empty list stands for any list or object.
fn single_values(fields: BTreeMap<String, RawJson<'_>>) -> Result<BTreeMap<String, Json>, JsonError> {
    fields.into_iter().map(|(name, raw)| Ok((name, raw.to_scalar()?.unwrap_or(Json::Array(Vec::new()))))).collect()
}
