//! Something that answers in the place of every system, so that a bundle can be tried without any.

use std::fmt::Debug;
use std::sync::Arc;

use remit_contract::language::request::SystemRequest;
use remit_types::json::Json;
use remit_types::names::LookupName;

use crate::access::SystemAccess;
use crate::connector::Connectors;
use crate::reply::RawReply;
use crate::system_error::ProbeResults;

/// Answers in place of a bundle's systems, in `remit test`, drills and replays.
pub trait StandIn: Debug + Send + Sync {
    /// `None` if there is no such record.
    fn record(&self, lookup: &LookupName, params: &[String]) -> Option<Json>;

    /// Answers a tool's call, or a reconcile query.
    fn answer(&self, request: &SystemRequest, access: SystemAccess<'_>) -> RawReply;
}

/// Where a client's requests go.
#[derive(Clone, Debug)]
pub(crate) enum RequestTarget {
    Systems(Connectors),
    StandIn(Arc<dyn StandIn>),
}

impl RequestTarget {
    pub(crate) async fn probe(&self) -> ProbeResults {
        match self {
            Self::Systems(connectors) => connectors.probe().await,
            Self::StandIn(_) => ProbeResults::new(),
        }
    }
}
