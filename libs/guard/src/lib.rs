//! Gives a system's owner the last word. `docs/guard.md` shows it in use.
//!
//! [`Guard::actions`] is a tower layer that lets through only what all of Remit's stages have signed, with no call to
//! Remit. A [`Journal`] then makes each action happen once, inside the owner's own limits.

mod halt;
mod journal;
mod layer;
mod store;
mod verify;

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::SystemTime;

use axum::{Extension, Router};
use futures_util::{Stream, StreamExt};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
pub use remit_evidence::keyring::Keyring;
use remit_evidence::service::Service;
pub use remit_identity::listener::Connection;
pub use remit_identity::svid::{Identity, IdentityError};
pub use remit_types::money::Money;
pub use remit_types::time::Period;
use remit_types::time::Timestamp;
use tokio::net::TcpListener;
use tonic::transport::server::Connected;

pub use self::halt::{Done, Halt};
pub use self::journal::{Journal, Limit, Work};
use self::layer::Requirement;
pub use self::layer::{GuardLayer, Guarded, WholeBody};
pub use self::store::Store;
pub use self::verify::{Refusal, VerifiedAction};

/// Verifies, for one system, that requests come from Remit and are exactly what it permitted.
#[derive(Clone, Debug)]
pub struct Guard {
    audience: Arc<str>,
    keyring: Arc<Keyring>,
    identity: Identity,
    /// Remit's, which need not be that of `identity`.
    trust_domain: Arc<str>,
}

impl Guard {
    /// `audience` is this system's name in the bundle. Remit is taken to be in the trust domain of `identity`.
    pub fn new(audience: &str, keyring: Keyring, identity: Identity) -> Self {
        Self {
            audience: audience.into(),
            keyring: keyring.into(),
            trust_domain: identity.trust_domain().into(),
            identity,
        }
    }

    /// For a Remit in a federated trust domain.
    pub fn for_remit_in(self, trust_domain: &str) -> Self {
        Self { trust_domain: trust_domain.into(), ..self }
    }

    /// For what tools call. Handlers find a [`VerifiedAction`] in the request.
    pub fn actions(&self) -> GuardLayer {
        GuardLayer::new(self, Requirement::Permit)
    }

    /// For what lookups read. They come before any action, so the caller's certificate is all that they have.
    pub fn lookups(&self) -> GuardLayer {
        GuardLayer::new(
            self,
            Requirement::Caller(&[Service::ContractIssuer, Service::StateResolver, Service::Executor]),
        )
    }

    /// For a handler that calls [`Journal::reconcile`].
    pub fn reconciling(&self) -> GuardLayer {
        GuardLayer::new(self, Requirement::Caller(&[Service::Executor]))
    }

    /// Serves an axum router over mutual TLS.
    pub async fn serve(&self, listener: TcpListener, router: Router) -> Result<(), IdentityError> {
        let mut connections = pin!(remit_identity::listener::accept(&self.identity, listener, "http/1.1")?);
        while let Some(Ok(connection)) = connections.next().await {
            let service =
                TowerToHyperService::new(tower::Layer::layer(&Extension(connection.connect_info()), router.clone()));
            tokio::spawn(
                http1::Builder::new().timer(TokioTimer::new()).serve_connection(TokioIo::new(connection), service),
            );
        }
        Ok(())
    }

    /// Connections over mutual TLS, for tonic's `serve_with_incoming`.
    pub fn incoming(
        &self,
        listener: TcpListener,
    ) -> Result<impl Stream<Item = Result<Connection, Infallible>> + use<>, IdentityError> {
        remit_identity::listener::accept(&self.identity, listener, "h2")
    }
}

fn now() -> Timestamp {
    let elapsed = SystemTime::UNIX_EPOCH.elapsed().ok().and_then(|elapsed| elapsed.as_millis().try_into().ok());
    elapsed.map_or(Timestamp::never(), Timestamp::from_millis)
}
