//! A system that tools and lookups reach. It comes from the current bundle, never from a task's terms.

use std::collections::BTreeMap;

use remit_types::money::CurrencyScales;
use remit_types::names::WorkloadId;
use remit_types::time::Period;

/// One entry under `systems`.
#[derive(Clone, Debug, PartialEq)]
pub struct System {
    /// How it is reached.
    pub backend: Backend,
    /// How long to wait for an answer.
    pub timeout: Period,
    /// The decimal places in which it counts minor units.
    pub scales: CurrencyScales,
}

/// Addresses and paths may still hold `${NAME}`, which a service fills in when it starts.
#[derive(Clone, Debug, PartialEq)]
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
#[derive(Clone, Debug, Default, PartialEq)]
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
#[derive(Clone, Debug, PartialEq)]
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
