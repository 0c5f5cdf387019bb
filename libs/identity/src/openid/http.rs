//! Small JSON documents from an identity provider.

use remit_machine_roots::hidden_roots;
use remit_types::limits;
use serde::de::DeserializeOwned;

/// Why an identity provider gave no usable answer.
#[derive(Debug, thiserror::Error)]
pub enum ProviderError {
    /// No HTTP client can be built. Only the error's debug form has the cause, such as missing root certificates.
    #[error("{0:?}")]
    Client(reqwest::Error),
    /// It could not be reached, or its reply broke off.
    #[error(transparent)]
    Transport(#[from] reqwest::Error),
    /// It answered with an error.
    #[error("it answered {status}: {body:.200}")]
    Status {
        /// The reply's HTTP status.
        status: http::StatusCode,
        /// The reply's text.
        body: String,
    },
    /// Its reply is not the document that was asked for.
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    /// Its metadata is that of another issuer.
    #[error("its issuer is `{0}`")]
    OtherIssuer(String),
    /// Its metadata names an endpoint that is not safe to use.
    #[error("{0}")]
    Endpoint(&'static str),
    /// Its metadata names an endpoint that HTTP cannot carry.
    #[error(transparent)]
    Request(#[from] http::Error),
}

/// A client for `address` and its like. It follows no redirect, and goes through no proxy.
pub fn provider_client(address: &str) -> Result<reqwest::Client, ProviderError> {
    // It fails only if a crypto provider is installed already.
    #[expect(deprecated, reason = "ring is the provider that builds with a C compiler alone")]
    drop(rustls::crypto::ring::default_provider().install_default());
    let mut client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).no_proxy();
    if address.starts_with("http:") {
        // Loopback must work on a machine that has no root certificates.
        client = client.tls_certs_only([]);
    } else {
        client = client.tls_certs_merge(hidden_roots().iter().flat_map(|root| reqwest::Certificate::from_der(root)));
    }
    client.timeout(limits::HANDSHAKE_TIMEOUT.duration()).build().map_err(ProviderError::Client)
}

/// Sends `request`, and parses a successful reply. It reads a bounded number of bytes.
pub(super) async fn fetch_json<T: DeserializeOwned>(request: reqwest::RequestBuilder) -> Result<T, ProviderError> {
    let mut response = request.send().await?;
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() >= limits::RECORD_BYTES {
            break;
        }
        body.extend(chunk);
    }

    let status = response.status();
    if !status.is_success() {
        return Err(ProviderError::Status { status, body: String::from_utf8_lossy(&body).into_owned() });
    }
    Ok(serde_json::from_slice(&body)?)
}
