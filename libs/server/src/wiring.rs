//! Builds one service's routes, and decides which credentials and storage it gets. `remit serve` and `remit dev` both
//! come through here.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, Error, Result, anyhow, bail};
use remit_client::Client;
use remit_config::bundle::Bundle;
use remit_config::secret::Secret;
use remit_connectors::environment::Environment;
use remit_connectors::secret::RotatingSecret;
use remit_console::Console;
use remit_console::state::SecretReader;
use remit_edge::Edge;
use remit_evidence::service::Service;
use remit_executor::ExecutorClients;
use remit_executor::checkpoint_store::CheckpointStore;
use remit_ledger::Ledger;
use remit_policy::cedar::CedarPolicies;
use remit_service::context::ServiceContext;
use secrecy::ExposeSecret;
use tonic::service::Routes;
use url::Url;

use crate::systems::Systems;

/// What a service may need that outlives it.
#[derive(Clone, Debug, Default)]
pub struct Storage {
    /// `None` for a service that does not use it. See [`needs_ledger`].
    pub ledger: Option<Ledger>,
    /// A folder that no restore of the ledger touches.
    pub checkpoints: Option<PathBuf>,
}

impl Storage {
    /// Opens the ledger at `database`, unless `service` has no use for it. `None` is the console.
    pub async fn open(service: Option<Service>, database: Option<&str>, checkpoints: Option<PathBuf>) -> Result<Self> {
        let mut ledger = None;
        if let Some(url) = database
            && service.is_some_and(needs_ledger)
        {
            ledger = Some(Ledger::open(&url.parse()?).await.context("cannot open the ledger")?);
        }
        Ok(Self { ledger, checkpoints })
    }

    fn ledger_for(&self, service: Service) -> Result<Ledger> {
        self.ledger.clone().with_context(|| format!("{service} needs the ledger. Pass --database URL"))
    }
}

/// Whether `service` reads or writes the ledger. The others are never given its address.
pub fn needs_ledger(service: Service) -> bool {
    matches!(service, Service::ContractIssuer | Service::StateResolver | Service::Approval | Service::Executor)
}

/// The gRPC routes of `context.service`. Each service is handed only what it needs, so only the executor ever reads a
/// credential that can write.
pub fn grpc_routes(context: Arc<ServiceContext>, storage: Storage, systems: &Systems<'_>) -> Result<Routes> {
    let service = context.service;
    let own = context.clone();

    // Closures, so that a service connects only to what its own arm below asks for.
    let ledger = || storage.ledger_for(service);
    let lookups = || systems.lookups(&own);
    let cedar = || CedarPolicies::new(own.bundle.clone(), own.identity.trust_domain()).map_err(Error::msg);
    let decision_point = || systems.decision_point(&own);

    Ok(match service {
        Service::ContractIssuer => remit_contract_issuer::routes(context, ledger()?, lookups()?),
        Service::ProposerIntake => remit_proposer_intake::routes(context),
        Service::StateResolver => remit_state_resolver::routes(context, ledger()?.read_only(), lookups()?),
        Service::PolicyEvaluator => remit_policy_evaluator::routes(context, cedar()?, decision_point()?),
        Service::Approval => remit_approval::routes(context, ledger()?),
        Service::CredentialBroker => remit_credential_broker::routes(context),
        Service::Executor => {
            let folder = storage
                .checkpoints
                .as_ref()
                .context("the executor needs a folder for checkpoints. Pass --checkpoints DIR")?;
            let checkpoints = CheckpointStore::open(folder, &context.keyring)?;
            let calls = systems.calls(&own)?;
            let webhooks = systems.webhooks(&own.bundle)?;
            let clients = ExecutorClients { lookups: lookups()?, calls, decision_point: decision_point()?, webhooks };
            remit_executor::routes(context, ledger()?, checkpoints, cedar()?, clients)?
        }
    })
}

pub(crate) fn http_routes(
    context: Arc<ServiceContext>,
    storage: &Storage,
    systems: &Systems<'_>,
    url: &Url,
) -> Result<axum::Router> {
    let routes = match context.service {
        Service::ProposerIntake => remit_proposer_intake::http_routes(context.clone()),
        service @ Service::ContractIssuer => remit_contract_issuer::http_routes(
            context.clone(),
            storage.ledger_for(service)?,
            systems.lookups(&context)?,
        ),
        service => bail!("{service} does not speak HTTP. Only the intake and the issuer do"),
    };
    Ok(Edge::new(context, url).map_err(Error::msg)?.into_router(routes))
}

/// Sets up the console, which logs people in through the bundle's provider. `client` has the console's own identity.
pub fn console(bundle: Arc<Bundle>, deployment: &str, client: Client, environment: Environment<'_>) -> Result<Console> {
    let url = bundle.console.clone().context("the console needs its own address. Add `console: URL` to remit.yaml")?;
    let source = bundle.login.as_ref().and_then(|login| login.client_secret.as_ref());
    let client_secret = source.map(|source| secret_reader(source, environment)).transpose()?;
    Ok(Console { url, deployment: deployment.to_owned(), bundle, client, client_secret, links: None })
}

fn secret_reader(source: &Secret, environment: Environment<'_>) -> Result<SecretReader> {
    let secret =
        RotatingSecret::new(source, environment).map_err(|problem| anyhow!("the login cannot be set up: {problem}"))?;
    Ok(Box::new(move || Ok(secret.current().map_err(|error| error.to_string())?.expose_secret().to_owned())))
}

/// Reads a variable of this process. It is the `Environment` of a real deployment.
pub fn from_environment(name: &str) -> Option<String> {
    std::env::var(name).ok()
}
