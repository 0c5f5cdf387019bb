//! A system that tools and lookups reach. It comes from the current bundle, never from a task's terms.

use std::collections::BTreeMap;
use std::net::IpAddr;

use remit_types::money::CurrencyScales;
use remit_types::names::WorkloadId;
use remit_types::time::Period;
use url::Url;

/// One entry under `systems`.
#[derive(Clone, Debug)]
pub struct System {
    /// How it is reached.
    pub backend: Backend,
    /// How long to wait for an answer.
    pub timeout: Period,
    /// The decimal places in which it counts minor units.
    pub scales: CurrencyScales,
}

/// Addresses and paths may still hold `${NAME}`, which a service fills in when it starts.
#[derive(Clone, Debug)]
pub enum Backend {
    /// An HTTP or gRPC API.
    Http(HttpSystem),
    /// An MCP server that speaks streamable HTTP.
    Mcp(HttpSystem),
    /// An MCP server that the executor runs.
    Child(ChildSystem),
    /// A database's address holds its credential, so lookups have one of their own.
    Sql {
        /// The database, with the credential for tools' calls.
        address: String,
        /// The same with the credential for lookups, if they have one.
        lookup_address: Option<String>,
    },
}

/// A system that is reached over HTTP.
#[derive(Clone, Debug, Default)]
pub struct HttpSystem {
    /// The base URL, which a call's path is added to.
    pub address: String,
    /// Sent with every request.
    pub headers: Vec<(String, String)>,
    /// The header that takes the token as it is, in place of `Authorization: Bearer`.
    pub auth_header: Option<String>,
    /// The path of the only certificates to trust.
    pub ca_file: Option<String>,
    /// Its SPIFFE ID, if it embeds the guard.
    pub guard: Option<WorkloadId>,
    /// The path of its descriptors, if it speaks gRPC.
    pub protobuf: Option<String>,
    /// What tools' calls are sent with.
    pub for_calls: SystemCredentials,
    /// What lookups are sent with. They are apart, so that a service that only reads records cannot act.
    pub for_lookups: SystemCredentials,
}

/// An MCP server that is run as a child process, and spoken to over its standard input and output.
#[derive(Clone, Debug)]
pub struct ChildSystem {
    /// The program and its arguments.
    pub command: Vec<String>,
    /// Its whole environment.
    pub env: Vec<(String, String)>,
}

/// How Remit proves to a system who is calling.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SystemCredentials {
    /// The token that is sent unless a grant chooses another.
    pub token: Option<Secret>,
    /// Tokens that a grant may choose in its place.
    pub named: BTreeMap<String, Secret>,
    /// Set if tokens are fetched from an OAuth server.
    pub oauth: Option<OauthClient>,
    /// The client certificate, for mutual TLS.
    pub identity: Option<ClientIdentity>,
}

/// Which certificate is shown to a system.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClientIdentity {
    /// The path of a certificate and its key.
    File(String),
    /// The calling service's own.
    Svid,
}

/// Remit's registration at the OAuth server that issues a system's tokens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OauthClient {
    /// The server's token endpoint.
    pub token_url: String,
    /// The path of the only certificates to trust there.
    pub ca_file: Option<String>,
    /// The client id.
    pub id: String,
    /// The client secret, if the server wants one.
    pub secret: Option<Secret>,
    /// The `resource` that tokens are asked for.
    pub resource: Option<String>,
    /// Whether its tokens speak for the principal and the workload, or for the client alone.
    pub uses_token_exchange: bool,
}

/// Where to find a credential. A bundle never holds one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Secret {
    /// The name of an environment variable.
    Env(String),
    /// Read at each use, so that it can be rotated.
    File(String),
}

/// A base URL that credentials may be sent to. The error never repeats the address, which may hold one.
pub fn parse_base_url(address: &str) -> Result<Url, &'static str> {
    let url = Url::parse(address).map_err(|_| "it is not a URL such as `https://desk.example.com/api`")?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err("it holds a credential. Use `bearer`");
    }
    if url.query().is_some() || url.fragment().is_some() {
        return Err("it has a query or a fragment");
    }

    // Credentials go to this address, so they may be in plain text only where they do not leave the machine.
    let is_plain_but_local = url.scheme() == "http" && url.host_str().is_some_and(is_loopback);
    if url.scheme() != "https" && !is_plain_but_local {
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
