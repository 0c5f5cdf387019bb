//! Connections to one system, made afresh whenever a certificate or an authority has changed.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use remit_contract::{ClientIdentity, Credentials, Digest, HttpSystem, WorkloadId, limits};
use remit_identity::Identity;
use reqwest::{Certificate, Client, ClientBuilder, redirect, retry};
use url::Url;

use super::oauth::{Oauth, Tokens};
use crate::environment::{expand, read_file};
use crate::{Surroundings, lock};

/// Below any common server's keep-alive. A write on a connection that the server is closing would end as `unknown`.
const IDLE_TIMEOUT: Duration = Duration::from_secs(1);
const STREAM_WINDOW_BYTES: u32 = 128 * 1024;
/// For as many streams as a replica has calls in flight.
const CONNECTION_WINDOW_BYTES: u32 = 1_024 * STREAM_WINDOW_BYTES;

#[derive(Debug)]
pub(super) struct Links {
    system: Trust,
    token_server: Option<Trust>,
    certificate: Option<Source>,
    is_grpc: bool,
    current: Mutex<Option<Arc<Link>>>,
}

/// Everything that goes with one client certificate, since a token may be bound to it.
#[derive(Debug)]
pub(super) struct Link {
    made_of: Digest,
    pub(super) system: Client,
    pub(super) token_server: Option<Client>,
    pub(super) tokens: Tokens,
}

/// How a server is known to be the right one.
#[derive(Debug)]
enum Trust {
    Loopback,
    Machine,
    /// The path of their file.
    Authorities(String),
    Spiffe(Box<Identity>, WorkloadId),
}

#[derive(Debug)]
enum Source {
    File(String),
    Svid(Box<Identity>),
}

impl Links {
    pub(super) fn new(
        system: &HttpSystem,
        credentials: &Credentials,
        (base, oauth): (&Url, Option<&Oauth>),
        surroundings: Surroundings<'_>,
    ) -> Result<Self, String> {
        let own = || surroundings.identity.cloned().map(Box::new).ok_or("this process has no SVID".to_owned());
        let certificate = match &credentials.identity {
            Some(_) if base.scheme() == "http" => return Err("its certificates need an https address".to_owned()),
            Some(ClientIdentity::File(path)) => Some(Source::File(expand(path, surroundings.environment)?)),
            Some(ClientIdentity::Svid) => Some(Source::Svid(own()?)),
            None => None,
        };
        let token_server = oauth.zip(credentials.oauth.as_ref());
        let links = Self {
            system: match &system.guard {
                Some(id) => Trust::Spiffe(own()?, id.clone()),
                None => Trust::of(base, system.authority.as_deref(), surroundings)?,
            },
            token_server: token_server
                .map(|(it, own)| Trust::of(&it.url, own.authority.as_deref(), surroundings))
                .transpose()?,
            certificate,
            is_grpc: system.protobuf.is_some(),
            current: Mutex::default(),
        };
        links.current().map(|_| links)
    }

    /// If a file has gone bad, the last link that could be made.
    pub(super) fn current(&self) -> Result<Arc<Link>, String> {
        let last = lock(&self.current).clone();
        match (self.renew(last.as_ref()), last) {
            (Err(problem), Some(last)) => {
                tracing::error!(alert = "certificate_unusable", problem, "keeping a system's last good certificates");
                Ok(last)
            }
            (renewed, _) => renewed,
        }
    }

    fn renew(&self, last: Option<&Arc<Link>>) -> Result<Arc<Link>, String> {
        let certificate = match &self.certificate {
            Some(Source::File(path)) => Some(read_file(path)?),
            Some(Source::Svid(identity)) => Some(identity.pem().map_err(|error| error.to_string())?),
            None => None,
        };
        let (roots, token_roots) =
            (self.system.roots()?, self.token_server.as_ref().map_or(Ok(String::new()), Trust::roots)?);
        let made_of = Digest::of("link", [certificate.as_deref().unwrap_or_default(), &roots, &token_roots]);
        if let Some(link) = last.filter(|link| link.made_of == made_of) {
            return Ok(link.clone());
        }
        let token_server = self.token_server.as_ref().map(|it| it.client(certificate.as_deref(), &token_roots, false));
        let link = Link {
            system: self.system.client(certificate.as_deref(), &roots, self.is_grpc)?,
            token_server: token_server.transpose()?,
            tokens: Tokens::default(),
            made_of,
        };
        Ok(lock(&self.current).insert(Arc::new(link)).clone())
    }
}

impl Trust {
    fn of(url: &Url, authority: Option<&str>, surroundings: Surroundings<'_>) -> Result<Self, String> {
        match (url.scheme(), authority) {
            ("http", _) => Ok(Self::Loopback),
            (_, None) => Ok(Self::Machine),
            (_, Some(path)) => expand(path, surroundings.environment).map(Self::Authorities),
        }
    }

    fn roots(&self) -> Result<String, String> {
        if let Self::Authorities(path) = self { read_file(path) } else { Ok(String::new()) }
    }

    fn client(&self, certificate: Option<&str>, roots: &str, is_grpc: bool) -> Result<Client, String> {
        let mut client = if is_grpc { grpc_builder() } else { builder().http1_only() };
        if let Some(pem) = certificate {
            let problem = "its identity file must hold a certificate and its unencrypted key, in PEM form";
            client = client.identity(reqwest::Identity::from_pem(pem.as_bytes()).map_err(|_| problem)?);
        }
        client = match self {
            // It must work on a machine that has no root certificates.
            Self::Loopback => client.tls_certs_only([]),
            Self::Machine => client,
            Self::Authorities(_) => {
                let roots = Certificate::from_pem_bundle(roots.as_bytes()).ok().filter(|roots| !roots.is_empty());
                client.tls_certs_only(roots.ok_or("its `ca` file must hold certificates in PEM form")?)
            }
            Self::Spiffe(own, id) => {
                let (expected, protocol) = (id.within(own.trust_domain()), if is_grpc { "h2" } else { "http/1.1" });
                client.tls_backend_preconfigured(
                    own.client_tls(expected.as_str(), protocol).map_err(|it| it.to_string())?,
                )
            }
        };
        client.build().map_err(|error| format!("{error:?}"))
    }
}

/// With no client certificate, and the machine's own authorities.
pub(crate) fn plain_client(url: &Url) -> Result<Client, String> {
    if url.scheme() == "http" { Trust::Loopback } else { Trust::Machine }.client(None, "", false)
}

/// A reply that waits for memory is not read. It must then take little, and must not stall others on its connection.
fn grpc_builder() -> ClientBuilder {
    builder()
        .http2_prior_knowledge()
        .http2_initial_stream_window_size(STREAM_WINDOW_BYTES)
        .http2_initial_connection_window_size(CONNECTION_WINDOW_BYTES)
}

fn builder() -> ClientBuilder {
    // It fails only if a provider is installed already.
    #[expect(deprecated, reason = "ring is the provider that builds with a C compiler alone")]
    drop(rustls::crypto::ring::default_provider().install_default());
    Client::builder()
        .redirect(redirect::Policy::none())
        .retry(retry::never())
        .no_proxy()
        // For a connection that is still being made after its request has taken another.
        .connect_timeout(limits::SYSTEM_TIMEOUT.duration())
        .pool_idle_timeout(IDLE_TIMEOUT)
        .user_agent(concat!("remit/", env!("CARGO_PKG_VERSION")))
}
