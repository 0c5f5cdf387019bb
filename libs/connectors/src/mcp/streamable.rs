//! A server that speaks streamable HTTP. A stream that breaks is never resumed.

use std::sync::{Arc, OnceLock};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use encoding_rs::mem::{decode_latin1, encode_latin1_lossy};
use futures_util::{StreamExt, stream};
use http::header::{ACCEPT, CONTENT_TYPE, HeaderValue};
use http::{Response, StatusCode};
use hyper::body::{Bytes, Incoming};
use remit_contract::{Json, Period, State, is_header_value, limits};
use sse_stream::SseStream;

use super::ListedTool;
use super::message::Message;
use super::session::{Trouble, answer_to};
use super::tool_list::Changes;
use crate::Access;
use crate::charset::Charset;
use crate::http::{BodyReader, Http, send_once, state_of};
use crate::reading::Reading;
use crate::time_limits::TimeLimits;

const SESSION: &str = "mcp-session-id";
/// As it came, as text, as the content of a result, and as the text inside that.
const COPIES: usize = 4;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Debug)]
pub(super) struct Streamable {
    http: Arc<Http>,
    session: OnceLock<HeaderValue>,
    changes: Changes,
}

/// The headers that a call has beside those of any message.
#[derive(Default)]
pub(super) struct Labels<'a> {
    mirrored: Vec<(String, &'a str)>,
    reading: Option<&'a Reading<'a>>,
}

impl<'a> Labels<'a> {
    pub(super) fn of_call(tool: &'a ListedTool, arguments: &'a Json, reading: &'a Reading<'a>) -> Self {
        let mut labels = Self { mirrored: vec![("mcp-name".to_owned(), &tool.name)], reading: Some(reading) };
        labels.mirror(tool.definition.get("inputSchema"), arguments);
        labels
    }

    /// A schema may ask for an argument in a header too, so that proxies can route by it.
    fn mirror(&mut self, schema: Option<&Json>, value: &'a Json) {
        let header = schema.and_then(|schema| schema.get("x-mcp-header")?.as_text());
        self.mirrored.extend(header.map(|name| format!("mcp-param-{name}")).zip(value.as_plain_text()));
        if let Json::Object(fields) = value {
            fields.iter().for_each(|(name, it)| self.mirror(schema.and_then(|it| it.get("properties")?.get(name)), it));
        }
    }
}

impl Streamable {
    pub(super) fn new(http: Arc<Http>) -> Self {
        Self { http, session: OnceLock::new(), changes: Changes::default() }
    }

    pub(super) fn changes(&self) -> &Changes {
        &self.changes
    }

    pub(super) async fn exchange(
        &self,
        message: &Json,
        version: Option<&str>,
        labels: Labels<'_>,
        time: TimeLimits,
    ) -> Result<Message, Trouble> {
        let response = self.post(message, version, &labels, time).await?;
        self.http.alert_if_refused(&response);
        let status = response.status();
        if let Some(session) = response.headers().get(SESSION).filter(|_| status.is_success()) {
            self.session.get_or_init(|| session.clone());
        }
        let remark = format!("it answered {}", status.as_u16());
        match (message.get("id"), state_of(status)) {
            (_, State::Rejected) => Err(Trouble::Refused(remark)),
            (None, _) if status.is_success() => Ok(Message::NONE),
            (Some(id), _) if status == StatusCode::OK => {
                let unmetered = Reading::unmetered();
                self.answer(id, response, labels.reading.unwrap_or(&unmetered), version, time.timeout).await
            }
            _ => Err(Trouble::Unanswered(remark)),
        }
    }

    async fn answer(
        &self,
        id: &Json,
        response: Response<Incoming>,
        reading: &Reading<'_>,
        version: Option<&str>,
        timeout: Period,
    ) -> Result<Message, Trouble> {
        let charset = Charset::declared_in(response.headers());
        let is_answer = |message: &Message| message.json.get("id") == Some(id) && message.json.get("method").is_none();
        let no_answer = || Trouble::Unanswered("its reply broke off, was too large, or held no answer".to_owned());
        let content_type = response.headers().get(CONTENT_TYPE);
        let is_a_stream = content_type.is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"));
        let mut body = BodyReader::new(response, reading, limits::REPLY_BYTES, COPIES);
        if !is_a_stream {
            let bytes = body.bytes().await.map_err(|problem| Trouble::Unanswered(problem.to_string()))?;
            return Message::parse(&bytes, charset).filter(is_answer).ok_or_else(no_answer);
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
            match event.data.and_then(|data| Message::parse(&encode_latin1_lossy(&data), charset)) {
                Some(message) if is_answer(&message) => return Ok(message),
                Some(message) if let Some(answer) = answer_to(&message.json) => {
                    drop(self.post(&answer, version, &Labels::default(), TimeLimits::only(timeout)).await);
                }
                Some(message) => self.changes.hear(&message.json),
                None => {}
            }
        }
        Err(no_answer())
    }

    async fn post(
        &self,
        message: &Json,
        version: Option<&str>,
        labels: &Labels<'_>,
        time: TimeLimits,
    ) -> Result<Response<Incoming>, Trouble> {
        let (client, mut request) = self.http.post().map_err(Trouble::Unsent)?;
        let headers = [
            (ACCEPT.as_str(), Some("application/json, text/event-stream")),
            (CONTENT_TYPE.as_str(), Some("application/json")),
            ("mcp-protocol-version", version),
            ("mcp-method", message.get("method").and_then(Json::as_text)),
            (SESSION, self.session.get().and_then(|session| session.to_str().ok())),
        ];
        for (name, value) in headers.into_iter().filter_map(|(name, value)| Some((name, value?))) {
            request = request.header(name, value);
        }
        for (name, value) in &labels.mirrored {
            let is_plain = is_header_value(value) && !value.starts_with("=?base64?");
            let encoded = || format!("=?base64?{}?=", BASE64_STANDARD.encode(value));
            request = request.header(name, if is_plain { (*value).to_owned() } else { encoded() });
        }
        if let Some(Access::Write { idempotency_key, .. }) = labels.reading.map(|reading| reading.access) {
            request = request.header("Idempotency-Key", idempotency_key);
        }
        let request = request.body(message.to_string().into());
        let request = request.map_err(|_| Trouble::Unsent("a header cannot be sent".to_owned()))?;
        send_once(&client, request, time).await.map_err(|failure| match failure.may_have_left() {
            true => Trouble::Unanswered(failure.remark()),
            false => Trouble::Unsent(failure.remark()),
        })
    }
}
