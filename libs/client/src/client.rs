//! A client's connections to the services, and the proof with which it calls for a person.

use std::collections::HashMap;
use std::sync::Arc;

use remit_evidence::person::{PersonError, PersonKey, PersonProof, SignedByPerson};
use remit_evidence::service::Service;
use remit_identity::address::ServiceAddress;
use remit_identity::channel::Channel;
use remit_identity::svid::Identity;
use remit_proto::PERSON_PROOF_KEY;
use remit_types::clock::Clock;
use tonic::Request;
use tonic::metadata::MetadataValue;

use crate::error::{ClientError, Result};

/// A client of Remit's gRPC services, over mutual TLS.
#[derive(Debug)]
pub struct Client {
    identity: Identity,
    services: Arc<HashMap<Service, Channel>>,
    pub(crate) signer: Option<Signer>,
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
            if let Some(channel) = Channel::to(service, addresses, &identity, trust_domain)? {
                services.insert(service, channel);
            }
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
        let Some(signer) = &self.signer else { return Ok(request) };
        // A router calls as its workload. Its key signs only its users' confirmations.
        if !signer.is_person {
            return Ok(request);
        }

        let proof = PersonProof {
            deployment: signer.deployment.clone(),
            method: method.to_owned(),
            via: self.identity.id().clone(),
            made_at: Clock::system_now(),
        };
        let signed = SignedByPerson { login: signer.login.clone(), ..proof.sign(&signer.key)? };
        let bytes = serde_json::to_vec(&signed).map_err(|_| PersonError::Malformed)?;
        request.metadata_mut().insert_bin(PERSON_PROOF_KEY, MetadataValue::from_bytes(&bytes));
        Ok(request)
    }
}
