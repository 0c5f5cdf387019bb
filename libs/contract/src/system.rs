//! A system that tools and lookups reach. It comes from the current bundle, never from a task's terms.

mod postgres;

use std::collections::BTreeMap;
use std::fmt;
use std::net::IpAddr;
use std::path::PathBuf;
use std::str::FromStr;

use url::Url;

use crate::{Period, Scales, WorkloadId};

#[derive(Clone, Debug)]
pub struct System {
    pub backend: Backend,
    pub timeout: Period,
    pub scales: Scales,
}

/// Addresses and paths may still hold `${NAME}`, which a service fills in when it starts.
#[derive(Clone, Debug)]
pub enum Backend {
    Http(HttpSystem),
    /// An MCP server that speaks streamable HTTP.
    Mcp(HttpSystem),
    /// An MCP server that the executor runs.
    Child(ChildSystem),
    /// A database's address holds its credential, so lookups have one of their own.
    Sql {
        address: String,
        lookup_address: Option<String>,
    },
}

#[derive(Clone, Debug, Default)]
pub struct HttpSystem {
    pub address: String,
    /// Sent with every request.
    pub headers: Vec<(String, String)>,
    /// The header that takes the token as it is, in place of `Authorization: Bearer`.
    pub auth_header: Option<String>,
    /// The path of the only certificates to trust.
    pub authority: Option<String>,
    /// Its SPIFFE ID, if it embeds the guard.
    pub guard: Option<WorkloadId>,
    /// The path of its descriptors, if it speaks gRPC.
    pub protobuf: Option<String>,
    pub for_calls: Credentials,
    pub for_lookups: Credentials,
}

#[derive(Clone, Debug)]
pub struct ChildSystem {
    pub command: Vec<String>,
    /// Its whole environment.
    pub env: Vec<(String, String)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Credentials {
    pub token: Option<Secret>,
    /// Tokens that a grant may choose in its place.
    pub named: BTreeMap<String, Secret>,
    pub oauth: Option<OauthClient>,
    pub identity: Option<ClientIdentity>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClientIdentity {
    /// The path of a certificate and its key.
    File(String),
    /// The calling service's own.
    Svid,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OauthClient {
    pub token_url: String,
    /// The path of the only certificates to trust there.
    pub authority: Option<String>,
    pub id: String,
    pub secret: Option<Secret>,
    pub resource: Option<String>,
    /// Whether its tokens speak for the principal and the workload, or for the client alone.
    pub exchanges: bool,
}

/// Where to find a credential. A bundle never holds one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Secret {
    Env(String),
    /// Read at each use, so that it can be rotated.
    File(String),
}

/// Where a database is.
#[derive(Clone)]
pub enum Location {
    /// Its query has each parameter once, under libpq's name. It does not yet say all that a connection must do.
    Postgres(Url),
    Sqlite(PathBuf),
}

/// It never repeats the address, which may hold a password.
#[derive(Debug, thiserror::Error)]
pub enum LocationError {
    #[error("a database is `postgres://USER@HOST/DATABASE`, or `sqlite:` and the path of a file")]
    Malformed,
    /// It asks for something that Remit would not do. The text says what to write.
    #[error("{0}")]
    Unsupported(String),
}

/// A base URL that credentials may be sent to. The error never repeats the address, which may hold one.
pub fn parse_base_url(address: &str) -> Result<Url, &'static str> {
    let url = Url::parse(address).map_err(|_| "it is not a URL such as `https://desk.example.com/api`")?;
    match url.scheme() {
        _ if !url.username().is_empty() || url.password().is_some() => Err("it holds a credential. Use `bearer`"),
        _ if url.query().is_some() || url.fragment().is_some() => Err("it has a query or a fragment"),
        "https" => Ok(url),
        "http" if url.host_str().is_some_and(is_loopback) => Ok(url),
        _ => Err("it must start with `https://`. Plain `http://` is for loopback only"),
    }
}

/// The same, but it may have a query.
pub fn parse_endpoint_url(address: &str) -> Result<Url, &'static str> {
    let (base, query) = address.split_once('?').map_or((address, None), |(base, query)| (base, Some(query)));
    let mut url = parse_base_url(base)?;
    url.set_query(query);
    Ok(url)
}

impl FromStr for Location {
    type Err = LocationError;

    fn from_str(text: &str) -> Result<Self, LocationError> {
        match text.split_once(':') {
            Some(("postgres" | "postgresql", _)) => {
                postgres::checked(text.parse().or(Err(LocationError::Malformed))?).map(Self::Postgres)
            }
            Some(("sqlite", path)) => Ok(Self::Sqlite(path.strip_prefix("//").unwrap_or(path).into())),
            _ => Err(LocationError::Malformed),
        }
    }
}

/// Leaves out the URL, which may hold a password.
impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Postgres(_) => f.write_str("PostgreSQL"),
            Self::Sqlite(path) => write!(f, "SQLite at {}", path.display()),
        }
    }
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
