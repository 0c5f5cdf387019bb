//! The addresses that credentials may be sent to.

use std::net::IpAddr;

use url::Url;

/// A base URL that credentials may be sent to. The error never repeats the address, which may hold one.
pub fn parse_base_url(address: &str) -> Result<Url, &'static str> {
    let url = Url::parse(address).map_err(|_| "it is not a URL such as `https://desk.example.com/api`")?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err("it holds a credential. Use `bearer`");
    }
    if url.query().is_some() || url.fragment().is_some() {
        return Err("it has a query or a fragment");
    }

    // Without TLS, a credential is safe only if it never leaves this machine.
    let is_local_http = url.scheme() == "http" && url.host_str().is_some_and(is_loopback);
    if url.scheme() != "https" && !is_local_http {
        return Err("it must start with `https://`. Plain `http://` is for loopback only");
    }
    Ok(url)
}

/// The same, but it may have a query.
pub fn parse_endpoint_url(address: &str) -> Result<Url, &'static str> {
    let (base, query) = address.split_once('?').map_or((address, None), |(base, query)| (base, Some(query)));
    let mut url = parse_base_url(base)?;
    url.set_query(query);
    Ok(url)
}

fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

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
