//! What a server's answer to a call says happened.

use remit_contract::language::request::McpRequest;
use remit_types::json::{Json, JsonError};
use remit_types::json_flaws::replace_lone_surrogates;
use remit_types::json_parts::JsonNode;
use remit_types::limits;
use remit_types::outcome::State;
use remit_types::raw_json::RawJson;

use super::message::McpMessage;
use crate::access::{ExpectedShape, SystemAccess};
use crate::reply::RawReply;
use crate::reply_reader::{BodyError, ReplyReader, parse_blocking};

/// Not JSON, not a request, and no such method. With any other error, the tool may have begun.
const ERRORS_BEFORE_THE_TOOL: [&str; 3] = ["-32700", "-32600", "-32601"];

/// `is_in_memory` says that the answer was read without waiting for room. It is then cut at once, which frees more.
pub(super) async fn read(
    answer: McpMessage,
    request: &McpRequest,
    reader: &ReplyReader<'_>,
    is_in_memory: bool,
) -> RawReply {
    let is_text = answer.is_text;
    let (reply, json) = classify(answer, request, reader);
    if !is_text {
        return RawReply::new(reply.state, "it answered with bytes that are not text");
    }
    let Some(json) = json else { return reply };
    let parsed = if is_in_memory { reader.json_now(&json) } else { reader.json(&json).await };
    match parsed {
        Ok(parsed) => reply.with_parsed(parsed),
        Err(BodyError::Malformed(_)) => RawReply::new(reply.state, "it answered with text that is not JSON"),
        Err(problem) => RawReply::new(reply.state, format!("it answered, and {problem}")),
    }
}

/// Also gives the text of the reply's body, if that is JSON which has yet to be parsed.
fn classify(answer: McpMessage, request: &McpRequest, reader: &ReplyReader<'_>) -> (RawReply, Option<String>) {
    let McpMessage { json, content, structured_content, .. } = answer;
    // A tool may report an error after it has done part of a write, unless the bundle says that this one never does.
    let failed = if request.error_is_refusal || !reader.access.is_write() { State::Rejected } else { State::Unknown };
    let Some(result) = json.get("result") else {
        let part = |name| json.get("error")?.get(name)?.as_text();
        let never_began = part("code").is_some_and(|code| ERRORS_BEFORE_THE_TOOL.contains(&code));
        let reply = RawReply::new(if never_began { State::Rejected } else { failed }, "it answered with an error");
        return (RawReply { body: part("message").map(Json::from), ..reply }, None);
    };

    let wants_text = reader.access.expected() == ExpectedShape::Text;
    let structured = structured_content.filter(|structured| structured != "null");
    // An agent may read U+FFFD for half an emoji. A rule may not, so a record's text must be sound.
    let is_for_an_agent = reader.access != SystemAccess::Lookup || structured.is_some();
    let read_blocks = |blocks: String| {
        let blocks = if is_for_an_agent { replace_lone_surrogates(&blocks) } else { blocks.as_str().into() };
        parse_blocking(blocks.len(), || text_of(&blocks, wants_text)).ok()?
    };
    let text = content.map_or(structured.as_ref().map(|_| String::new()), read_blocks);
    let is_complete = matches!(result.get("resultType").and_then(Json::as_text), None | Some("complete"));
    let not_a_result = || RawReply::new(State::Unknown, "it answered with something other than a tool's result");
    let Some(text) = text else { return (not_a_result(), None) };
    // Any other type asks for more input or promises a later result, and so does not say what has been done.
    if !is_complete {
        return (not_a_result(), None);
    }
    // The text of a result that is only structured is its JSON.
    let is_error = !matches!(result.get("isError"), None | Some(Json::Null | Json::Bool(false)));
    let text = match &structured {
        Some(structured) if text.is_empty() && (wants_text || is_error) => structured.clone(),
        _ => text,
    };
    if is_error {
        return (RawReply::new(failed, "its tool reported an error").with_body(Json::String(text)), None);
    }

    let reply = RawReply::new(State::Committed, "it answered");
    if wants_text {
        return (reply.with_body(Json::String(text)), None);
    }
    (reply, Some(structured.unwrap_or(text)))
}

/// The text of each block, a line each. `None` if `blocks` is no list.
fn text_of(blocks: &str, marks_other_blocks: bool) -> Result<Option<String>, JsonError> {
    let blocks = RawJson::parse(blocks)?;
    let mut joined: Option<String> = None;
    blocks.for_each_item(&mut |block| {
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

#[cfg(test)]
mod tests {
    use remit_types::digest::Digest;
    use remit_types::time::Period;

    use super::*;
    use crate::charset::Charset;
    use crate::memory::MemoryPool;

    const READ: SystemAccess<'_> = SystemAccess::Read(ExpectedShape::Record);
    const WRITE: SystemAccess<'_> = SystemAccess::Write { idempotency_key: "key", expected: ExpectedShape::Record };

    async fn reply_to(answer: &str, access: SystemAccess<'_>, error_is_refusal: bool) -> RawReply {
        let request = McpRequest {
            tool: "pay".to_owned(),
            schema: Digest::of("test", ["schema"]),
            arguments: Json::Null,
            error_is_refusal,
        };
        let lease = MemoryPool::new().lease();
        let system = "bank".parse().unwrap();
        let reader = ReplyReader::new(access, None, &lease, &system, Period::minutes(1));
        read(McpMessage::parse(answer.as_bytes(), Charset::UTF_8).unwrap(), &request, &reader, false).await
    }

    #[tokio::test]
    async fn an_answer_says_what_became_of_a_write() {
        use State::{Committed, Rejected, Unknown};
        // The second state is for a tool whose errors the bundle calls refusals.
        for (answer, state, state_if_errors_are_refusals) in [
            (r#"{"result":{"content":[]}}"#, Committed, Committed),
            (r#"{"result":{"content":[],"isError":false,"resultType":"complete"}}"#, Committed, Committed),
            (r#"{"result":{"content":[],"isError":null}}"#, Committed, Committed),
            (r#"{"result":{"content":[],"isError":true}}"#, Unknown, Rejected),
            (r#"{"result":{"content":[],"isError":"false"}}"#, Unknown, Rejected),
            (r#"{"error":{"code":-32700}}"#, Rejected, Rejected),
            (r#"{"error":{"code":-32600}}"#, Rejected, Rejected),
            (r#"{"error":{"code":-32601}}"#, Rejected, Rejected),
            (r#"{"error":{"code":-32602}}"#, Unknown, Rejected),
            (r#"{"error":{"code":-32603}}"#, Unknown, Rejected),
            (r#"{"result":{"content":[],"resultType":"input_required"}}"#, Unknown, Unknown),
            (r#"{"result":{"content":"done"}}"#, Unknown, Unknown),
            (r#"{"result":{}}"#, Unknown, Unknown),
        ] {
            assert_eq!(reply_to(answer, WRITE, false).await.state, state, "{answer}");
            assert_eq!(reply_to(answer, WRITE, true).await.state, state_if_errors_are_refusals, "{answer}");
        }
    }

    #[tokio::test]
    async fn the_error_of_a_read_is_always_a_refusal() {
        for answer in [r#"{"result":{"content":[],"isError":true}}"#, r#"{"error":{"code":-32603}}"#] {
            assert_eq!(reply_to(answer, READ, false).await.state, State::Rejected, "{answer}");
        }
    }

    #[tokio::test]
    async fn the_body_is_the_structured_content_or_else_the_text() {
        let text = SystemAccess::Read(ExpectedShape::Text);
        for (result, access, body) in [
            (r#"{"content":[{"text":"[1]"}],"structuredContent":[2]}"#, READ, Some("[2]")),
            (r#"{"content":[{"text":"[1]"}],"structuredContent":null}"#, READ, Some("[1]")),
            (r#"{"content":[{"resource":{"text":"[1]"}},{"type":"image"}]}"#, READ, Some("[1]")),
            (r#"{"content":[{"text":"no JSON"}]}"#, READ, None),
            (r#"{"structuredContent":[2]}"#, READ, Some("[2]")),
            (r#"{"content":[],"structuredContent":[2]}"#, text, Some(r#""[2]""#)),
            (r#"{"content":[{"text":"a\ud83d"}]}"#, text, Some(r#""a\ufffd""#)),
            (r#"{"content":[{"text":"[\"\ud83d\"]"}]}"#, SystemAccess::Lookup, None),
            (r#"{"content":[{"text":"a"},{"text":"b"}],"structuredContent":[2]}"#, text, Some(r#""a\nb""#)),
            (r#"{"content":[{"type":"image"}]}"#, text, Some(r#""[Remit has left out a part that is not text]""#)),
        ] {
            let reply = reply_to(&format!(r#"{{"result":{result}}}"#), access, false).await;
            assert_eq!(reply.body, body.map(|body| Json::parse(body).unwrap()), "{result}");
        }
    }
}
