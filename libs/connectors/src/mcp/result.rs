//! What a server's answer to a call says happened.

use remit_contract::{Json, JsonError, McpRequest, RawJson, State, limits};

use super::message::Message;
use crate::reading::{Reading, Unread, parse_aside};
use crate::{Expected, Reply};

/// Not JSON, not a request, and no such method. With any other error, the tool may have begun.
const ERRORS_BEFORE_THE_TOOL: [&str; 3] = ["-32700", "-32600", "-32601"];

/// `is_in_memory` says that the answer was read without waiting for room. It is then cut at once, which frees more.
pub(super) async fn read(answer: Message, request: &McpRequest, reading: &Reading<'_>, is_in_memory: bool) -> Reply {
    let is_text = answer.is_text;
    let (reply, json) = classify(answer, request, reading);
    if !is_text {
        return Reply::new(reply.state, "it answered with bytes that are not text");
    }
    let Some(json) = json else { return reply };
    let parsed = if is_in_memory { reading.json_now(&json) } else { reading.json(&json).await };
    match parsed {
        Ok(parsed) => reply.with_parsed(parsed),
        Err(Unread::Malformed(_)) => Reply::new(reply.state, "it answered with text that is not JSON"),
        Err(problem) => Reply::new(reply.state, format!("it answered, and {problem}")),
    }
}

/// Also gives the text of the reply's body, if that is JSON which has yet to be parsed.
fn classify(answer: Message, request: &McpRequest, reading: &Reading<'_>) -> (Reply, Option<String>) {
    let Message { json, content, structured_content, .. } = answer;
    let failed = if request.error_is_refusal || !reading.access.is_write() { State::Rejected } else { State::Unknown };
    let Some(result) = json.get("result") else {
        let part = |name| json.get("error")?.get(name)?.as_text();
        let never_began = part("code").is_some_and(|code| ERRORS_BEFORE_THE_TOOL.contains(&code));
        let reply = Reply::new(if never_began { State::Rejected } else { failed }, "it answered with an error");
        return (Reply { body: part("message").map(Json::from), ..reply }, None);
    };
    let wants_text = reading.access.expected() == Expected::Text;
    let text = content.and_then(|blocks| parse_aside(blocks.len(), || text_of(&blocks, wants_text)).ok()?);
    let (Some(text), None | Some("complete")) = (text, result.get("resultType").and_then(Json::as_text)) else {
        return (Reply::new(State::Unknown, "it answered with something other than a tool's result"), None);
    };
    if !matches!(result.get("isError"), None | Some(Json::Null | Json::Bool(false))) {
        return (Reply::new(failed, "its tool reported an error").with_body(Json::String(text)), None);
    }
    let reply = Reply::new(State::Committed, "it answered");
    if wants_text {
        return (reply.with_body(Json::String(text)), None);
    }
    (reply, Some(structured_content.filter(|structured| structured != "null").unwrap_or(text)))
}

/// The text of each block, a line each. `None` if `blocks` is no list.
fn text_of(blocks: &str, marks_other_blocks: bool) -> Result<Option<String>, JsonError> {
    let blocks = RawJson::parse(blocks)?;
    let mut joined: Option<String> = None;
    blocks.for_each_item(|block| {
        let text = match block.get("resource")?.unwrap_or(block).get("text")? {
            Some(text) => text.to_scalar()?,
            None => marks_other_blocks.then(|| "[Remit has left out a part that is not text]".into()),
        };
        if let Some(text) = text.as_ref().and_then(Json::as_text) {
            match &mut joined {
                // Marks take more room than the blocks that they stand for, and so much could never be returned.
                Some(joined) if joined.len() > limits::REPLY_BYTES => {}
                Some(joined) => joined.extend(["\n", text]),
                None => joined = Some(text.to_owned()),
            }
        }
        Ok(())
    })?;
    Ok(blocks.is_array().then(|| joined.unwrap_or_default()))
}
