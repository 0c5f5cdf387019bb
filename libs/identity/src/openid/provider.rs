//! Discovery of a provider's endpoints, and the two steps of its code flow, with PKCE.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use remit_types::endpoint_url::parse_endpoint_url;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use url::Url;

use super::http::{ProviderError, fetch_json, provider_client};
use crate::oauth::{ClientAuth, TokenGrant, token_request};

/// A provider whose endpoints have been discovered.
#[derive(Debug)]
pub struct OpenIdProvider {
    client: reqwest::Client,
    metadata: ProviderMetadata,
}

/// What a browser takes to the provider to log in.
#[expect(missing_debug_implementations, reason = "it holds the PKCE verifier")]
pub struct AuthorizationRequest<'a> {
    /// The id under which the client is registered.
    pub client_id: &'a str,
    /// Where the browser is sent back to.
    pub redirect_uri: &'a str,
    /// What to ask for beside `openid`.
    pub scopes: &'a [String],
    /// Comes back with the code, and so ties that to the browser that began the login.
    pub state: &'a str,
    /// Comes back inside the ID token.
    pub nonce: &'a str,
    /// The secret that will redeem the code. Only its digest is sent now.
    pub code_verifier: &'a str,
}

#[derive(Debug, Deserialize)]
struct ProviderMetadata {
    issuer: String,
    jwks_uri: String,
    authorization_endpoint: String,
    token_endpoint: String,
}

#[derive(Deserialize)]
struct IdTokenResponse {
    id_token: String,
}

impl OpenIdProvider {
    /// Fetches the metadata of `issuer`, and requires that it names that same issuer.
    pub async fn discover(issuer: &str) -> Result<Self, ProviderError> {
        Self::discover_with(issuer, provider_client(issuer)?).await
    }

    pub(super) async fn discover_with(issuer: &str, client: reqwest::Client) -> Result<Self, ProviderError> {
        let address = format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/'));
        let metadata: ProviderMetadata = fetch_json(client.get(address)).await?;
        if metadata.issuer != issuer {
            return Err(ProviderError::OtherIssuer(metadata.issuer));
        }
        Ok(Self { client, metadata })
    }

    /// Where to send a browser to log in.
    pub fn authorization_url(&self, request: &AuthorizationRequest<'_>) -> Result<Url, ProviderError> {
        let scopes = Vec::from_iter(["openid"].into_iter().chain(request.scopes.iter().map(String::as_str)));
        let mut address = endpoint(&self.metadata.authorization_endpoint)?;
        address.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", request.client_id),
            ("redirect_uri", request.redirect_uri),
            ("scope", &scopes.join(" ")),
            ("state", request.state),
            ("nonce", request.nonce),
            ("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(request.code_verifier))),
            ("code_challenge_method", "S256"),
        ]);
        Ok(address)
    }

    /// Exchanges `grant` for an ID token, which it does not verify.
    pub async fn fetch_id_token(&self, client: ClientAuth<'_>, grant: TokenGrant<'_>) -> Result<String, ProviderError> {
        let request = token_request(&endpoint(&self.metadata.token_endpoint)?, client, grant)?;
        let request = reqwest::RequestBuilder::from_parts(self.client.clone(), request.try_into()?);
        let IdTokenResponse { id_token } = fetch_json(request).await?;
        Ok(id_token)
    }

    pub(super) fn jwks_url(&self) -> Result<Url, ProviderError> {
        endpoint(&self.metadata.jwks_uri)
    }
}

fn endpoint(address: &str) -> Result<Url, ProviderError> {
    parse_endpoint_url(address).map_err(ProviderError::Endpoint)
}
