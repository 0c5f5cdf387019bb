//! TLS for callers that may have a token in place of a certificate.

use std::io;
use std::sync::Arc;

use remit_types::limits;
use rustls::server::{NoServerSessionStorage, WebPkiClientVerifier};
use rustls::{RootCertStore, ServerConfig};
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use crate::peer::VerifiedPeer;
use crate::svid::{Identity, IdentityError};

/// Makes TLS handshakes in which a client certificate is optional.
#[derive(Clone, Debug)]
pub struct HttpsAcceptor {
    identity: Identity,
    /// For its certificate, which is kept fresh, and its ciphers.
    mutual: Arc<ServerConfig>,
}

impl HttpsAcceptor {
    /// Serves the SVID of `identity`, and takes up each renewal of it.
    pub fn new(identity: &Identity) -> Result<Self, IdentityError> {
        let mutual = Arc::new(spiffe_rustls::mtls_server(identity.source.clone()).build()?);
        Ok(Self { identity: identity.clone(), mutual })
    }

    /// A certificate counts only if it is an SVID of this trust domain, whose authorities alone are asked.
    pub async fn accept(&self, socket: TcpStream) -> io::Result<(TlsStream<TcpStream>, Option<VerifiedPeer>)> {
        let handshake = TlsAcceptor::from(Arc::new(self.config().map_err(io::Error::other)?)).accept(socket);
        let stream = tokio::time::timeout(limits::HANDSHAKE_TIMEOUT.duration(), handshake).await??;

        let (_, session) = stream.get_ref();
        let Some(peer) = session.peer_certificates().and_then(VerifiedPeer::of) else { return Ok((stream, None)) };
        // Only this trust domain's authorities were asked, and they cannot vouch for an ID in another.
        if !peer.id.as_str().starts_with(&format!("spiffe://{}/", self.identity.trust_domain())) {
            return Ok((stream, None));
        }
        Ok((stream, Some(peer)))
    }

    /// Made for each connection, from the trust bundle as it is now.
    fn config(&self) -> Result<ServerConfig, Box<dyn std::error::Error + Send + Sync>> {
        let source = &self.identity.source;
        let mut roots = RootCertStore::empty();
        let bundle = source.try_bundle_for_trust_domain(source.svid()?.spiffe_id().trust_domain());
        if let Some(bundle) = bundle {
            roots.add_parsable_certificates(bundle.authorities().iter().map(|authority| authority.as_bytes().into()));
        }

        let provider = self.mutual.crypto_provider();
        let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone());
        let mut config = ServerConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(verifier.allow_unauthenticated().build()?)
            .with_cert_resolver(self.mutual.cert_resolver.clone());
        // A resumed session would skip the check of the client's certificate against the current trust bundle.
        config.session_storage = Arc::new(NoServerSessionStorage {});
        config.send_tls13_tickets = 0;
        Ok(config)
    }
}
