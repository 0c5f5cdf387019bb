//! Connections to one system, made afresh whenever a certificate or an authority has changed.

use std::sync::{Arc, Mutex};

use remit_config::credentials::{ClientIdentity, SystemCredentials};
use remit_config::system::HttpSystem;
use remit_identity::svid::Identity;
use remit_types::digest::Digest;
use url::Url;

use super::client::{HttpClient, HttpVersion};
use super::token_cache::AccessTokenCache;
use super::trust::{RouteRoots, ServerRoute, ServerTrust};
use crate::environment::{ConnectorContext, expand, read_file};
use crate::lock;
use crate::setup_error::SettingError;

/// The HTTP clients for one system and its OAuth server, which are rebuilt when a certificate or an authority changes.
#[derive(Debug)]
pub(super) struct RotatingClients {
    system: ServerRoute,
    token_server: Option<ServerRoute>,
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
            None => ServerTrust::of(base.scheme() == "https", &system.authorities, context.environment)?,
        };
        let route = ServerRoute::new(system_trust, system.proxy.as_ref(), context.environment)?;
        let token_server = match credentials.oauth.as_ref().zip(token_url) {
            Some((oauth, url)) => {
                let trust = ServerTrust::of(url.scheme() == "https", &oauth.authorities, context.environment)?;
                Some(ServerRoute::new(trust, oauth.proxy.as_ref(), context.environment)?)
            }
            None => None,
        };
        let protocol = if system.protobuf.is_some() { HttpVersion::Http2 } else { HttpVersion::Http1 };

        let clients = Self { system: route, token_server, certificate, protocol, current: Mutex::default() };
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
        let roots = self.system.read_roots()?;
        let token_roots = self.token_server.as_ref().map(ServerRoute::read_roots).transpose()?.unwrap_or_default();

        let texts =
            [certificate.unwrap_or_default(), &roots.server, &roots.proxy, &token_roots.server, &token_roots.proxy];
        let certificates_digest = Digest::of("link", texts);
        if let Some(last) = last
            && last.certificates_digest == certificates_digest
        {
            return Ok(last.clone());
        }

        let system = self.system.client(certificate, &roots, self.protocol)?;
        let token_server = match &self.token_server {
            Some(route) => Some(route.client(certificate, &token_roots, HttpVersion::Http1)?),
            None => None,
        };
        let clients =
            Arc::new(ClientSet { certificates_digest, system, token_server, tokens: AccessTokenCache::default() });
        *lock(&self.current) = Some(clients.clone());
        Ok(clients)
    }
}

/// With no client certificate, and the machine's own authorities.
pub(crate) fn plain_client(url: &Url) -> Result<HttpClient, SettingError> {
    let trust = if url.scheme() == "http" { ServerTrust::Plain } else { ServerTrust::Machine };
    ServerRoute::direct(trust).client(None, &RouteRoots::default(), HttpVersion::Http1)
}
