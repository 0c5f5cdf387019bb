//! HTTPS in front of a mock system, for clients that have a certificate.

use std::path::Path;
use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::{RootCertStore, ServerConfig, crypto};

use super::mock_system::MockSystem;

/// Serves the mock system over mutual TLS, and returns the variables that the treasury example's bank needs.
pub(crate) async fn serve_mutual_tls(system: &MockSystem, folder: &Path) -> Vec<(&'static str, String)> {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let authority = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
    let issue = |name: &str| {
        let key = KeyPair::generate().unwrap();
        (CertificateParams::new([name.to_owned()]).unwrap().signed_by(&key, &authority).unwrap(), key)
    };
    let (server_certificate, server_key) = issue("127.0.0.1");
    let (client_certificate, client_key) = issue("remit");
    #[expect(deprecated, reason = "ring is the provider that builds with a C compiler alone")]
    let provider = Arc::new(crypto::ring::default_provider());
    let mut roots = RootCertStore::empty();
    roots.add(authority.der().clone()).unwrap();
    let config = ServerConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_client_cert_verifier(WebPkiClientVerifier::builder_with_provider(roots.into(), provider).build().unwrap())
        .with_single_cert(vec![server_certificate.der().clone()], server_key.into())
        .unwrap();

    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let acceptor = TlsAcceptor::from(Arc::new(config));
    let url = format!("https://{}", listener.local_addr().unwrap());
    let target = system.address;
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let handshake = acceptor.accept(stream);
            tokio::spawn(async move {
                tokio::io::copy_bidirectional(&mut handshake.await?, &mut TcpStream::connect(target).await?).await
            });
        }
    });
    let save = |text: String| {
        let path = folder.join(format!("{:x}.pem", remit_service::random::new_serial()));
        std::fs::write(&path, text).unwrap();
        path.display().to_string()
    };
    let ca = save(authority.pem());
    let identity = save(client_certificate.pem() + &client_key.serialize_pem());
    vec![("BANK_URL", url), ("BANK_CA", ca), ("BANK_CERTIFICATE", identity)]
}
