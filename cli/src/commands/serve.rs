//! `remit serve`.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use clap::Args;
use remit_client::Client;
use remit_edge::listener::HttpListener;
use remit_evidence::service::Service;
use remit_executor::receipts::{CheckpointError, CheckpointStore};
use remit_identity::address::ServiceAddress;
use remit_identity::https::HttpsAcceptor;
use remit_identity::svid::Identity;
use remit_server::reload::{LoadedFiles, ServiceFiles};
use remit_server::running::RunningService;
use remit_server::shutdown::stop_within;
use remit_server::systems::Systems;
use remit_server::telemetry::logs::{LogFormat, start_logging};
use remit_server::telemetry::status::StatusServer;
use remit_server::telemetry::traces::TraceExporter;
use remit_server::wiring::{self, from_environment};
use remit_service::clock::Clock;
use remit_service::context::{ServiceContext, ServiceSettings};
use remit_service::jobs::Jobs;
use remit_types::limits;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::service_args::{CONSOLE, CONSOLE_PEERS, ServiceArgs};
use crate::terminal;

#[derive(Debug, Args)]
pub(super) struct ServeArgs {
    #[command(flatten)]
    options: ServiceArgs,
    /// The address to listen on, such as 0.0.0.0:7400
    #[arg(long, value_name = "IP:PORT", env = "REMIT_LISTEN")]
    listen: SocketAddr,
    /// For the intake and the issuer: also serve HTTPS here
    #[arg(long, value_name = "IP:PORT", env = "REMIT_HTTP_LISTEN", requires = "http_url")]
    http_listen: Option<SocketAddr>,
    /// The URL by which callers know that, such as https://intake.example.com. It is their tokens' audience
    #[arg(long, value_name = "URL", env = "REMIT_HTTP_URL", requires = "http_listen")]
    http_url: Option<url::Url>,
    /// For the executor: start on a ledger that has receipts, though the checkpoint folder is empty
    #[arg(long, env = "REMIT_TRUST_LEDGER")]
    trust_ledger: bool,
    /// How long calls in flight have to finish after SIGTERM. The process then exits, whatever is stuck
    #[arg(long, value_name = "SECONDS", env = "REMIT_STOP_WITHIN", default_value_t = limits::SHUTDOWN_DEADLINE.duration().as_secs())]
    stop_within: u64,
    /// How to write the log
    #[arg(long, value_name = "FORMAT", env = "REMIT_LOG_FORMAT", default_value = "text")]
    log_format: LogFormat,
}

/// A process that has its files and its identity.
struct ServiceProcess {
    files: ServiceFiles,
    loaded: LoadedFiles,
    identity: Identity,
    status: StatusServer,
    /// Its addresses beside the main one, for its `ready` line.
    other_addresses: String,
    shutdown: CancellationToken,
}

impl ServeArgs {
    pub(super) async fn run(self) -> Result<()> {
        start_logging(self.log_format);
        let shutdown = stop_within(Duration::from_secs(self.stop_within))?;
        let status = StatusServer::new(shutdown.clone());
        let mut other_addresses = String::new();
        if let Some(address) = self.options.status_listen {
            let listener = bind(address).await?;
            other_addresses += &format!(" status={}", listener.local_addr()?);
            status.serve(listener)?;
        }
        let traces = TraceExporter::start(&self.options.service)?;
        let files = self.options.files()?;
        let loaded = files.load()?;
        let identity = Identity::from_workload_api(&self.options.workload_api).await?;
        let process = ServiceProcess { files, loaded, identity, status, other_addresses, shutdown };
        let served = match self.options.stage() {
            Some(service) => self.serve(service, process).await,
            None => self.serve_console(process).await,
        };
        if let Some(traces) = traces {
            traces.flush().await;
        }
        served
    }

    async fn serve(self, service: Service, mut process: ServiceProcess) -> Result<()> {
        let settings = ServiceSettings {
            service,
            key: process.loaded.keys.require_signing_key()?,
            bundle: process.loaded.bundle.clone(),
            keyring: process.loaded.keys.keyring.clone(),
            identity: process.identity.clone(),
            clock: Clock::system(),
            shutdown: process.shutdown.clone(),
        };
        let context = ServiceContext::new(settings, &self.options.peers)?;
        let storage = self.options.storage().await?;
        let systems = Systems::Live(&from_environment);
        match &storage.ledger {
            Some(ledger) if service == Service::Executor => {
                ledger.add_signer(&context.keyring, &context.key.public()).await?
            }
            Some(ledger) => ledger.require_keyring(&context.keyring).await?,
            None => {}
        }
        if let (Service::Executor, Some(folder), Some(ledger)) = (service, &storage.checkpoints, &storage.ledger) {
            match CheckpointStore::open(folder, &context.keyring)?.verify_ledger(ledger).await {
                // The executor is the one to put it on hold, and to let an operator deal with that.
                Err(CheckpointError::Ahead(_)) => {}
                Err(CheckpointError::Empty(_)) if self.trust_ledger => {}
                vouched => vouched?,
            }
        }
        let listener = bind(self.listen).await?;
        let node = RunningService::new(context.clone(), wiring::grpc_routes(context, storage.clone(), &systems)?);
        if let Some((address, url)) = self.http_listen.zip(self.http_url) {
            let socket = bind(address).await?;
            process.other_addresses += &format!(" https={}", socket.local_addr()?);
            node.serve_http(
                url,
                HttpListener::with_tls(socket, HttpsAcceptor::new(&process.identity)?),
                &storage,
                &systems,
            )?;
        }
        let address = ServiceAddress::new(service, listener.local_addr()?);
        let server = tokio::spawn(node.serve(listener));
        let apply = |LoadedFiles { bundle, keys }: &LoadedFiles| {
            let context =
                node.context().successor(bundle.clone(), keys.keyring.clone(), keys.require_signing_key()?)?;
            node.prepare_reload(context, &storage, &systems).map(|successor| node.commit_reload(successor))
        };
        process.run(address.to_string(), node.context().jobs().clone(), apply).await?;
        Ok(server.await??)
    }

    async fn serve_console(self, process: ServiceProcess) -> Result<()> {
        let identity = &process.identity;
        let client = Client::new(identity.clone(), identity.trust_domain(), &self.options.peers, None)?;
        for peer in CONSOLE_PEERS {
            client.channel(peer).with_context(|| format!("the console calls {peer}. Add `--peer {peer}=HOST:PORT`"))?;
        }
        let routes = |LoadedFiles { bundle, keys }: &LoadedFiles| {
            ensure!(bundle.login.is_some(), "nobody could log in. Add `login` to remit.yaml");
            Ok(wiring::console(bundle.clone(), keys.keyring.deployment(), client.without_signer(), &from_environment)?
                .routes())
        };
        let (sender, latest) = watch::channel(routes(&process.loaded)?);
        let socket = bind(self.listen).await?;
        let address = format!("{CONSOLE}={}", socket.local_addr()?);
        let listener = HttpListener::with_tls(socket, HttpsAcceptor::new(identity)?);
        let server = tokio::spawn(listener.serve(latest, process.shutdown.clone()));
        process
            .run(address, Jobs::default(), |loaded| routes(loaded).map(|routes| drop(sender.send_replace(routes))))
            .await?;
        Ok(server.await?)
    }
}

impl ServiceProcess {
    /// Until it is told to stop.
    async fn run(&self, address: String, jobs: Jobs, apply: impl Fn(&LoadedFiles) -> Result<()>) -> Result<()> {
        self.status.set_ready(&self.identity, jobs);
        terminal::print(format!("ready {address}{}", self.other_addresses))?;
        self.shutdown.run_until_cancelled(self.files.watch(self.loaded.clone(), apply)).await;
        Ok(())
    }
}

async fn bind(address: SocketAddr) -> Result<TcpListener> {
    TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))
}
