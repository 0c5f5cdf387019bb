//! `remit serve`.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use clap::Args;
use remit_client::Client;
use remit_contract::limits;
use remit_edge::Listener;
use remit_evidence::Service;
use remit_executor::{CheckpointError, CheckpointStore};
use remit_identity::{Address, HttpsAcceptor, Identity};
use remit_stage::{Clock, Context, Jobs, Settings};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::service_options::{CONSOLE, CONSOLE_CALLS, ServiceOptions};
use crate::node::{self, Node, Systems, from_environment};
use crate::reload::{Loaded, Watched};
use crate::shutdown::stop_within;
use crate::telemetry::{LogFormat, Status, Traces, start_logging};
use crate::terminal;

#[derive(Debug, Args)]
pub(super) struct Serve {
    #[command(flatten)]
    options: ServiceOptions,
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
struct Process {
    files: Watched,
    loaded: Loaded,
    identity: Identity,
    status: Status,
    /// Its addresses beside the main one, for its `ready` line.
    also_at: String,
    shutdown: CancellationToken,
}

impl Serve {
    pub(super) async fn run(self) -> Result<()> {
        start_logging(self.log_format);
        let shutdown = stop_within(Duration::from_secs(self.stop_within))?;
        let status = Status::new(shutdown.clone());
        let mut also_at = String::new();
        if let Some(address) = self.options.status_listen {
            let listener = bind(address).await?;
            also_at += &format!(" status={}", listener.local_addr()?);
            status.serve(listener)?;
        }
        let (traces, files) = (Traces::start(&self.options.service)?, self.options.files()?);
        let loaded = files.load()?;
        let identity = Identity::from_workload_api(&self.options.workload_api).await?;
        let process = Process { files, loaded, identity, status, also_at, shutdown };
        let served = match self.options.stage() {
            Some(service) => self.serve(service, process).await,
            None => self.serve_console(process).await,
        };
        if let Some(traces) = traces {
            traces.flush().await;
        }
        served
    }

    async fn serve(self, service: Service, mut process: Process) -> Result<()> {
        let settings = Settings {
            service,
            key: process.loaded.keys.own()?,
            bundle: process.loaded.bundle.clone(),
            keyring: process.loaded.keys.ring.clone(),
            identity: process.identity.clone(),
            clock: Clock::system(),
            shutdown: process.shutdown.clone(),
        };
        let context = Context::new(settings, &self.options.peers)?;
        let (storage, systems) = (self.options.storage().await?, Systems::Live(&from_environment));
        match &storage.ledger {
            Some(ledger) if service == Service::Executor => {
                ledger.add_signer(&context.keyring, &context.key.public()).await?
            }
            Some(ledger) => ledger.require_keyring(&context.keyring).await?,
            None => {}
        }
        if let (Service::Executor, Some(folder), Some(ledger)) = (service, &storage.checkpoints, &storage.ledger) {
            match CheckpointStore::open(folder, &context.keyring)?.vouch_for(ledger).await {
                // The executor is the one to put it on hold, and to let an operator deal with that.
                Err(CheckpointError::Ahead(_)) => {}
                Err(CheckpointError::Empty(_)) if self.trust_ledger => {}
                vouched => vouched?,
            }
        }
        let listener = bind(self.listen).await?;
        let node = Node::new(context.clone(), node::routes(context, storage.clone(), &systems)?);
        if let Some((address, url)) = self.http_listen.zip(self.http_url) {
            let socket = bind(address).await?;
            process.also_at += &format!(" https={}", socket.local_addr()?);
            node.open_door(
                url,
                Listener::with_tls(socket, HttpsAcceptor::new(&process.identity)?),
                &storage,
                &systems,
            )?;
        }
        let (address, server) = (Address::new(service, listener.local_addr()?), tokio::spawn(node.serve(listener)));
        let take_up = |Loaded { bundle, keys }: &Loaded| {
            let context = node.context().successor(bundle.clone(), keys.ring.clone(), keys.own()?)?;
            node.prepare(context, &storage, &systems).map(|successor| node.hand_over(successor))
        };
        process.run(address.to_string(), node.context().jobs().clone(), take_up).await?;
        Ok(server.await??)
    }

    async fn serve_console(self, process: Process) -> Result<()> {
        let identity = &process.identity;
        let client = Client::new(identity.clone(), identity.trust_domain(), &self.options.peers, None)?;
        for peer in CONSOLE_CALLS {
            client.channel(peer).with_context(|| format!("the console calls {peer}. Add `--peer {peer}=HOST:PORT`"))?;
        }
        let routes = |Loaded { bundle, keys }: &Loaded| {
            ensure!(bundle.login.is_some(), "nobody could log in. Add `login` to remit.yaml");
            Ok(node::console(bundle.clone(), keys.ring.deployment(), client.without_signer(), &from_environment)?
                .routes())
        };
        let ((sender, latest), socket) = (watch::channel(routes(&process.loaded)?), bind(self.listen).await?);
        let address = format!("{CONSOLE}={}", socket.local_addr()?);
        let listener = Listener::with_tls(socket, HttpsAcceptor::new(identity)?);
        let server = tokio::spawn(listener.serve(latest, process.shutdown.clone()));
        process
            .run(address, Jobs::default(), |loaded| routes(loaded).map(|routes| drop(sender.send_replace(routes))))
            .await?;
        Ok(server.await?)
    }
}

impl Process {
    /// Until it is told to stop.
    async fn run(&self, address: String, jobs: Jobs, take_up: impl Fn(&Loaded) -> Result<()>) -> Result<()> {
        self.status.set_ready(&self.identity, jobs);
        terminal::print(format!("ready {address}{}", self.also_at))?;
        self.shutdown.run_until_cancelled(self.files.follow(self.loaded.clone(), take_up)).await;
        Ok(())
    }
}

async fn bind(address: SocketAddr) -> Result<TcpListener> {
    TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))
}
