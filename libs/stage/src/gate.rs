//! What is in front of every call, through any door: the caller table, and load shedding.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use remit_contract::WorkloadId;
use remit_evidence::{Service, SignedByPerson, VerifiedPerson};
use remit_identity::{Caller, Credentials, VerifiedPeer, refuse_proof, takes_people};
use remit_proto::PERSON_PROOF_KEY;
use tonic::metadata::MetadataMap;
use tonic::{Request, Status};

use crate::load::{Place, lock};
use crate::share::SHARE_HEADER;
use crate::{BytesInFlight, Clock, Context, Share};

tokio::task_local! {
    /// The place of the call that is being answered.
    static PLACE: Arc<Mutex<Place>>;
}

const OPENING_A_TASK: [&str; 3] = ["/OpenTask", "/DelegateTask", "/BreakGlass"];

/// Evidence that the gate let a call in. It holds that call's place among those in flight.
#[derive(Clone, Debug)]
pub struct Admitted {
    caller: Caller,
    place: Arc<Mutex<Place>>,
}

impl Admitted {
    /// Splits a request into who sent it and what it says.
    pub fn open<T>(request: Request<T>) -> Result<(Self, T), Status> {
        let (_, mut extensions, message) = request.into_parts();
        Ok((extensions.remove().ok_or_else(wrong_caller)?, message))
    }

    /// Says whose load this call is, as soon as that is known and before it waits for anything. It is refused if that
    /// tenant, task or system holds its share of the replica already.
    pub fn assign(&self, share: Share) -> Result<(), Status> {
        lock(&self.place).assign(share)
    }

    /// Runs `work` as a part of this call. The call keeps its place meanwhile, and what `work` asks of other services
    /// counts there toward the same tenant, task and system.
    pub fn scope<F: Future>(self, work: F) -> impl Future<Output = F::Output> {
        PLACE.scope(self.place, work)
    }

    /// Tells later stages that the call in scope will take `bytes` more there.
    pub fn pass_on_bytes(bytes: usize) {
        PLACE.try_with(|place| lock(place).pass_on(bytes)).unwrap_or_default();
    }

    pub(crate) fn current_share() -> Option<Share> {
        PLACE.try_with(|place| lock(place).share()).ok().filter(|share| share.tenant.is_some())
    }

    pub(crate) fn share(&self) -> Share {
        lock(&self.place).share()
    }

    pub(crate) fn grow_to(&self, bytes: usize) -> Result<(), Status> {
        // People must get in whatever agents hold. Their allowances bound them.
        if matches!(self.caller, Caller::Person(_)) {
            return Ok(());
        }
        lock(&self.place).grow_to(bytes)
    }

    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    pub fn stage(&self) -> Result<Service, Status> {
        if let Caller::Stage(service) = self.caller { Ok(service) } else { Err(wrong_caller()) }
    }

    pub fn workload(&self) -> Result<&WorkloadId, Status> {
        if let Caller::Workload(id) = &self.caller { Ok(id) } else { Err(wrong_caller()) }
    }

    pub fn person(&self) -> Result<&VerifiedPerson, Status> {
        if let Caller::Person(person) = &self.caller { Ok(person) } else { Err(wrong_caller()) }
    }
}

/// Only a handler that disagrees with the caller table can meet this.
fn wrong_caller() -> Status {
    Status::internal("this method has no use for this kind of caller")
}

impl Context {
    /// The gate, for a workload that another door has authenticated.
    pub fn admit_workload(&self, method: &str, workload: &WorkloadId) -> Result<Admitted, Status> {
        let place = self.lasting.load.take_a_place(false)?;
        self.seat(self.directory().admit_as(method, workload, None, Clock::system().now())?, method, place, None)
    }

    /// For the body of a request that `workload` sends through another door.
    pub fn bytes_for(&self, workload: &WorkloadId) -> BytesInFlight {
        self.lasting.load.bytes_for(Share::of_caller(workload.as_str()))
    }

    pub(crate) async fn admit(&self, request: &http::request::Parts) -> Result<Admitted, Status> {
        let method = request.uri.path();
        let place =
            self.lasting.load.take_a_place(request.headers.contains_key(PERSON_PROOF_KEY) && takes_people(method))?;
        let peer = request.extensions.get::<VerifiedPeer>().ok_or_else(|| Status::unauthenticated("no certificate"))?;
        let proof = proof_in(&request.headers)?;
        let login = match proof.as_ref().and_then(|proof| proof.login.as_ref()) {
            Some(token) => Some(self.login(token).await?),
            None => None,
        };
        let sent = proof.as_ref().map(|proof| Credentials { proof, login: login.as_ref() });
        // Certificates and proofs are dated by other machines, so only the real time will do.
        let caller = self.directory().admit(method, peer, sent, Clock::system().now())?;
        self.seat(caller, method, place, request.headers.get(SHARE_HEADER))
    }

    fn seat(
        &self,
        caller: Caller,
        method: &str,
        mut place: Place,
        share: Option<&http::HeaderValue>,
    ) -> Result<Admitted, Status> {
        // People still get in, so that an operator can look and can stop things.
        if !matches!(caller, Caller::Person(_)) && !method.starts_with("/grpc.") {
            self.require_fit()?;
        }
        let allowance = match &caller {
            // It speaks for many, and each of them has been charged at the intake.
            Caller::Stage(_) => None,
            Caller::Workload(id) => Some(self.bundle.allowances.of(id, self.identity.trust_domain())),
            Caller::Person(_) => Some(self.bundle.allowances.usual),
        };
        let own_share = || Share::of_caller(&caller.to_string());
        match &caller {
            // Only a stage is believed about whose load a call is.
            Caller::Stage(_) => place.count_under(share.and_then(Share::from_header).unwrap_or_else(own_share))?,
            Caller::Workload(_) => place.count_under(own_share())?,
            Caller::Person(_) => {}
        }
        if let Some(allowance) = allowance {
            let opens_a_task = OPENING_A_TASK.iter().any(|name| method.ends_with(name));
            self.lasting.load.charge(&mut place, caller.to_string(), allowance, opens_a_task, Instant::now())?;
        }
        Ok(Admitted { caller, place: Arc::new(Mutex::new(place)) })
    }

    fn require_fit(&self) -> Result<(), Status> {
        match self.jobs().unfit() {
            None => Ok(()),
            Some(job) => Err(Status::unavailable(format!(
                "this replica of {} takes no work, because of its `{job}` check. Nothing was done. The same request \
                 may be sent again. Remit's log has the cause",
                self.service
            ))),
        }
    }
}

fn proof_in(headers: &http::HeaderMap) -> Result<Option<SignedByPerson>, Status> {
    let metadata = headers.contains_key(PERSON_PROOF_KEY).then(|| MetadataMap::from_headers(headers.clone()));
    let bytes = metadata.and_then(|metadata| metadata.get_bin(PERSON_PROOF_KEY)?.to_bytes().ok());
    bytes.map(|bytes| serde_json::from_slice(&bytes).map_err(refuse_proof)).transpose()
}
