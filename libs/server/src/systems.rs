//! What a service reaches outside Remit.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use anyhow::{Error, Result, bail};
use remit_config::bundle::Bundle;
use remit_connectors::calls::ToolClient;
use remit_connectors::environment::{ConnectorContext, Environment};
use remit_connectors::lookups::LookupClient;
use remit_connectors::stand_in::StandIn;
use remit_connectors::webhook::WebhookSender;
use remit_policy::decision_point::DecisionPointClient;
use remit_service::context::ServiceContext;

/// What lookups and calls reach.
pub enum Systems<'a> {
    /// Those of the bundle, with addresses and credentials from this environment.
    Live(Environment<'a>),
    /// No system is reached: this answers every lookup and call.
    StandIn(Arc<dyn StandIn>),
    /// Lookups are live, and calls are not.
    Shadow(Environment<'a>, Arc<dyn StandIn>),
}

impl Systems<'_> {
    pub(crate) fn lookups(&self, context: &ServiceContext) -> Result<LookupClient> {
        Ok(match self {
            Self::Live(environment) | Self::Shadow(environment, _) => {
                LookupClient::connect(&context.bundle.systems, connector_context(*environment, context))?
            }
            Self::StandIn(stand_in) => LookupClient::with_stand_in(stand_in.clone()),
        })
    }

    pub(crate) fn calls(&self, context: &ServiceContext) -> Result<ToolClient> {
        Ok(match self {
            Self::Live(environment) => {
                ToolClient::connect(&context.bundle.systems, connector_context(*environment, context))?
            }
            Self::StandIn(stand_in) | Self::Shadow(_, stand_in) => ToolClient::with_stand_in(stand_in.clone()),
        })
    }

    /// None is posted to unless the systems are live.
    pub(crate) fn webhooks(&self, bundle: &Bundle) -> Result<BTreeMap<String, WebhookSender>> {
        let Self::Live(environment) = self else { return Ok(BTreeMap::new()) };
        let connect = |(name, webhook): (&String, _)| match WebhookSender::new(webhook, environment) {
            Ok(sender) => Ok((name.clone(), sender)),
            Err(problem) => bail!("the webhook `{name}` cannot be set up: {problem}"),
        };
        bundle.webhooks.iter().map(connect).collect()
    }

    /// Where no system is reached, neither is the decision point.
    pub(crate) fn decision_point(&self, context: &ServiceContext) -> Result<Option<DecisionPointClient>> {
        let (Self::Live(environment) | Self::Shadow(environment, _)) = self else { return Ok(None) };
        DecisionPointClient::connect(
            context.bundle.clone(),
            context.identity.trust_domain(),
            connector_context(*environment, context),
        )
        .map_err(Error::msg)
    }
}

fn connector_context<'a>(environment: Environment<'a>, context: &'a ServiceContext) -> ConnectorContext<'a> {
    ConnectorContext { environment, identity: Some(&context.identity) }
}

impl fmt::Debug for Systems<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if let Self::Live(_) = self { "Live" } else { "StandIn" })
    }
}
