//! Systems that are MCP servers.
//!
//! The client is Remit's own, because it must keep every digit, know whether a request may have left, and never send
//! one again. General clients promise none of the three.

mod child;
mod message;
mod result;
mod session;
mod streamable;
mod tool_list;

use std::sync::{Arc, Mutex};
use std::time::Instant;

use remit_contract::{McpRequest, Period, State, limits};
use tokio::sync::OwnedMutexGuard;

pub(crate) use self::child::Program;
use self::session::{Session, Transport, Trouble};
pub use self::tool_list::ListedTool;
use self::tool_list::ToolList;
use crate::http::Http;
use crate::reading::Reading;
use crate::time_limits::TimeLimits;
use crate::{Access, Reply, lock};

#[derive(Debug)]
pub(crate) struct Mcp {
    server: Server,
    timeout: Period,
    session: Mutex<Option<Arc<Session>>>,
    connecting: tokio::sync::Mutex<()>,
    /// Held while a long list is fetched, so that the calls which come meanwhile share it.
    listing: Arc<tokio::sync::Mutex<()>>,
}

#[derive(Debug)]
pub(crate) enum Server {
    Http(Arc<Http>),
    Child(Program),
}

impl Mcp {
    /// A child starts now, so that a command that cannot run stops the service, and a slow one is ready in time.
    pub(crate) fn new(server: Server, timeout: Period) -> Result<Arc<Self>, String> {
        let mcp = Arc::new(Self {
            server,
            timeout,
            session: Mutex::default(),
            connecting: Default::default(),
            listing: Arc::default(),
        });
        if let Server::Child(_) = mcp.server {
            let (starting, transport) = (mcp.clone(), mcp.transport()?);
            tokio::spawn(async move { starting.connect(None, Some(transport)).await });
        }
        Ok(mcp)
    }

    /// The list to check one call against. It is fetched for that call, unless it is long and was only just fetched.
    pub(crate) async fn list_for_call(self: &Arc<Self>) -> Result<Arc<ToolList>, String> {
        let arrival = Instant::now();
        let shared = || self.current()?.list_serving(arrival);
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
    pub(crate) async fn list(self: &Arc<Self>) -> Result<Arc<ToolList>, String> {
        self.list_holding(None).await
    }

    /// Also replaces a session that has ended. It runs to its end though its caller leaves.
    async fn list_holding(self: &Arc<Self>, turn: Option<OwnedMutexGuard<()>>) -> Result<Arc<ToolList>, String> {
        let mcp = self.clone();
        let list = async move {
            let _turn = turn;
            let kept = mcp.current();
            if let Some(session) = &kept {
                match session.list(mcp.timeout).await {
                    Ok(tools) => return Ok(tools),
                    // A server that does one thing at a time is slow to list while it works.
                    Err(trouble) if session.is_in_use() => return Err(trouble.into_remark()),
                    Err(_) => {}
                }
            }
            mcp.connect(kept, None).await?.list(mcp.timeout).await.map_err(Trouble::into_remark)
        };
        tokio::spawn(list).await.map_err(|panic| panic.to_string())?
    }

    /// Sends only to a session that has just listed this very tool. A call's list comes before its reservation.
    pub(crate) async fn send(self: &Arc<Self>, request: &McpRequest, reading: &Reading<'_>, time: TimeLimits) -> Reply {
        if reading.access == Access::Lookup {
            drop(tokio::time::timeout(time.timeout.duration(), self.list_for_call()).await);
        }
        let Some(session) = self.current() else {
            return Reply::new(State::FailedBeforeEffect, "it could not be reached");
        };
        let reply = match session.call(request, reading, time).await {
            Ok(answer) => result::read(answer, request, reading, matches!(self.server, Server::Child(_))).await,
            Err(Trouble::Unsent(remark)) => Reply::new(State::FailedBeforeEffect, remark),
            Err(Trouble::Refused(remark)) => Reply::new(State::Rejected, remark),
            Err(Trouble::Unanswered(remark)) => Reply::new(State::Unknown, remark),
        };
        let is_error = reply.state != State::Committed;
        reply.redacted(|body| match &self.server {
            Server::Http(http) => http.without_secrets(body, is_error),
            Server::Child(program) => program.without_secrets(body),
        })
    }

    /// Unless somebody else has replaced `ended` meanwhile.
    async fn connect(&self, ended: Option<Arc<Session>>, started: Option<Transport>) -> Result<Arc<Session>, String> {
        let _turn = self.connecting.lock().await;
        if let Some(session) = self.current().filter(|it| ended.as_ref().is_none_or(|ended| !Arc::ptr_eq(it, ended))) {
            return Ok(session);
        }
        drop((ended, lock(&self.session).take()));
        let patience = if let Server::Child(_) = self.server { limits::CHILD_START } else { self.timeout };
        let opened = Session::open(started.map_or_else(|| self.transport(), Ok)?, patience).await;
        let session = Arc::new(opened.inspect_err(|problem| tracing::warn!(problem, "cannot reach an MCP server"))?);
        *lock(&self.session) = Some(session.clone());
        Ok(session)
    }

    fn transport(&self) -> Result<Transport, String> {
        match &self.server {
            Server::Http(http) => Ok(Transport::Http(streamable::Streamable::new(http.clone()))),
            Server::Child(program) => program.start().map(Transport::Child),
        }
    }

    fn current(&self) -> Option<Arc<Session>> {
        lock(&self.session).clone()
    }
}
