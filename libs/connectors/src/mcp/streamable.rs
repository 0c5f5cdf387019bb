//! A server that speaks streamable HTTP. A stream that breaks is never resumed.

use std::sync::{Arc, OnceLock};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use encoding_rs::mem::{decode_latin1, encode_latin1_lossy};
use futures_util::{StreamExt, stream};
use http::header::{ACCEPT, CONTENT_TYPE, HeaderValue};
use http::{Response, StatusCode};
use hyper::body::{Bytes, Incoming};
use remit_contract::language::request::is_header_value;
use remit_types::json::Json;
use remit_types::limits;
use remit_types::time::Period;
use sse_stream::SseStream;

use super::error::ExchangeError;
use super::message::{McpMessage, answer_to};
use super::tool_list::{ChangeCounter, ListedTool};
use crate::access::SystemAccess;
use crate::charset::Charset;
use crate::http::HttpSystemClient;
use crate::http::body::BodyReader;
use crate::http::error::PrepareError;
use crate::http::send::send_once;
use crate::reply_reader::ReplyReader;
use crate::time_limits::TimeLimits;

const SESSION: &str = "mcp-session-id";
/// As it came, as text, as the content of a result, and as the text inside that.
const COPIES: usize = 4;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Debug)]
pub(super) struct StreamableTransport {
    http: Arc<HttpSystemClient>,
    session: OnceLock<HeaderValue>,
    changes: ChangeCounter,
}

/// The headers that a call has beside those of any message.
#[derive(Default)]
pub(super) struct CallHeaders<'a> {
    mirrored: Vec<(String, &'a str)>,
    reader: Option<&'a ReplyReader<'a>>,
}

impl<'a> CallHeaders<'a> {
    pub(super) fn of_call(tool: &'a ListedTool, arguments: &'a Json, reader: &'a ReplyReader<'a>) -> Self {
        let mut headers = Self { mirrored: vec![("mcp-name".to_owned(), &tool.name)], reader: Some(reader) };
        headers.mirror(tool.definition.get("inputSchema"), arguments);
        headers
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

impl StreamableTransport {
    pub(super) fn new(http: Arc<HttpSystemClient>) -> Self {
        Self { http, session: OnceLock::new(), changes: ChangeCounter::default() }
    }

    pub(super) fn changes(&self) -> &ChangeCounter {
        &self.changes
    }

    pub(super) async fn exchange(
        &self,
        message: &Json,
        version: Option<&str>,
        call_headers: CallHeaders<'_>,
        time: TimeLimits,
    ) -> Result<McpMessage, ExchangeError> {
        let response = self.post(message, version, &call_headers, time).await?;
        self.http.alert_if_refused(&response);
        let status = response.status();
        if !status.is_success() {
            return Err(ExchangeError::Status(status));
        }
        if let Some(session) = response.headers().get(SESSION) {
            self.session.get_or_init(|| session.clone());
        }

        // A notification has no id, and gets no answer.
        let Some(id) = message.get("id") else { return Ok(McpMessage::NONE) };
        if status != StatusCode::OK {
            return Err(ExchangeError::Status(status));
        }
        let unmetered = ReplyReader::unmetered();
        self.read_answer(id, response, call_headers.reader.unwrap_or(&unmetered), version, time.timeout).await
    }

    /// Reads the answer to the request `id`, from a body that is either that one message or a stream of events.
    async fn read_answer(
        &self,
        id: &Json,
        response: Response<Incoming>,
        reader: &ReplyReader<'_>,
        version: Option<&str>,
        timeout: Period,
    ) -> Result<McpMessage, ExchangeError> {
        let charset = Charset::declared_in(response.headers());
        let is_answer =
            |message: &McpMessage| message.json.get("id") == Some(id) && message.json.get("method").is_none();
        let content_type = response.headers().get(CONTENT_TYPE);
        let is_a_stream = content_type.is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"));
        let mut body = BodyReader::new(response, reader, limits::REPLY_BYTES, COPIES);
        if !is_a_stream {
            let bytes = body.bytes().await?;
            return McpMessage::parse(&bytes, charset).filter(is_answer).ok_or(ExchangeError::NoAnswer);
        }

        let chunks = stream::unfold((body, true), |(mut body, is_first)| async move {
            let chunk = body.chunk().await.ok()??;
            let chunk = if is_first { chunk.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&chunk) } else { &chunk };
            // The parser stops at what is not UTF-8. So each byte goes through it as one character, and comes back.
            let characters = Bytes::from(decode_latin1(chunk).into_owned());
            Some((Ok::<_, std::io::Error>(characters), (body, false)))
        });
        let mut events = std::pin::pin!(SseStream::from_bytes_stream(chunks));
        while let Some(Ok(event)) = events.next().await {
            let Some(data) = event.data else { continue };
            let Some(message) = McpMessage::parse(&encode_latin1_lossy(&data), charset) else { continue };
            if is_answer(&message) {
                return Ok(message);
            }
            if let Some(answer) = answer_to(&message.json) {
                drop(self.post(&answer, version, &CallHeaders::default(), TimeLimits::timeout_only(timeout)).await);
            } else {
                self.changes.observe(&message.json);
            }
        }
        Err(ExchangeError::NoAnswer)
    }

    async fn post(
        &self,
        message: &Json,
        version: Option<&str>,
        call_headers: &CallHeaders<'_>,
        time: TimeLimits,
    ) -> Result<Response<Incoming>, ExchangeError> {
        let (client, mut request) = self.http.post()?;
        let headers = [
            (ACCEPT.as_str(), Some("application/json, text/event-stream")),
            (CONTENT_TYPE.as_str(), Some("application/json")),
            ("mcp-protocol-version", version),
            ("mcp-method", message.get("method").and_then(Json::as_text)),
            (SESSION, self.session.get().and_then(|session| session.to_str().ok())),
        ];
        for (name, value) in headers {
            if let Some(value) = value {
                request = request.header(name, value);
            }
        }
        for (name, value) in &call_headers.mirrored {
            let is_plain = is_header_value(value) && !value.starts_with("=?base64?");
            let encoded = || format!("=?base64?{}?=", BASE64_STANDARD.encode(value));
            request = request.header(name, if is_plain { (*value).to_owned() } else { encoded() });
        }
        if let Some(SystemAccess::Write { idempotency_key, .. }) = call_headers.reader.map(|reader| reader.access) {
            request = request.header("Idempotency-Key", idempotency_key);
        }

        let request = request.body(message.to_string().into()).map_err(|_| PrepareError::Header)?;
        Ok(send_once(&client, request, time).await?)
    }
}
