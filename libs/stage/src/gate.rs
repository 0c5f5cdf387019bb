//! What is in front of every call, through any door: the caller table, and load shedding.

use std::sync::Arc;
use std::time::Instant;

use remit_contract::WorkloadId;
use remit_evidence::{Service, SignedByPerson, VerifiedPerson};
use remit_identity::{Caller, Credentials, VerifiedPeer, refuse_proof, takes_people};
use remit_proto::PERSON_PROOF_KEY;
use tonic::metadata::MetadataMap;
use tonic::{Request, Status};

use crate::load::Place;
use crate::{Clock, Context};

const OPENING_A_TASK: [&str; 3] = ["/OpenTask", "/DelegateTask", "/BreakGlass"];

/// Evidence that the gate let a call in. It holds that call's place among those in flight.
#[derive(Clone, Debug)]
pub struct Admitted {
    caller: Caller,
    _place: Arc<Place>,
}

impl Admitted {
    /// Splits a request into who sent it and what it says.
    pub fn open<T>(request: Request<T>) -> Result<(Self, T), Status> {
        let (_, mut extensions, message) = request.into_parts();
        Ok((extensions.remove().ok_or_else(wrong_caller)?, message))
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
        self.seat(self.directory().admit_as(method, workload, None, Clock::system().now())?, method, place)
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
        self.seat(self.directory().admit(method, peer, sent, Clock::system().now())?, method, place)
    }

    fn seat(&self, caller: Caller, method: &str, mut place: Place) -> Result<Admitted, Status> {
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
        if let Some(allowance) = allowance {
            let opens_a_task = OPENING_A_TASK.iter().any(|name| method.ends_with(name));
            self.lasting.load.charge(&mut place, caller.to_string(), allowance, opens_a_task, Instant::now())?;
        }
        Ok(Admitted { caller, _place: Arc::new(place) })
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
