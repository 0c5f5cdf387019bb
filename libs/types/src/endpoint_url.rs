//! The addresses that credentials may be sent to.

use std::net::IpAddr;

use url::Url;

/// Where an address may do without TLS.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlainHttp {
    /// On this machine, so that no credential leaves it in the clear.
    OnLoopback,
    /// Nowhere, because the connection goes through a proxy, whose loopback is not this machine's.
    NotThroughProxy,
    /// Anywhere, because its owner says that something else protects the connection.
    Anywhere,
}

impl PlainHttp {
    /// The rule for a server of a system, by whether that has opted in and whether it is behind a proxy.
    pub fn of_system(is_allowed: bool, has_proxy: bool) -> Self {
        if is_allowed {
            Self::Anywhere
        } else if has_proxy {
            Self::NotThroughProxy
        } else {
            Self::OnLoopback
        }
    }

    /// A base URL that credentials may be sent to. The error never repeats the address, which may hold one.
    pub fn parse_base_url(self, address: &str) -> Result<Url, &'static str> {
        let url = Url::parse(address).map_err(|_| "it is not a URL such as `https://desk.example.com/api`")?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err("it holds a credential. Use `bearer` or `basic`");
        }
        if url.query().is_some() || url.fragment().is_some() {
            return Err("it has a query or a fragment");
        }
        if url.scheme() == "https" {
            return Ok(url);
        }

        let is_http = url.scheme() == "http";
        match self {
            Self::Anywhere if is_http => Ok(url),
            Self::Anywhere => Err("it must start with `https://` or `http://`"),
            Self::OnLoopback if is_http && url.host_str().is_some_and(is_loopback) => Ok(url),
            Self::OnLoopback => Err("it must start with `https://`. Plain `http://` is for loopback only"),
            Self::NotThroughProxy => Err("it must start with `https://`, or its proxy could read every request"),
        }
    }

    /// The same, but it may have a query.
    pub fn parse_endpoint_url(self, address: &str) -> Result<Url, &'static str> {
        let (base, query) = address.split_once('?').map_or((address, None), |(base, query)| (base, Some(query)));
        let mut url = self.parse_base_url(base)?;
        url.set_query(query);
        Ok(url)
    }
}

/// A base URL that has TLS or is on this machine.
pub fn parse_base_url(address: &str) -> Result<Url, &'static str> {
    PlainHttp::OnLoopback.parse_base_url(address)
}

/// The same, but it may have a query.
pub fn parse_endpoint_url(address: &str) -> Result<Url, &'static str> {
    PlainHttp::OnLoopback.parse_endpoint_url(address)
}

/// The address of an egress proxy. It may hold a user and a password, so the error never repeats it.
pub fn parse_proxy_url(address: &str) -> Result<Url, &'static str> {
    let url = Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or("it is not a URL such as `http://proxy.internal:3128`")?;
    if url.path() != "/" || url.query().is_some() || url.fragment().is_some() {
        return Err("it has more than a host and a port");
    }
    Ok(url)
}

/// Whether a URL's host is this machine.
pub fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_system_may_opt_in_to_plain_http_and_must_behind_a_proxy() {
        for (is_allowed, has_proxy, address, is_taken) in [
            (true, false, "http://desk.shop.svc", true),
            (true, true, "http://desk.shop.svc", true),
            (true, false, "ftp://desk.shop.svc", false),
            (true, false, "http://a:b@desk.shop.svc", false),
            (false, true, "http://localhost", false),
            (false, true, "https://desk.example", true),
        ] {
            let parsed = PlainHttp::of_system(is_allowed, has_proxy).parse_base_url(address);
            assert_eq!(parsed.is_ok(), is_taken, "{address}");
        }
    }

    #[test]
    fn plain_http_is_for_loopback_only() {
        for address in ["http://127.0.0.1:8080", "http://localhost", "http://[::1]/api", "https://desk.example"] {
            assert!(parse_base_url(address).is_ok(), "{address}");
        }
        for address in ["http://desk.example", "http://127.0.0.1.desk.example", "https://a:b@desk.example", "desk"] {
            assert!(parse_base_url(address).is_err(), "{address}");
        }
    }
}
