//! All seven services in one process, each with its own identity and key, over mutual TLS on loopback.

use std::net::Ipv4Addr;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use remit_bundle::Bundle;
use remit_edge::Listener;
use remit_evidence::Service;
use remit_identity::{Address, service_id};
use remit_ledger::Ledger;
use remit_stage::{Clock, Context, Settings, StartError};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tonic::service::Routes;

use super::{State, TRUST_DOMAIN, WorkloadApi};
use crate::node::{self, Node, Storage, Systems};

/// Dropping it stops the services at once.
#[derive(Debug)]
pub struct Cluster {
    pub addresses: Vec<Address>,
    nodes: Vec<Node>,
    shutdown: CancellationToken,
    servers: JoinSet<Result<(), StartError>>,
}

/// One service's place in the cluster, before anything serves there.
#[derive(Debug)]
pub struct Seat {
    pub context: Arc<Context>,
    listener: TcpListener,
}

impl Cluster {
    pub async fn start(
        state: &State,
        bundle: Bundle,
        ledger: &Ledger,
        systems: &Systems<'_>,
        clock: &Clock,
    ) -> Result<Self> {
        ledger.add_signer(&state.keyring, &state.service_key(Service::Executor)?.public()).await?;
        let (mut cluster, seats) = Self::prepare(state, bundle, clock).await?;
        for seat in seats {
            let routes = node::routes(seat.context.clone(), state.storage(ledger), systems)?;
            cluster.serve(seat, routes);
        }
        Ok(cluster)
    }

    /// Gives each service its port, identity and key, and tells clients where they are.
    pub async fn prepare(state: &State, mut bundle: Bundle, clock: &Clock) -> Result<(Self, Vec<Seat>)> {
        state.enrol(&mut bundle)?;
        let (bundle, shutdown) = (Arc::new(bundle), CancellationToken::new());
        let (mut listeners, mut addresses, mut seats) = (Vec::new(), Vec::new(), Vec::new());
        for service in Service::ALL {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
            addresses.push(Address::new(service, listener.local_addr()?));
            listeners.push((service, listener));
        }
        for (service, listener) in listeners {
            let settings = Settings {
                service,
                identity: WorkloadApi::new(state.authority.clone(), service_id(TRUST_DOMAIN, service).parse()?)
                    .identity()
                    .await?,
                key: state.service_key(service)?,
                keyring: state.keyring.clone(),
                bundle: bundle.clone(),
                clock: clock.clone(),
                shutdown: shutdown.clone(),
            };
            seats.push(Seat { context: Context::new(settings, &addresses)?, listener });
        }
        state.publish(&addresses)?;
        Ok((Self { addresses, nodes: Vec::new(), shutdown, servers: JoinSet::new() }, seats))
    }

    pub fn serve(&mut self, seat: Seat, routes: Routes) {
        let node = Node::new(seat.context, routes);
        self.servers.spawn(node.serve(seat.listener));
        self.nodes.push(node);
    }

    /// Every service takes `bundle` up, or none does.
    pub(crate) fn reload(&self, bundle: &Arc<Bundle>, storage: &Storage, systems: &Systems<'_>) -> Result<()> {
        let prepare = |node: &Node| {
            let context = node.context();
            node.prepare(
                context.successor(bundle.clone(), context.keyring.clone(), context.key.clone())?,
                storage,
                systems,
            )
        };
        let successors = self.nodes.iter().map(prepare).collect::<Result<Vec<_>>>()?;
        self.nodes.iter().zip(successors).for_each(|(node, successor)| node.hand_over(successor));
        Ok(())
    }

    /// Opens the intake's or the issuer's HTTP door on loopback, and returns its URL. Port 0 is any free one.
    pub async fn serve_http(
        &self,
        service: Service,
        port: u16,
        storage: Storage,
        systems: &Systems<'_>,
    ) -> Result<String> {
        let node = self.nodes.iter().find(|node| node.context().service == service).context("no such service")?;
        let (listener, port) =
            Listener::on_loopback(port).await.with_context(|| format!("cannot listen on port {port}"))?;
        let url = format!("http://127.0.0.1:{port}");
        node.open_door(url.parse()?, listener, &storage, systems).map(|()| url)
    }

    /// All have the same bundle, and stop together.
    pub(super) fn any_context(&self) -> Result<Arc<Context>> {
        self.nodes.first().map(Node::context).context("no service is running")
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

impl Drop for Cluster {
    fn drop(&mut self) {
        self.shutdown.cancel();
    }
}
