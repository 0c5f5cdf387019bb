//! What one running service has: its identity, key, bundle and peers.

use std::collections::HashMap;
use std::sync::Arc;

use opentelemetry::context::FutureExt;
use remit_config::bundle::Bundle;
use remit_config::route::Route;
use remit_contract::task::lineage::Lineage;
use remit_evidence::keyring::Keyring;
use remit_evidence::keys::SigningKey;
use remit_evidence::service::Service;
use remit_identity::access::CallerDirectory;
use remit_identity::address::ServiceAddress;
use remit_identity::channel::Channel;
use remit_identity::openid::http::ProviderError;
use remit_identity::openid::jwt::JwtVerifier;
use remit_identity::svid::{Identity, IdentityError, service_id};
use remit_proto::v1::executor_service_client::ExecutorServiceClient;
use remit_types::clock::Clock;
use remit_types::limits;
use remit_types::names::WorkloadId;
use remit_types::people::{EligibleVoters, Logins};
use remit_types::time::Timestamp;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tonic::Status;

use crate::jobs::{Job, JobError, JobStatus, Jobs, keep_running};
use crate::load::current_call;
use crate::load::share::{LoadShare, SHARE_HEADER};
use crate::load::shedder::LoadShedder;
use crate::status::OrUnavailable;

/// What a service is started with. A reload replaces the key, the keyring and the bundle.
#[derive(Debug)]
pub struct ServiceSettings {
    /// Which service this process is.
    pub service: Service,
    /// Its SVID and trust bundle, which renew themselves.
    pub identity: Identity,
    /// The key that it signs its blocks with. The keyring must list it.
    pub key: SigningKey,
    /// The public keys of every service of the deployment.
    pub keyring: Arc<Keyring>,
    /// The compiled bundle that is in force.
    pub bundle: Arc<Bundle>,
    /// The time that decisions are made at.
    pub clock: Clock,
    /// Cancelled when the process is told to stop.
    pub shutdown: CancellationToken,
}

/// One generation of a running service: its settings, and its handle on the state that outlives a reload.
#[derive(Debug)]
pub struct ServiceContext {
    settings: ServiceSettings,
    /// Cancelled when a successor has taken over, or the service stops. This generation's background work ends then.
    pub retired: CancellationToken,
    /// `None` if the bundle has no `login`.
    pub(crate) login_verifier: Option<Arc<JwtVerifier>>,
    pub(crate) replica: Arc<ProcessState>,
    /// The router of each of the bundle's routes.
    routers: Vec<WorkloadId>,
}

/// What all generations of a service share, so that a reload resets no connection, limit or job status.
#[derive(Debug)]
pub(crate) struct ProcessState {
    peers: HashMap<Service, Channel>,
    /// Work that must finish before the service stops.
    pub(crate) work: TaskTracker,
    pub(crate) shedder: LoadShedder,
    pub(crate) jobs: Jobs,
}

/// Why a service cannot start, or cannot take up reloaded files.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// The process's SPIFFE ID is not this service's.
    #[error("this process has the identity {found}, and must have {expected}. Check its registration entry")]
    WrongIdentity {
        /// The SPIFFE ID in its SVID.
        found: String,
        /// The SPIFFE ID of this service.
        expected: String,
    },
    /// The signing key is not one that the keyring lists for this service.
    #[error("the keyring does not list this key for {0}. Check that it is that service's own key file")]
    WrongKey(Service),
    /// A reloaded keyring is of another deployment.
    #[error("this keyring is of the deployment `{0}`. To change deployments, restart")]
    OtherDeployment(String),
    /// A reloaded keyring has lost a key that may have signed receipts.
    #[error("this keyring lacks a key of the executor, and receipts need every one for ever. Put it back")]
    ReceiptKeyGone,
    /// A service that this one calls has no address.
    #[error("{service} calls {peer}, and has no address for it. Add `--peer {peer}=HOST:PORT`")]
    NoAddress {
        /// The service that is starting.
        service: Service,
        /// The service that it calls.
        peer: Service,
    },
    /// Mutual TLS cannot be set up.
    #[error(transparent)]
    Identity(#[from] IdentityError),
    /// No client for the login provider can be built.
    #[error("the login provider cannot be reached: {0}")]
    Login(ProviderError),
    /// The protobuf descriptors cannot be served.
    #[error("reflection cannot be set up: {0}")]
    Reflection(#[from] tonic_reflection::server::Error),
    /// The gRPC server failed.
    #[error("the server stopped: {0}")]
    Server(#[from] tonic::transport::Error),
}

impl ServiceContext {
    /// The first generation. `addresses` must hold every service that this one calls.
    pub fn new(settings: ServiceSettings, addresses: &[ServiceAddress]) -> Result<Arc<Self>, StartError> {
        let ServiceSettings { service, identity, .. } = &settings;
        let expected = service_id(identity.trust_domain(), *service);
        if identity.id().as_str() != expected {
            return Err(StartError::WrongIdentity { found: identity.id().to_string(), expected });
        }
        let mut peers = HashMap::new();
        for peer in service.peers() {
            let channel = Channel::to(peer, addresses, identity, identity.trust_domain())?;
            peers.insert(peer, channel.ok_or(StartError::NoAddress { service: *service, peer })?);
        }
        let replica =
            ProcessState { peers, work: TaskTracker::new(), shedder: LoadShedder::default(), jobs: Jobs::default() };
        Self::from_parts(settings, Arc::new(replica))
    }

    /// The next generation of the same service, with reloaded files.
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
        let settings = ServiceSettings {
            service: self.service,
            identity: self.identity.clone(),
            key,
            keyring,
            bundle,
            clock: self.clock.clone(),
            shutdown: self.shutdown.clone(),
        };
        Self::from_parts(settings, self.replica.clone())
    }

    fn from_parts(settings: ServiceSettings, replica: Arc<ProcessState>) -> Result<Arc<Self>, StartError> {
        if !settings.keyring.lists(settings.service, &settings.key.public()) {
            return Err(StartError::WrongKey(settings.service));
        }
        let login_verifier = settings.bundle.login.as_ref().map(|provider| JwtVerifier::new(&provider.issuer, None));
        let login_verifier = login_verifier.transpose().map_err(StartError::Login)?;
        let routers = settings.bundle.routes.iter().map(|route| route.router.clone()).collect();
        Ok(Arc::new(Self { retired: settings.shutdown.child_token(), settings, login_verifier, replica, routers }))
    }

    /// The time on this service's clock.
    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    /// What the caller table needs to recognise stages, routers and people.
    pub fn directory(&self) -> CallerDirectory<'_> {
        let trust_domain = self.identity.trust_domain();
        let deployment = self.keyring.deployment();
        CallerDirectory { trust_domain, deployment, routers: &self.routers, people: &self.bundle.people }
    }

    /// Who may vote on the actions of the task at the end of `lineage`.
    pub fn eligible_voters<'a>(&'a self, lineage: &'a Lineage, logins: &'a Logins) -> EligibleVoters<'a> {
        let task = lineage.task();
        let profile = &lineage.root().terms.profile;
        let opened_this_task = |route: &&Route| {
            route.router.in_trust_domain(self.identity.trust_domain()) == task.router
                && route.profiles.contains(profile)
                && route.tenants.contains(&task.tenant)
        };
        EligibleVoters {
            people: &self.bundle.people,
            logins,
            console: self.bundle.console.as_ref(),
            tenant: &task.tenant,
            principal: &task.principal,
            interested_principals: lineage.principals(),
            router: &task.router,
            router_keys: self.bundle.routes.iter().filter(opened_this_task).flat_map(|route| &route.keys).collect(),
        }
    }

    /// A client for the executor. It passes on the load share of the call in scope.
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
        let task = self.replica.work.spawn(work.with_current_context());
        async { task.await.or_unavailable("finish this call")? }
    }

    /// Runs `work` in the background. The service waits for it before it stops.
    pub fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.replica.work.spawn(work);
    }

    /// The channel to `peer`. It passes on the load share of the call in scope.
    pub fn channel(&self, peer: Service) -> Result<Channel, Status> {
        let channel = self.replica.peers.get(&peer).cloned();
        let channel = channel.ok_or("it has no address").or_unavailable(&format!("reach {peer}"))?;
        Ok(match current_call::share().and_then(LoadShare::to_header) {
            Some(share) => channel.with_header(SHARE_HEADER, share),
            None => channel,
        })
    }
}

impl ServiceContext {
    /// Does `run` at once and then every `job.interval`, until this context is retired. The replica is unready while
    /// the job keeps failing. A run may be dropped at any `await`.
    pub fn run_job<F>(&self, job: Job, run: impl FnMut() -> F + Send + 'static)
    where
        F: Future<Output = Result<(), JobError>> + Send + 'static,
    {
        let status = self.register_job(job);
        self.spawn(keep_running(job, run, status, self.retired.clone(), self.shutdown.clone()));
    }

    /// As [`Self::run_job`], for a job without which actions are still safe. Its failures leave the replica ready.
    pub fn run_optional_job<F>(&self, job: Job, run: impl FnMut() -> F + Send + 'static)
    where
        F: Future<Output = Result<(), JobError>> + Send + 'static,
    {
        let status = self.replica.jobs.register(job, false, self.retired.clone());
        self.spawn(keep_running(job, run, status, self.retired.clone(), self.shutdown.clone()));
    }

    /// For a job with a loop of its own. Until this context is retired, the loop must report at least once in each
    /// `job.interval` plus `job.deadline`.
    pub fn register_job(&self, job: Job) -> JobStatus {
        self.replica.jobs.register(job, true, self.retired.clone())
    }

    /// The jobs of this replica, in every generation.
    pub fn jobs(&self) -> &Jobs {
        &self.replica.jobs
    }
}

impl std::ops::Deref for ServiceContext {
    type Target = ServiceSettings;

    fn deref(&self) -> &ServiceSettings {
        &self.settings
    }
}
