//! What every kind of system has in common.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::join_all;
use remit_config::system::{Backend, HttpSystem, System};
use remit_contract::decision::ReplyExcerpt;
use remit_contract::decision::{FilteredResult, ResultLimits};
use remit_contract::language::request::{Operation, Request};
use remit_contract::language::sql::{SqlPart, SqlStatement};
use remit_contract::terms::tool::Returns;
use remit_types::digest::Digest;
use remit_types::json::Json;
use remit_types::limits;
use remit_types::names::SystemName;
use remit_types::outcome::State;
use remit_types::time::Period;

use crate::auth::RequestAuth;
use crate::environment::{ConnectorContext, SetupError};
use crate::http::HttpSystemClient;
use crate::mcp::{ChildCommand, ListedTool, McpClient, McpServerKind};
use crate::memory::{MemoryLease, MemoryPool};
use crate::reply_reader::{BodyError, ParsedBody, ReplyReader};
use crate::sql::SqlClient;
use crate::time_limits::TimeLimits;

/// What a request is sent for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SystemAccess<'a> {
    /// One record, for a rule or to reconcile.
    Lookup,
    /// A call of a tool that changes nothing.
    Read(ExpectedShape),
    /// A call of a tool that has an effect.
    Write {
        /// The same for every attempt at one action, so that the system can recognise a repeat.
        idempotency_key: &'a str,
        /// The shape of reply that the tool declares.
        expected: ExpectedShape,
    },
}

/// The shape of reply that a tool declares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExpectedShape {
    /// One JSON object.
    Record,
    /// A list of records.
    Rows {
        /// How many rows the tool can return. Any more are not kept.
        max_rows: i64,
    },
    /// Plain text, which is not parsed.
    Text,
}

/// What came of one request, in the same terms for every protocol.
#[derive(Clone, Debug)]
pub struct RawReply {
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
    /// Of a large reply, what its tool can return. See [`Self::filter`].
    pub excerpt: Option<ReplyExcerpt>,
    /// It was over a limit on its size, and would be again.
    pub is_too_large: bool,
    /// The system answered, but Remit had no memory free to read the whole reply in time.
    pub ran_out_of_memory: bool,
    /// Keep it until the reply has been settled, so that other large replies wait until then.
    pub memory: Option<MemoryLease>,
    /// What happened, in Remit's own words, such as "it answered 503". It is safe to show to anybody.
    pub remark: String,
}

/// For each system, whether it could be reached, or why not.
pub type ProbeResults = Vec<(SystemName, Result<(), String>)>;

/// Which of a system's credentials to use.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CredentialUse {
    Lookups,
    Calls,
}

/// A connector and a default timeout for each system, and the memory pool that their replies share.
#[derive(Clone, Debug)]
pub(crate) struct Connectors {
    systems: Arc<BTreeMap<SystemName, (Connector, Period)>>,
    pub(crate) memory: Arc<MemoryPool>,
}

/// One system, under one credential.
#[derive(Debug)]
enum Connector {
    Http(Arc<HttpSystemClient>),
    Mcp(Arc<McpClient>),
    Sql(SqlClient),
}

impl SystemAccess<'_> {
    pub(crate) fn expected(self) -> ExpectedShape {
        match self {
            Self::Lookup => ExpectedShape::Record,
            Self::Read(expected) | Self::Write { expected, .. } => expected,
        }
    }

    pub(crate) fn max_reply_bytes(self) -> usize {
        if self == Self::Lookup { limits::RECORD_BYTES } else { limits::REPLY_BYTES }
    }

    pub(crate) fn is_write(self) -> bool {
        matches!(self, Self::Write { .. })
    }
}

impl RawReply {
    /// A reply with no body. `remark` may be shown to anybody, so it must not quote the system.
    pub fn new(state: State, remark: impl Into<String>) -> Self {
        Self {
            state,
            is_not_found: false,
            closed_key: None,
            action: None,
            body: None,
            excerpt: None,
            is_too_large: false,
            ran_out_of_memory: false,
            memory: None,
            remark: remark.into(),
        }
    }

    /// The reply for a request that was not sent, because its deadline for sending had passed.
    pub fn too_late() -> Self {
        Self::new(State::FailedBeforeEffect, "Remit was too slow to send it in time")
    }

    /// The reply for a system that says that there is no such record.
    pub fn not_found(remark: impl Into<String>) -> Self {
        Self { is_not_found: true, ..Self::new(State::Rejected, remark) }
    }

    /// Adds what the system said. The caller must see to it that `body` holds no credential.
    pub fn with_body(self, body: Json) -> Self {
        Self { body: Some(body), ..self }
    }

    /// What the agent may see of it. `None` if it does not have the shape that the tool declares.
    pub fn disclose(&self, returns: &Returns, room: &ResultLimits) -> Option<FilteredResult> {
        match &self.excerpt {
            Some(excerpt) => excerpt.filter(returns, room),
            None => FilteredResult::of(self.body.as_ref().unwrap_or(&Json::Null), returns, room),
        }
    }

    pub(crate) fn with_parsed(self, ParsedBody { body, excerpt }: ParsedBody) -> Self {
        Self { body: Some(body), excerpt, ..self }
    }

    /// Applies `redact` to everything that the system said.
    pub(crate) fn redacted(self, redact: impl Fn(Json) -> Json) -> Self {
        Self { body: self.body.map(&redact), excerpt: self.excerpt.map(|excerpt| excerpt.map(&redact)), ..self }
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
        purpose: CredentialUse,
        context: ConnectorContext<'_>,
    ) -> Result<Self, SetupError> {
        let mut connectors = BTreeMap::new();
        let environment = context.environment;
        let http = |system: &HttpSystem| {
            HttpSystemClient::new(
                system,
                if purpose == CredentialUse::Calls { &system.for_calls } else { &system.for_lookups },
                context,
            )
        };
        for (name, system) in systems {
            let mcp = |server| McpClient::new(server, system.timeout).map(Connector::Mcp);
            let connector = match (&system.backend, purpose) {
                (Backend::Http(system), _) => http(system).map(Connector::Http),
                (Backend::Mcp(system), _) => http(system).map(McpServerKind::Http).and_then(mcp),
                (Backend::Child(system), CredentialUse::Calls) => {
                    ChildCommand::new(system, environment).map(McpServerKind::Child).and_then(mcp)
                }
                (Backend::Sql { address, .. }, CredentialUse::Calls)
                | (Backend::Sql { lookup_address: Some(address), .. }, CredentialUse::Lookups) => {
                    SqlClient::new(address, environment).map(Connector::Sql)
                }
                (Backend::Child(_) | Backend::Sql { lookup_address: None, .. }, CredentialUse::Lookups) => continue,
            };
            let connector = connector.map_err(|problem| SetupError { system: name.clone(), problem })?;
            connectors.insert(name.clone(), (connector, system.timeout));
        }
        Ok(Self { systems: Arc::new(connectors), memory: MemoryPool::new() })
    }

    pub(crate) async fn list_tools(&self, system: &SystemName) -> Result<Vec<ListedTool>, String> {
        Ok(self.mcp(system)?.list().await?.all().to_vec())
    }

    pub(crate) async fn schema_digest(&self, system: &SystemName, tool: &str) -> Result<Option<Digest>, String> {
        Ok(self.mcp(system)?.list_for_call().await?.get(tool).map(|listed| listed.digest))
    }

    fn mcp(&self, system: &SystemName) -> Result<&Arc<McpClient>, String> {
        match self.systems.get(system) {
            Some((Connector::Mcp(mcp), _)) => Ok(mcp),
            _ => Err("it is not an MCP server".to_owned()),
        }
    }

    /// Whether each system can be reached. Nothing is changed in any.
    pub(crate) async fn probe(&self) -> ProbeResults {
        let probe = async |(name, (connector, timeout)): (&SystemName, &(Connector, Period))| {
            let reached = match connector {
                Connector::Http(http) => http.probe(*timeout).await,
                Connector::Mcp(mcp) => mcp.list().await.map(drop),
                Connector::Sql(sql) => {
                    let statement = SqlStatement(vec![SqlPart::Text("SELECT 1 AS one".to_owned())]);
                    sql.send(&statement, &[], &ReplyReader::unmetered(), TimeLimits::timeout_only(*timeout))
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
        access: SystemAccess<'_>,
        auth: Option<&dyn RequestAuth>,
        timeout: Option<Period>,
        memory: &MemoryLease,
    ) -> RawReply {
        let gone = || RawReply::new(State::FailedBeforeEffect, "it is no longer in the bundle");
        let Some((connector, own_timeout)) = self.systems.get(&request.system) else { return gone() };
        let limits = TimeLimits::new(auth, timeout.unwrap_or(*own_timeout));
        let reader =
            ReplyReader::new(access, auth.and_then(RequestAuth::tool), memory, &request.system, limits.timeout);
        let reply = match (connector, &request.operation) {
            (Connector::Http(http), Operation::Http(exchange)) => http.send(exchange, &reader, auth, limits).await,
            (Connector::Mcp(mcp), Operation::Mcp(call)) => mcp.send(call, &reader, limits).await,
            (Connector::Sql(sql), Operation::Sql { statement, values }) => {
                sql.send(statement, values, &reader, limits).await
            }
            _ => gone(),
        };
        let ran_out_of_memory = reader.ran_out_of_memory();
        // Whatever its protocol makes of a reply that ends early, the system is not to blame.
        let remark =
            if ran_out_of_memory { format!("it answered, and {}", BodyError::OutOfMemory) } else { reply.remark };
        RawReply { is_too_large: reader.is_too_large(), ran_out_of_memory, remark, ..reply }
    }
}
