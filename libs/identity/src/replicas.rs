//! The replicas of one service: finding them, and keeping a connection to each.

use std::collections::{BTreeSet, VecDeque};
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use futures_util::future::{BoxFuture, FutureExt, Shared, join_all, select_ok};
use spiffe::X509Svid;
use tokio_rustls::TlsConnector;

use crate::replica_connection::ReplicaConnection;
use crate::svid::Identity;

const RESOLVE_INTERVAL: Duration = Duration::from_secs(5);
/// For a replica that is down, while another is up.
const RECONNECT_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub(crate) struct Replicas {
    identity: Identity,
    tls: Arc<rustls::ClientConfig>,
    state: Mutex<ReplicaState>,
}

#[derive(Debug)]
struct ReplicaState {
    /// Each `HOST:PORT`, and what it last stood for.
    hosts: Vec<(String, Vec<SocketAddr>)>,
    resolved_at: Option<Instant>,
    round_robin: VecDeque<(SocketAddr, Option<ConnectAttempt>)>,
}

#[derive(Debug)]
struct ConnectAttempt {
    began_at: Instant,
    /// A peer refuses a connection once the certificate that opened it has expired, so each gets its own.
    svid: Arc<X509Svid>,
    connection: PendingConnection,
}

type PendingConnection = Shared<BoxFuture<'static, Result<ReplicaConnection, Arc<io::Error>>>>;

impl Replicas {
    pub(crate) fn new(identity: Identity, tls: rustls::ClientConfig, hosts: Vec<String>) -> Self {
        let hosts = hosts.into_iter().map(|host| (host, Vec::new())).collect();
        let state = ReplicaState { hosts, resolved_at: None, round_robin: VecDeque::new() };
        Self { identity, tls: Arc::new(tls), state: Mutex::new(state) }
    }

    /// The next in turn that is open. It waits for one only if none is, so a replica that is down delays no call.
    pub(crate) async fn next_connection(self: &Arc<Self>) -> io::Result<ReplicaConnection> {
        let svid = self.identity.source.svid().map_err(io::Error::other)?;
        if let Some(link) = self.state().next_open(self, &svid) {
            return Ok(link);
        }
        let was_found = !self.state().round_robin.is_empty();
        let early = if was_found { self.first_to_open(&svid).await.ok() } else { None };
        match early {
            Some(link) => Ok(link),
            None => match self.clone().resolve().await {
                Err(error) if !was_found && self.state().round_robin.is_empty() => Err(error),
                _ => self.first_to_open(&svid).await,
            },
        }
    }

    async fn first_to_open(&self, svid: &Arc<X509Svid>) -> io::Result<ReplicaConnection> {
        let openings = self.state().connect(self, svid, Duration::ZERO);
        if openings.is_empty() {
            return Err(io::Error::other("its name has no address"));
        }
        let first = select_ok(openings).await;
        first.map(|(link, _)| link).map_err(|error| io::Error::new(error.kind(), error.to_string()))
    }

    /// A name that cannot be looked up keeps the addresses that it had.
    async fn resolve(self: Arc<Self>) -> io::Result<()> {
        let names = Vec::from_iter(self.state().hosts.iter().map(|(name, _)| name.clone()));
        let answers = join_all(names.into_iter().map(tokio::net::lookup_host)).await;
        let mut state = self.state();
        let mut result = Ok(());
        for ((name, addresses), answer) in state.hosts.iter_mut().zip(answers) {
            match answer {
                Ok(found) => *addresses = found.collect(),
                Err(error) => result = Err(io::Error::new(error.kind(), format!("{name}: {error}"))),
            }
        }
        let mut current = BTreeSet::from_iter(state.hosts.iter().flat_map(|(_, addresses)| addresses).copied());
        state.round_robin.retain(|(address, _)| current.remove(address));
        state.round_robin.extend(current.into_iter().map(|address| (address, None)));
        state.resolved_at = Some(Instant::now());
        result
    }

    fn state(&self) -> MutexGuard<'_, ReplicaState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ReplicaState {
    fn next_open(&mut self, replicas: &Arc<Replicas>, svid: &Arc<X509Svid>) -> Option<ReplicaConnection> {
        if self.resolved_at?.elapsed() > RESOLVE_INTERVAL {
            self.resolved_at = Some(Instant::now());
            tokio::spawn(replicas.clone().resolve());
        }
        let mut openings = self.connect(replicas, svid, RECONNECT_INTERVAL).into_iter().enumerate();
        let (index, link) = openings.find_map(|(index, opening)| Some((index, opening.peek()?.clone().ok()?)))?;
        self.round_robin.rotate_left(index + 1);
        Some(link)
    }

    /// Begins anew wherever a link is of no more use, or has failed to open `pause` ago.
    fn connect(&mut self, replicas: &Replicas, svid: &Arc<X509Svid>, pause: Duration) -> Vec<PendingConnection> {
        let is_over = |attempt: &mut ConnectAttempt| match attempt.connection.peek() {
            _ if !Arc::ptr_eq(&attempt.svid, svid) => true,
            Some(Ok(link)) => !link.is_usable(),
            Some(Err(_)) => attempt.began_at.elapsed() >= pause,
            None => false,
        };
        let begin = |address| {
            let link = ReplicaConnection::open(TlsConnector::from(replicas.tls.clone()), address)
                .map(|opened| opened.map_err(Arc::new));
            let link = link.boxed().shared();
            tokio::spawn(link.clone());
            ConnectAttempt { began_at: Instant::now(), svid: svid.clone(), connection: link }
        };
        let renew = |(address, attempt): &mut (SocketAddr, Option<ConnectAttempt>)| {
            attempt.take_if(is_over);
            attempt.get_or_insert_with(|| begin(*address)).connection.clone()
        };
        self.round_robin.iter_mut().map(renew).collect()
    }
}
