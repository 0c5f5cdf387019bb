//! A system that tools and lookups reach. It comes from the current bundle, never from a task's terms.

use std::collections::BTreeSet;

use remit_types::money::CurrencyScales;
use remit_types::names::WorkloadId;
use remit_types::time::Period;

use crate::credentials::SystemCredentials;
use crate::network::{Authorities, Proxy};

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
    /// Who may vouch for it.
    pub authorities: Authorities,
    /// Whether it and its OAuth servers may be reached without TLS, though they are not on this machine.
    pub allows_plain_http: bool,
    /// The proxy that it is reached through.
    pub proxy: Option<Proxy>,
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

impl HttpSystem {
    /// The headers that its credentials set, for calls or for lookups, in lower case. Nothing else may set them.
    pub fn credential_headers(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::from_iter(self.auth_header.clone());
        for credentials in [&self.for_calls, &self.for_lookups] {
            if credentials.basic.is_some() || credentials.has_token() && self.auth_header.is_none() {
                names.insert("authorization".to_owned());
            }
            names.extend(credentials.signing.iter().flat_map(|signing| signing.headers()).map(str::to_owned));
        }
        names
    }
}
