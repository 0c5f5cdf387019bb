//! What every kind of system has in common.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::join_all;
use remit_contract::{
    Backend, Digest, Disclosure, Excerpt, HttpSystem, Json, Operation, Period, Request, Returns, Room, State,
    Statement, StatementPart, System, SystemName, limits,
};

use crate::http::Http;
use crate::mcp::{ListedTool, Mcp, Program, Server};
use crate::memory::Pool;
use crate::reading::{Parsed, Reading, Unread};
use crate::sql::Sql;
use crate::time_limits::TimeLimits;
use crate::{MemoryLease, SetupError, Surroundings, Warrant};

/// What a request is sent for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access<'a> {
    /// One record, for a rule or to reconcile.
    Lookup,
    Read(Expected),
    Write {
        idempotency_key: &'a str,
        expected: Expected,
    },
}

/// The shape of reply that a tool declares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expected {
    Record,
    /// More than `most` are of no use.
    Rows {
        most: i64,
    },
    Text,
}

#[derive(Clone, Debug)]
pub struct Reply {
    /// The state that a write with this reply would be in, even if the request was a read or a lookup.
    pub state: State,
    /// The system says that there is no such thing.
    pub is_not_found: bool,
    /// Its guard says that this idempotency key has had no effect, and never will.
    pub closed_key: Option<String>,
    /// The action whose effect its guard says that this is.
    pub action: Option<String>,
    /// Cleared of credentials. `None` if there was none, or it was too large or could not be read. Beside an `excerpt`,
    /// it has only the values that say how a write ended and what its system calls it.
    pub body: Option<Json>,
    /// Of a large reply, what its tool can return. See [`Self::disclose`].
    pub excerpt: Option<Excerpt>,
    /// It was over a limit on its size, and would be again.
    pub is_too_large: bool,
    /// Its system answered, and Remit had no room to read all of that.
    pub is_given_up: bool,
    /// Keep it until the reply has been settled, so that other large replies wait until then.
    pub memory: Option<MemoryLease>,
    /// What happened, in Remit's own words, such as "it answered 503". It is safe to show to anybody.
    pub remark: String,
}

pub type Probes = Vec<(SystemName, Result<(), String>)>;

/// Which of a system's credentials to use.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Lookups,
    Calls,
}

#[derive(Clone, Debug)]
pub(crate) struct Connectors {
    systems: Arc<BTreeMap<SystemName, (Connector, Period)>>,
    pub(crate) memory: Arc<Pool>,
}

/// One system, under one credential.
#[derive(Debug)]
enum Connector {
    Http(Arc<Http>),
    Mcp(Arc<Mcp>),
    Sql(Sql),
}

impl Access<'_> {
    pub(crate) fn expected(self) -> Expected {
        match self {
            Self::Lookup => Expected::Record,
            Self::Read(expected) | Self::Write { expected, .. } => expected,
        }
    }

    pub(crate) fn most_bytes(self) -> usize {
        if self == Self::Lookup { limits::RECORD_BYTES } else { limits::REPLY_BYTES }
    }

    pub(crate) fn is_write(self) -> bool {
        matches!(self, Self::Write { .. })
    }
}

impl Reply {
    pub fn new(state: State, remark: impl Into<String>) -> Self {
        Self {
            state,
            is_not_found: false,
            closed_key: None,
            action: None,
            body: None,
            excerpt: None,
            is_too_large: false,
            is_given_up: false,
            memory: None,
            remark: remark.into(),
        }
    }

    pub fn too_late() -> Self {
        Self::new(State::FailedBeforeEffect, "Remit was too slow to send it in time")
    }

    pub fn not_found(remark: impl Into<String>) -> Self {
        Self { is_not_found: true, ..Self::new(State::Rejected, remark) }
    }

    pub fn with_body(self, body: Json) -> Self {
        Self { body: Some(body), ..self }
    }

    /// What the agent may see of it. `None` if it does not have the shape that the tool declares.
    pub fn disclose(&self, returns: &Returns, room: &Room) -> Option<Disclosure> {
        match &self.excerpt {
            Some(excerpt) => excerpt.disclose(returns, room),
            None => Disclosure::of(self.body.as_ref().unwrap_or(&Json::Null), returns, room),
        }
    }

    pub(crate) fn with_parsed(self, Parsed { body, excerpt }: Parsed) -> Self {
        Self { body: Some(body), excerpt, ..self }
    }

    /// With `strike` applied to all that the system said.
    pub(crate) fn redacted(self, strike: impl Fn(Json) -> Json) -> Self {
        Self { body: self.body.map(&strike), excerpt: self.excerpt.map(|excerpt| excerpt.map(&strike)), ..self }
    }

    /// As the answer to a lookup: the record, or `None` if there is no such record.
    pub fn into_record(self) -> Result<Option<Json>, String> {
        match (self.state, self.body) {
            _ if self.is_not_found => Ok(None),
            (State::Committed, Some(record)) => Ok(Some(record)),
            _ => Err(self.remark),
        }
    }
}

impl Connectors {
    pub(crate) fn connect(
        systems: &BTreeMap<SystemName, System>,
        purpose: Purpose,
        surroundings: Surroundings<'_>,
    ) -> Result<Self, SetupError> {
        let (mut connectors, environment) = (BTreeMap::new(), surroundings.environment);
        let http = |system: &HttpSystem| {
            Http::new(
                system,
                if purpose == Purpose::Calls { &system.for_calls } else { &system.for_lookups },
                surroundings,
            )
        };
        for (name, system) in systems {
            let mcp = |server| Mcp::new(server, system.timeout).map(Connector::Mcp);
            let connector = match (&system.backend, purpose) {
                (Backend::Http(system), _) => http(system).map(Connector::Http),
                (Backend::Mcp(system), _) => http(system).map(Server::Http).and_then(mcp),
                (Backend::Child(system), Purpose::Calls) => {
                    Program::new(system, environment).map(Server::Child).and_then(mcp)
                }
                (Backend::Sql { address, .. }, Purpose::Calls)
                | (Backend::Sql { lookup_address: Some(address), .. }, Purpose::Lookups) => {
                    Sql::new(address, environment).map(Connector::Sql)
                }
                (Backend::Child(_) | Backend::Sql { lookup_address: None, .. }, Purpose::Lookups) => continue,
            };
            let connector = connector.map_err(|problem| SetupError { system: name.clone(), problem })?;
            connectors.insert(name.clone(), (connector, system.timeout));
        }
        Ok(Self { systems: Arc::new(connectors), memory: Pool::new() })
    }

    pub(crate) async fn list_tools(&self, system: &SystemName) -> Result<Vec<ListedTool>, String> {
        Ok(self.mcp(system)?.list().await?.all().to_vec())
    }

    pub(crate) async fn schema_of(&self, system: &SystemName, tool: &str) -> Result<Option<Digest>, String> {
        Ok(self.mcp(system)?.list_for_call().await?.get(tool).map(|listed| listed.digest))
    }

    fn mcp(&self, system: &SystemName) -> Result<&Arc<Mcp>, String> {
        match self.systems.get(system) {
            Some((Connector::Mcp(mcp), _)) => Ok(mcp),
            _ => Err("it is not an MCP server".to_owned()),
        }
    }

    /// Whether each system can be reached. Nothing is changed in any.
    pub(crate) async fn probe(&self) -> Probes {
        let probe = async |(name, (connector, timeout)): (&SystemName, &(Connector, Period))| {
            let reached = match connector {
                Connector::Http(http) => http.probe(*timeout).await,
                Connector::Mcp(mcp) => mcp.list().await.map(drop),
                Connector::Sql(sql) => {
                    let statement = Statement(vec![StatementPart::Text("SELECT 1 AS one".to_owned())]);
                    sql.send(&statement, &[], &Reading::unmetered(), TimeLimits::only(*timeout))
                        .await
                        .into_record()
                        .map(drop)
                }
            };
            (name.clone(), reached)
        };
        join_all(self.systems.iter().map(probe)).await
    }

    /// Sends `request` once, and never again. Without a `timeout`, the system's own applies.
    pub(crate) async fn send(
        &self,
        request: &Request,
        access: Access<'_>,
        warrant: Option<&dyn Warrant>,
        timeout: Option<Period>,
        memory: &MemoryLease,
    ) -> Reply {
        let gone = || Reply::new(State::FailedBeforeEffect, "it is no longer in the bundle");
        let Some((connector, own_timeout)) = self.systems.get(&request.system) else { return gone() };
        let limits = TimeLimits::new(warrant, timeout.unwrap_or(*own_timeout));
        let reading = Reading::new(access, warrant.and_then(Warrant::tool), memory, &request.system, limits.timeout);
        let reply = match (connector, &request.operation) {
            (Connector::Http(http), Operation::Http(exchange)) => http.send(exchange, &reading, warrant, limits).await,
            (Connector::Mcp(mcp), Operation::Mcp(call)) => mcp.send(call, &reading, limits).await,
            (Connector::Sql(sql), Operation::Sql { statement, values }) => {
                sql.send(statement, values, &reading, limits).await
            }
            _ => gone(),
        };
        let is_given_up = reading.is_given_up();
        // Whatever its protocol makes of a reply that ends early, the system is not to blame.
        let remark = if is_given_up { format!("it answered, and {}", Unread::NoRoom) } else { reply.remark };
        Reply { is_too_large: reading.is_too_large(), is_given_up, remark, ..reply }
    }
}
