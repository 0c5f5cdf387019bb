//! An egress proxy that a system has opted in to. It is only ever asked for a tunnel, so TLS runs through to the server.

use std::sync::Arc;

use http::Uri;
use hyper_rustls::{HttpsConnector, MaybeHttpsStream};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::rt::TokioIo;
use percent_encoding::percent_decode_str;
use remit_config::network::Proxy;
use remit_types::endpoint_url::parse_proxy_url;
use secrecy::{ExposeSecret, SecretString};
use tokio::net::TcpStream;
use tower::{BoxError, ServiceExt};
use url::Position;

use super::basic::{self, BasicLogin};
use crate::environment::{Environment, expand};
use crate::setup_error::SettingError;

/// A connection to a server, or a tunnel to it. It has TLS of its own only if it is to an `https://` proxy.
pub(super) type Transport = MaybeHttpsStream<TokioIo<TcpStream>>;

/// One proxy, and how to log in to it.
#[derive(Debug)]
pub(super) struct EgressProxy {
    /// Without a user or a password.
    address: Uri,
    login: Option<ProxyLogin>,
}

#[derive(Debug)]
enum ProxyLogin {
    /// As in the usual value of `HTTPS_PROXY`, and already encoded.
    InAddress(SecretString),
    Basic(BasicLogin),
}

impl EgressProxy {
    pub(super) fn new(proxy: &Proxy, environment: Environment<'_>) -> Result<Arc<Self>, SettingError> {
        let url = parse_proxy_url(&expand(&proxy.url, environment)?).map_err(SettingError::Proxy)?;
        let address = format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterPort]);
        let address = address.parse().map_err(|_| SettingError::Proxy("its host cannot be sent"))?;

        let has_login = !url.username().is_empty() || url.password().is_some();
        let decode = |text| percent_decode_str(text).decode_utf8_lossy();
        let login = match &proxy.basic {
            Some(_) if has_login => return Err(SettingError::Proxy("it has a user both in its `url` and in `basic`")),
            Some(basic) => Some(ProxyLogin::Basic(BasicLogin::new(basic, environment)?)),
            None if has_login => {
                let password = decode(url.password().unwrap_or_default());
                Some(ProxyLogin::InAddress(basic::encode(&decode(url.username()), &password)))
            }
            None => None,
        };
        Ok(Arc::new(Self { address, login }))
    }

    pub(super) fn has_tls(&self) -> bool {
        self.address.scheme_str() == Some("https")
    }

    /// Opens a tunnel to `server`. The password is read for each one, so that it can be rotated.
    pub(super) async fn tunnel(
        &self,
        connector: HttpsConnector<HttpConnector>,
        server: Uri,
    ) -> Result<Transport, BoxError> {
        let mut tunnel = Tunnel::new(self.address.clone(), connector);
        if let Some(login) = &self.login {
            tunnel = tunnel.with_auth(format!("Basic {}", login.current()?.expose_secret()).try_into()?);
        }
        Ok(tunnel.oneshot(server).await?)
    }
}

impl ProxyLogin {
    fn current(&self) -> Result<SecretString, SettingError> {
        match self {
            Self::InAddress(encoded) => Ok(encoded.clone()),
            Self::Basic(login) => login.current(),
        }
    }
}
