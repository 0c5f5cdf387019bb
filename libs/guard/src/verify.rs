//! Whether a request is exactly one that Remit has permitted.

use axum::extract::{FromRequestParts, OriginalUri};
use axum::http::StatusCode;
use axum::http::request::Parts;
use remit_evidence::service::Service;
use remit_evidence::token::{self, ChainError, PERMIT_HEADER, VerifiedChain, WireRequest};
use remit_identity::listener::VerifiedPeer;
use remit_identity::svid::service_id;
use remit_types::digest::Digest;
use remit_types::limits;
use remit_types::money::Money;
use remit_types::names::{ActionId, Principal, TaskId, Tenant, ToolName, WorkloadId};

use crate::{Guard, now};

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

impl Guard {
    pub(crate) fn require_caller<'a>(&self, head: &'a Parts, allowed: &[Service]) -> Result<&'a WorkloadId, Refusal> {
        let is_allowed =
            |id: &&WorkloadId| allowed.iter().any(|service| service_id(&self.trust_domain, *service) == id.as_str());
        head.extensions
            .get::<VerifiedPeer>()
            .and_then(|peer| peer.id_at(now()))
            .filter(is_allowed)
            .ok_or(Refusal::Sender)
    }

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

        // A nested router sees only the end of the path.
        let uri = head.extensions.get::<OriginalUri>().map_or(&head.uri, |original| &original.0);
        let values =
            permit.headers.iter().flat_map(|name| head.headers.get_all(name).iter().map(move |value| (name, value)));
        let request = WireRequest {
            method: head.method.as_str(),
            target: uri.path_and_query().map_or("", |target| target.as_str()),
            headers: values.map(|(name, value)| (name.as_str(), value.as_bytes())).collect(),
            body,
        };
        let require = |holds: bool, refusal| holds.then_some(()).ok_or(refusal);
        require(credential.executor == *sender, Refusal::Sender)?;
        require(
            [&credential.audience, &permit.audience].map(|audience| audience.as_str()) == [&*self.audience; 2],
            Refusal::Audience,
        )?;
        // The executor sets the permit's expiry alone, so the broker's and the issuer's bind it too.
        let signed_until = credential.expires_at.min(chain.authority().expires_at) + limits::PERMIT_GRACE;
        require(now() < permit.expires_at.min(signed_until), Refusal::Expired)?;
        require(credential.tool == permit.operation && request.digest() == permit.request, Refusal::Request)?;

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
