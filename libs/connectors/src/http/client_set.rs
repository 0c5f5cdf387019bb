//! Connections to one system, made afresh whenever a certificate or an authority has changed.

use std::sync::{Arc, Mutex};

use remit_config::system::{ClientIdentity, HttpSystem, SystemCredentials};
use remit_identity::svid::Identity;
use remit_types::digest::Digest;
use remit_types::names::WorkloadId;
use url::Url;

use super::client::{HttpClient, HttpVersion};
use super::oauth::{AccessTokenCache, TokenClient};
use super::tls;
use crate::environment::{ConnectorContext, expand, read_file};
use crate::lock;

/// The HTTP clients for one system and its OAuth server, which are rebuilt when a certificate or an authority changes.
#[derive(Debug)]
pub(super) struct RotatingClients {
    system: ServerTrust,
    token_server: Option<ServerTrust>,
    certificate: Option<CertificateSource>,
    protocol: HttpVersion,
    current: Mutex<Option<Arc<ClientSet>>>,
}

/// Everything that goes with one client certificate, since a token may be bound to it.
#[derive(Debug)]
pub(super) struct ClientSet {
    certificates_digest: Digest,
    pub(super) system: HttpClient,
    pub(super) token_server: Option<HttpClient>,
    pub(super) tokens: AccessTokenCache,
}

/// How a server is known to be the right one.
#[derive(Debug)]
enum ServerTrust {
    Loopback,
    Machine,
    /// The path of their file.
    Authorities(String),
    Spiffe(Box<Identity>, WorkloadId),
}

/// Where the client certificate comes from.
#[derive(Debug)]
enum CertificateSource {
    File(String),
    Svid(Box<Identity>),
}

impl RotatingClients {
    pub(super) fn new(
        system: &HttpSystem,
        credentials: &SystemCredentials,
        (base, oauth): (&Url, Option<&TokenClient>),
        context: ConnectorContext<'_>,
    ) -> Result<Self, String> {
        let own_identity = || context.identity.cloned().map(Box::new).ok_or("this process has no SVID".to_owned());
        let certificate = match &credentials.identity {
            Some(_) if base.scheme() == "http" => return Err("its certificates need an https address".to_owned()),
            Some(ClientIdentity::File(path)) => Some(CertificateSource::File(expand(path, context.environment)?)),
            Some(ClientIdentity::Svid) => Some(CertificateSource::Svid(own_identity()?)),
            None => None,
        };
        let token_server = oauth.zip(credentials.oauth.as_ref());
        let clients = Self {
            system: match &system.guard {
                Some(id) => ServerTrust::Spiffe(own_identity()?, id.clone()),
                None => ServerTrust::of(base, system.ca_file.as_deref(), context)?,
            },
            token_server: token_server
                .map(|(oauth, settings)| ServerTrust::of(&oauth.url, settings.ca_file.as_deref(), context))
                .transpose()?,
            certificate,
            protocol: if system.protobuf.is_some() { HttpVersion::Http2 } else { HttpVersion::Http1 },
            current: Mutex::default(),
        };
        clients.current().map(|_| clients)
    }

    /// The clients for the certificates as they are now. If a file has gone bad, the last clients that could be built.
    pub(super) fn current(&self) -> Result<Arc<ClientSet>, String> {
        let last = lock(&self.current).clone();
        match (self.renew(last.as_ref()), last) {
            (Err(problem), Some(last)) => {
                tracing::error!(alert = "certificate_unusable", problem, "keeping a system's last good certificates");
                Ok(last)
            }
            (renewed, _) => renewed,
        }
    }

    fn renew(&self, last: Option<&Arc<ClientSet>>) -> Result<Arc<ClientSet>, String> {
        let certificate = match &self.certificate {
            Some(CertificateSource::File(path)) => Some(read_file(path)?),
            Some(CertificateSource::Svid(identity)) => Some(identity.pem().map_err(|error| error.to_string())?),
            None => None,
        };
        let (roots, token_roots) =
            (self.system.roots()?, self.token_server.as_ref().map_or(Ok(String::new()), ServerTrust::roots)?);
        let certificates_digest =
            Digest::of("link", [certificate.as_deref().unwrap_or_default(), &roots, &token_roots]);
        if let Some(link) = last.filter(|link| link.certificates_digest == certificates_digest) {
            return Ok(link.clone());
        }
        let token_server = self
            .token_server
            .as_ref()
            .map(|trust| trust.client(certificate.as_deref(), &token_roots, HttpVersion::Http1));
        let link = ClientSet {
            system: self.system.client(certificate.as_deref(), &roots, self.protocol)?,
            token_server: token_server.transpose()?,
            tokens: AccessTokenCache::default(),
            certificates_digest,
        };
        Ok(lock(&self.current).insert(Arc::new(link)).clone())
    }
}

impl ServerTrust {
    fn of(url: &Url, authority: Option<&str>, context: ConnectorContext<'_>) -> Result<Self, String> {
        match (url.scheme(), authority) {
            ("http", _) => Ok(Self::Loopback),
            (_, None) => Ok(Self::Machine),
            (_, Some(path)) => expand(path, context.environment).map(Self::Authorities),
        }
    }

    fn roots(&self) -> Result<String, String> {
        if let Self::Authorities(path) = self { read_file(path) } else { Ok(String::new()) }
    }

    fn client(&self, certificate: Option<&str>, roots: &str, protocol: HttpVersion) -> Result<HttpClient, String> {
        let trusting = |authorities| tls::config(authorities, certificate, protocol);
        let tls = match self {
            // It must work on a machine that has no root certificates.
            Self::Loopback => trusting(tls::TrustedRoots::None)?,
            Self::Machine => trusting(tls::TrustedRoots::OfMachine)?,
            Self::Authorities(_) => trusting(tls::TrustedRoots::InPem(roots))?,
            Self::Spiffe(own, id) => {
                let expected = id.in_trust_domain(own.trust_domain());
                own.client_tls(expected.as_str(), protocol.alpn()).map_err(|error| error.to_string())?
            }
        };
        Ok(HttpClient::new(tls, protocol))
    }
}

/// With no client certificate, and the machine's own authorities.
pub(crate) fn plain_client(url: &Url) -> Result<HttpClient, String> {
    if url.scheme() == "http" { ServerTrust::Loopback } else { ServerTrust::Machine }.client(
        None,
        "",
        HttpVersion::Http1,
    )
}
