//! Which of a system's credentials a request gets, putting them on it, and striking them from its reply.

use std::collections::BTreeMap;

use http::Request;
use http::header::{AUTHORIZATION, HeaderName};
use hyper::body::Bytes;
use remit_config::credentials::SystemCredentials;
use remit_config::system::HttpSystem;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::basic::BasicLogin;
use super::client_set::ClientSet;
use super::error::PrepareError;
use super::oauth::TokenClient;
use super::request::sensitive_header;
use super::signing::RequestSigner;
use crate::auth::RequestAuth;
use crate::environment::Environment;
use crate::secret::RotatingSecret;
use crate::setup_error::SettingError;
use crate::time_limits::TimeLimits;

/// A system's credentials for calls, or those for lookups. No value of this type holds both.
#[derive(Debug)]
pub(super) struct Credentials {
    auth_header: Option<HeaderName>,
    token: Option<RotatingSecret>,
    named_tokens: BTreeMap<String, RotatingSecret>,
    oauth: Option<TokenClient>,
    basic: Option<BasicLogin>,
    signer: Option<RequestSigner>,
}

/// Whom a request is sent for, which decides its token.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Requester<'a> {
    /// An action, under its grant: its call, or a reconcile query.
    Action(&'a dyn RequestAuth),
    /// An action that has no grant for this system.
    ActionWithoutGrant,
    /// Remit itself: a lookup, or an MCP server's handshake and list of tools.
    Remit,
}

impl Credentials {
    /// `resource` is the address that OAuth tokens are asked for, unless the bundle says otherwise.
    pub(super) fn new(
        system: &HttpSystem,
        credentials: &SystemCredentials,
        resource: &str,
        environment: Environment<'_>,
    ) -> Result<Self, SettingError> {
        let mut named_tokens = BTreeMap::new();
        for (name, secret) in &credentials.named {
            named_tokens.insert(name.clone(), RotatingSecret::new(secret, environment)?);
        }
        let oauth = credentials.oauth.as_ref();
        let oauth = oauth.map(|client| TokenClient::new(client, resource, system.allows_plain_http, environment));
        let auth_header = system.auth_header.as_deref().map(str::parse);
        Ok(Self {
            auth_header: auth_header.transpose().map_err(|_| SettingError::AuthHeader)?,
            token: RotatingSecret::optional(credentials.token.as_ref(), environment)?,
            named_tokens,
            oauth: oauth.transpose()?,
            basic: credentials.basic.as_ref().map(|basic| BasicLogin::new(basic, environment)).transpose()?,
            signer: credentials.signing.as_ref().map(|signing| RequestSigner::new(signing, environment)).transpose()?,
        })
    }

    pub(super) fn token_url(&self) -> Option<&Url> {
        self.oauth.as_ref().map(|oauth| &oauth.url)
    }

    /// The token that the grant gives. The system's default token may allow more, so a grant that asks for a named
    /// credential or for scopes never gets the default in their place.
    pub(super) async fn token_for(
        &self,
        requester: Requester<'_>,
        clients: &ClientSet,
        limits: TimeLimits,
    ) -> Result<Option<SecretString>, PrepareError> {
        if let Some(oauth) = &self.oauth {
            let token = match requester {
                Requester::Action(auth) => oauth.token_for_grant(clients, auth, limits).await,
                Requester::ActionWithoutGrant => return Err(PrepareError::NoGrant),
                Requester::Remit => oauth.own_token(clients, limits).await,
            };
            let token =
                token.inspect_err(|problem| tracing::warn!(problem = problem.to_string(), "cannot get an OAuth token"));
            return token.map(Some).map_err(PrepareError::OAuth);
        }
        if let Requester::Action(auth) = requester {
            let rights = auth.rights();
            if let Some(name) = &rights.credential {
                let named = self.named_tokens.get(name).ok_or(PrepareError::CredentialRemoved)?;
                return current_token(named).map(Some);
            }
            if !rights.scopes.is_empty() {
                return Err(PrepareError::OAuthRemoved);
            }
        }
        self.token.as_ref().map(current_token).transpose()
    }

    /// Adds `token`, the login and then the signature, after which the request must not change. Gives what it has put
    /// on this request alone, to be redacted from the reply.
    pub(super) fn apply(
        &self,
        request: &mut Request<Bytes>,
        token: Option<&SecretString>,
    ) -> Result<Vec<SecretString>, PrepareError> {
        let mut sent = Vec::from_iter(token.cloned());
        if let Some(token) = token.map(ExposeSecret::expose_secret) {
            match &self.auth_header {
                Some(name) => request.headers_mut().insert(name, sensitive_header(token)?),
                None => request.headers_mut().insert(AUTHORIZATION, sensitive_header(&format!("Bearer {token}"))?),
            };
        }
        if let Some(basic) = &self.basic {
            let login = basic.current().map_err(PrepareError::unreadable_credential)?;
            request.headers_mut().insert(AUTHORIZATION, sensitive_header(&format!("Basic {}", login.expose_secret()))?);
            sent.push(login);
        }
        if let Some(signer) = &self.signer {
            sent.extend(signer.sign(request)?);
        }
        Ok(sent)
    }

    /// What must be redacted from any reply.
    pub(super) fn recent_secrets(&self) -> Vec<SecretString> {
        let tokens = self.token.iter().chain(self.named_tokens.values());
        let mut secrets = Vec::from_iter(tokens.flat_map(RotatingSecret::recent));
        secrets.extend(self.oauth.iter().flat_map(TokenClient::recent_secrets));
        secrets.extend(self.basic.iter().flat_map(BasicLogin::recent_secrets));
        secrets.extend(self.signer.iter().flat_map(RequestSigner::recent_secrets));
        secrets
    }
}

fn current_token(secret: &RotatingSecret) -> Result<SecretString, PrepareError> {
    secret.current().map_err(PrepareError::unreadable_credential)
}
