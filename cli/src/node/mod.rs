//! Starts one service. `remit serve` and `remit dev` both come through here.

mod running;
mod systems;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, Error, Result, anyhow, bail};
use remit_bundle::Bundle;
use remit_client::Client;
use remit_connectors::{Environment, Kept};
use remit_console::{Console, Reveal};
use remit_edge::Edge;
use remit_evidence::Service;
use remit_executor::{CheckpointStore, Reach};
use remit_ledger::Ledger;
use remit_policy::Cedar;
use remit_stage::Context;
use secrecy::ExposeSecret;
use tonic::service::Routes;
use url::Url;

pub use self::running::Node;
pub use self::systems::Systems;

/// What a service may need that outlives it.
#[derive(Clone, Debug, Default)]
pub struct Storage {
    pub ledger: Option<Ledger>,
    /// A folder that no restore of the ledger touches.
    pub checkpoints: Option<PathBuf>,
}

pub fn needs_ledger(service: Service) -> bool {
    matches!(service, Service::ContractIssuer | Service::StateResolver | Service::Approval | Service::Executor)
}

/// Each service is handed only what it holds. Only the executor ever reads a credential that can write.
pub fn routes(context: Arc<Context>, storage: Storage, systems: &Systems<'_>) -> Result<Routes> {
    let (service, own) = (context.service, context.clone());
    let (ledger, lookups) = (|| storage.ledger_for(service), || systems.lookups(&own));
    let (cedar, outside) = (
        || Cedar::new(own.bundle.clone(), own.identity.trust_domain()).map_err(Error::msg),
        || systems.decision_point(&own),
    );
    Ok(match service {
        Service::ContractIssuer => remit_contract_issuer::routes(context, ledger()?, lookups()?),
        Service::ProposerIntake => remit_proposer_intake::routes(context),
        Service::StateResolver => remit_state_resolver::routes(context, ledger()?.read_only(), lookups()?),
        Service::PolicyEvaluator => remit_policy_evaluator::routes(context, cedar()?, outside()?),
        Service::Approval => remit_approval::routes(context, ledger()?),
        Service::CredentialBroker => remit_credential_broker::routes(context),
        Service::Executor => {
            let folder = storage
                .checkpoints
                .as_ref()
                .context("the executor needs a folder for checkpoints. Pass --checkpoints DIR")?;
            let checkpoints = CheckpointStore::open(folder, &context.keyring)?;
            let (calls, couriers) = (systems.calls(&own)?, systems.couriers(&own.bundle)?);
            let reach = Reach { lookups: lookups()?, calls, outside: outside()?, couriers };
            remit_executor::routes(context, ledger()?, checkpoints, cedar()?, reach)?
        }
    })
}

fn http_routes(context: Arc<Context>, storage: &Storage, systems: &Systems<'_>, url: &Url) -> Result<axum::Router> {
    let routes = match context.service {
        Service::ProposerIntake => remit_proposer_intake::http_routes(context.clone()),
        service @ Service::ContractIssuer => remit_contract_issuer::http_routes(
            context.clone(),
            storage.ledger_for(service)?,
            systems.lookups(&context)?,
        ),
        service => bail!("{service} does not speak HTTP. Only the intake and the issuer do"),
    };
    Ok(Edge::new(context, url).map_err(Error::msg)?.around(routes))
}

/// `client` has the console's own identity.
pub(crate) fn console(
    bundle: Arc<Bundle>,
    deployment: &str,
    client: Client,
    environment: Environment<'_>,
) -> Result<Console> {
    let url = bundle.console.clone().context("the console needs its own address. Add `console: URL` to remit.yaml")?;
    let secret = bundle.login.as_ref().and_then(|login| login.client_secret.as_ref());
    let secret = secret.map(|it| Kept::new(it, environment)).transpose();
    let reveal = |kept: Kept| -> Reveal { Box::new(move || Ok(kept.reveal()?.expose_secret().to_owned())) };
    let client_secret = secret.map_err(|problem| anyhow!("the login cannot be set up: {problem}"))?.map(reveal);
    Ok(Console { url, deployment: deployment.to_owned(), bundle, client, client_secret, links: None })
}

pub(crate) fn from_environment(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

impl Storage {
    fn ledger_for(&self, service: Service) -> Result<Ledger> {
        self.ledger.clone().with_context(|| format!("{service} needs the ledger. Pass --database URL"))
    }
}
