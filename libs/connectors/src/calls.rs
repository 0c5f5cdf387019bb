//! Tool calls, with the credentials that only the executor has.

use std::collections::BTreeMap;
use std::sync::Arc;

use remit_config::system::System;
use remit_contract::language::request::SystemRequest;
use remit_types::names::SystemName;
use remit_types::time::Period;

use crate::access::SystemAccess;
use crate::auth::RequestAuth;
use crate::connector::Connectors;
use crate::environment::ConnectorContext;
use crate::http::CredentialUse;
use crate::mcp::ListedTool;
use crate::reply::RawReply;
use crate::setup_error::SetupError;
use crate::stand_in::{RequestTarget, StandIn};
use crate::system_error::{ProbeResults, SystemError, SystemErrorKind};

/// Sends tool calls and reconcile queries to a bundle's systems. Clones share their connections and their memory pool.
#[derive(Clone, Debug)]
pub struct ToolClient(RequestTarget);

impl ToolClient {
    /// Sets up every system with its credentials for calls, and starts the MCP servers that are child processes. Other
    /// systems are not contacted until they are used.
    pub fn connect(systems: &BTreeMap<SystemName, System>, context: ConnectorContext<'_>) -> Result<Self, SetupError> {
        Ok(Self(RequestTarget::Systems(Connectors::connect(systems, CredentialUse::Calls, context)?)))
    }

    /// A client that contacts no system: `stand_in` answers every request.
    pub fn with_stand_in(stand_in: Arc<dyn StandIn>) -> Self {
        Self(RequestTarget::StandIn(stand_in))
    }

    /// Sends `request` at most once. A failure is a reply too, whose state says whether the request may have had an
    /// effect. Without a `timeout`, the system's own applies.
    pub async fn send(
        &self,
        request: &SystemRequest,
        access: SystemAccess<'_>,
        auth: Option<&dyn RequestAuth>,
        timeout: Option<Period>,
    ) -> RawReply {
        match &self.0 {
            RequestTarget::Systems(connectors) => {
                let memory = connectors.memory.lease();
                let reply = connectors.send(request, access, auth, timeout, &memory).await;
                RawReply { memory: Some(memory), ..reply }
            }
            RequestTarget::StandIn(stand_in) => stand_in.answer(request, access),
        }
    }

    /// Checks that each system can be reached, without changing anything in it. Empty for a stand-in.
    pub async fn probe(&self) -> ProbeResults {
        self.0.probe().await
    }

    /// What an MCP server lists as `tool`, or `None` if it lists no such tool. A call of the tool is sent only just
    /// after this has found it unchanged.
    pub async fn listed_tool(&self, system: &SystemName, tool: &str) -> Result<Option<ListedTool>, SystemError> {
        match &self.0 {
            RequestTarget::Systems(connectors) => connectors.listed_tool(system, tool).await,
            RequestTarget::StandIn(_) => Err(SystemError(SystemErrorKind::StandIn)),
        }
    }

    /// Every tool that an MCP server has now.
    pub async fn list_tools(&self, system: &SystemName) -> Result<Vec<ListedTool>, SystemError> {
        match &self.0 {
            RequestTarget::Systems(connectors) => connectors.list_tools(system).await,
            RequestTarget::StandIn(_) => Err(SystemError(SystemErrorKind::StandIn)),
        }
    }
}
