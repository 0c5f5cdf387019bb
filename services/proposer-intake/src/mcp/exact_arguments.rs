//! Carries a call's arguments through rmcp as the client wrote them.
//!
//! rmcp would round numbers and drop repeated keys. So on the way in, a call's arguments are wrapped as one string.

use std::collections::BTreeMap;

use rmcp::ErrorData;
use rmcp::model::JsonObject;
use serde_json::json;
use serde_json::value::{RawValue, to_raw_value};

const WRAPPER_KEY: &str = "exactly";

type Members<'a> = BTreeMap<String, &'a RawValue>;

/// Wraps the arguments of a tool call as one string. Any other message stays as it is.
pub(super) fn wrap_arguments(message: &str) -> String {
    wrap_tool_call(message).unwrap_or_else(|| message.to_owned())
}

/// The arguments as the client wrote them, from inside the wrapper that [`wrap_arguments`] made.
pub(super) fn unwrap_arguments(arguments: Option<&JsonObject>) -> Result<&str, ErrorData> {
    let Some(wrapper) = arguments else { return Ok("{}") };
    wrapper
        .get(WRAPPER_KEY)
        .and_then(|text| text.as_str())
        .ok_or_else(|| ErrorData::invalid_params("send one call in one message", None))
}

/// `None` unless `message` is a tool call that has arguments.
fn wrap_tool_call(message: &str) -> Option<String> {
    let mut members: Members<'_> = serde_json::from_str(message).ok()?;
    let method: String = serde_json::from_str(members.get("method")?.get()).ok()?;
    if method != "tools/call" {
        return None;
    }
    let mut params: Members<'_> = serde_json::from_str(members.get("params")?.get()).ok()?;
    let arguments = params.get("arguments")?.get();
    if arguments == "null" {
        return None;
    }

    let wrapper = to_raw_value(&json!({WRAPPER_KEY: arguments})).ok()?;
    params.insert("arguments".to_owned(), &wrapper);
    let params = to_raw_value(&params).ok()?;
    members.insert("params".to_owned(), &params);
    serde_json::to_string(&members).ok()
}
