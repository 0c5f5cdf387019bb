//! Systems that speak HTTP: which credential a request gets, and sending it once.

mod body;
mod client;
mod departure;
mod grpc;
mod link;
mod oauth;
mod protobuf;
mod reply;
mod request;
mod tls;

use std::collections::BTreeMap;
use std::sync::Arc;

use http::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use http::{Request, Response, StatusCode};
use hyper::body::{Bytes, Incoming};
use remit_contract::{Credentials, HttpRequest, HttpSystem, Json, Period, State, parse_base_url};
use remit_evidence::token::{ACTION_HEADER, CLOSED_HEADER, PERMIT_HEADER};
use remit_identity::HANDSHAKE_PAUSES;
use secrecy::{ExposeSecret, SecretString};
use tokio::time::timeout;
use url::{Position, Url};

pub(crate) use self::body::BodyReader;
pub(crate) use self::client::Client;
use self::client::{RequestBody, root_cause};
pub(crate) use self::departure::{NoResponse, send_once};
use self::grpc::{Descriptors, Rpc};
pub(crate) use self::link::plain_client;
use self::link::{Link, Links};
use self::oauth::Oauth;
use self::reply::read;
pub(crate) use self::reply::state_of;
use self::request::{build, header_map, on_the_wire};
use crate::environment::{Kept, expand, without};
use crate::reading::Reading;
use crate::time_limits::TimeLimits;
use crate::{Access, Reply, Surroundings, Warrant};

#[derive(Debug)]
pub(crate) struct Http {
    links: Links,
    base: Url,
    /// For every request.
    headers: HeaderMap,
    auth_header: Option<HeaderName>,
    token: Option<Kept>,
    named_tokens: BTreeMap<String, Kept>,
    oauth: Option<Oauth>,
    is_guarded: bool,
    descriptors: Option<Descriptors>,
    /// The parts of the base path that came from the environment. Some systems take their key there.
    path_secrets: Vec<SecretString>,
}

/// A request with everything in it, and the secrets to strike from its reply.
struct Ready {
    link: Arc<Link>,
    request: Request<Bytes>,
    secrets: Vec<SecretString>,
    rpc: Option<Rpc>,
}

impl Http {
    pub(crate) fn new(
        system: &HttpSystem,
        credentials: &Credentials,
        surroundings: Surroundings<'_>,
    ) -> Result<Arc<Self>, String> {
        let environment = surroundings.environment;
        let base = parse_base_url(&expand(&system.address, environment)?)
            .map_err(|problem| format!("its address cannot be used: {problem}"))?;
        let path_secrets = base.path().split('/').filter(|it| !system.address.contains(it));
        let path_secrets = Vec::from_iter(path_secrets.map(SecretString::from));
        let resource = if path_secrets.is_empty() { base.as_str() } else { &base[..Position::BeforePath] };
        let oauth = credentials.oauth.as_ref().map(|client| Oauth::new(client, resource, environment)).transpose()?;
        let named = credentials.named.iter().map(|(name, secret)| Ok((name.clone(), Kept::new(secret, environment)?)));
        Ok(Arc::new(Self {
            links: Links::new(system, credentials, (&base, oauth.as_ref()), surroundings)?,
            headers: header_map(&system.headers).ok_or("one of its headers cannot be sent")?,
            auth_header: system
                .auth_header
                .as_deref()
                .map(str::parse)
                .transpose()
                .or(Err("its `auth_header` is no name"))?,
            token: credentials.token.as_ref().map(|secret| Kept::new(secret, environment)).transpose()?,
            named_tokens: named.collect::<Result<_, String>>()?,
            is_guarded: system.guard.is_some(),
            descriptors: system.protobuf.as_ref().map(|it| Descriptors::read(&expand(it, environment)?)).transpose()?,
            path_secrets,
            oauth,
            base,
        }))
    }

    pub(crate) async fn send(
        &self,
        request: &HttpRequest,
        reading: &Reading<'_>,
        warrant: Option<&dyn Warrant>,
        limits: TimeLimits,
    ) -> Reply {
        let Ready { link, request, secrets, rpc } = match self.prepare(request, reading.access, warrant, limits).await {
            Ok(ready) => ready,
            Err(remark) => return Reply::new(State::FailedBeforeEffect, remark),
        };
        if warrant.is_some_and(|warrant| !warrant.is_in_time()) {
            return Reply::too_late();
        }
        let response = match self.deliver(&link, request, limits).await {
            Ok(response) => response,
            Err(failure) if failure.may_have_left() => return Reply::new(State::Unknown, failure.remark()),
            Err(failure) => return Reply::new(State::FailedBeforeEffect, failure.remark()),
        };
        if self.alert_if_refused(&response) {
            link.tokens.forget();
        }
        let of_guard = |name| Some(response.headers().get(name).filter(|_| self.is_guarded)?.to_str().ok()?.to_owned());
        let (closed_key, action) = (of_guard(CLOSED_HEADER), of_guard(ACTION_HEADER));
        let reply = match rpc {
            Some(rpc) => rpc.read(response, reading).await,
            None => read(response, reading).await,
        };
        let is_error = !matches!(reply.state, State::Committed | State::Accepted);
        let reply = reply.redacted(|body| self.without_secrets(without(body, secrets.iter()), is_error));
        Reply { closed_key, action, ..reply }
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
    pub(crate) async fn probe(&self, patience: Period) -> Result<(), String> {
        let request =
            Request::head(self.base.as_str()).body(RequestBody::default()).map_err(|error| error.to_string())?;
        match timeout(patience.duration(), self.links.current()?.system.send(request)).await {
            Ok(answer) => answer.map(drop).map_err(|error| root_cause(&error).to_string()),
            Err(_) => Err(NoResponse::TimedOut(patience).remark()),
        }
    }

    /// The start of a `POST` to the base address itself, and the client to send it with.
    pub(crate) fn post(&self) -> Result<(Client, http::request::Builder), String> {
        let token = self.token.as_ref().map(Kept::reveal).transpose().map_err(unreadable)?;
        let mut request = Request::post(self.base.as_str());
        if let Some(headers) = request.headers_mut() {
            headers.extend(self.headers.clone());
            headers.extend(self.token_header(token.as_ref())?);
        }
        Ok((self.links.current().map_err(unreadable)?.system.clone(), request))
    }

    /// An error often echoes the path. In a record, the same text may be an account's id, which rules compare.
    pub(crate) fn without_secrets(&self, body: Json, is_error: bool) -> Json {
        let tokens = Vec::from_iter(self.token.iter().chain(self.named_tokens.values()).flat_map(Kept::recent));
        without(body, self.path_secrets.iter().filter(|_| is_error).chain(&tokens))
    }

    /// Only a connection that was never made is tried again.
    async fn deliver(
        &self,
        link: &Link,
        request: Request<Bytes>,
        limits: TimeLimits,
    ) -> Result<Response<Incoming>, NoResponse> {
        for pause in HANDSHAKE_PAUSES.into_iter().filter(|_| self.is_guarded) {
            match send_once(&link.system, request.clone(), limits).await {
                Err(NoResponse::Unreachable) => tokio::time::sleep(pause).await,
                ended => return ended,
            }
        }
        send_once(&link.system, request, limits).await
    }

    async fn prepare(
        &self,
        wanted: &HttpRequest,
        access: Access<'_>,
        warrant: Option<&dyn Warrant>,
        limits: TimeLimits,
    ) -> Result<Ready, String> {
        let link = self.links.current().map_err(unreadable)?;
        let rpc = self
            .descriptors
            .as_ref()
            .map(|it| it.rpc(&wanted.path).ok_or("it has no such unary method"))
            .transpose()?;
        let mut request = build(&self.base, &self.headers, wanted, access, rpc.as_ref())?;
        let token = self.token_for(&link, warrant, limits).await?;
        let permit = match warrant.filter(|_| self.is_guarded && access != Access::Lookup) {
            Some(warrant) => Some(warrant.permit(&on_the_wire(&request)).ok_or("its permit could not be signed")?),
            None => None,
        };
        request.headers_mut().extend(self.token_header(token.as_ref())?);
        if let Some(permit) = &permit {
            request.headers_mut().insert(PERMIT_HEADER, sensitive(permit)?);
        }
        Ok(Ready { link, request, secrets: token.into_iter().chain(permit.map(Into::into)).collect(), rpc })
    }

    /// A grant that names a credential never gets another in its place.
    async fn token_for(
        &self,
        link: &Link,
        warrant: Option<&dyn Warrant>,
        limits: TimeLimits,
    ) -> Result<Option<SecretString>, String> {
        let rights = warrant.map(Warrant::rights);
        let kept = match (&self.oauth, rights.and_then(|it| it.credential.as_ref())) {
            (Some(oauth), _) => {
                let token = oauth.token(link, warrant.ok_or("no grant gives a scope for it")?, limits).await;
                return token.map(Some).inspect_err(|problem| tracing::warn!(problem, "cannot get an OAuth token"));
            }
            (None, Some(name)) => Some(self.named_tokens.get(name).ok_or("its credential is no longer in the bundle")?),
            _ if rights.is_some_and(|it| !it.scopes.is_empty()) => return Err("it no longer uses OAuth".to_owned()),
            (None, None) => self.token.as_ref(),
        };
        kept.map(Kept::reveal).transpose().map_err(unreadable)
    }

    fn token_header(&self, token: Option<&SecretString>) -> Result<HeaderMap, String> {
        let (name, scheme) = self.auth_header.clone().map_or((AUTHORIZATION, "Bearer "), |name| (name, ""));
        token.map(|token| Ok((name, sensitive(&[scheme, token.expose_secret()].concat())?))).into_iter().collect()
    }
}

/// The cause names a file, so it goes only to the log.
fn unreadable(problem: String) -> String {
    tracing::warn!(problem, "cannot read a credential");
    "its credential cannot be read".to_owned()
}

fn sensitive(text: &str) -> Result<HeaderValue, String> {
    let mut value = HeaderValue::from_str(text).map_err(|_| "its token cannot be sent in a header")?;
    value.set_sensitive(true);
    Ok(value)
}
