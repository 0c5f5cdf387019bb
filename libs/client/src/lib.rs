//! Calls Remit, as an agent host, a router or a person. A client has no authority of its own.

mod actions;
mod approvals;
mod operations;
mod receipts;
mod tasks;

use std::collections::HashMap;
use std::error::Error;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use remit_evidence::person::{PersonError, PersonKey, PersonProof, SignedByPerson};
use remit_evidence::service::Service;
use remit_identity::address::ServiceAddress;
use remit_identity::channel::Channel;
use remit_identity::svid::{Identity, IdentityError};
use remit_proto::PERSON_PROOF_KEY;
use remit_proto::convert::InvalidField;
pub use remit_proto::v1::{
    GivenApproval, Hold, ListedAction, ListedStop, ListedTask, OpenReview, SearchReceiptsRequest,
};
use remit_types::time::Timestamp;
use tonic::metadata::MetadataValue;
use tonic::{Code, Request, Status};

pub use self::approvals::{Caller, WaitingAction};
pub use self::operations::{ActionQuery, BudgetHolder, Replenished};
pub use self::receipts::{Erased, Found, Search, Story, Trees};
pub use self::tasks::{NewTask, OpenedTask, TaskReport};

/// A client of Remit's gRPC services, over mutual TLS.
#[derive(Debug)]
pub struct Client {
    identity: Identity,
    services: Arc<HashMap<Service, Channel>>,
    signer: Option<Signer>,
}

/// The key with which a client signs for a person, or for a router.
#[derive(Debug)]
pub struct Signer {
    /// Signs votes, and for a person also the proof that goes with each call.
    pub key: PersonKey,
    /// The name in the keyring.
    pub deployment: String,
    /// Somebody under `people` signs each call and each vote. A router signs only that its user has confirmed.
    pub is_person: bool,
    /// An ID token that names `key`, if that is not under `people`.
    pub login: Option<String>,
}

/// Why a call gave no answer. [`Self::is_passing`] says whether to try it again.
#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    /// No replica could be reached, or the connection broke. The call may still have been acted on.
    #[error("cannot reach Remit: {0}. Check that it is running: under `remit mcp`, the client must be open")]
    Unreachable(String),
    /// Remit refused the call, or could not answer it. A denied proposal is an outcome, and not one of these.
    #[error("{message}")]
    Refused { code: Code, message: String },
    /// The client was given no address for the service that this call goes to.
    #[error("there is no address for {0}")]
    NoAddress(Service),
    /// The call needs a [`Signer`], and the client has none.
    #[error("a vote is signed, and no key was given")]
    NoKey,
    /// A field of the response is missing or cannot be parsed.
    #[error("Remit's answer cannot be read: {0}")]
    Malformed(#[from] InvalidField),
    /// The signer's key could not sign a vote or a proof.
    #[error("cannot sign: {0}")]
    Signing(#[from] PersonError),
    /// The client's own SVID cannot be used.
    #[error(transparent)]
    Identity(#[from] IdentityError),
}

/// The result of a call to Remit.
pub type Result<T, E = ClientError> = std::result::Result<T, E>;

impl Client {
    /// Connects on first use, and only to services with Remit's SPIFFE IDs in `trust_domain`.
    pub fn new(
        identity: Identity,
        trust_domain: &str,
        addresses: &[ServiceAddress],
        signer: Option<Signer>,
    ) -> Result<Self> {
        let mut services = HashMap::new();
        for service in Service::ALL {
            services
                .extend(Channel::to(service, addresses, &identity, trust_domain)?.map(|channel| (service, channel)));
        }
        Ok(Self { identity, services: Arc::new(services), signer })
    }

    /// Somebody else's client, over the same connections.
    pub fn with_signer(&self, signer: Signer) -> Self {
        Self { identity: self.identity.clone(), services: self.services.clone(), signer: Some(signer) }
    }

    /// Another client of the same workload, over the same connections, that is nobody's.
    pub fn without_signer(&self) -> Self {
        Self { identity: self.identity.clone(), services: self.services.clone(), signer: None }
    }

    /// A JWT-SVID for this client's workload, to call the service at `url` over HTTP.
    pub async fn token(&self, url: &str) -> Result<String> {
        Ok(self.identity.token(url).await?)
    }

    /// Whether each call carries a person's proof.
    pub fn is_person(&self) -> bool {
        self.signer.as_ref().is_some_and(|signer| signer.is_person)
    }

    /// The channel to `service`, for an RPC that this client has no method for.
    pub fn channel(&self, service: Service) -> Result<Channel> {
        self.services.get(&service).cloned().ok_or(ClientError::NoAddress(service))
    }

    /// A request for `method`, with this client's person's proof if it has a person.
    pub fn request<T>(&self, method: &str, message: T) -> Result<Request<T>> {
        let mut request = Request::new(message);
        if let Some(Signer { key, deployment, is_person: true, login }) = &self.signer {
            let proof = PersonProof {
                deployment: deployment.clone(),
                method: method.to_owned(),
                via: self.identity.id().clone(),
                made_at: now(),
            };
            let bytes = serde_json::to_vec(&SignedByPerson { login: login.clone(), ..proof.sign(key)? })
                .map_err(|_| PersonError::Malformed)?;
            request.metadata_mut().insert_bin(PERSON_PROOF_KEY, MetadataValue::from_bytes(&bytes));
        }
        Ok(request)
    }
}

impl ClientError {
    /// Whether the same call may work if it is sent again.
    pub fn is_passing(&self) -> bool {
        use Code::{DeadlineExceeded, ResourceExhausted, Unavailable};
        matches!(
            self,
            Self::Unreachable(_) | Self::Refused { code: Unavailable | ResourceExhausted | DeadlineExceeded, .. }
        )
    }
}

impl From<Status> for ClientError {
    fn from(status: Status) -> Self {
        match (std::iter::successors(status.source(), |cause| (*cause).source()).last(), status.code()) {
            (Some(cause), _) => Self::Unreachable(cause.to_string()),
            (None, code @ Code::OutOfRange) => {
                Self::Refused { code, message: format!("the request is too large ({})", status.message()) }
            }
            (None, code) => Self::Refused { code, message: status.message().to_owned() },
        }
    }
}

fn now() -> Timestamp {
    let elapsed = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    Timestamp::from_millis(elapsed.as_millis().try_into().unwrap_or(i64::MAX))
}
