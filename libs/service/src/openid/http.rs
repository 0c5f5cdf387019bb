//! Small JSON documents from an identity provider.

use remit_types::limits;
use serde::de::DeserializeOwned;

/// Why an identity provider gave no usable answer.
pub type ProviderError = Box<dyn std::error::Error + Send + Sync>;

/// For `address` and its like. It follows no redirect, and goes through no proxy.
pub fn provider_client(address: &str) -> Result<reqwest::Client, String> {
    // It fails only if a provider is installed already.
    #[expect(deprecated, reason = "ring is the provider that builds with a C compiler alone")]
    drop(rustls::crypto::ring::default_provider().install_default());
    let mut client = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).no_proxy();
    if address.starts_with("http:") {
        // Loopback must work on a machine that has no root certificates.
        client = client.tls_certs_only([]);
    }
    client.timeout(limits::HANDSHAKE_TIMEOUT.duration()).build().map_err(|error| format!("{error:?}"))
}

/// Sends `request`, and parses a successful reply. It reads a bounded number of bytes.
pub async fn fetch_json<T: DeserializeOwned>(request: reqwest::RequestBuilder) -> Result<T, ProviderError> {
    let mut response = request.send().await?;
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await?.filter(|_| body.len() < limits::RECORD_BYTES) {
        body.extend(chunk);
    }
    if !response.status().is_success() {
        return Err(format!("it answered {}: {:.200}", response.status(), String::from_utf8_lossy(&body)).into());
    }
    Ok(serde_json::from_slice(&body)?)
}
