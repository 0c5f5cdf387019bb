//! What one running service has: its identity, key, bundle and peers.

use std::collections::HashMap;
use std::sync::Arc;

use opentelemetry::context::FutureExt;
use remit_bundle::Bundle;
use remit_contract::{Electorate, Lineage, Logins, Route, Timestamp, limits};
use remit_evidence::{Keyring, Service, SigningKey};
use remit_identity::{Address, Channel, Directory, Identity, IdentityError, service_id};
use remit_proto::v1::executor_service_client::ExecutorServiceClient;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tonic::Status;

use crate::load::Load;
use crate::share::SHARE_HEADER;
use crate::{Admitted, Clock, Jobs, OrUnavailable, Share, TokenIssuer};

#[derive(Debug)]
pub struct Settings {
    pub service: Service,
    pub identity: Identity,
    pub key: SigningKey,
    pub keyring: Arc<Keyring>,
    pub bundle: Arc<Bundle>,
    pub clock: Clock,
    pub shutdown: CancellationToken,
}

#[derive(Debug)]
pub struct Context {
    settings: Settings,
    /// Its background work ends when a successor has taken over, or the service stops.
    pub retired: CancellationToken,
    pub(crate) login_issuer: Option<Arc<TokenIssuer>>,
    pub(crate) lasting: Arc<Lasting>,
}

/// What a context hands on to its successor.
#[derive(Debug)]
pub(crate) struct Lasting {
    peers: HashMap<Service, Channel>,
    /// Work that must finish before the service stops.
    pub(crate) work: TaskTracker,
    pub(crate) load: Load,
    pub(crate) jobs: Jobs,
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("this process has the identity {found}, and must have {expected}. Check its registration entry")]
    WrongIdentity { found: String, expected: String },
    #[error("the keyring does not list this key for {0}. Check that it is that service's own key file")]
    WrongKey(Service),
    #[error("this keyring is of the deployment `{0}`. To change deployments, restart")]
    OtherDeployment(String),
    #[error("this keyring lacks a key of the executor, and receipts need every one for ever. Put it back")]
    ReceiptKeyGone,
    #[error("{service} calls {peer}, and has no address for it. Add `--peer {peer}=HOST:PORT`")]
    NoAddress { service: Service, peer: Service },
    #[error(transparent)]
    Identity(#[from] IdentityError),
    #[error("the login provider cannot be reached: {0}")]
    Login(String),
    #[error("reflection cannot be set up: {0}")]
    Reflection(#[from] tonic_reflection::server::Error),
    #[error("the server stopped: {0}")]
    Server(#[from] tonic::transport::Error),
}

impl Context {
    pub fn new(settings: Settings, addresses: &[Address]) -> Result<Arc<Self>, StartError> {
        let Settings { service, identity, .. } = &settings;
        let expected = service_id(identity.trust_domain(), *service);
        if identity.id().as_str() != expected {
            return Err(StartError::WrongIdentity { found: identity.id().to_string(), expected });
        }
        let mut peers = HashMap::new();
        for peer in service.peers() {
            let channel = Channel::to(peer, addresses, identity, identity.trust_domain())?;
            peers.insert(peer, channel.ok_or(StartError::NoAddress { service: *service, peer })?);
        }
        Self::with(
            settings,
            Arc::new(Lasting { peers, work: TaskTracker::new(), load: Load::default(), jobs: Jobs::default() }),
        )
    }

    /// The same service, under new files.
    pub fn successor(
        &self,
        bundle: Arc<Bundle>,
        keyring: Arc<Keyring>,
        key: SigningKey,
    ) -> Result<Arc<Self>, StartError> {
        if keyring.deployment() != self.keyring.deployment() {
            return Err(StartError::OtherDeployment(keyring.deployment().to_owned()));
        }
        if !self.keyring.keys_of(Service::Executor).all(|key| keyring.lists(Service::Executor, key)) {
            return Err(StartError::ReceiptKeyGone);
        }
        let (identity, clock, shutdown) = (self.identity.clone(), self.clock.clone(), self.shutdown.clone());
        Self::with(
            Settings { service: self.service, identity, key, keyring, bundle, clock, shutdown },
            self.lasting.clone(),
        )
    }

    fn with(settings: Settings, lasting: Arc<Lasting>) -> Result<Arc<Self>, StartError> {
        if !settings.keyring.lists(settings.service, &settings.key.public()) {
            return Err(StartError::WrongKey(settings.service));
        }
        let login_issuer = settings.bundle.login.as_ref().map(|it| TokenIssuer::new(&it.issuer, None));
        let login_issuer = login_issuer.transpose().map_err(StartError::Login)?;
        Ok(Arc::new(Self { retired: settings.shutdown.child_token(), settings, login_issuer, lasting }))
    }

    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    pub fn directory(&self) -> Directory<'_> {
        let (trust_domain, deployment) = (self.identity.trust_domain(), self.keyring.deployment());
        Directory { trust_domain, deployment, routes: &self.bundle.routes, people: &self.bundle.people }
    }

    pub fn electorate<'a>(&'a self, lineage: &'a Lineage, logins: &'a Logins) -> Electorate<'a> {
        let (task, profile) = (lineage.task(), &lineage.root().terms.profile);
        let is_own = |route: &&Route| {
            route.router.within(self.identity.trust_domain()) == task.router
                && route.profiles.contains(profile)
                && route.tenants.contains(&task.tenant)
        };
        Electorate {
            people: &self.bundle.people,
            logins,
            console: self.bundle.console.as_ref(),
            tenant: &task.tenant,
            principal: &task.principal,
            interested: lineage.principals(),
            router: &task.router,
            router_keys: self.bundle.routes.iter().filter(is_own).flat_map(|route| &route.keys).collect(),
        }
    }

    pub fn executor(&self) -> Result<ExecutorServiceClient<Channel>, Status> {
        Ok(ExecutorServiceClient::new(self.channel(Service::Executor)?)
            .max_decoding_message_size(limits::INTERNAL_MESSAGE_BYTES))
    }

    /// Runs `work` to its end, though the caller leaves or the service is told to stop.
    pub fn detach<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, Status>> + Send + 'static,
    ) -> impl Future<Output = Result<T, Status>> {
        // An `async fn` would keep room for a second copy of `work`, which is 18 KB at the executor.
        let task = self.lasting.work.spawn(work.with_current_context());
        async { task.await.or_unavailable("finish this call")? }
    }

    /// The service waits for `work` before it stops.
    pub fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.lasting.work.spawn(work);
    }

    pub(crate) fn channel(&self, peer: Service) -> Result<Channel, Status> {
        let channel = self.lasting.peers.get(&peer).cloned();
        let channel = channel.ok_or("it has no address").or_unavailable(&format!("reach {peer}"))?;
        Ok(match Admitted::current_share().and_then(Share::to_header) {
            Some(share) => channel.with_header(SHARE_HEADER, share),
            None => channel,
        })
    }
}

impl std::ops::Deref for Context {
    type Target = Settings;

    fn deref(&self) -> &Settings {
        &self.settings
    }
}
