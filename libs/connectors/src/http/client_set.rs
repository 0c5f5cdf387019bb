//! Connections to one system, made afresh whenever a certificate or an authority has changed.

use std::sync::{Arc, Mutex};

use remit_config::system::{ClientIdentity, HttpSystem, SystemCredentials};
use remit_identity::svid::Identity;
use remit_types::digest::Digest;
use remit_types::names::WorkloadId;
use url::Url;

use super::client::{HttpClient, HttpVersion};
use super::tls;
use super::token_cache::AccessTokenCache;
use crate::environment::{ConnectorContext, expand, read_file};
use crate::lock;
use crate::setup_error::SettingError;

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
    /// Plain HTTP, which is allowed only to this machine.
    Loopback,
    /// By this machine's root certificates.
    Machine,
    /// By the authorities in the file at this path, and no others.
    Authorities(String),
    /// A guard, by its SPIFFE ID.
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
        base: &Url,
        token_url: Option<&Url>,
        context: ConnectorContext<'_>,
    ) -> Result<Self, SettingError> {
        // Over plain HTTP the certificate would never be presented, and the bundle would promise more than is done.
        if credentials.identity.is_some() && base.scheme() == "http" {
            return Err(SettingError::CertificateWithoutHttps);
        }
        let own_identity = || context.identity.cloned().map(Box::new).ok_or(SettingError::NoSvid);
        let certificate = match &credentials.identity {
            Some(ClientIdentity::File(path)) => Some(CertificateSource::File(expand(path, context.environment)?)),
            Some(ClientIdentity::Svid) => Some(CertificateSource::Svid(own_identity()?)),
            None => None,
        };

        let system_trust = match &system.guard {
            Some(id) => ServerTrust::Spiffe(own_identity()?, id.clone()),
            None => ServerTrust::of(base, system.ca_file.as_deref(), context)?,
        };
        let token_ca_file = credentials.oauth.as_ref().and_then(|oauth| oauth.ca_file.as_deref());
        let token_server = token_url.map(|url| ServerTrust::of(url, token_ca_file, context)).transpose()?;
        let protocol = if system.protobuf.is_some() { HttpVersion::Http2 } else { HttpVersion::Http1 };

        let clients = Self { system: system_trust, token_server, certificate, protocol, current: Mutex::default() };
        // A file that cannot be used stops the service now, and not its first action.
        clients.current()?;
        Ok(clients)
    }

    /// The clients for the certificates as they are now. If a file has gone bad, the last clients that could be built.
    pub(super) fn current(&self) -> Result<Arc<ClientSet>, SettingError> {
        let last = lock(&self.current).clone();
        let error = match self.renew(last.as_ref()) {
            Ok(clients) => return Ok(clients),
            Err(error) => error,
        };
        let Some(last) = last else { return Err(error) };
        let problem = error.to_string();
        tracing::error!(alert = "certificate_unusable", problem, "keeping a system's last good certificates");
        Ok(last)
    }

    /// Reads the certificates again, and builds new clients unless `last` was built from the same ones.
    fn renew(&self, last: Option<&Arc<ClientSet>>) -> Result<Arc<ClientSet>, SettingError> {
        let certificate = match &self.certificate {
            Some(CertificateSource::File(path)) => Some(read_file(path)?),
            Some(CertificateSource::Svid(identity)) => Some(identity.pem()?),
            None => None,
        };
        let certificate = certificate.as_deref();
        let roots = self.system.roots()?;
        let token_roots = self.token_server.as_ref().map(ServerTrust::roots).transpose()?.unwrap_or_default();

        let certificates_digest = Digest::of("link", [certificate.unwrap_or_default(), &roots, &token_roots]);
        if let Some(last) = last
            && last.certificates_digest == certificates_digest
        {
            return Ok(last.clone());
        }

        let system = self.system.client(certificate, &roots, self.protocol)?;
        let token_server = match &self.token_server {
            Some(trust) => Some(trust.client(certificate, &token_roots, HttpVersion::Http1)?),
            None => None,
        };
        let clients =
            Arc::new(ClientSet { certificates_digest, system, token_server, tokens: AccessTokenCache::default() });
        *lock(&self.current) = Some(clients.clone());
        Ok(clients)
    }
}

impl ServerTrust {
    fn of(url: &Url, ca_file: Option<&str>, context: ConnectorContext<'_>) -> Result<Self, SettingError> {
        if url.scheme() == "http" {
            return Ok(Self::Loopback);
        }
        match ca_file {
            Some(path) => Ok(Self::Authorities(expand(path, context.environment)?)),
            None => Ok(Self::Machine),
        }
    }

    /// The text of its file of authorities, or nothing if it has none.
    fn roots(&self) -> Result<String, SettingError> {
        if let Self::Authorities(path) = self { Ok(read_file(path)?) } else { Ok(String::new()) }
    }

    fn client(
        &self,
        certificate: Option<&str>,
        roots: &str,
        protocol: HttpVersion,
    ) -> Result<HttpClient, SettingError> {
        let trusting = |authorities| tls::config(authorities, certificate, protocol);
        let tls = match self {
            // It must work on a machine that has no root certificates.
            Self::Loopback => trusting(tls::TrustedRoots::None)?,
            Self::Machine => trusting(tls::TrustedRoots::OfMachine)?,
            Self::Authorities(_) => trusting(tls::TrustedRoots::InPem(roots))?,
            Self::Spiffe(own, id) => {
                let expected = id.in_trust_domain(own.trust_domain());
                own.client_tls(expected.as_str(), protocol.alpn())?
            }
        };
        Ok(HttpClient::new(tls, protocol))
    }
}

/// With no client certificate, and the machine's own authorities.
pub(crate) fn plain_client(url: &Url) -> Result<HttpClient, SettingError> {
    let trust = if url.scheme() == "http" { ServerTrust::Loopback } else { ServerTrust::Machine };
    trust.client(None, "", HttpVersion::Http1)
}
