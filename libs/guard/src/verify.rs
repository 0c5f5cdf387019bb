//! Whether a request is exactly one that Remit has permitted.

use std::sync::Arc;

use axum::extract::{FromRequestParts, OriginalUri};
use axum::http::StatusCode;
use axum::http::request::Parts;
use remit_evidence::keyring::Keyring;
use remit_evidence::service::Service;
use remit_evidence::token::{self, ChainError, PERMIT_HEADER, VerifiedChain, WireRequest};
use remit_identity::peer::VerifiedPeer;
use remit_identity::svid::service_id;
use remit_types::clock::Clock;
use remit_types::digest::Digest;
use remit_types::limits;
use remit_types::money::Money;
use remit_types::names::{ActionId, Principal, TaskId, Tenant, ToolName, WorkloadId};

/// Only the guard makes one, so a handler that takes it cannot be reached unguarded.
#[derive(Clone, Debug)]
pub struct VerifiedAction {
    /// The action's id, which Remit's receipts also carry.
    pub id: ActionId,
    /// The task that proposed it.
    pub task: TaskId,
    /// The task's tenant.
    pub tenant: Tenant,
    /// For whom the agent acts.
    pub principal: Principal,
    /// The agent's SPIFFE ID.
    pub workload: WorkloadId,
    /// The tool's name in the bundle.
    pub tool: ToolName,
    /// What Remit has charged to its budgets. Refuse a request that would move more.
    pub cost: Option<Money>,
    pub(crate) idempotency_key: Option<String>,
    pub(crate) request: Digest,
}

/// Why the guard refused a request. The handler has not run.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    /// The peer is not one of the services that may call this route, or not the executor that the token names.
    #[error("only Remit may call this, over mutual TLS")]
    Sender,
    /// The request has no permit header, or several.
    #[error("there must be one {PERMIT_HEADER} header. In the bundle, give this system a `guard`")]
    NoToken,
    /// The token is malformed, or was not signed by each stage in order with a key in the keyring.
    #[error(transparent)]
    Chain(#[from] ChainError),
    /// The token names another system than this guard's audience.
    #[error("the token is for another system")]
    Audience,
    /// The permit, the credential or the contract has expired.
    #[error("the token has expired")]
    Expired,
    /// The tool, method, path, headers or body differ from what was signed.
    #[error("the token is for another request")]
    Request,
    /// The body could not be read whole, and so could not be compared with the permit.
    #[error("the body broke off, or is larger than Remit ever sends")]
    Body,
}

/// What requests to one system are checked against.
#[derive(Clone, Debug)]
pub(crate) struct RequestVerifier {
    /// The system's name in the bundle.
    pub(crate) audience: Arc<str>,
    pub(crate) keyring: Arc<Keyring>,
    /// Remit's, which need not be the system's own.
    pub(crate) trust_domain: Arc<str>,
}

impl RequestVerifier {
    /// The peer's SPIFFE ID, if its certificate is still valid and is that of one of the `allowed` services.
    pub(crate) fn require_caller<'a>(&self, head: &'a Parts, allowed: &[Service]) -> Result<&'a WorkloadId, Refusal> {
        let peer = head.extensions.get::<VerifiedPeer>().ok_or(Refusal::Sender)?;
        let id = peer.id_at(Clock::system_now()).ok_or(Refusal::Sender)?;
        let is_allowed = allowed.iter().any(|service| service_id(&self.trust_domain, *service) == id.as_str());
        if !is_allowed {
            return Err(Refusal::Sender);
        }
        Ok(id)
    }

    /// Checks that every stage has signed this action, and that the executor has permitted exactly this request.
    pub(crate) fn verify(&self, head: &Parts, body: &[u8]) -> Result<VerifiedAction, Refusal> {
        let sender = self.require_caller(head, &[Service::Executor])?;
        let [text] = Vec::from_iter(head.headers.get_all(PERMIT_HEADER))[..] else { return Err(Refusal::NoToken) };
        let bytes = token::from_text(text.to_str().unwrap_or_default());
        let chain = VerifiedChain::verify(&bytes, &self.keyring, Service::Executor)?;
        let (Some(proposed), Some(decided), Some(credential), Some(permit)) =
            (chain.proposed(), chain.decided(), chain.credential(), chain.permit())
        else {
            return Err(ChainError::Signers(Service::Executor).into());
        };

        // The broker names the executor, so a token is of no use to any other workload that gets hold of it.
        if credential.executor != *sender {
            return Err(Refusal::Sender);
        }
        if credential.audience.as_str() != &*self.audience || permit.audience.as_str() != &*self.audience {
            return Err(Refusal::Audience);
        }
        // The executor sets the permit's expiry alone, so the broker's and the issuer's bind it too.
        let signed_until = credential.expires_at.min(chain.authority().expires_at) + limits::PERMIT_GRACE;
        if Clock::system_now() >= permit.expires_at.min(signed_until) {
            return Err(Refusal::Expired);
        }
        // The executor may permit only the tool that the stages before it decided on.
        if credential.tool != permit.operation {
            return Err(Refusal::Request);
        }
        if wire_request(head, &permit.headers, body).digest() != permit.request {
            return Err(Refusal::Request);
        }

        let authority = chain.authority().clone();
        Ok(VerifiedAction {
            id: proposed.action.clone(),
            task: authority.task,
            tenant: authority.tenant,
            principal: authority.principal,
            workload: authority.workload,
            tool: permit.operation.clone(),
            cost: decided.cost,
            idempotency_key: permit.idempotency_key.clone(),
            request: permit.request,
        })
    }
}

/// The parts of a request that a permit covers. Every value of a signed header counts, so none can be added.
fn wire_request<'a>(head: &'a Parts, signed_headers: &'a [String], body: &'a [u8]) -> WireRequest<'a> {
    // A nested router sees only the end of the path.
    let uri = head.extensions.get::<OriginalUri>().map_or(&head.uri, |original| &original.0);
    let mut headers = Vec::new();
    for name in signed_headers {
        for value in head.headers.get_all(name) {
            headers.push((name.as_str(), value.as_bytes()));
        }
    }
    WireRequest {
        method: head.method.as_str(),
        target: uri.path_and_query().map_or("", |target| target.as_str()),
        headers,
        body,
    }
}

impl VerifiedAction {
    /// `None` for a read.
    pub fn idempotency_key(&self) -> Option<&str> {
        self.idempotency_key.as_deref()
    }
}

impl<S: Sync> FromRequestParts<S> for VerifiedAction {
    type Rejection = (StatusCode, &'static str);

    async fn from_request_parts(head: &mut Parts, _: &S) -> Result<Self, Self::Rejection> {
        head.extensions.remove().ok_or((StatusCode::FORBIDDEN, "this route is not behind `Guard::actions`"))
    }
}
