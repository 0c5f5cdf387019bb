//! One conversation with a server: the handshake where it has one, its list of tools, and calls.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use remit_contract::language::request::McpRequest;
use remit_types::json::Json;
use remit_types::limits;
use remit_types::outcome::State;
use remit_types::time::Period;

use super::call_context::{MessageContext, ToolCall};
use super::child::ChildTransport;
use super::error::{ExchangeError, MAX_LIST_PAGES, SessionError};
use super::message::{McpMessage, empty_object};
use super::streamable::StreamableTransport;
use super::tool_list::{ChangeCounter, ToolList};
use crate::lock;
use crate::time_limits::TimeLimits;

/// The latest version of MCP that begins with `initialize`.
const WITH_HANDSHAKE: &str = "2025-11-25";
/// The first version in which each request says who its client is.
const WITHOUT_HANDSHAKE: &str = "2026-07-28";

#[derive(Debug)]
pub(super) struct McpSession {
    transport: McpTransport,
    /// `None` until the server has said.
    version: Option<String>,
    last_id: AtomicI64,
    /// With the time at which its last page came. `None` after a listing that failed.
    listed: Mutex<Option<(Instant, Arc<ToolList>)>>,
    /// Each call in flight holds a copy.
    calls: Arc<()>,
}

#[derive(Debug)]
pub(super) enum McpTransport {
    Http(StreamableTransport),
    Child(ChildTransport),
}

impl McpSession {
    /// Tries the handshake first, since some older servers do not survive anything else.
    pub(super) async fn open(transport: McpTransport, timeout: Period) -> Result<Self, SessionError> {
        let mut session =
            Self { transport, version: None, last_id: 0.into(), listed: None.into(), calls: Arc::default() };
        let hello = [
            ("protocolVersion", WITH_HANDSHAKE.into()),
            ("capabilities", empty_object()),
            ("clientInfo", client_info()),
        ];
        let time = TimeLimits::timeout_only(timeout);
        let agreed = match session.request("initialize", hello.into(), MessageContext::default(), time).await {
            Ok(answer) => {
                answer.json.get("result").and_then(|result| Some(result.get("protocolVersion")?.as_text()?.to_owned()))
            }
            // A server that has no handshake refuses one.
            Err(error) if error.state() == State::Rejected => None,
            Err(error) => return Err(session.handshake_error(error)),
        };

        session.version = Some(agreed.unwrap_or(WITHOUT_HANDSHAKE.to_owned()));
        if session.has_handshake() {
            let ready = Json::object([("jsonrpc", "2.0".into()), ("method", "notifications/initialized".into())]);
            session.exchange(&ready, MessageContext::default(), time).await?;
        }
        Ok(session)
    }

    pub(super) fn is_in_use(&self) -> bool {
        Arc::strong_count(&self.calls) > 1
    }

    pub(super) async fn list(&self, timeout: Period) -> Result<Arc<ToolList>, ExchangeError> {
        let pages = tokio::time::timeout(timeout.duration(), self.list_all_pages(timeout)).await;
        let tools = pages.unwrap_or(Err(ExchangeError::TimedOut(timeout))).map(Arc::new);
        let listed = tools.as_ref().ok().map(|tools| (Instant::now(), tools.clone()));
        *lock(&self.listed) = listed;
        tools
    }

    pub(super) fn has_long_list(&self) -> bool {
        lock(&self.listed).as_ref().is_some_and(|(_, list)| list.is_long())
    }

    /// The last list, if it may stand in for one fetched at `arrival`.
    pub(super) fn shared_list(&self, arrival: Instant) -> Option<Arc<ToolList>> {
        let (_, list) = lock(&self.listed).clone()?;
        list.is_fresh_for(arrival, self.changes()).then_some(list)
    }

    /// Gives the server's JSON-RPC response.
    pub(super) async fn call(
        &self,
        request: &McpRequest,
        call: &ToolCall<'_>,
        time: TimeLimits,
    ) -> Result<McpMessage, ExchangeError> {
        let _in_use = self.calls.clone();
        let list = self.just_listed()?;
        let tool = list.get(&request.tool).ok_or(ExchangeError::ToolChanged)?;
        // The bundle's rules were written for the pinned schema. Under another, the arguments may mean something else.
        if !tool.has_schema(request.schema) {
            return Err(ExchangeError::ToolChanged);
        }

        let params = [("name", request.tool.as_str().into()), ("arguments", request.arguments.clone())];
        let answer = self
            .request("tools/call", params.into(), MessageContext::of_call(tool, &request.arguments, call), time)
            .await;
        // The session may have ended, or the tool may be gone. A new list tells which.
        if !answer.as_ref().is_ok_and(|message| message.json.get("result").is_some()) {
            self.changes().increment();
        }
        answer
    }

    fn just_listed(&self) -> Result<Arc<ToolList>, ExchangeError> {
        let (listed_at, list) = lock(&self.listed).clone().ok_or(ExchangeError::NotListed)?;
        // An older list was fetched for some other action, and the tool may have changed since.
        if listed_at.elapsed() >= limits::CREDENTIAL_LIFETIME.duration() {
            return Err(ExchangeError::NotListed);
        }
        Ok(list)
    }

    fn changes(&self) -> &ChangeCounter {
        match &self.transport {
            McpTransport::Http(server) => server.changes(),
            McpTransport::Child(child) => child.changes(),
        }
    }

    async fn list_all_pages(&self, timeout: Period) -> Result<ToolList, ExchangeError> {
        let mut tools = ToolList::begin(self.changes());
        let mut cursor = None;
        let mut followed = BTreeSet::new();
        while tools.bytes() <= limits::REPLY_BYTES && followed.len() < MAX_LIST_PAGES {
            let params = Vec::from_iter(cursor.map(|cursor| ("cursor", cursor)));
            let answer = self
                .request("tools/list", params, MessageContext::default(), TimeLimits::timeout_only(timeout))
                .await?;
            // A schema is pinned by its digest, so it must be read exactly.
            if !answer.is_text {
                return Err(ExchangeError::ListNotText);
            }
            let page = answer.json.get("result").ok_or(ExchangeError::ListRefused)?;
            let Some(Json::Array(listed)) = page.get("tools") else { return Err(ExchangeError::ListRefused) };

            tools.add_page(listed, page.to_string().len());
            // Some servers end with an empty cursor, and some give the last page's own cursor again.
            let next = page.get("nextCursor").unwrap_or(&Json::Null);
            if *next == Json::Null || next.as_text() == Some("") || !followed.insert(next.clone()) {
                return Ok(tools);
            }
            cursor = Some(next.clone());
        }
        Err(ExchangeError::ListTooLong)
    }

    async fn request(
        &self,
        method: &str,
        mut params: Vec<(&str, Json)>,
        context: MessageContext<'_>,
        time: TimeLimits,
    ) -> Result<McpMessage, ExchangeError> {
        if !self.has_handshake() {
            let about = [
                ("protocolVersion", WITHOUT_HANDSHAKE.into()),
                ("clientCapabilities", empty_object()),
                ("clientInfo", client_info()),
            ];
            params.push((
                "_meta",
                Json::object(about.map(|(name, value)| (format!("io.modelcontextprotocol/{name}"), value))),
            ));
        }
        let id = Json::from(self.last_id.fetch_add(1, Ordering::Relaxed) + 1);
        let message =
            [("jsonrpc", "2.0".into()), ("id", id), ("method", method.into()), ("params", Json::object(params))];
        self.exchange(&Json::object(message), context, time).await
    }

    async fn exchange(
        &self,
        message: &Json,
        context: MessageContext<'_>,
        time: TimeLimits,
    ) -> Result<McpMessage, ExchangeError> {
        match &self.transport {
            McpTransport::Http(server) => server.exchange(message, self.version.as_deref(), context, time).await,
            McpTransport::Child(child) => child.exchange(message, time).await,
        }
    }

    fn has_handshake(&self) -> bool {
        self.version.as_deref().is_none_or(|version| version < WITHOUT_HANDSHAKE)
    }

    /// Adds what a child last wrote to its standard error, which usually says why it did not start.
    fn handshake_error(&self, cause: ExchangeError) -> SessionError {
        if let McpTransport::Child(child) = &self.transport
            && let Some(stderr_tail) = child.stderr_tail()
        {
            return SessionError::ChildFailed { cause, stderr_tail };
        }
        cause.into()
    }
}

fn client_info() -> Json {
    Json::object([("name", "remit".into()), ("version", env!("CARGO_PKG_VERSION").into())])
}
