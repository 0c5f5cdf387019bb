//! A connector for each of a bundle's systems, and handing a request to the right one.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::join_all;
use remit_config::system::{Backend, System};
use remit_contract::language::request::{Operation, SystemRequest};
use remit_types::names::SystemName;
use remit_types::outcome::State;
use remit_types::time::Period;

use crate::access::SystemAccess;
use crate::auth::RequestAuth;
use crate::environment::ConnectorContext;
use crate::http::{CredentialUse, HttpSystemClient};
use crate::mcp::{ChildCommand, ListedTool, McpClient, McpServerKind};
use crate::memory::{MemoryLease, MemoryPool};
use crate::reply::RawReply;
use crate::reply_reader::{BodyError, ReplyReader};
use crate::setup_error::{SettingError, SetupError};
use crate::sql::SqlClient;
use crate::system_error::{ProbeResults, SystemError, SystemErrorKind};
use crate::time_limits::TimeLimits;

/// A connector for each system, and the memory pool that their replies share.
#[derive(Clone, Debug)]
pub(crate) struct Connectors {
    systems: Arc<BTreeMap<SystemName, Connector>>,
    pub(crate) memory: Arc<MemoryPool>,
}

/// One system, under one credential.
#[derive(Debug)]
struct Connector {
    client: ProtocolClient,
    /// For a request that has no timeout of its own.
    timeout: Period,
}

#[derive(Debug)]
enum ProtocolClient {
    Http(Arc<HttpSystemClient>),
    Mcp(Arc<McpClient>),
    Sql(SqlClient),
}

impl Connectors {
    pub(crate) fn connect(
        systems: &BTreeMap<SystemName, System>,
        credential_use: CredentialUse,
        context: ConnectorContext<'_>,
    ) -> Result<Self, SetupError> {
        let mut connectors = BTreeMap::new();
        for (name, system) in systems {
            let client = ProtocolClient::new(system, credential_use, context)
                .map_err(|problem| SetupError { system: name.clone(), problem })?;
            if let Some(client) = client {
                connectors.insert(name.clone(), Connector { client, timeout: system.timeout });
            }
        }
        Ok(Self { systems: Arc::new(connectors), memory: MemoryPool::new() })
    }

    /// Sends `request` once, and never again. Without a `timeout`, the system's own applies.
    pub(crate) async fn send(
        &self,
        request: &SystemRequest,
        access: SystemAccess<'_>,
        auth: Option<&dyn RequestAuth>,
        timeout: Option<Period>,
        memory: &MemoryLease,
    ) -> RawReply {
        let gone = || RawReply {
            is_lasting: true,
            ..RawReply::new(State::FailedBeforeEffect, "it is no longer in the bundle")
        };
        let Some(connector) = self.systems.get(&request.system) else { return gone() };
        let time = TimeLimits::new(auth, timeout.unwrap_or(connector.timeout));
        let reader = ReplyReader::new(access, auth.and_then(RequestAuth::tool), memory, &request.system, time.timeout)
            .for_operation(&request.operation);

        let mut reply = match (&connector.client, &request.operation) {
            (ProtocolClient::Http(http), Operation::Http(request)) => http.send(request, &reader, auth, time).await,
            (ProtocolClient::Mcp(mcp), Operation::Mcp(call)) => mcp.send(call, &reader, auth, time).await,
            (ProtocolClient::Sql(sql), Operation::Sql { statement, values }) => {
                sql.send(statement, values, &reader, time).await
            }
            // The system's kind has changed since the task's terms were written.
            _ => gone(),
        };

        reply.is_too_large = reader.is_too_large();
        reply.ran_out_of_memory = reader.ran_out_of_memory();
        if reply.ran_out_of_memory {
            // Whatever its protocol makes of a reply that ends early, the system is not to blame.
            reply.remark = format!("it answered, and {}", BodyError::OutOfMemory);
        }
        reply
    }

    /// Whether each system can be reached. Nothing is changed in any.
    pub(crate) async fn probe(&self) -> ProbeResults {
        let results = join_all(self.systems.values().map(Connector::probe)).await;
        self.systems.keys().cloned().zip(results).collect()
    }

    pub(crate) async fn list_tools(&self, system: &SystemName) -> Result<Vec<ListedTool>, SystemError> {
        let list = self.mcp(system)?.list().await.map_err(SystemError::mcp)?;
        Ok(list.all().to_vec())
    }

    pub(crate) async fn listed_tool(&self, system: &SystemName, tool: &str) -> Result<Option<ListedTool>, SystemError> {
        let list = self.mcp(system)?.list_for_call().await.map_err(SystemError::mcp)?;
        Ok(list.get(tool).cloned())
    }

    fn mcp(&self, system: &SystemName) -> Result<&Arc<McpClient>, SystemError> {
        match self.systems.get(system).map(|connector| &connector.client) {
            Some(ProtocolClient::Mcp(mcp)) => Ok(mcp),
            _ => Err(SystemError(SystemErrorKind::NotMcp)),
        }
    }
}

impl Connector {
    async fn probe(&self) -> Result<(), SystemError> {
        match &self.client {
            ProtocolClient::Http(http) => http.probe(self.timeout).await.map_err(SystemError::http),
            ProtocolClient::Mcp(mcp) => mcp.list().await.map(drop).map_err(SystemError::mcp),
            ProtocolClient::Sql(sql) => sql.probe(self.timeout).await.map_err(SystemError::sql),
        }
    }
}

impl ProtocolClient {
    /// `None` if the system has no credential for this use.
    fn new(
        system: &System,
        credential_use: CredentialUse,
        context: ConnectorContext<'_>,
    ) -> Result<Option<Self>, SettingError> {
        let http_client = |http| HttpSystemClient::new(http, credential_use, context);
        let client = match &system.backend {
            Backend::Http(http) => Self::Http(http_client(http)?),
            Backend::Mcp(http) => Self::Mcp(McpClient::new(McpServerKind::Http(http_client(http)?), system.timeout)?),
            Backend::Child(child) => {
                // A child has one environment, and so no credential that only reads.
                if credential_use == CredentialUse::Lookups {
                    return Ok(None);
                }
                let command = ChildCommand::new(child, context.environment)?;
                Self::Mcp(McpClient::new(McpServerKind::Child(command), system.timeout)?)
            }
            Backend::Sql { address, lookup_address } => {
                // A lookup never falls back to the address that can write.
                let address = match credential_use {
                    CredentialUse::Calls => Some(address),
                    CredentialUse::Lookups => lookup_address.as_ref(),
                };
                let Some(address) = address else { return Ok(None) };
                Self::Sql(SqlClient::new(address, context.environment)?)
            }
        };
        Ok(Some(client))
    }
}
