//! Setting up a guard: its layers for each kind of route, and serving them over mutual TLS.

use std::convert::Infallible;
use std::pin::pin;

use axum::{Extension, Router};
use futures_util::{Stream, StreamExt};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use remit_evidence::keyring::Keyring;
use remit_evidence::service::Service;
use remit_identity::listener::{Connection, accept};
use remit_identity::svid::{Identity, IdentityError};
use tokio::net::TcpListener;
use tonic::transport::server::Connected;
use tower::Layer;

use crate::layer::{GuardLayer, Requirement};
use crate::verify::RequestVerifier;

/// Verifies, for one system, that requests come from Remit and are exactly what it permitted.
#[derive(Clone, Debug)]
pub struct Guard {
    verifier: RequestVerifier,
    identity: Identity,
}

impl Guard {
    /// `audience` is this system's name in the bundle. Remit is taken to be in the trust domain of `identity`.
    pub fn new(audience: &str, keyring: Keyring, identity: Identity) -> Self {
        let verifier = RequestVerifier {
            audience: audience.into(),
            keyring: keyring.into(),
            trust_domain: identity.trust_domain().into(),
        };
        Self { verifier, identity }
    }

    /// For a Remit in a federated trust domain.
    pub fn for_remit_in(mut self, trust_domain: &str) -> Self {
        self.verifier.trust_domain = trust_domain.into();
        self
    }

    /// For what tools call. Handlers find a [`crate::VerifiedAction`] in the request.
    pub fn actions(&self) -> GuardLayer {
        GuardLayer::new(&self.verifier, Requirement::Permit)
    }

    /// For what lookups read. They come before any action, so the caller's certificate is all that they have.
    pub fn lookups(&self) -> GuardLayer {
        GuardLayer::new(
            &self.verifier,
            Requirement::Caller(&[Service::ContractIssuer, Service::StateResolver, Service::Executor]),
        )
    }

    /// For a handler that calls [`crate::Journal::reconcile`].
    pub fn reconciling(&self) -> GuardLayer {
        GuardLayer::new(&self.verifier, Requirement::Caller(&[Service::Executor]))
    }

    /// Serves an axum router over mutual TLS.
    pub async fn serve(&self, listener: TcpListener, router: Router) -> Result<(), IdentityError> {
        let mut connections = pin!(accept(&self.identity, listener, "http/1.1")?);
        while let Some(Ok(connection)) = connections.next().await {
            // The layers find the verified peer among each request's extensions.
            let service = TowerToHyperService::new(Extension(connection.connect_info()).layer(router.clone()));
            let serving =
                http1::Builder::new().timer(TokioTimer::new()).serve_connection(TokioIo::new(connection), service);
            tokio::spawn(serving);
        }
        Ok(())
    }

    /// Connections over mutual TLS, for tonic's `serve_with_incoming`.
    pub fn incoming(
        &self,
        listener: TcpListener,
    ) -> Result<impl Stream<Item = Result<Connection, Infallible>> + use<>, IdentityError> {
        accept(&self.identity, listener, "h2")
    }
}
