//! Systems that are MCP servers.
//!
//! The client is Remit's own, because it must keep every digit, know whether a request may have left, and never send
//! one again. General clients promise none of the three.

mod call_context;
mod child;
pub(crate) mod error;
mod event_stream;
mod message;
mod process_group;
mod result;
mod schema_pin;
mod session;
mod streamable;
mod tool_list;

use std::sync::{Arc, Mutex};
use std::time::Instant;

use remit_contract::language::request::McpRequest;
use remit_types::limits;
use remit_types::outcome::State;
use remit_types::time::Period;
use tokio::sync::OwnedMutexGuard;

use self::call_context::ToolCall;
pub(crate) use self::child::ChildCommand;
use self::error::{ExchangeError, SessionError};
use self::session::{McpSession, McpTransport};
pub use self::tool_list::ListedTool;
use self::tool_list::ToolList;
use crate::access::SystemAccess;
use crate::auth::RequestAuth;
use crate::http::HttpSystemClient;
use crate::lock;
use crate::reply::RawReply;
use crate::reply_reader::ReplyReader;
use crate::setup_error::SettingError;
use crate::time_limits::TimeLimits;

/// One MCP server, and the current session with it.
#[derive(Debug)]
pub(crate) struct McpClient {
    server: McpServerKind,
    timeout: Period,
    session: Mutex<Option<Arc<McpSession>>>,
    connecting: tokio::sync::Mutex<()>,
    /// Held while a long list is fetched, so that the calls which come meanwhile share it.
    listing: Arc<tokio::sync::Mutex<()>>,
    /// The wait that the server asked for, if it turned the last listing away. The call that needed it is told.
    listing_wait: Mutex<Option<Period>>,
}

#[derive(Debug)]
pub(crate) enum McpServerKind {
    Http(Arc<HttpSystemClient>),
    Child(ChildCommand),
}

impl McpClient {
    /// A child starts now, so that a command that cannot run stops the service, and a slow one is ready in time.
    pub(crate) fn new(server: McpServerKind, timeout: Period) -> Result<Arc<Self>, SettingError> {
        let mcp = Arc::new(Self {
            server,
            timeout,
            session: Mutex::default(),
            connecting: Default::default(),
            listing: Arc::default(),
            listing_wait: Mutex::default(),
        });
        if let McpServerKind::Child(_) = mcp.server {
            let starting = mcp.clone();
            let transport = mcp.transport()?;
            tokio::spawn(async move { starting.connect(None, Some(transport)).await });
        }
        Ok(mcp)
    }

    /// The list to check one call against. It is fetched for that call, unless it is long and was only just fetched.
    pub(crate) async fn list_for_call(self: &Arc<Self>) -> Result<Arc<ToolList>, SessionError> {
        let arrival = Instant::now();
        let shared = || self.current()?.shared_list(arrival);
        let is_long = || self.current().is_some_and(|session| session.has_long_list());
        if let Some(list) = shared() {
            return Ok(list);
        }
        if !is_long() {
            return self.list().await;
        }
        let turn = self.listing.clone().lock_owned().await;
        if let Some(list) = shared() {
            return Ok(list);
        }
        // A listing that fails leaves no list. Then each call tries for itself, and none waits out another's timeout.
        self.list_holding(is_long().then_some(turn)).await
    }

    /// What the server has now.
    pub(crate) async fn list(self: &Arc<Self>) -> Result<Arc<ToolList>, SessionError> {
        self.list_holding(None).await
    }

    /// Fetches the list while holding `turn`, in a new session if the current one has ended. It runs in a task of its
    /// own, so that a caller which gives up does not leave a session half open.
    async fn list_holding(self: &Arc<Self>, turn: Option<OwnedMutexGuard<()>>) -> Result<Arc<ToolList>, SessionError> {
        let mcp = self.clone();
        let list = async move {
            let _turn = turn;
            let tools = mcp.list_in_a_session().await;
            *lock(&mcp.listing_wait) = match &tools {
                Err(SessionError::Exchange(ExchangeError::SlowDown(wait))) => Some(*wait),
                _ => None,
            };
            tools
        };
        tokio::spawn(list).await?
    }

    async fn list_in_a_session(&self) -> Result<Arc<ToolList>, SessionError> {
        let current = self.current();
        if let Some(session) = &current {
            match session.list(self.timeout).await {
                Ok(tools) => return Ok(tools),
                // A new session would only be more requests.
                Err(error @ ExchangeError::SlowDown(_)) => return Err(error.into()),
                // A server that does one thing at a time is slow to list while it works.
                Err(error) if session.is_in_use() => return Err(error.into()),
                Err(_) => {}
            }
        }
        let session = self.connect(current, None).await?;
        Ok(session.list(self.timeout).await?)
    }

    /// Sends only to a session that has just listed this very tool. A call's list comes before its reservation.
    pub(crate) async fn send(
        self: &Arc<Self>,
        request: &McpRequest,
        reader: &ReplyReader<'_>,
        auth: Option<&dyn RequestAuth>,
        time: TimeLimits,
    ) -> RawReply {
        if reader.access == SystemAccess::Lookup {
            // If this fails there is no session or no list, and the call below says so.
            drop(tokio::time::timeout(time.timeout.duration(), self.list_for_call()).await);
        }
        let Some(session) = self.current() else { return self.unlisted("it could not be reached") };
        let call = ToolCall { reader, auth, sent_secrets: Mutex::default() };
        let reply = match session.call(request, &call, time).await {
            Ok(answer) => result::read(answer, request, reader, matches!(self.server, McpServerKind::Child(_))).await,
            Err(ExchangeError::SlowDown(wait)) => RawReply::slow_down(wait),
            Err(error @ ExchangeError::NotListed) => self.unlisted(&error.to_string()),
            Err(error) => {
                RawReply { is_lasting: error.is_lasting(), ..RawReply::new(error.state(), error.to_string()) }
            }
        };
        match &self.server {
            McpServerKind::Http(http) => http.without_secrets(reply, &lock(&call.sent_secrets)),
            McpServerKind::Child(command) => reply.redacted(|json| command.without_secrets(json)),
        }
    }

    /// The reply for a call that is not sent, because there is no list to check it against.
    fn unlisted(&self, remark: &str) -> RawReply {
        match *lock(&self.listing_wait) {
            Some(wait) => RawReply::slow_down(wait),
            None => RawReply::new(State::FailedBeforeEffect, remark),
        }
    }

    /// Opens a session in place of `ended`, unless another caller has done so meanwhile. `started` is a child that is
    /// already running.
    async fn connect(
        &self,
        ended: Option<Arc<McpSession>>,
        started: Option<McpTransport>,
    ) -> Result<Arc<McpSession>, SessionError> {
        let _turn = self.connecting.lock().await;
        if let Some(current) = self.current() {
            let has_ended = ended.as_ref().is_some_and(|ended| Arc::ptr_eq(&current, ended));
            if !has_ended {
                return Ok(current);
            }
        }
        // Dropping the last reference to a session stops its child.
        drop(ended);
        *lock(&self.session) = None;

        let transport = match started {
            Some(transport) => transport,
            None => self.transport()?,
        };
        let timeout = if let McpServerKind::Child(_) = self.server { limits::CHILD_START } else { self.timeout };
        let session = McpSession::open(transport, timeout)
            .await
            .inspect_err(|error| tracing::warn!(problem = error.to_string(), "cannot reach an MCP server"))?;
        let session = Arc::new(session);
        *lock(&self.session) = Some(session.clone());
        Ok(session)
    }

    fn transport(&self) -> Result<McpTransport, SettingError> {
        match &self.server {
            McpServerKind::Http(http) => Ok(McpTransport::Http(streamable::StreamableTransport::new(http.clone()))),
            McpServerKind::Child(command) => command.start().map(McpTransport::Child),
        }
    }

    fn current(&self) -> Option<Arc<McpSession>> {
        lock(&self.session).clone()
    }
}
