//! Connections to one system, made afresh whenever a certificate or an authority has changed.

use std::sync::{Arc, Mutex};

use remit_contract::{ClientIdentity, Credentials, Digest, HttpSystem, WorkloadId};
use remit_identity::Identity;
use url::Url;

use super::client::{Client, Protocol};
use super::oauth::{Oauth, Tokens};
use super::tls;
use crate::environment::{expand, read_file};
use crate::{Surroundings, lock};

#[derive(Debug)]
pub(super) struct Links {
    system: Trust,
    token_server: Option<Trust>,
    certificate: Option<Source>,
    protocol: Protocol,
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
            protocol: if system.protobuf.is_some() { Protocol::Http2 } else { Protocol::Http1 },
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
        let token_server =
            self.token_server.as_ref().map(|it| it.client(certificate.as_deref(), &token_roots, Protocol::Http1));
        let link = Link {
            system: self.system.client(certificate.as_deref(), &roots, self.protocol)?,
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

    fn client(&self, certificate: Option<&str>, roots: &str, protocol: Protocol) -> Result<Client, String> {
        let trusting = |authorities| tls::config(authorities, certificate, protocol);
        let tls = match self {
            // It must work on a machine that has no root certificates.
            Self::Loopback => trusting(tls::Authorities::None)?,
            Self::Machine => trusting(tls::Authorities::OfMachine)?,
            Self::Authorities(_) => trusting(tls::Authorities::InPem(roots))?,
            Self::Spiffe(own, id) => {
                let expected = id.within(own.trust_domain());
                own.client_tls(expected.as_str(), protocol.alpn()).map_err(|error| error.to_string())?
            }
        };
        Ok(Client::new(tls, protocol))
    }
}

/// With no client certificate, and the machine's own authorities.
pub(crate) fn plain_client(url: &Url) -> Result<Client, String> {
    if url.scheme() == "http" { Trust::Loopback } else { Trust::Machine }.client(None, "", Protocol::Http1)
}
