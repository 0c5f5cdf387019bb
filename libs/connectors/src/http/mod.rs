//! Systems that speak HTTP: putting a request together, and sending it once.

mod basic;
pub(crate) mod body;
pub(crate) mod client;
mod client_auth;
pub(crate) mod client_set;
pub(crate) mod credentials;
pub(crate) mod error;
mod grpc;
mod oauth;
mod private_key;
mod protobuf;
mod proxy;
mod request;
pub(crate) mod response;
pub(crate) mod retry_after;
pub(crate) mod send;
mod signing;
mod tls;
mod token_cache;
mod trust;

use std::sync::Arc;

use http::header::HeaderMap;
use http::{Request, Response, StatusCode};
use hyper::body::{Bytes, Incoming};
use remit_config::system::HttpSystem;
use remit_contract::language::request::HttpRequest;
use remit_evidence::token::{ACTION_HEADER, CLOSED_HEADER, PERMIT_HEADER};
use remit_identity::channel::HANDSHAKE_PAUSES;
use remit_types::endpoint_url::PlainHttp;
use remit_types::outcome::State;
use remit_types::time::Period;
use secrecy::{ExposeSecret, SecretString};
use tokio::time::timeout;
use url::{Position, Url};

use self::client::OutgoingBody;
use self::client_set::{ClientSet, RotatingClients};
use self::credentials::{Credentials, Requester};
use self::error::{PrepareError, RequestError};
use self::grpc::{Descriptors, UnaryMethod};
use self::request::{build, header_map, sensitive_header, wire_request};
use self::send::{SendError, send_once};
use crate::access::SystemAccess;
use crate::address_secrets::AddressSecrets;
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
    credentials: Credentials,
    credential_use: CredentialUse,
    is_guarded: bool,
    descriptors: Option<Descriptors>,
    address_secrets: AddressSecrets,
    /// A client for calls never sends these. It knows them only to strike them from what an agent reads.
    lookup_secrets: Vec<RotatingSecret>,
}

/// Which of a system's credentials to use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CredentialUse {
    Lookups,
    Calls,
}

/// The token for one MCP exchange, which may take several requests, and the clients that it goes with.
#[derive(Debug)]
pub(crate) struct ExchangeToken {
    clients: Arc<ClientSet>,
    token: Option<SecretString>,
}

/// A request with everything in it, and the secrets to redact from its reply.
struct PreparedRequest {
    clients: Arc<ClientSet>,
    request: Request<Bytes>,
    secrets: Vec<SecretString>,
    rpc: Option<UnaryMethod>,
}

impl HttpSystemClient {
    /// For lookups it reads only their own secrets, so a lookup can never be sent with one that writes.
    pub(crate) fn new(
        system: &HttpSystem,
        credential_use: CredentialUse,
        context: ConnectorContext<'_>,
    ) -> Result<Arc<Self>, SettingError> {
        let environment = context.environment;
        let plain_http = PlainHttp::of_system(system.allows_plain_http, system.proxy.is_some());
        let base = plain_http.parse_base_url(&expand(&system.address, environment)?).map_err(SettingError::Address)?;
        let address_secrets = AddressSecrets::of(&system.address, &base, environment);

        // The resource is sent to the OAuth server, which must not learn a key that is in the path.
        let resource = if address_secrets.is_empty() { base.as_str() } else { &base[..Position::BeforePath] };
        let settings = match credential_use {
            CredentialUse::Calls => &system.for_calls,
            CredentialUse::Lookups => &system.for_lookups,
        };
        let credentials = Credentials::new(system, settings, resource, environment)?;
        let clients = RotatingClients::new(system, settings, &base, credentials.token_url(), context)?;
        let headers = header_map(&system.headers).ok_or(SettingError::Header)?;

        let descriptors = match &system.protobuf {
            Some(path) => Some(Descriptors::read(&expand(path, environment)?)?),
            None => None,
        };
        let is_guarded = system.guard.is_some();
        // A command that makes no lookup, such as an import, need not have been given them.
        let for_lookups =
            if credential_use == CredentialUse::Calls { system.for_lookups.secrets() } else { Vec::new() };
        let lookup_secrets =
            for_lookups.into_iter().flat_map(|secret| RotatingSecret::new(secret, environment)).collect();
        Ok(Arc::new(Self {
            clients,
            base,
            headers,
            credentials,
            credential_use,
            is_guarded,
            descriptors,
            address_secrets,
            lookup_secrets,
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
                Err(error) => {
                    return RawReply {
                        is_lasting: error.is_lasting(),
                        ..RawReply::new(State::FailedBeforeEffect, error.to_string())
                    };
                }
            };
        // Fetching an OAuth token may have used up the time in which the action could be sent.
        if auth.is_some_and(|auth| !auth.is_in_time()) {
            return RawReply::too_late();
        }

        let response = match self.deliver(&clients, request, limits).await {
            Ok(response) => response,
            Err(error) => return RawReply::new(error.state(), error.to_string()),
        };
        self.note_if_refused(&clients, &response);

        let closed_key = self.guard_header(&response, CLOSED_HEADER);
        let action = self.guard_header(&response, ACTION_HEADER);
        let reply = match rpc {
            Some(rpc) => rpc.read(response, reader).await,
            None => response::read(response, reader).await,
        };
        RawReply { closed_key, action, ..self.without_secrets(reply, &secrets) }
    }

    /// Raises an alert if the system has refused its credential, and forgets its OAuth tokens.
    fn note_if_refused(&self, clients: &ClientSet, response: &Response<Incoming>) {
        if response.status() == StatusCode::UNAUTHORIZED || grpc::is_unauthenticated(response) {
            clients.tokens.clear();
            tracing::error!(
                alert = "credential_refused",
                host = self.base.host_str(),
                "a system refused its credential"
            );
        }
    }

    /// Sends `HEAD` to the base address, with no token. Any answer shows that it is there, and is who it should be.
    pub(crate) async fn probe(&self, time_limit: Period) -> Result<(), RequestError> {
        let request = Request::head(self.base.as_str()).body(OutgoingBody::default())?;
        let response = self.clients.current()?.system.send(request);
        let response = timeout(time_limit.duration(), response).await.map_err(|_| SendError::TimedOut(time_limit))?;
        response.map(drop).map_err(RequestError::Connection)
    }

    /// Whom a request with this `auth` is sent for.
    pub(crate) fn requester<'a>(&self, auth: Option<&'a dyn RequestAuth>) -> Requester<'a> {
        match (self.credential_use, auth) {
            (CredentialUse::Lookups, _) => Requester::Remit,
            (CredentialUse::Calls, Some(auth)) => Requester::Action(auth),
            (CredentialUse::Calls, None) => Requester::ActionWithoutGrant,
        }
    }

    pub(crate) async fn exchange_token(
        &self,
        requester: Requester<'_>,
        limits: TimeLimits,
    ) -> Result<ExchangeToken, PrepareError> {
        let clients = self.clients.current().map_err(PrepareError::unreadable_credential)?;
        let token = self.credentials.token_for(requester, &clients, limits).await?;
        Ok(ExchangeToken { clients, token })
    }

    /// The start of a request to the base address itself.
    pub(crate) fn request_to_base(&self, method: http::Method) -> http::request::Builder {
        let mut request = Request::builder().method(method).uri(self.base.as_str());
        if let Some(headers) = request.headers_mut() {
            headers.extend(self.headers.clone());
        }
        request
    }

    /// Puts the credentials on a finished request, and gives those that must be redacted from its reply.
    pub(crate) fn authenticate(
        &self,
        request: &mut Request<Bytes>,
        token: &ExchangeToken,
    ) -> Result<Vec<SecretString>, PrepareError> {
        self.credentials.apply(request, token.token.as_ref())
    }

    /// Sends a request that has been through [`Self::authenticate`], at most once.
    pub(crate) async fn send_authenticated(
        &self,
        request: Request<Bytes>,
        token: &ExchangeToken,
        limits: TimeLimits,
    ) -> Result<Response<Incoming>, SendError> {
        let response = send_once(&token.clients.system, request, limits).await?;
        self.note_if_refused(&token.clients, &response);
        Ok(response)
    }

    /// Redacts the system's secrets and `sent` from `reply`.
    pub(crate) fn without_secrets(&self, reply: RawReply, sent: &[SecretString]) -> RawReply {
        let mut own = self.credentials.recent_secrets();
        own.extend(self.lookup_secrets.iter().flat_map(RotatingSecret::recent_after_reading));
        let reply = reply.redacted(|json| redact(json, own.iter().chain(sent)));
        // No agent reads a lookup's record, and a rule that compares a link in it must see the true one.
        if self.credential_use == CredentialUse::Lookups || self.address_secrets.is_empty() {
            return reply;
        }
        let reply = reply.redacted(|json| self.address_secrets.strike_from_links(json));
        let headers = self.address_secrets.strike_from(reply.headers);
        RawReply { headers, address_secrets: self.address_secrets.clone(), ..reply }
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
        let token = self.credentials.token_for(self.requester(auth), &clients, limits).await?;
        // The permit is signed before the token is added, so it covers neither the token nor itself.
        let permit = self.permit_for(&request, access, auth)?;

        if let Some(permit) = &permit {
            request.headers_mut().insert(PERMIT_HEADER, sensitive_header(permit.expose_secret())?);
        }
        let mut secrets = self.credentials.apply(&mut request, token.as_ref())?;
        secrets.extend(permit);
        Ok(PreparedRequest { clients, request, secrets, rpc })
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
