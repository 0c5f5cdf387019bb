//! The replicas of one service: finding them, and keeping a connection to each.

use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use futures_util::future::{BoxFuture, FutureExt, Shared, join_all, select_ok};
use spiffe::X509Svid;
use tokio_rustls::TlsConnector;

use crate::replica_connection::ReplicaConnection;
use crate::round_robin::{ResolvedHosts, RoundRobin};
use crate::svid::Identity;

/// How often host names are looked up again.
const RESOLVE_INTERVAL: Duration = Duration::from_secs(5);
/// How often a replica that is down is tried again, while another is up.
const RECONNECT_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub(crate) struct Replicas {
    identity: Identity,
    tls: Arc<rustls::ClientConfig>,
    state: Mutex<ReplicaTable>,
}

#[derive(Debug)]
struct ReplicaTable {
    hosts: ResolvedHosts,
    resolved_at: Option<Instant>,
    round_robin: RoundRobin<ConnectAttempt>,
}

#[derive(Debug)]
struct ConnectAttempt {
    began_at: Instant,
    /// A peer refuses a connection once the certificate that opened it has expired, so a new SVID gets new
    /// connections.
    svid: Arc<X509Svid>,
    connection: PendingConnection,
}

type PendingConnection = Shared<BoxFuture<'static, Result<ReplicaConnection, Arc<io::Error>>>>;

impl Replicas {
    pub(crate) fn new(identity: Identity, tls: rustls::ClientConfig, hosts: Vec<String>) -> Self {
        let state =
            ReplicaTable { hosts: ResolvedHosts::new(hosts), resolved_at: None, round_robin: RoundRobin::new() };
        Self { identity, tls: Arc::new(tls), state: Mutex::new(state) }
    }

    /// The next in turn that is open. It waits for one only if none is, so a replica that is down delays no call.
    pub(crate) async fn next_connection(self: &Arc<Self>) -> io::Result<ReplicaConnection> {
        let svid = self.identity.source.svid().map_err(io::Error::other)?;
        if let Some(connection) = self.state().next_open(self, &svid) {
            return Ok(connection);
        }

        let has_addresses = !self.state().round_robin.is_empty();
        if has_addresses && let Ok(connection) = self.first_to_open(&svid).await {
            return Ok(connection);
        }

        // This is the first call, or every known replica is down and may have moved.
        let resolved = self.clone().resolve().await;
        if !has_addresses && self.state().round_robin.is_empty() {
            resolved?;
        }
        self.first_to_open(&svid).await
    }

    /// Tries every replica at once, including those that have only just failed.
    async fn first_to_open(&self, svid: &Arc<X509Svid>) -> io::Result<ReplicaConnection> {
        let pending: Vec<_> = {
            let mut state = self.state();
            state.connect(self, svid, Duration::ZERO);
            state.round_robin.connections().map(|attempt| attempt.connection.clone()).collect()
        };
        if pending.is_empty() {
            return Err(io::Error::other("its name has no address"));
        }
        match select_ok(pending).await {
            Ok((connection, _)) => Ok(connection),
            Err(error) => Err(io::Error::new(error.kind(), error.to_string())),
        }
    }

    /// Looks up every host. An error says that one could not be found, and the others are taken up all the same.
    async fn resolve(self: Arc<Self>) -> io::Result<()> {
        let names = self.state().hosts.names();
        let answers = join_all(names.into_iter().map(tokio::net::lookup_host)).await;

        let mut state = self.state();
        let result = state.hosts.update(answers);
        let addresses = state.hosts.addresses();
        state.round_robin.set_addresses(addresses);
        state.resolved_at = Some(Instant::now());
        result
    }

    fn state(&self) -> MutexGuard<'_, ReplicaTable> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ReplicaTable {
    fn next_open(&mut self, replicas: &Arc<Replicas>, svid: &Arc<X509Svid>) -> Option<ReplicaConnection> {
        if self.resolved_at?.elapsed() > RESOLVE_INTERVAL {
            self.resolved_at = Some(Instant::now());
            tokio::spawn(replicas.clone().resolve());
        }
        self.connect(replicas, svid, RECONNECT_INTERVAL);
        self.round_robin.next(|attempt| attempt.connection.peek()?.clone().ok())
    }

    /// Begins to connect to each replica that has no attempt yet, or whose last one is over.
    fn connect(&mut self, replicas: &Replicas, svid: &Arc<X509Svid>, retry_after: Duration) {
        self.round_robin.renew(
            |attempt| attempt.is_over(svid, retry_after),
            |address| ConnectAttempt::begin(replicas, address, svid),
        );
    }
}

impl ConnectAttempt {
    fn begin(replicas: &Replicas, address: SocketAddr, svid: &Arc<X509Svid>) -> Self {
        let opening = ReplicaConnection::open(TlsConnector::from(replicas.tls.clone()), address);
        let connection = opening.map(|opened| opened.map_err(Arc::new)).boxed().shared();
        // It makes progress even while no call waits for it.
        tokio::spawn(connection.clone());
        Self { began_at: Instant::now(), svid: svid.clone(), connection }
    }

    /// Whether to replace it. One that failed is kept until `retry_after` from when it began.
    fn is_over(&self, svid: &Arc<X509Svid>, retry_after: Duration) -> bool {
        if !Arc::ptr_eq(&self.svid, svid) {
            return true;
        }
        match self.connection.peek() {
            Some(Ok(connection)) => !connection.is_usable(),
            Some(Err(_)) => self.began_at.elapsed() >= retry_after,
            None => false,
        }
    }
}
