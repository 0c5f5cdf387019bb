//! All seven services in one process, each with its own identity and key, over mutual TLS on loopback.

use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use remit_config::bundle::Bundle;
use remit_edge::listener::HttpListener;
use remit_evidence::service::Service;
use remit_identity::address::ServiceAddress;
use remit_identity::svid::service_id;
use remit_ledger::Ledger;
use remit_server::running::RunningService;
use remit_server::systems::Systems;
use remit_server::wiring::{self, Storage};
use remit_service::context::{ServiceContext, ServiceSettings, StartError};
use remit_types::clock::Clock;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tonic::service::Routes;

use crate::authority::TRUST_DOMAIN;
use crate::state_folder::StateFolder;
use crate::workload_api::WorkloadApi;

/// Every service, running in this process. Dropping it stops them at once.
#[derive(Debug)]
pub struct LocalCluster {
    /// Where each service listens for gRPC.
    pub addresses: Vec<ServiceAddress>,
    services: Vec<RunningService>,
    shutdown: CancellationToken,
    servers: JoinSet<Result<(), StartError>>,
}

/// A service that has its port, identity and key, and does not serve yet.
#[derive(Debug)]
pub struct PreparedService {
    /// What its routes are to be built with.
    pub context: Arc<ServiceContext>,
    listener: TcpListener,
}

impl LocalCluster {
    /// Starts every service with the routes that it has in production.
    pub async fn start(
        state: &StateFolder,
        bundle: Bundle,
        ledger: &Ledger,
        systems: &Systems<'_>,
        clock: &Clock,
    ) -> Result<Self> {
        ledger.add_signer(&state.keyring, &state.service_key(Service::Executor)?.public()).await?;
        let (mut cluster, services) = Self::prepare(state, bundle, clock).await?;
        for prepared in services {
            let routes = wiring::grpc_routes(prepared.context.clone(), state.storage(ledger), systems)?;
            cluster.serve(prepared, routes);
        }
        Ok(cluster)
    }

    /// Gives each service its port, identity and key, and tells clients where they are. Pass each to [`Self::serve`],
    /// with routes of your choice.
    pub async fn prepare(
        state: &StateFolder,
        mut bundle: Bundle,
        clock: &Clock,
    ) -> Result<(Self, Vec<PreparedService>)> {
        state.enrol(&mut bundle)?;
        let bundle = Arc::new(bundle);
        let shutdown = CancellationToken::new();

        // Every port is bound first, since each service must be told where the others are.
        let mut listeners = Vec::new();
        let mut addresses = Vec::new();
        for service in Service::ALL {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
            addresses.push(ServiceAddress::new(service, listener.local_addr()?));
            listeners.push((service, listener));
        }

        let mut services = Vec::new();
        for (service, listener) in listeners {
            let workload_api = WorkloadApi::new(state.authority.clone(), service_id(TRUST_DOMAIN, service).parse()?);
            let settings = ServiceSettings {
                service,
                identity: workload_api.identity().await?,
                key: state.service_key(service)?,
                keyring: state.keyring.clone(),
                bundle: bundle.clone(),
                clock: clock.clone(),
                shutdown: shutdown.clone(),
            };
            services.push(PreparedService { context: ServiceContext::new(settings, &addresses)?, listener });
        }
        state.publish_addresses(&addresses)?;
        Ok((Self { addresses, services: Vec::new(), shutdown, servers: JoinSet::new() }, services))
    }

    /// Starts serving one of the services from [`Self::prepare`].
    pub fn serve(&mut self, prepared: PreparedService, routes: Routes) {
        let running = RunningService::new(prepared.context, routes);
        self.servers.spawn(running.serve(prepared.listener));
        self.services.push(running);
    }

    /// Switches every service to `bundle`, or none if any of them cannot use it.
    pub(crate) fn reload(&self, bundle: &Arc<Bundle>, storage: &Storage, systems: &Systems<'_>) -> Result<()> {
        let prepare = |running: &RunningService| {
            let context = running.context();
            let next = context.successor(bundle.clone(), context.keyring.clone(), context.key.clone())?;
            running.prepare_reload(next, storage, systems)
        };
        let successors = self.services.iter().map(prepare).collect::<Result<Vec<_>>>()?;
        for (running, successor) in self.services.iter().zip(successors) {
            running.commit_reload(successor);
        }
        Ok(())
    }

    /// Opens the intake's or the issuer's HTTP endpoint on loopback, and returns its URL. Port 0 is any free one.
    pub async fn serve_http(
        &self,
        service: Service,
        port: u16,
        storage: Storage,
        systems: &Systems<'_>,
    ) -> Result<String> {
        let running =
            self.services.iter().find(|running| running.context().service == service).context("no such service")?;
        let (listener, port) =
            HttpListener::on_loopback(port).await.with_context(|| format!("cannot listen on port {port}"))?;
        let url = format!("http://127.0.0.1:{port}");
        running.serve_http(url.parse()?, listener, &storage, systems)?;
        Ok(url)
    }

    /// All have the same bundle, and stop together.
    pub(crate) fn any_context(&self) -> Result<Arc<ServiceContext>> {
        self.services.first().map(RunningService::context).context("no service is running")
    }

    /// Ready once a service has failed, which stops them all.
    pub(crate) async fn failure(&self) {
        self.shutdown.cancelled().await;
    }

    /// Lets what is in flight finish.
    pub async fn stop(mut self) -> Result<()> {
        self.shutdown.cancel();
        while let Some(served) = self.servers.join_next().await {
            served??;
        }
        Ok(())
    }
}

impl Drop for LocalCluster {
    fn drop(&mut self) {
        self.shutdown.cancel();
    }
}
