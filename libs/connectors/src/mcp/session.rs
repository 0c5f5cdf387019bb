//! One conversation with a server: the handshake where it has one, its list of tools, and calls.

use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use remit_contract::{Json, McpRequest, Period, limits};

use super::ListedTool;
use super::child::Child;
use super::message::Message;
use super::streamable::{Labels, Streamable};
use crate::time_limits::TimeLimits;
use crate::{Access, lock};

const WITH_HANDSHAKE: &str = "2025-11-25";
const WITHOUT_HANDSHAKE: &str = "2026-07-28";

#[derive(Debug)]
pub(super) struct Session {
    transport: Transport,
    /// `None` until the server has said.
    version: Option<String>,
    last_id: AtomicI64,
    listed: Mutex<Option<(Instant, Vec<ListedTool>)>>,
    /// Each call in flight holds a copy.
    calls: Arc<()>,
}

#[derive(Debug)]
pub(super) enum Transport {
    Http(Streamable),
    Child(Child),
}

/// Each holds a remark in Remit's own words.
#[derive(Debug)]
pub(super) enum Trouble {
    Unsent(String),
    Refused(String),
    Unanswered(String),
}

impl Session {
    /// Tries the handshake first, since some older servers do not survive anything else.
    pub(super) async fn open(transport: Transport, timeout: Period) -> Result<Self, String> {
        let mut session =
            Self { transport, version: None, last_id: 0.into(), listed: None.into(), calls: Arc::default() };
        let hello = [("protocolVersion", WITH_HANDSHAKE.into()), ("capabilities", nothing()), ("clientInfo", remit())];
        let time = TimeLimits::only(timeout);
        let agreed = match session.ask("initialize", hello.into(), Labels::default(), time).await {
            Ok(answer) => {
                answer.json.get("result").and_then(|it| Some(it.get("protocolVersion")?.as_text()?.to_owned()))
            }
            Err(Trouble::Refused(_)) => None,
            Err(trouble) => return Err(trouble.into_remark() + &session.last_words()),
        };
        session.version = Some(agreed.unwrap_or(WITHOUT_HANDSHAKE.to_owned()));
        if session.has_handshake() {
            let ready = Json::object([("jsonrpc", "2.0".into()), ("method", "notifications/initialized".into())]);
            session.exchange(&ready, Labels::default(), time).await.map_err(Trouble::into_remark)?;
        }
        Ok(session)
    }

    pub(super) fn is_in_use(&self) -> bool {
        Arc::strong_count(&self.calls) > 1
    }

    pub(super) async fn list(&self, timeout: Period) -> Result<Vec<ListedTool>, Trouble> {
        let pages = tokio::time::timeout(timeout.duration(), self.every_page(timeout)).await;
        let tools = pages.unwrap_or_else(|_| Err(Trouble::late(timeout)));
        let listed = tools.as_ref().ok().map(|tools| (Instant::now(), tools.clone()));
        *lock(&self.listed) = listed;
        tools
    }

    /// Gives the server's JSON-RPC response.
    pub(super) async fn call(
        &self,
        request: &McpRequest,
        access: Access<'_>,
        time: TimeLimits,
    ) -> Result<Message, Trouble> {
        let (tool, _in_use) = (self.just_listed(request)?, self.calls.clone());
        let params = [("name", request.tool.as_str().into()), ("arguments", request.arguments.clone())];
        self.ask("tools/call", params.into(), Labels::of_call(&tool, &request.arguments, access), time).await
    }

    fn just_listed(&self, request: &McpRequest) -> Result<ListedTool, Trouble> {
        let listed = lock(&self.listed);
        let fresh = listed.as_ref().filter(|(at, _)| at.elapsed() < limits::CREDENTIAL_LIFETIME.duration());
        let (_, tools) = fresh.ok_or_else(|| Trouble::Unsent("it did not list its tools".to_owned()))?;
        let found = tools.iter().find(|tool| tool.name == request.tool).filter(|tool| tool.digest == request.schema);
        found.cloned().ok_or_else(|| Trouble::Unsent("its tool is gone, or has changed since it was pinned".to_owned()))
    }

    async fn every_page(&self, timeout: Period) -> Result<Vec<ListedTool>, Trouble> {
        let (mut tools, mut cursor, mut bytes) = (Vec::new(), None, 0);
        while bytes <= limits::REPLY_BYTES {
            let params = Vec::from_iter(cursor.map(|cursor| ("cursor", cursor)));
            let answer = self.ask("tools/list", params, Labels::default(), TimeLimits::only(timeout)).await?;
            // A schema is pinned by its digest, so it must be read exactly.
            if !answer.is_text {
                return Err(Trouble::Refused("its list of tools has bytes that are not text".to_owned()));
            }
            let Some((page, Json::Array(listed))) =
                answer.json.get("result").and_then(|it| Some((it, it.get("tools")?)))
            else {
                return Err(Trouble::Refused("it would not list its tools".to_owned()));
            };
            tools.extend(listed.iter().filter_map(ListedTool::of));
            bytes += page.to_string().len();
            cursor = page.get("nextCursor").filter(|cursor| **cursor != Json::Null).cloned();
            if cursor.is_none() {
                return Ok(tools);
            }
        }
        Err(Trouble::Refused(format!("its list of tools is over {} bytes", limits::REPLY_BYTES)))
    }

    async fn ask(
        &self,
        method: &str,
        mut params: Vec<(&str, Json)>,
        labels: Labels<'_>,
        time: TimeLimits,
    ) -> Result<Message, Trouble> {
        if !self.has_handshake() {
            let about = [
                ("protocolVersion", WITHOUT_HANDSHAKE.into()),
                ("clientCapabilities", nothing()),
                ("clientInfo", remit()),
            ];
            params
                .push(("_meta", Json::object(about.map(|(name, it)| (format!("io.modelcontextprotocol/{name}"), it)))));
        }
        let id = Json::from(self.last_id.fetch_add(1, Ordering::Relaxed) + 1);
        let message =
            [("jsonrpc", "2.0".into()), ("id", id), ("method", method.into()), ("params", Json::object(params))];
        self.exchange(&Json::object(message), labels, time).await
    }

    async fn exchange(&self, message: &Json, labels: Labels<'_>, time: TimeLimits) -> Result<Message, Trouble> {
        match &self.transport {
            Transport::Http(server) => server.exchange(message, self.version.as_deref(), labels, time).await,
            Transport::Child(child) => child.exchange(message, time).await,
        }
    }

    fn has_handshake(&self) -> bool {
        self.version.as_deref().is_none_or(|version| version < WITHOUT_HANDSHAKE)
    }

    fn last_words(&self) -> String {
        match &self.transport {
            Transport::Child(child) => child.last_words().map(|it| format!(". It last wrote:{it}")).unwrap_or_default(),
            Transport::Http(_) => String::new(),
        }
    }
}

impl Trouble {
    pub(super) fn late(timeout: Period) -> Self {
        Self::Unanswered(format!("it did not answer within {timeout}"))
    }

    pub(super) fn into_remark(self) -> String {
        let (Self::Unsent(remark) | Self::Refused(remark) | Self::Unanswered(remark)) = self;
        remark
    }
}

/// What to say to a request from the server. Remit offers it nothing but a sign of life.
pub(super) fn answer_to(message: &Json) -> Option<Json> {
    let answer = match message.get("method")?.as_text()? {
        "ping" => ("result", nothing()),
        _ => ("error", Json::object([("code", Json::from(-32_601)), ("message", "Remit does not offer this".into())])),
    };
    Some(Json::object([("jsonrpc", "2.0".into()), ("id", message.get("id")?.clone()), answer]))
}

fn nothing() -> Json {
    Json::Object([].into())
}

fn remit() -> Json {
    Json::object([("name", "remit".into()), ("version", env!("CARGO_PKG_VERSION").into())])
}
