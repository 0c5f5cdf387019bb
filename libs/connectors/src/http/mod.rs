//! Systems that speak HTTP: which credential a request gets, and sending it once.

pub(crate) mod body;
pub(crate) mod client;
pub(crate) mod client_set;
mod grpc;
mod oauth;
mod protobuf;
mod request;
pub(crate) mod response;
pub(crate) mod send;
mod tls;

use std::collections::BTreeMap;
use std::sync::Arc;

use http::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use http::{Request, Response, StatusCode};
use hyper::body::{Bytes, Incoming};
use remit_config::system::{HttpSystem, SystemCredentials, parse_base_url};
use remit_contract::language::request::HttpRequest;
use remit_evidence::token::{ACTION_HEADER, CLOSED_HEADER, PERMIT_HEADER};
use remit_identity::channel::HANDSHAKE_PAUSES;
use remit_types::json::Json;
use remit_types::outcome::State;
use remit_types::time::Period;
use secrecy::{ExposeSecret, SecretString};
use tokio::time::timeout;
use url::{Position, Url};

use self::client::{HttpClient, OutgoingBody, root_cause};
use self::client_set::{ClientSet, RotatingClients};
use self::grpc::{Descriptors, UnaryMethod};
use self::oauth::TokenClient;
use self::request::{build, header_map, wire_request};
use self::response::read;
use self::send::{SendError, send_once};
use crate::auth::RequestAuth;
use crate::environment::{ConnectorContext, RotatingSecret, expand, redact};
use crate::reply::{RawReply, SystemAccess};
use crate::reply_reader::ReplyReader;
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

/// A request with everything in it, and the secrets to strike from its reply.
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
    ) -> Result<Arc<Self>, String> {
        let environment = context.environment;
        let base = parse_base_url(&expand(&system.address, environment)?)
            .map_err(|problem| format!("its address cannot be used: {problem}"))?;
        let path_secrets = base.path().split('/').filter(|segment| !system.address.contains(segment));
        let path_secrets = Vec::from_iter(path_secrets.map(SecretString::from));
        let resource = if path_secrets.is_empty() { base.as_str() } else { &base[..Position::BeforePath] };
        let oauth =
            credentials.oauth.as_ref().map(|client| TokenClient::new(client, resource, environment)).transpose()?;
        let named = credentials
            .named
            .iter()
            .map(|(name, secret)| Ok((name.clone(), RotatingSecret::new(secret, environment)?)));
        Ok(Arc::new(Self {
            clients: RotatingClients::new(system, credentials, (&base, oauth.as_ref()), context)?,
            headers: header_map(&system.headers).ok_or("one of its headers cannot be sent")?,
            auth_header: system
                .auth_header
                .as_deref()
                .map(str::parse)
                .transpose()
                .or(Err("its `auth_header` is no name"))?,
            token: credentials.token.as_ref().map(|secret| RotatingSecret::new(secret, environment)).transpose()?,
            named_tokens: named.collect::<Result<_, String>>()?,
            is_guarded: system.guard.is_some(),
            descriptors: system
                .protobuf
                .as_ref()
                .map(|path| Descriptors::read(&expand(path, environment)?))
                .transpose()?,
            path_secrets,
            oauth,
            base,
        }))
    }

    pub(crate) async fn send(
        &self,
        request: &HttpRequest,
        reader: &ReplyReader<'_>,
        auth: Option<&dyn RequestAuth>,
        limits: TimeLimits,
    ) -> RawReply {
        let PreparedRequest { clients: link, request, secrets, rpc } =
            match self.prepare(request, reader.access, auth, limits).await {
                Ok(ready) => ready,
                Err(remark) => return RawReply::new(State::FailedBeforeEffect, remark),
            };
        if auth.is_some_and(|auth| !auth.is_in_time()) {
            return RawReply::too_late();
        }
        let response = match self.deliver(&link, request, limits).await {
            Ok(response) => response,
            Err(failure) if failure.may_have_been_sent() => return RawReply::new(State::Unknown, failure.remark()),
            Err(failure) => return RawReply::new(State::FailedBeforeEffect, failure.remark()),
        };
        if self.alert_if_refused(&response) {
            link.tokens.clear();
        }
        let guard_header =
            |name| Some(response.headers().get(name).filter(|_| self.is_guarded)?.to_str().ok()?.to_owned());
        let closed_key = guard_header(CLOSED_HEADER);
        let action = guard_header(ACTION_HEADER);
        let reply = match rpc {
            Some(rpc) => rpc.read(response, reader).await,
            None => read(response, reader).await,
        };
        let is_error = !matches!(reply.state, State::Committed | State::Accepted);
        let reply = reply.redacted(|body| self.without_secrets(redact(body, secrets.iter()), is_error));
        RawReply { closed_key, action, ..reply }
    }

    /// Whether the system has turned its credential down.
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
    pub(crate) async fn probe(&self, time_limit: Period) -> Result<(), String> {
        let request =
            Request::head(self.base.as_str()).body(OutgoingBody::default()).map_err(|error| error.to_string())?;
        match timeout(time_limit.duration(), self.clients.current()?.system.send(request)).await {
            Ok(answer) => answer.map(drop).map_err(|error| root_cause(&error).to_string()),
            Err(_) => Err(SendError::TimedOut(time_limit).remark()),
        }
    }

    /// The start of a `POST` to the base address itself, and the client to send it with.
    pub(crate) fn post(&self) -> Result<(HttpClient, http::request::Builder), String> {
        let token = self.token.as_ref().map(RotatingSecret::current).transpose().map_err(unreadable)?;
        let mut request = Request::post(self.base.as_str());
        if let Some(headers) = request.headers_mut() {
            headers.extend(self.headers.clone());
            headers.extend(self.token_header(token.as_ref())?);
        }
        Ok((self.clients.current().map_err(unreadable)?.system.clone(), request))
    }

    /// An error often echoes the path. In a record, the same text may be an account's id, which rules compare.
    pub(crate) fn without_secrets(&self, body: Json, is_error: bool) -> Json {
        let tokens =
            Vec::from_iter(self.token.iter().chain(self.named_tokens.values()).flat_map(RotatingSecret::recent));
        redact(body, self.path_secrets.iter().filter(|_| is_error).chain(&tokens))
    }

    /// Only a connection that was never made is tried again.
    async fn deliver(
        &self,
        clients: &ClientSet,
        request: Request<Bytes>,
        limits: TimeLimits,
    ) -> Result<Response<Incoming>, SendError> {
        for pause in HANDSHAKE_PAUSES.into_iter().filter(|_| self.is_guarded) {
            match send_once(&clients.system, request.clone(), limits).await {
                Err(SendError::Unreachable) => tokio::time::sleep(pause).await,
                ended => return ended,
            }
        }
        send_once(&clients.system, request, limits).await
    }

    async fn prepare(
        &self,
        wanted: &HttpRequest,
        access: SystemAccess<'_>,
        auth: Option<&dyn RequestAuth>,
        limits: TimeLimits,
    ) -> Result<PreparedRequest, String> {
        let clients = self.clients.current().map_err(unreadable)?;
        let rpc = self
            .descriptors
            .as_ref()
            .map(|descriptors| descriptors.method(&wanted.path).ok_or("it has no such unary method"))
            .transpose()?;
        let mut request = build(&self.base, &self.headers, wanted, access, rpc.as_ref())?;
        let token = self.token_for(&clients, auth, limits).await?;
        let permit = match auth.filter(|_| self.is_guarded && access != SystemAccess::Lookup) {
            Some(auth) => Some(auth.permit(&wire_request(&request)).ok_or("its permit could not be signed")?),
            None => None,
        };
        request.headers_mut().extend(self.token_header(token.as_ref())?);
        if let Some(permit) = &permit {
            request.headers_mut().insert(PERMIT_HEADER, sensitive_header(permit)?);
        }
        Ok(PreparedRequest {
            clients,
            request,
            secrets: token.into_iter().chain(permit.map(Into::into)).collect(),
            rpc,
        })
    }

    /// A grant that names a credential never gets another in its place.
    async fn token_for(
        &self,
        clients: &ClientSet,
        auth: Option<&dyn RequestAuth>,
        limits: TimeLimits,
    ) -> Result<Option<SecretString>, String> {
        let rights = auth.map(RequestAuth::rights);
        let secret = match (&self.oauth, rights.and_then(|rights| rights.credential.as_ref())) {
            (Some(oauth), _) => {
                let token = oauth.token(clients, auth.ok_or("no grant gives a scope for it")?, limits).await;
                return token.map(Some).inspect_err(|problem| tracing::warn!(problem, "cannot get an OAuth token"));
            }
            (None, Some(name)) => Some(self.named_tokens.get(name).ok_or("its credential is no longer in the bundle")?),
            _ if rights.is_some_and(|rights| !rights.scopes.is_empty()) => {
                return Err("it no longer uses OAuth".to_owned());
            }
            (None, None) => self.token.as_ref(),
        };
        secret.map(RotatingSecret::current).transpose().map_err(unreadable)
    }

    fn token_header(&self, token: Option<&SecretString>) -> Result<HeaderMap, String> {
        let (name, scheme) = self.auth_header.clone().map_or((AUTHORIZATION, "Bearer "), |name| (name, ""));
        token
            .map(|token| Ok((name, sensitive_header(&[scheme, token.expose_secret()].concat())?)))
            .into_iter()
            .collect()
    }
}

/// The cause names a file, so it goes only to the log.
fn unreadable(problem: String) -> String {
    tracing::warn!(problem, "cannot read a credential");
    "its credential cannot be read".to_owned()
}

fn sensitive_header(text: &str) -> Result<HeaderValue, String> {
    let mut value = HeaderValue::from_str(text).map_err(|_| "its token cannot be sent in a header")?;
    value.set_sensitive(true);
    Ok(value)
}
