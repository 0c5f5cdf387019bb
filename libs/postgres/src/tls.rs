//! TLS to a server, and who may vouch for it.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use remit_machine_roots::hidden_roots;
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

use crate::error::{ConnectError, PostgresSettingsError};
use crate::stream::Stream;

/// PostgreSQL's `SSLRequest`: its length, and its code.
const SSL_REQUEST: [u8; 8] = [0, 0, 0, 8, 0x04, 0xd2, 0x16, 0x2f];

static MACHINE_ROOTS: LazyLock<Arc<RootCertStore>> = LazyLock::new(|| {
    let found = rustls_native_certs::load_native_certs();
    for error in found.errors {
        tracing::warn!(%error, "some of this machine's authorities cannot be read");
    }
    root_store([&found.certs, hidden_roots()].concat())
});

#[derive(Clone, Debug)]
pub(crate) struct TlsSettings {
    /// What the server's certificate is for.
    pub(crate) name: String,
    pub(crate) verifies_name: bool,
    pub(crate) authorities: TrustedAuthorities,
    /// Whether to go on in plain text with a server that offers no TLS.
    pub(crate) is_optional: bool,
    pub(crate) client_certificate: Option<PathBuf>,
    pub(crate) client_key: Option<PathBuf>,
}

/// Who may vouch for the server.
#[derive(Clone, Debug)]
pub(crate) enum TrustedAuthorities {
    /// The connection is encrypted, to whoever answers.
    Unchecked,
    Machine,
    File(PathBuf),
}

/// Verifies a server's certificate as libpq does for each `sslmode`.
#[derive(Debug)]
struct LibpqVerifier {
    pinned: Vec<CertificateDer<'static>>,
    /// `None` for [`TrustedAuthorities::Unchecked`].
    roots: Option<Arc<RootCertStore>>,
    verifies_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl TlsSettings {
    /// Asks the server for TLS, and makes the handshake.
    pub(crate) async fn negotiate(&self, mut socket: TcpStream) -> Result<Box<dyn Stream>, ConnectError> {
        socket.write_all(&SSL_REQUEST).await?;
        // One byte and no more, so that nothing which came in plain text can pass for the server's.
        match socket.read_u8().await? {
            b'S' => {}
            b'N' => {
                // Anybody on the path can answer this, so plain text is taken only where the mode allows it.
                if !self.is_optional {
                    return Err(self.not_offered());
                }
                return Ok(Box::new(socket));
            }
            // As when it cannot start a process. The error's text is not read, since nothing proves whose it is.
            b'E' => return Err(ConnectError::Unavailable("it answered the request for TLS with an error".to_owned())),
            _ => return Err(self.not_offered()),
        }

        let config = self.config().map_err(|error| ConnectError::Tls(error.to_string()))?;
        let connector = TlsConnector::from(Arc::new(config));
        let name = ServerName::try_from(self.name.clone());
        let name = name.map_err(|_| ConnectError::Tls("its host has no name that TLS takes".to_owned()))?;
        match connector.connect(name, socket).await {
            Ok(stream) => Ok(Box::new(stream)),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => Err(self.not_trusted(&error)),
            Err(error) => Err(ConnectError::Unreachable(error)),
        }
    }

    /// From the files as they are now, so that they can be rotated.
    pub(crate) fn config(&self) -> Result<ClientConfig, PostgresSettingsError> {
        #[expect(deprecated, reason = "ring is the provider that builds with a C compiler alone")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let (pinned, roots) = match &self.authorities {
            TrustedAuthorities::Unchecked => (Vec::new(), None),
            TrustedAuthorities::Machine => (Vec::new(), Some(MACHINE_ROOTS.clone())),
            TrustedAuthorities::File(path) => {
                let pinned = certificates("sslrootcert", path)?;
                (pinned.clone(), Some(root_store(pinned)))
            }
        };
        let algorithms = provider.signature_verification_algorithms;
        let verifier = LibpqVerifier { pinned, roots, verifies_name: self.verifies_name, algorithms };
        let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let builder = builder.map_err(PostgresSettingsError::Tls)?;
        let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));

        let (certificate, key) = match (&self.client_certificate, &self.client_key) {
            (Some(certificate), Some(key)) => (certificate, key),
            (None, None) => return Ok(builder.with_no_client_auth()),
            _ => return Err(PostgresSettingsError::IncompleteClientCertificate),
        };
        let key = PrivateKeyDer::from_pem_file(key).or(Err(PostgresSettingsError::ClientKey))?;
        let config = builder.with_client_auth_cert(certificates("sslcert", certificate)?, key);
        config.map_err(PostgresSettingsError::ClientCertificate)
    }

    fn not_offered(&self) -> ConnectError {
        let parameter = if let TrustedAuthorities::File(_) = self.authorities { "sslrootcert" } else { "sslmode" };
        ConnectError::Tls(format!("the server does not offer TLS, which `{parameter}` needs"))
    }

    fn not_trusted(&self, error: &io::Error) -> ConnectError {
        ConnectError::Tls(match self.authorities {
            TrustedAuthorities::Unchecked => format!("TLS with the server failed: {error}"),
            TrustedAuthorities::Machine => format!(
                "the server is not one that this machine's authorities vouch for: {error}. \
                 If it has an authority of its own, add `sslrootcert=FILE`"
            ),
            TrustedAuthorities::File(_) => format!("the server is not one that `sslrootcert` vouches for: {error}"),
        })
    }
}

fn root_store(certificates: Vec<CertificateDer<'static>>) -> Arc<RootCertStore> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates);
    Arc::new(roots)
}

fn certificates(parameter: &'static str, path: &Path) -> Result<Vec<CertificateDer<'static>>, PostgresSettingsError> {
    let unusable = |cause: String| PostgresSettingsError::Certificates { parameter, path: path.to_owned(), cause };
    match CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(certificates) if certificates.is_empty() => Err(unusable("it has none".to_owned())),
        Ok(certificates) => Ok(certificates),
        Err(error) => Err(unusable(error.to_string())),
    }
}

impl ServerCertVerifier for LibpqVerifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let Some(roots) = &self.roots else { return Ok(ServerCertVerified::assertion()) };
        let parsed = ParsedCertificate::try_from(own)?;
        // A self-signed certificate is often its own authority. libpq takes that, and a check of the chain would not.
        if self.pinned.iter().any(|pinned| pinned == own) {
            require_current(own, now)?;
        } else {
            verify_server_cert_signed_by_trust_anchor(&parsed, roots, intermediates, now, self.algorithms.all)?;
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
