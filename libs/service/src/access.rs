//! Admission of every call, over gRPC or HTTP: the caller table, and load shedding.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use remit_evidence::person::{SignedByPerson, VerifiedPerson};
use remit_evidence::service::Service;
use remit_identity::access::{AuthorizedCaller, PersonCredentials, accepts_people, refuse_proof};
use remit_identity::peer::VerifiedPeer;
use remit_proto::PERSON_PROOF_KEY;
use remit_types::clock::Clock;
use remit_types::names::WorkloadId;
use tonic::metadata::MetadataMap;
use tonic::{Request, Status};

use crate::context::ServiceContext;
use crate::load::current_call;
use crate::load::share::{LoadShare, SHARE_HEADER};
use crate::load::shedder::{CallPermit, MemoryPermit, lock};

const TASK_OPENING_METHODS: [&str; 3] = ["/OpenTask", "/DelegateTask", "/BreakGlass"];

/// Evidence that the caller table and load shedding let a call in. It holds that call's permit.
#[derive(Clone, Debug)]
pub struct AuthorizedRpc {
    caller: AuthorizedCaller,
    permit: Arc<Mutex<CallPermit>>,
}

impl AuthorizedRpc {
    /// Splits a request into who sent it and what it says.
    pub fn from_request<T>(request: Request<T>) -> Result<(Self, T), Status> {
        let (_, mut extensions, message) = request.into_parts();
        Ok((extensions.remove().ok_or_else(wrong_caller)?, message))
    }

    /// Says whose load this call is, as soon as that is known and before it waits for anything. It is refused if that
    /// tenant, task or system holds its share of the replica already.
    pub fn assign_share(&self, share: LoadShare) -> Result<(), Status> {
        lock(&self.permit).assign(share)
    }

    /// Runs `work` as a part of this call. The call keeps its permit meanwhile, and what `work` asks of other services
    /// counts there toward the same tenant, task and system.
    pub fn scope<F: Future>(self, work: F) -> impl Future<Output = F::Output> {
        current_call::scope(self.permit, work)
    }

    /// Tells later stages that the call in scope will take `bytes` more there.
    pub fn add_downstream_bytes(bytes: usize) {
        current_call::add_downstream_bytes(bytes);
    }

    pub(crate) fn share(&self) -> LoadShare {
        lock(&self.permit).share()
    }

    pub(crate) fn reserve_bytes(&self, bytes: usize) -> Result<(), Status> {
        // People must get in whatever agents hold. Their allowances bound them.
        if matches!(self.caller, AuthorizedCaller::Person(_)) {
            return Ok(());
        }
        lock(&self.permit).reserve_bytes(bytes)
    }

    /// Who made the call.
    pub fn caller(&self) -> &AuthorizedCaller {
        &self.caller
    }

    /// The caller, for a method that only stages may call.
    pub fn stage(&self) -> Result<Service, Status> {
        if let AuthorizedCaller::Stage(service) = self.caller { Ok(service) } else { Err(wrong_caller()) }
    }

    /// The caller, for a method that only workloads may call.
    pub fn workload(&self) -> Result<&WorkloadId, Status> {
        if let AuthorizedCaller::Workload(id) = &self.caller { Ok(id) } else { Err(wrong_caller()) }
    }

    /// The caller, for a method that only people may call.
    pub fn person(&self) -> Result<&VerifiedPerson, Status> {
        if let AuthorizedCaller::Person(person) = &self.caller { Ok(person) } else { Err(wrong_caller()) }
    }
}

/// Only a handler that disagrees with the caller table can meet this.
fn wrong_caller() -> Status {
    Status::internal("this method has no use for this kind of caller")
}

impl ServiceContext {
    /// Admits a call of a workload that the HTTP edge has authenticated.
    pub fn admit_workload(&self, method: &str, workload: &WorkloadId) -> Result<AuthorizedRpc, Status> {
        let permit = self.replica.shedder.acquire(false)?;
        let caller = self.directory().authorize_id(method, workload, None, Clock::system_now())?;
        self.charge_caller(caller, method, permit, None)
    }

    /// An empty permit, for the body of an HTTP request that `workload` sends.
    pub fn memory_permit(&self, workload: &WorkloadId) -> MemoryPermit {
        self.replica.shedder.memory_permit(LoadShare::of_caller(workload.as_str()))
    }

    /// Admits a gRPC call. The permit is taken first, so that authentication is bounded too.
    pub(crate) async fn admit(&self, request: &http::request::Parts) -> Result<AuthorizedRpc, Status> {
        let method = request.uri.path();
        let may_be_a_person = request.headers.contains_key(PERSON_PROOF_KEY) && accepts_people(method);
        let permit = self.replica.shedder.acquire(may_be_a_person)?;

        let peer = request.extensions.get::<VerifiedPeer>().ok_or_else(|| Status::unauthenticated("no certificate"))?;
        let proof = person_proof(&request.headers)?;
        let login = match proof.as_ref().and_then(|proof| proof.login.as_ref()) {
            Some(token) => Some(self.verify_login(token).await?),
            None => None,
        };
        let sent = proof.as_ref().map(|proof| PersonCredentials { proof, login: login.as_ref() });
        // Certificates and proofs are dated by other machines, so only the real time will do.
        let caller = self.directory().authorize(method, peer, sent, Clock::system_now())?;
        self.charge_caller(caller, method, permit, request.headers.get(SHARE_HEADER))
    }

    /// Counts an authenticated call against its caller's share and allowance.
    fn charge_caller(
        &self,
        caller: AuthorizedCaller,
        method: &str,
        mut permit: CallPermit,
        share: Option<&http::HeaderValue>,
    ) -> Result<AuthorizedRpc, Status> {
        // People still get in, so that an operator can look and can stop things.
        if !matches!(caller, AuthorizedCaller::Person(_)) && !method.starts_with("/grpc.") {
            self.require_fit()?;
        }

        let own_share = || LoadShare::of_caller(&caller.to_string());
        let caller_limits = match &caller {
            // A stage speaks for many, each of whom the intake has charged. Only it is believed about whose load a call is.
            AuthorizedCaller::Stage(_) => {
                permit.count_under(share.and_then(LoadShare::from_header).unwrap_or_else(own_share))?;
                None
            }
            AuthorizedCaller::Workload(id) => {
                permit.count_under(own_share())?;
                Some(self.bundle.caller_limits.for_workload(id, self.identity.trust_domain()))
            }
            AuthorizedCaller::Person(_) => Some(self.bundle.caller_limits.default_limits),
        };
        if let Some(caller_limits) = caller_limits {
            let opens_a_task = TASK_OPENING_METHODS.iter().any(|name| method.ends_with(name));
            self.replica.shedder.charge(
                &mut permit,
                caller.to_string(),
                caller_limits,
                opens_a_task,
                Instant::now(),
            )?;
        }
        Ok(AuthorizedRpc { caller, permit: Arc::new(Mutex::new(permit)) })
    }

    fn require_fit(&self) -> Result<(), Status> {
        match self.jobs().unfit_job() {
            None => Ok(()),
            Some(job) => Err(Status::unavailable(format!(
                "this replica of {} takes no work, because of its `{job}` check. Nothing was done. The same request \
                 may be sent again. Remit's log has the cause",
                self.service
            ))),
        }
    }
}

fn person_proof(headers: &http::HeaderMap) -> Result<Option<SignedByPerson>, Status> {
    // Most calls have none, and are spared the copy of their headers.
    if !headers.contains_key(PERSON_PROOF_KEY) {
        return Ok(None);
    }
    let metadata = MetadataMap::from_headers(headers.clone());
    let bytes = metadata.get_bin(PERSON_PROOF_KEY).and_then(|value| value.to_bytes().ok());
    bytes.map(|bytes| serde_json::from_slice(&bytes).map_err(refuse_proof)).transpose()
}
