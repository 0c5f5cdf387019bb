//! The way to one server: its proxy, and how each of the two is known to be the right one.

use std::sync::Arc;

use remit_config::network::{Authorities, Proxy};
use remit_identity::svid::Identity;
use remit_types::names::WorkloadId;
use rustls::ClientConfig;

use super::client::{HttpClient, HttpVersion};
use super::proxy::EgressProxy;
use super::tls::{self, TrustedRoots};
use crate::environment::{Environment, expand, read_file};
use crate::setup_error::SettingError;

/// How one server is reached.
#[derive(Debug)]
pub(super) struct ServerRoute {
    trust: ServerTrust,
    proxy: Option<(Arc<EgressProxy>, ServerTrust)>,
}

/// How a server is known to be the right one.
#[derive(Debug)]
pub(super) enum ServerTrust {
    /// It is not: the address is plain HTTP.
    Plain,
    /// By this machine's root certificates.
    Machine,
    /// By those, and by the authorities in the file at this path.
    Extra(String),
    /// By the authorities in the file at this path, and no others.
    Only(String),
    /// A guard, by its SPIFFE ID.
    Spiffe(Box<Identity>, WorkloadId),
}

/// The text of a route's files of authorities, each empty if it has none.
#[derive(Debug, Default)]
pub(super) struct RouteRoots {
    pub(super) server: String,
    pub(super) proxy: String,
}

impl ServerRoute {
    pub(super) fn new(
        trust: ServerTrust,
        proxy: Option<&Proxy>,
        environment: Environment<'_>,
    ) -> Result<Self, SettingError> {
        let Some(settings) = proxy else { return Ok(Self::direct(trust)) };
        let proxy = EgressProxy::new(settings, environment)?;
        let proxy_trust = ServerTrust::of(proxy.has_tls(), &settings.authorities, environment)?;
        Ok(Self { trust, proxy: Some((proxy, proxy_trust)) })
    }

    pub(super) fn direct(trust: ServerTrust) -> Self {
        Self { trust, proxy: None }
    }

    pub(super) fn read_roots(&self) -> Result<RouteRoots, SettingError> {
        let proxy = self.proxy.as_ref().map(|(_, trust)| trust.read_roots()).transpose()?;
        Ok(RouteRoots { server: self.trust.read_roots()?, proxy: proxy.unwrap_or_default() })
    }

    /// `certificate` is shown to the server, and never to the proxy.
    pub(super) fn client(
        &self,
        certificate: Option<&str>,
        roots: &RouteRoots,
        protocol: HttpVersion,
    ) -> Result<HttpClient, SettingError> {
        let proxy = match &self.proxy {
            Some((proxy, trust)) => Some((proxy.clone(), trust.tls(None, &roots.proxy, HttpVersion::Http1)?)),
            None => None,
        };
        Ok(HttpClient::new(self.trust.tls(certificate, &roots.server, protocol)?, protocol, proxy))
    }
}

impl ServerTrust {
    pub(super) fn of(
        has_tls: bool,
        authorities: &Authorities,
        environment: Environment<'_>,
    ) -> Result<Self, SettingError> {
        if !has_tls {
            return Ok(Self::Plain);
        }
        Ok(match authorities {
            Authorities::Machine => Self::Machine,
            Authorities::Extra(path) => Self::Extra(expand(path, environment)?),
            Authorities::Only(path) => Self::Only(expand(path, environment)?),
        })
    }

    fn read_roots(&self) -> Result<String, SettingError> {
        match self {
            Self::Extra(path) | Self::Only(path) => Ok(read_file(path)?),
            Self::Plain | Self::Machine | Self::Spiffe(..) => Ok(String::new()),
        }
    }

    fn tls(&self, certificate: Option<&str>, roots: &str, protocol: HttpVersion) -> Result<ClientConfig, SettingError> {
        let trusted = match self {
            // It must work on a machine that has no root certificates.
            Self::Plain => TrustedRoots::None,
            Self::Machine => TrustedRoots::OfMachine(None),
            Self::Extra(_) => TrustedRoots::OfMachine(Some(roots)),
            Self::Only(_) => TrustedRoots::InPem(roots),
            Self::Spiffe(own, id) => {
                let expected = id.in_trust_domain(own.trust_domain());
                return Ok(own.client_tls(expected.as_str(), protocol.alpn())?);
            }
        };
        tls::config(trusted, certificate, protocol)
    }
}
