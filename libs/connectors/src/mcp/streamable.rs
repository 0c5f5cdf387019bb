//! A server that speaks streamable HTTP. A stream that ends early is resumed, and its request is never sent again.

use std::pin::pin;
use std::sync::{Arc, OnceLock};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures_util::StreamExt;
use http::header::{ACCEPT, CONTENT_TYPE, HeaderValue};
use http::{Method, Response, StatusCode, request};
use hyper::body::{Bytes, Incoming};
use remit_contract::language::request::is_header_value;
use remit_types::json::Json;
use remit_types::limits;
use remit_types::time::Period;
use tokio::time::{Instant, sleep};

use super::call_context::{MessageContext, ToolCall};
use super::error::ExchangeError;
use super::event_stream::{StreamPosition, events, is_event_stream};
use super::message::{McpMessage, answer_to};
use super::tool_list::ChangeCounter;
use crate::access::SystemAccess;
use crate::charset::Charset;
use crate::http::body::BodyReader;
use crate::http::credentials::Requester;
use crate::http::error::PrepareError;
use crate::http::retry_after::retry_after;
use crate::http::{ExchangeToken, HttpSystemClient};
use crate::lock;
use crate::reply_reader::ReplyReader;
use crate::time_limits::TimeLimits;

const SESSION: &str = "mcp-session-id";
/// As it came, as text, as the content of a result, and as the text inside that.
const COPIES: usize = 4;

#[derive(Debug)]
pub(super) struct StreamableTransport {
    http: Arc<HttpSystemClient>,
    session: OnceLock<HeaderValue>,
    changes: ChangeCounter,
}

/// One message, and the requests that it takes to get its answer. They all have one token and one deadline.
struct Exchange<'a> {
    transport: &'a StreamableTransport,
    version: Option<&'a str>,
    call: Option<&'a ToolCall<'a>>,
    token: ExchangeToken,
    answer_by: Instant,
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
        context: MessageContext<'_>,
        time: TimeLimits,
    ) -> Result<McpMessage, ExchangeError> {
        let requester = context.call.map_or(Requester::Remit, |call| self.http.requester(call.auth));
        let token = self.http.exchange_token(requester, time).await?;
        let exchange = Exchange { transport: self, version, call: context.call, token, answer_by: time.answer_by() };

        let response = exchange.post(message, &context, time).await?;
        let status = response.status();
        if status == StatusCode::TOO_MANY_REQUESTS {
            return Err(ExchangeError::SlowDown(retry_after(response.headers())));
        }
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
        exchange.read_answer(id, response, context.call.map_or(&unmetered, |call| call.reader)).await
    }
}

impl Exchange<'_> {
    /// Reads the answer to the request `id`, from a body that is either that one message or a stream of events.
    async fn read_answer(
        &self,
        id: &Json,
        mut response: Response<Incoming>,
        reader: &ReplyReader<'_>,
    ) -> Result<McpMessage, ExchangeError> {
        if !is_event_stream(&response) {
            let charset = Charset::declared_in(response.headers());
            let bytes = BodyReader::new(response, reader, limits::REPLY_BYTES, COPIES).bytes().await?;
            let message = McpMessage::parse(&bytes, charset);
            return message.filter(|message| is_answer(message, id)).ok_or(ExchangeError::NoAnswer);
        }

        let mut position = StreamPosition::default();
        loop {
            if let Some(answer) = self.read_stream(id, response, reader, &mut position).await {
                return Ok(answer);
            }
            // Remit itself stopped reading, and would again.
            if reader.is_too_large() || reader.ran_out_of_memory() {
                return Err(ExchangeError::NoAnswer);
            }
            // The call has left, so no failure here may say that it had no effect.
            response = self.resume(&position).await.ok_or(ExchangeError::NoAnswer)?;
        }
    }

    /// `None` if the stream ends before the answer.
    async fn read_stream(
        &self,
        id: &Json,
        response: Response<Incoming>,
        reader: &ReplyReader<'_>,
        position: &mut StreamPosition,
    ) -> Option<McpMessage> {
        let charset = Charset::declared_in(response.headers());
        let max_bytes = limits::REPLY_BYTES.saturating_sub(position.read_bytes);
        let mut events = pin!(events(BodyReader::new(response, reader, max_bytes, COPIES)));
        while let Some(event) = events.next().await {
            let Some(data) = position.advance(event) else { continue };
            let Some(message) = McpMessage::parse(&data, charset) else { continue };
            if is_answer(&message, id) {
                return Some(message);
            }
            if let Some(answer) = answer_to(&message.json) {
                drop(self.post(&answer, &MessageContext::default(), self.time_left()).await);
            } else {
                self.transport.changes.observe(&message.json);
            }
        }
        None
    }

    /// Asks for the events after `position`, with a `GET`, which is safe to repeat until the time is up.
    async fn resume(&self, position: &StreamPosition) -> Option<Response<Incoming>> {
        let last_event_id = position.last_event_id.as_ref()?;
        let mut pause = position.pause();
        while pause < self.answer_by.saturating_duration_since(Instant::now()) {
            sleep(pause).await;
            let request = self.request(Method::GET).header(ACCEPT, "text/event-stream");
            let request = request.header("last-event-id", last_event_id);
            let Ok(response) = self.send(request, Bytes::new(), self.time_left()).await else { continue };
            match response.status() {
                StatusCode::OK if is_event_stream(&response) => return Some(response),
                StatusCode::TOO_MANY_REQUESTS => pause = retry_after(response.headers()).duration(),
                // It has not yet noticed that the last stream is gone.
                StatusCode::CONFLICT => {}
                status if status.is_server_error() => {}
                _ => return None,
            }
        }
        None
    }

    async fn post(
        &self,
        message: &Json,
        context: &MessageContext<'_>,
        time: TimeLimits,
    ) -> Result<Response<Incoming>, ExchangeError> {
        let mut request = self
            .request(Method::POST)
            .header(ACCEPT, "application/json, text/event-stream")
            .header(CONTENT_TYPE, "application/json");
        if let Some(method) = message.get("method").and_then(Json::as_text) {
            request = request.header("mcp-method", method);
        }
        for (name, value) in &context.mirrored {
            let is_plain = is_header_value(value) && !value.starts_with("=?base64?");
            let encoded = || format!("=?base64?{}?=", BASE64_STANDARD.encode(value));
            request = request.header(name, if is_plain { (*value).to_owned() } else { encoded() });
        }
        if let Some(SystemAccess::Write { idempotency_key, .. }) = context.call.map(|call| call.reader.access) {
            request = request.header("Idempotency-Key", idempotency_key);
        }
        self.send(request, message.to_string().into(), time).await
    }

    /// The start of any request in this session.
    fn request(&self, method: Method) -> request::Builder {
        let mut request = self.transport.http.request_to_base(method);
        if let Some(version) = self.version {
            request = request.header("mcp-protocol-version", version);
        }
        if let Some(session) = self.transport.session.get() {
            request = request.header(SESSION, session);
        }
        request
    }

    async fn send(
        &self,
        request: request::Builder,
        body: Bytes,
        time: TimeLimits,
    ) -> Result<Response<Incoming>, ExchangeError> {
        let http = &self.transport.http;
        let mut request = request.body(body).map_err(|_| PrepareError::Header)?;
        let secrets = http.authenticate(&mut request, &self.token)?;
        if let Some(call) = self.call {
            lock(&call.sent_secrets).extend(secrets);
        }
        Ok(http.send_authenticated(request, &self.token, time).await?)
    }

    /// For the requests that follow the message. They have no effect, so they may leave until its answer is due.
    fn time_left(&self) -> TimeLimits {
        TimeLimits::timeout_only(Period::from(self.answer_by.saturating_duration_since(Instant::now())))
    }
}

fn is_answer(message: &McpMessage, id: &Json) -> bool {
    message.json.get("id") == Some(id) && message.json.get("method").is_none()
}
