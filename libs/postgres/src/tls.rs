//! TLS to a server that only the authorities in one file may vouch for.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

/// PostgreSQL's `SSLRequest`: its length, and its code.
const SSL_REQUEST: [u8; 8] = [0, 0, 0, 8, 0x04, 0xd2, 0x16, 0x2f];

#[derive(Debug)]
pub(crate) struct Pin {
    /// What to connect to.
    pub(crate) host: String,
    pub(crate) port: u16,
    /// What its certificate is for.
    pub(crate) name: String,
    pub(crate) verifies_name: bool,
    pub(crate) authorities: PathBuf,
    /// The files of a certificate, and of its key.
    pub(crate) client: Option<(PathBuf, PathBuf)>,
}

pub(crate) enum ConnectError {
    /// It may pass, as when the server is restarting.
    Unreachable(io::Error),
    Refused(String),
}

#[derive(Debug)]
struct Verifier {
    pinned: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
    verifies_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Pin {
    pub(crate) async fn connect(&self) -> Result<TlsStream<TcpStream>, ConnectError> {
        let connector = TlsConnector::from(Arc::new(self.config().map_err(ConnectError::Refused)?));
        let name = ServerName::try_from(self.name.clone());
        let name = name.map_err(|_| ConnectError::Refused("its host has no name that TLS takes".to_owned()))?;
        let mut socket = TcpStream::connect((self.host.as_str(), self.port)).await?;
        socket.set_nodelay(true)?;
        socket.write_all(&SSL_REQUEST).await?;
        // One byte and no more, so that nothing which came in plain text can pass for the server's.
        if socket.read_u8().await? != b'S' {
            return Err(ConnectError::Refused("the server does not offer TLS, which `sslrootcert` needs".to_owned()));
        }
        connector.connect(name, socket).await.map_err(|error| match error.kind() {
            io::ErrorKind::InvalidData => {
                ConnectError::Refused(format!("the server is not one that `sslrootcert` vouches for: {error}"))
            }
            _ => ConnectError::Unreachable(error),
        })
    }

    /// From the files as they are now, so that they can be rotated.
    pub(crate) fn config(&self) -> Result<ClientConfig, String> {
        #[expect(deprecated, reason = "ring is the provider that builds with a C compiler alone")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let pinned = certificates("sslrootcert", &self.authorities)?;
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(pinned.iter().cloned());
        let algorithms = provider.signature_verification_algorithms;
        let verifier = Verifier { pinned, roots, verifies_name: self.verifies_name, algorithms };
        let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let builder = builder.map_err(|error| error.to_string())?;
        let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
        let Some((certificate, key)) = &self.client else { return Ok(builder.with_no_client_auth()) };
        let key =
            PrivateKeyDer::from_pem_file(key).or(Err("`sslkey` must be a file with an unencrypted key in PEM form"))?;
        let config = builder.with_client_auth_cert(certificates("sslcert", certificate)?, key);
        config.map_err(|error| format!("`sslcert` and `sslkey` cannot be used: {error}"))
    }
}

fn certificates(parameter: &str, path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    let unusable = |problem: String| {
        format!("`{parameter}` must be a file of certificates in PEM form. {}: {problem}", path.display())
    };
    match CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(certificates) if certificates.is_empty() => Err(unusable("it has none".to_owned())),
        Ok(certificates) => Ok(certificates),
        Err(error) => Err(unusable(error.to_string())),
    }
}

impl From<io::Error> for ConnectError {
    fn from(error: io::Error) -> Self {
        Self::Unreachable(error)
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let parsed = ParsedCertificate::try_from(own)?;
        // A self-signed certificate is often its own authority. libpq takes that, and a check of the chain would not.
        if self.pinned.iter().any(|pinned| pinned == own) {
            require_current(own, now)?;
        } else {
            verify_server_cert_signed_by_trust_anchor(&parsed, &self.roots, intermediates, now, self.algorithms.all)?;
        }
        if self.verifies_name {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn require_current(certificate: &CertificateDer<'_>, now: UnixTime) -> Result<(), CertificateError> {
    let (_, parsed) = x509_parser::parse_x509_certificate(certificate).or(Err(CertificateError::BadEncoding))?;
    let now_s = i64::try_from(now.as_secs()).unwrap_or(i64::MAX);
    if now_s < parsed.validity().not_before.timestamp() {
        return Err(CertificateError::NotValidYet);
    }
    if now_s > parsed.validity().not_after.timestamp() {
        return Err(CertificateError::Expired);
    }
    Ok(())
}
