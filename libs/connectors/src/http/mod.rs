//! Systems that speak HTTP: which credential a request gets, and sending it once.

pub(crate) mod body;
pub(crate) mod client;
pub(crate) mod client_set;
pub(crate) mod error;
mod grpc;
mod oauth;
mod protobuf;
mod request;
pub(crate) mod response;
pub(crate) mod retry_after;
pub(crate) mod send;
mod tls;
mod token_cache;

use std::collections::BTreeMap;
use std::sync::Arc;

use http::header::{AUTHORIZATION, HeaderMap, HeaderName};
use http::{Request, Response, StatusCode};
use hyper::body::{Bytes, Incoming};
use remit_config::system::{HttpSystem, SystemCredentials};
use remit_contract::language::request::HttpRequest;
use remit_evidence::token::{ACTION_HEADER, CLOSED_HEADER, PERMIT_HEADER};
use remit_identity::channel::HANDSHAKE_PAUSES;
use remit_types::endpoint_url::parse_base_url;
use remit_types::json::Json;
use remit_types::outcome::State;
use remit_types::time::Period;
use secrecy::{ExposeSecret, SecretString};
use tokio::time::timeout;
use url::{Position, Url};

use self::client::{HttpClient, OutgoingBody};
use self::client_set::{ClientSet, RotatingClients};
use self::error::{PrepareError, RequestError};
use self::grpc::{Descriptors, UnaryMethod};
use self::oauth::TokenClient;
use self::request::{build, header_map, sensitive_header, wire_request};
use self::send::{SendError, send_once};
use crate::access::SystemAccess;
use crate::auth::RequestAuth;
use crate::environment::{ConnectorContext, expand};
use crate::reply::RawReply;
use crate::reply_reader::ReplyReader;
use crate::secret::{RotatingSecret, redact};
use crate::setup_error::SettingError;
use crate::time_limits::TimeLimits;

/// One HTTP or gRPC system, under one set of credentials.
#[derive(Debug)]
pub(crate) struct HttpSystemClient {
    clients: RotatingClients,
    base: Url,
    /// For every request.
    headers: HeaderMap,
    auth_header: Option<HeaderName>,
    token: Option<RotatingSecret>,
    named_tokens: BTreeMap<String, RotatingSecret>,
    oauth: Option<TokenClient>,
    is_guarded: bool,
    descriptors: Option<Descriptors>,
    /// The parts of the base path that came from the environment. Some systems take their key there.
    path_secrets: Vec<SecretString>,
}

/// A request with everything in it, and the secrets to redact from its reply.
struct PreparedRequest {
    clients: Arc<ClientSet>,
    request: Request<Bytes>,
    secrets: Vec<SecretString>,
    rpc: Option<UnaryMethod>,
}

impl HttpSystemClient {
    pub(crate) fn new(
        system: &HttpSystem,
        credentials: &SystemCredentials,
        context: ConnectorContext<'_>,
    ) -> Result<Arc<Self>, SettingError> {
        let environment = context.environment;
        let base = parse_base_url(&expand(&system.address, environment)?).map_err(SettingError::Address)?;
        let path_secrets: Vec<_> = base
            .path()
            .split('/')
            .filter(|segment| !system.address.contains(segment))
            .map(SecretString::from)
            .collect();

        // The resource is sent to the OAuth server, which must not learn a key that is in the path.
        let resource = if path_secrets.is_empty() { base.as_str() } else { &base[..Position::BeforePath] };
        let oauth =
            credentials.oauth.as_ref().map(|client| TokenClient::new(client, resource, environment)).transpose()?;
        let token_url = oauth.as_ref().map(|oauth| &oauth.url);
        let clients = RotatingClients::new(system, credentials, &base, token_url, context)?;

        let headers = header_map(&system.headers).ok_or(SettingError::Header)?;
        let auth_header =
            system.auth_header.as_deref().map(str::parse).transpose().map_err(|_| SettingError::AuthHeader)?;
        let token = credentials.token.as_ref().map(|secret| RotatingSecret::new(secret, environment)).transpose()?;
        let mut named_tokens = BTreeMap::new();
        for (name, secret) in &credentials.named {
            named_tokens.insert(name.clone(), RotatingSecret::new(secret, environment)?);
        }

        let descriptors = match &system.protobuf {
            Some(path) => Some(Descriptors::read(&expand(path, environment)?)?),
            None => None,
        };
        let is_guarded = system.guard.is_some();
        Ok(Arc::new(Self {
            clients,
            base,
            headers,
            auth_header,
            token,
            named_tokens,
            oauth,
            is_guarded,
            descriptors,
            path_secrets,
        }))
    }

    /// Sends `request` at most once, and reads the reply, with every credential redacted from it.
    pub(crate) async fn send(
        &self,
        request: &HttpRequest,
        reader: &ReplyReader<'_>,
        auth: Option<&dyn RequestAuth>,
        limits: TimeLimits,
    ) -> RawReply {
        let PreparedRequest { clients, request, secrets, rpc } =
            match self.prepare(request, reader.access, auth, limits).await {
                Ok(prepared) => prepared,
                Err(error) => return RawReply::new(State::FailedBeforeEffect, error.to_string()),
            };
        // Fetching an OAuth token may have used up the time in which the action could be sent.
        if auth.is_some_and(|auth| !auth.is_in_time()) {
            return RawReply::too_late();
        }

        let response = match self.deliver(&clients, request, limits).await {
            Ok(response) => response,
            Err(error) => return RawReply::new(error.state(), error.to_string()),
        };
        if self.alert_if_refused(&response) {
            clients.tokens.clear();
        }

        let closed_key = self.guard_header(&response, CLOSED_HEADER);
        let action = self.guard_header(&response, ACTION_HEADER);
        let reply = match rpc {
            Some(rpc) => rpc.read(response, reader).await,
            None => response::read(response, reader).await,
        };
        let is_error = !matches!(reply.state, State::Committed | State::Accepted);
        let reply = reply.redacted(|body| self.without_secrets(redact(body, secrets.iter()), is_error));
        RawReply { closed_key, action, ..reply }
    }

    /// Raises an alert if the system has refused its credential, and returns whether it has.
    pub(crate) fn alert_if_refused(&self, response: &Response<Incoming>) -> bool {
        let is_refused = response.status() == StatusCode::UNAUTHORIZED || grpc::is_unauthenticated(response);
        if is_refused {
            tracing::error!(
                alert = "credential_refused",
                host = self.base.host_str(),
                "a system refused its credential"
            );
        }
        is_refused
    }

    /// Sends `HEAD` to the base address, with no token. Any answer shows that it is there, and is who it should be.
    pub(crate) async fn probe(&self, time_limit: Period) -> Result<(), RequestError> {
        let request = Request::head(self.base.as_str()).body(OutgoingBody::default())?;
        let response = self.clients.current()?.system.send(request);
        let response = timeout(time_limit.duration(), response).await.map_err(|_| SendError::TimedOut(time_limit))?;
        response.map(drop).map_err(RequestError::Connection)
    }

    /// The start of a `POST` to the base address itself, and the client to send it with.
    pub(crate) fn post(&self) -> Result<(HttpClient, http::request::Builder), PrepareError> {
        let token = self.token.as_ref().map(current_token).transpose()?;
        let mut request = Request::post(self.base.as_str());
        if let Some(headers) = request.headers_mut() {
            headers.extend(self.headers.clone());
            self.add_token(headers, token.as_ref())?;
        }
        let clients = self.clients.current().map_err(PrepareError::unreadable_credential)?;
        Ok((clients.system.clone(), request))
    }

    /// Redacts the system's tokens from `body`, and from an error also the secret parts of its path.
    pub(crate) fn without_secrets(&self, mut body: Json, is_error: bool) -> Json {
        // An error often echoes the path. In a record, the same text may be an account's id, which rules compare.
        if is_error {
            body = redact(body, self.path_secrets.iter());
        }
        for token in self.token.iter().chain(self.named_tokens.values()) {
            body = redact(body, token.recent().iter());
        }
        body
    }

    async fn prepare(
        &self,
        wanted: &HttpRequest,
        access: SystemAccess<'_>,
        auth: Option<&dyn RequestAuth>,
        limits: TimeLimits,
    ) -> Result<PreparedRequest, PrepareError> {
        let clients = self.clients.current().map_err(PrepareError::unreadable_credential)?;
        let rpc = match &self.descriptors {
            Some(descriptors) => Some(descriptors.method(&wanted.path).ok_or(PrepareError::NoSuchMethod)?),
            None => None,
        };
        let mut request = build(&self.base, &self.headers, wanted, access, rpc.as_ref())?;
        let token = self.token_for(&clients, auth, limits).await?;
        // The permit is signed before the token is added, so it covers neither the token nor itself.
        let permit = self.permit_for(&request, access, auth)?;

        self.add_token(request.headers_mut(), token.as_ref())?;
        if let Some(permit) = &permit {
            request.headers_mut().insert(PERMIT_HEADER, sensitive_header(permit.expose_secret())?);
        }
        let secrets = token.into_iter().chain(permit).collect();
        Ok(PreparedRequest { clients, request, secrets, rpc })
    }

    /// The token that the grant gives. The system's default token may allow more, so a grant that asks for a named
    /// credential or for scopes never gets the default in their place.
    async fn token_for(
        &self,
        clients: &ClientSet,
        auth: Option<&dyn RequestAuth>,
        limits: TimeLimits,
    ) -> Result<Option<SecretString>, PrepareError> {
        if let Some(oauth) = &self.oauth {
            let auth = auth.ok_or(PrepareError::NoGrant)?;
            let token = oauth.token(clients, auth, limits).await;
            let token =
                token.inspect_err(|problem| tracing::warn!(problem = problem.to_string(), "cannot get an OAuth token"));
            return token.map(Some).map_err(PrepareError::OAuth);
        }
        if let Some(rights) = auth.map(RequestAuth::rights) {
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

    /// The permit for a tool's call of a guarded system.
    fn permit_for(
        &self,
        request: &Request<Bytes>,
        access: SystemAccess<'_>,
        auth: Option<&dyn RequestAuth>,
    ) -> Result<Option<SecretString>, PrepareError> {
        // Only a guard reads a permit. It admits lookups and reconcile queries by the caller's certificate alone.
        if !self.is_guarded || access == SystemAccess::Lookup {
            return Ok(None);
        }
        let Some(auth) = auth else { return Ok(None) };
        let permit = auth.permit(&wire_request(request)).ok_or(PrepareError::Permit)?;
        Ok(Some(permit.into()))
    }

    /// Sets the system's `auth_header` to the bare token, or else `Authorization` to a bearer token.
    fn add_token(&self, headers: &mut HeaderMap, token: Option<&SecretString>) -> Result<(), PrepareError> {
        let Some(token) = token.map(ExposeSecret::expose_secret) else { return Ok(()) };
        match &self.auth_header {
            Some(name) => headers.insert(name, sensitive_header(token)?),
            None => headers.insert(AUTHORIZATION, sensitive_header(&format!("Bearer {token}"))?),
        };
        Ok(())
    }

    /// Sends `request`. Only a connection that was never made is tried again.
    async fn deliver(
        &self,
        clients: &ClientSet,
        request: Request<Bytes>,
        limits: TimeLimits,
    ) -> Result<Response<Incoming>, SendError> {
        // A handshake with a guard fails while either side is taking up a new SVID.
        if self.is_guarded {
            for pause in HANDSHAKE_PAUSES {
                match send_once(&clients.system, request.clone(), limits).await {
                    Err(SendError::Unreachable) => tokio::time::sleep(pause).await,
                    result => return result,
                }
            }
        }
        send_once(&clients.system, request, limits).await
    }

    /// One of the headers in which a guard reports what its journal holds.
    fn guard_header(&self, response: &Response<Incoming>, name: &str) -> Option<String> {
        // These headers can settle an action, and a system with no guard has no journal to back them.
        if !self.is_guarded {
            return None;
        }
        Some(response.headers().get(name)?.to_str().ok()?.to_owned())
    }
}

fn current_token(secret: &RotatingSecret) -> Result<SecretString, PrepareError> {
    secret.current().map_err(PrepareError::unreadable_credential)
}
