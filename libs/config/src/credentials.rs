//! How Remit proves to a system who is calling.

use std::collections::{BTreeMap, BTreeSet};

use crate::network::{Authorities, Proxy};
use crate::secret::{Basic, Secret};
use crate::signing::{AddedValue, JwsKey, Signing};

/// A system's credentials for calls, or those for lookups.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SystemCredentials {
    /// The token that is sent unless a grant chooses another.
    pub token: Option<Secret>,
    /// Tokens that a grant may choose in its place.
    pub named: BTreeMap<String, Secret>,
    /// Set if tokens are fetched from an OAuth server.
    pub oauth: Option<Box<OauthClient>>,
    /// A user and a password, which go with every request.
    pub basic: Option<Basic>,
    /// How every request is signed.
    pub signing: Option<Box<Signing>>,
    /// The client certificate, for mutual TLS.
    pub identity: Option<ClientIdentity>,
}

/// Which certificate is shown to a system.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClientIdentity {
    /// The path of a certificate and its key.
    File(String),
    /// The calling service's own.
    Svid,
}

/// Remit's registration at the OAuth server that issues a system's tokens.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OauthClient {
    /// The server's token endpoint.
    pub token_url: String,
    /// Who may vouch for that server.
    pub authorities: Authorities,
    /// The proxy that it is reached through.
    pub proxy: Option<Proxy>,
    /// The client id.
    pub id: String,
    /// How the client proves that it is that one.
    pub proof: ClientProof,
    /// The `resource` that tokens are asked for.
    pub resource: OauthResource,
    /// The `audience` that tokens are asked for.
    pub audience: Option<String>,
    /// The scopes of the requests that no grant stands behind: lookups, or listing an MCP server's tools.
    pub own_scopes: BTreeSet<String>,
    /// Whether its tokens speak for the principal and the workload, or for the client alone.
    pub uses_token_exchange: bool,
}

/// How a client authenticates to an OAuth server.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum ClientProof {
    /// By its client certificate alone (RFC 8705).
    #[default]
    Certificate,
    /// By a secret in the `Authorization` header.
    SecretBasic(Secret),
    /// By a secret in the form.
    SecretPost(Secret),
    /// By a JWT that it signs for each request (RFC 7523).
    PrivateKeyJwt {
        /// What it signs with.
        key: JwsKey,
        /// The JWT's `aud`, if that is not the token endpoint.
        audience: Option<String>,
    },
}

/// The resource indicator (RFC 8707) in a request for a token.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum OauthResource {
    /// The system's address.
    #[default]
    Address,
    /// This URI.
    Named(String),
    /// None is sent.
    Omitted,
}

impl SystemCredentials {
    /// Whether a request gets a token, from a secret or from an OAuth server.
    pub fn has_token(&self) -> bool {
        self.token.is_some() || !self.named.is_empty() || self.oauth.is_some()
    }

    /// Whether whoever can read these secrets has one of the credentials of `other` too.
    pub fn shares_a_credential_with(&self, other: &Self) -> bool {
        let sent =
            if let Some(Signing::Hmac(hmac)) = self.signing.as_deref() { hmac.secrets_sent() } else { Vec::new() };
        let mut held = self.secrets_by_credential().concat();
        held.extend(&sent);
        other.secrets_by_credential().iter().any(|needed| needed.iter().all(|secret| held.contains(secret)))
    }

    /// The secrets that it takes to use them, and those that a signature adds to a request.
    pub fn secrets(&self) -> Vec<&Secret> {
        let mut secrets = self.secrets_by_credential().concat();
        if let Some(Signing::Hmac(hmac)) = self.signing.as_deref() {
            let added = hmac.headers.iter().chain(&hmac.query).map(|(_, value)| value);
            secrets.extend(
                added.filter_map(|value| if let AddedValue::Secret(secret) = value { Some(secret) } else { None }),
            );
        }
        secrets
    }

    /// For each credential, the secrets that it takes to use it. Two may have a part in common, such as a user's name.
    fn secrets_by_credential(&self) -> Vec<Vec<&Secret>> {
        let mut all = Vec::from_iter(self.token.iter().chain(self.named.values()).map(|token| vec![token]));
        if let Some(basic) = &self.basic {
            all.push(basic.user.as_secret().into_iter().chain(&basic.password).collect());
        }
        match self.oauth.as_ref().map(|oauth| &oauth.proof) {
            Some(ClientProof::SecretBasic(secret) | ClientProof::SecretPost(secret)) => all.push(vec![secret]),
            Some(ClientProof::PrivateKeyJwt { key, .. }) => all.push(vec![&key.secret]),
            Some(ClientProof::Certificate) | None => {}
        }
        all.extend(self.signing.iter().map(|signing| vec![signing.key()]));
        all.retain(|secrets| !secrets.is_empty());
        all
    }
}
