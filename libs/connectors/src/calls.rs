//! Tool calls, with the credentials that only the executor has.

use std::collections::BTreeMap;
use std::sync::Arc;

use remit_contract::{Digest, Period, Request, System, SystemName};

use crate::connector::{Connectors, Probes, Purpose};
use crate::stand_in::Reach;
use crate::{Access, ListedTool, Reply, SetupError, StandIn, Surroundings, Warrant};

#[derive(Clone, Debug)]
pub struct Calls(Reach);

impl Calls {
    pub fn connect(systems: &BTreeMap<SystemName, System>, surroundings: Surroundings<'_>) -> Result<Self, SetupError> {
        Ok(Self(Reach::Systems(Connectors::connect(systems, Purpose::Calls, surroundings)?)))
    }

    pub fn standing_in(stand_in: Arc<dyn StandIn>) -> Self {
        Self(Reach::StandIn(stand_in))
    }

    /// Without a `timeout`, the system's own applies.
    pub async fn send(
        &self,
        request: &Request,
        access: Access<'_>,
        warrant: Option<&dyn Warrant>,
        timeout: Option<Period>,
    ) -> Reply {
        match &self.0 {
            Reach::Systems(connectors) => {
                let memory = connectors.memory.lease();
                let reply = connectors.send(request, access, warrant, timeout, &memory).await;
                Reply { memory: Some(memory), ..reply }
            }
            Reach::StandIn(stand_in) => stand_in.answer(request, access),
        }
    }

    pub async fn probe(&self) -> Probes {
        if let Reach::Systems(connectors) = &self.0 { connectors.probe().await } else { Probes::new() }
    }

    /// The digest of the input schema that an MCP server lists for `tool`, or `None` if it lists no such tool. A call
    /// of the tool is sent only just after this has found it unchanged.
    pub async fn schema_of(&self, system: &SystemName, tool: &str) -> Result<Option<Digest>, String> {
        match &self.0 {
            Reach::Systems(connectors) => connectors.schema_of(system, tool).await,
            Reach::StandIn(_) => Err("nothing is listed by a stand-in".to_owned()),
        }
    }

    /// Every tool that an MCP server has now.
    pub async fn list_tools(&self, system: &SystemName) -> Result<Vec<ListedTool>, String> {
        match &self.0 {
            Reach::Systems(connectors) => connectors.list_tools(system).await,
            Reach::StandIn(_) => Err("nothing is listed by a stand-in".to_owned()),
        }
    }
}
