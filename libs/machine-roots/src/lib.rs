//! The machine's authorities that `SSL_CERT_FILE` and `SSL_CERT_DIR` would hide.
//!
//! With either variable set, rustls reads nothing else. Whoever sets one to trust a private authority would lose every
//! public one, so Remit's clients add those back.

use std::path::Path;
use std::sync::LazyLock;

use rustls::RootCertStore;
use rustls::pki_types::{CertificateDer, TrustAnchor};

static HIDDEN: LazyLock<Vec<CertificateDer<'static>>> = LazyLock::new(|| {
    let is_overridden = ["SSL_CERT_FILE", "SSL_CERT_DIR"].iter().any(|name| std::env::var_os(name).is_some());
    if !is_overridden {
        return Vec::new();
    }
    openssl_probe::candidate_cert_dirs().flat_map(usable_roots_in).collect()
});

/// The authorities to trust beside those that rustls finds by itself.
pub fn hidden_roots() -> &'static [CertificateDer<'static>] {
    &HIDDEN
}

/// The same, for a client that takes them parsed.
pub fn hidden_anchors() -> Vec<TrustAnchor<'static>> {
    let mut store = RootCertStore::empty();
    store.add_parsable_certificates(hidden_roots().iter().cloned());
    store.roots
}

/// rustls passes over a machine's certificate that it cannot use, but fails on an extra one.
fn usable_roots_in(folder: &Path) -> Vec<CertificateDer<'static>> {
    let mut roots = rustls_native_certs::load_certs_from_paths(None, Some(folder)).certs;
    roots.retain(|root| RootCertStore::empty().add(root.clone()).is_ok());
    roots
}
