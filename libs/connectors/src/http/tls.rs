//! TLS to a server that is known by its host name.

use std::sync::Arc;

use remit_machine_roots::hidden_roots;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::Verifier;

use super::client::HttpVersion;
use crate::setup_error::SettingError;

/// Who may vouch for the server.
#[derive(Clone, Copy, Debug)]
pub(super) enum TrustedRoots<'a> {
    None,
    /// The machine's own, and any in this PEM text.
    OfMachine(Option<&'a str>),
    InPem(&'a str),
}

/// `identity` is a client certificate and its key, in PEM form.
pub(super) fn config(
    authorities: TrustedRoots<'_>,
    identity: Option<&str>,
    protocol: HttpVersion,
) -> Result<ClientConfig, SettingError> {
    #[expect(deprecated, reason = "ring is the provider that builds with a C compiler alone")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder = ClientConfig::builder_with_provider(provider.clone());
    let builder = builder.with_safe_default_protocol_versions().map_err(SettingError::Tls)?;
    let builder = match authorities {
        TrustedRoots::None => builder.with_root_certificates(RootCertStore::empty()),
        TrustedRoots::OfMachine(extra) => {
            let mut roots = hidden_roots().to_vec();
            if let Some(pem) = extra {
                roots.extend(certificates(pem).ok_or(SettingError::CaFile)?);
            }
            let verifier = Verifier::new_with_extra_roots(roots, provider).map_err(SettingError::Tls)?;
            // rustls calls any verifier but its own dangerous. This one is the platform's, and checks as much.
            builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier))
        }
        TrustedRoots::InPem(pem) => builder.with_root_certificates(root_store(pem).ok_or(SettingError::CaFile)?),
    };

    let mut config = match identity {
        Some(pem) => {
            let chain = certificates(pem).ok_or(SettingError::IdentityFile)?;
            // Of several, the last: a file may still begin with the key that it had before.
            let key = PrivateKeyDer::pem_slice_iter(pem.as_bytes())
                .last()
                .and_then(Result::ok)
                .ok_or(SettingError::IdentityFile)?;
            builder.with_client_auth_cert(chain, key).map_err(SettingError::ClientCertificate)?
        }
        None => builder.with_no_client_auth(),
    };
    config.alpn_protocols = vec![protocol.alpn().into()];
    Ok(config)
}

fn root_store(pem: &str) -> Option<RootCertStore> {
    let mut store = RootCertStore::empty();
    for certificate in certificates(pem)? {
        store.add(certificate).ok()?;
    }
    Some(store)
}

/// `None` unless there is at least one, and all can be read.
fn certificates(pem: &str) -> Option<Vec<CertificateDer<'static>>> {
    let all = CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<Vec<_>, _>>().ok()?;
    (!all.is_empty()).then_some(all)
}
