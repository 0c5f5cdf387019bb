//! Whether a service can reach what it calls.

use anyhow::{Context, Error, Result, anyhow, ensure};
use remit_client::ClientError;
use remit_config::bundle::Bundle;
use remit_connectors::calls::ToolClient;
use remit_connectors::environment::ConnectorContext;
use remit_connectors::json_endpoint::JsonEndpoint;
use remit_connectors::lookups::LookupClient;
use remit_connectors::secret::RotatingSecret;
use remit_connectors::webhook::WebhookSender;
use remit_contract::language::request::OperationTemplate;
use remit_evidence::service::Service;
use remit_identity::address::ServiceAddress;
use remit_identity::channel::Channel;
use remit_identity::openid::provider::OpenIdProvider;
use remit_identity::svid::Identity;
use remit_server::process::CONSOLE_PEERS;
use remit_server::wiring::from_environment;
use remit_types::names::SystemName;
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;

use super::checklist::{Checklist, with_timeout};
use crate::commands::service_args::ServiceArgs;

const WHERE_TO_LOOK: &str = "Check its address, that it runs, and that no network policy is in the way";

pub(super) async fn peers(checklist: &mut Checklist, options: &ServiceArgs, identity: &Identity) {
    for peer in options.stage().map_or(CONSOLE_PEERS.to_vec(), Service::peers) {
        let addresses = Vec::from_iter(options.peers.iter().filter(|address| address.service == peer));
        if addresses.is_empty() {
            checklist.record_fault(format!("peer {peer}"), anyhow!("it has no address. Add `--peer {peer}=HOST:PORT`"));
        }
        for address in addresses {
            checklist.record(format!("peer {address}"), health(address, identity).await);
        }
    }
}

pub(super) async fn systems(
    checklist: &mut Checklist,
    stage: Option<Service>,
    bundle: &Bundle,
    identity: Option<&Identity>,
) {
    use Service::{Approval, ContractIssuer, Executor, PolicyEvaluator, StateResolver};
    let context = ConnectorContext { environment: &from_environment, identity };
    for (name, system) in &bundle.systems {
        let alone = [(name.clone(), system.clone())].into();
        if matches!(stage, Some(ContractIssuer | StateResolver | Executor)) {
            let probed = async { probe_result(LookupClient::connect(&alone, context)?.probe().await) };
            checklist.record(format!("system {name}, for lookups"), probed.await);
        }
        if stage == Some(Executor) {
            let probed = async {
                let calls = ToolClient::connect(&alone, context)?;
                let detail = probe_result(calls.probe().await)?;
                require_pinned_tools(&calls, name, bundle).await.map(|()| detail)
            };
            checklist.record(format!("system {name}, for calls"), probed.await);
        }
    }

    if let (Some(point), Some(PolicyEvaluator | Executor)) = (&bundle.decision_point, stage) {
        let probed = async { anyhow::Ok(JsonEndpoint::connect(&point.system, context)?.probe().await?) }.await;
        checklist.record("decision point", probed.map(|()| "it answers").map_err(unreachable));
    }

    if stage == Some(Executor) {
        for (name, webhook) in &bundle.webhooks {
            let sender = WebhookSender::new(webhook, &from_environment).map_err(Error::msg);
            checklist.record(format!("webhook {name}"), sender.map(|_| "it is set up. Nothing was posted"));
        }
    }

    match (&bundle.login, stage) {
        (Some(login), None | Some(ContractIssuer | Approval | Executor)) => {
            let discovered = async {
                // Only the console has the client's secret.
                if stage.is_none()
                    && let Some(source) = &login.client_secret
                {
                    RotatingSecret::new(source, &from_environment).map_err(Error::msg)?;
                }
                OpenIdProvider::discover(&login.issuer).await.map(|_| &login.issuer).map_err(unreachable)
            };
            checklist.record("login provider", discovered.await);
        }
        (None, None) => checklist.record_fault("login provider", anyhow!("there is none. Add `login` to remit.yaml")),
        _ => {}
    }
}

async fn health(address: &ServiceAddress, identity: &Identity) -> Result<&'static str> {
    let channel = Channel::to(address.service, std::slice::from_ref(address), identity, identity.trust_domain())?;
    let mut client = HealthClient::new(channel.context("it has no address")?);
    let asked = async { client.check(HealthCheckRequest::default()).await.map_err(ClientError::from) };
    let answer = with_timeout(asked).await.map_err(|error| match error.downcast() {
        Ok(ClientError::Unreachable(cause)) => unreachable(cause),
        Ok(refusal) => refusal.into(),
        Err(late) => unreachable(late),
    })?;
    ensure!(answer.get_ref().status() == ServingStatus::Serving, "it is not serving. Run `remit doctor` there");
    Ok("it is serving")
}

fn probe_result(mut probes: remit_connectors::system_error::ProbeResults) -> Result<&'static str> {
    probes.pop().map_or(Ok("it takes none"), |(_, probed)| probed.map(|()| "it answers").map_err(unreachable))
}

async fn require_pinned_tools(calls: &ToolClient, system: &SystemName, bundle: &Bundle) -> Result<()> {
    let Ok(listed) = calls.list_tools(system).await else { return Ok(()) };
    for tool in bundle.catalog.tools.values().filter(|tool| tool.call.system == *system) {
        if let OperationTemplate::Mcp(pinned) = &tool.call.operation {
            let is_unchanged =
                listed.iter().any(|offered| offered.name == pinned.tool && offered.has_schema(pinned.schema));
            ensure!(is_unchanged, "`{}` is not as it was pinned. Review it with `remit import mcp`", tool.name);
        }
    }
    Ok(())
}

fn unreachable(cause: impl std::fmt::Display) -> Error {
    anyhow!("{cause}. {WHERE_TO_LOOK}")
}
