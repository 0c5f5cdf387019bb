//! The life of one `remit serve` process: start a service or the console, reload it as its files change, and stop.

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use remit_client::Client;
use remit_edge::listener::HttpListener;
use remit_evidence::service::Service;
use remit_executor::checkpoint_store::{CheckpointError, CheckpointStore};
use remit_identity::address::ServiceAddress;
use remit_identity::https::HttpsAcceptor;
use remit_identity::svid::Identity;
use remit_service::context::{ServiceContext, ServiceSettings};
use remit_service::jobs::Jobs;
use remit_types::clock::Clock;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::reload::{LoadedFiles, ServiceFiles};
use crate::running::RunningService;
use crate::systems::Systems;
use crate::telemetry::status::StatusServer;
use crate::wiring::{self, Storage, from_environment};

/// The console's name on the command line. It is no [`Service`], since it has no key and signs nothing.
pub const CONSOLE: &str = "console";
/// The services that the console calls.
pub const CONSOLE_PEERS: [Service; 3] = [Service::ContractIssuer, Service::Approval, Service::Executor];

/// A process that has its files and its identity, and does not serve yet.
#[derive(Debug)]
pub struct ServiceProcess {
    files: ServiceFiles,
    loaded: LoadedFiles,
    identity: Identity,
    status: StatusServer,
    shutdown: CancellationToken,
}

/// Where a process listens, and what it connects to. The console uses only `listen` and `peers`.
pub struct ServeSettings {
    /// For gRPC, or for the console's pages.
    pub listen: SocketAddr,
    /// Where the services that it calls listen.
    pub peers: Vec<ServiceAddress>,
    /// For the intake and the issuer: where to serve HTTPS too, and the URL by which callers know that.
    pub https: Option<(SocketAddr, Url)>,
    /// The ledger's URL.
    pub database: Option<String>,
    /// The executor's folder of checkpoints.
    pub checkpoints: Option<PathBuf>,
    /// Lets the executor start on a ledger that has receipts, though it has no checkpoint to check them against.
    pub trust_ledger: bool,
}

/// The addresses that a process has bound.
#[derive(Debug)]
pub struct BoundAddresses {
    /// As `NAME=IP:PORT`, which is how `--peer` takes it.
    pub main: String,
    /// `None` unless [`ServeSettings::https`] asked for it.
    pub https: Option<SocketAddr>,
}

impl ServiceProcess {
    /// Reads the files, and waits for an identity from the SPIFFE Workload API.
    pub async fn start(
        files: ServiceFiles,
        workload_api: &str,
        status: StatusServer,
        shutdown: CancellationToken,
    ) -> Result<Self> {
        let loaded = files.load()?;
        let identity = Identity::from_workload_api(workload_api).await?;
        Ok(Self { files, loaded, identity, status, shutdown })
    }

    /// Runs `service` until the process is told to stop. `on_ready` is called once it serves.
    pub async fn serve(
        self,
        service: Service,
        settings: ServeSettings,
        on_ready: impl FnOnce(BoundAddresses) -> Result<()>,
    ) -> Result<()> {
        let context = ServiceContext::new(self.service_settings(service)?, &settings.peers)?;
        let storage = Storage::open(Some(service), settings.database.as_deref(), settings.checkpoints).await?;
        require_own_ledger(&context, &storage, settings.trust_ledger).await?;

        let systems = Systems::Live(&from_environment);
        let listener = bind(settings.listen).await?;
        let running = RunningService::new(context.clone(), wiring::grpc_routes(context, storage.clone(), &systems)?);
        let mut https = None;
        if let Some((address, url)) = settings.https {
            let socket = bind(address).await?;
            https = Some(socket.local_addr()?);
            let listener = HttpListener::with_tls(socket, HttpsAcceptor::new(&self.identity)?);
            running.serve_http(url, listener, &storage, &systems)?;
        }
        let main = ServiceAddress::new(service, listener.local_addr()?).to_string();
        let server = tokio::spawn(running.serve(listener));

        self.status.set_ready(&self.identity, running.context().jobs().clone());
        on_ready(BoundAddresses { main, https })?;

        let reload = |LoadedFiles { bundle, keys }: &LoadedFiles| {
            let context =
                running.context().successor(bundle.clone(), keys.keyring.clone(), keys.require_signing_key()?)?;
            running.commit_reload(running.prepare_reload(context, &storage, &systems)?);
            Ok(())
        };
        self.reload_until_stopped(reload).await;
        Ok(server.await??)
    }

    /// Runs the console until the process is told to stop. `on_ready` is called once it serves.
    pub async fn serve_console(
        self,
        settings: ServeSettings,
        on_ready: impl FnOnce(BoundAddresses) -> Result<()>,
    ) -> Result<()> {
        let identity = &self.identity;
        let client = Client::new(identity.clone(), identity.trust_domain(), &settings.peers, None)?;
        for peer in CONSOLE_PEERS {
            client.channel(peer).with_context(|| format!("the console calls {peer}. Add `--peer {peer}=HOST:PORT`"))?;
        }
        let routes = |LoadedFiles { bundle, keys }: &LoadedFiles| {
            ensure!(bundle.login.is_some(), "nobody could log in. Add `login` to remit.yaml");
            let console =
                wiring::console(bundle.clone(), keys.keyring.deployment(), client.without_signer(), &from_environment)?;
            Ok(console.routes())
        };

        let (sender, latest) = watch::channel(routes(&self.loaded)?);
        let socket = bind(settings.listen).await?;
        let main = format!("{CONSOLE}={}", socket.local_addr()?);
        let listener = HttpListener::with_tls(socket, HttpsAcceptor::new(identity)?);
        let server = tokio::spawn(listener.serve(latest, self.shutdown.clone()));

        self.status.set_ready(identity, Jobs::default());
        on_ready(BoundAddresses { main, https: None })?;

        let reload = |loaded: &LoadedFiles| {
            drop(sender.send_replace(routes(loaded)?));
            Ok(())
        };
        self.reload_until_stopped(reload).await;
        Ok(server.await?)
    }

    fn service_settings(&self, service: Service) -> Result<ServiceSettings> {
        Ok(ServiceSettings {
            service,
            key: self.loaded.keys.require_signing_key()?,
            bundle: self.loaded.bundle.clone(),
            keyring: self.loaded.keys.keyring.clone(),
            identity: self.identity.clone(),
            clock: Clock::system(),
            shutdown: self.shutdown.clone(),
        })
    }

    async fn reload_until_stopped(&self, reload: impl Fn(&LoadedFiles) -> Result<()>) {
        self.shutdown.run_until_cancelled(self.files.watch(self.loaded.clone(), reload)).await;
    }
}

/// Leaves out `database`, which may hold a password.
impl std::fmt::Debug for ServeSettings {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ServeSettings").field("listen", &self.listen).finish_non_exhaustive()
    }
}

/// Binds a TCP port. The error names the address.
pub async fn bind(address: SocketAddr) -> Result<TcpListener> {
    TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))
}

/// Refuses another deployment's ledger. The executor also registers its key there, and checks the ledger against its
/// checkpoints.
async fn require_own_ledger(context: &ServiceContext, storage: &Storage, trust_ledger: bool) -> Result<()> {
    let Some(ledger) = &storage.ledger else { return Ok(()) };
    if context.service != Service::Executor {
        return Ok(ledger.require_keyring(&context.keyring).await?);
    }
    ledger.add_signer(&context.keyring, &context.key.public()).await?;

    let Some(folder) = &storage.checkpoints else { return Ok(()) };
    let verified = CheckpointStore::open(folder, &context.keyring)?.verify_ledger(ledger).await;
    // A ledger that has lost receipts does not stop the start: the executor must run to put it on hold, and to let an
    // operator accept the loss.
    if matches!(verified, Err(CheckpointError::Ahead(_))) {
        return Ok(());
    }
    // The operator has said that there is no checkpoint to check against.
    if trust_ledger && matches!(verified, Err(CheckpointError::Empty(_))) {
        return Ok(());
    }
    Ok(verified?)
}
