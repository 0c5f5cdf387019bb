//! How a server is reached, and how it is known to be the right one.

use crate::secret::Basic;

/// Who may vouch for a server. A path is that of a PEM file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Authorities {
    /// The machine's own.
    #[default]
    Machine,
    /// The machine's own, and those in this file.
    Extra(String),
    /// Those in this file, and no others.
    Only(String),
}

/// An egress proxy, which is asked for a tunnel with `CONNECT`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Proxy {
    /// Its address. One that comes from the environment may hold a user and a password.
    pub url: String,
    /// What Remit logs in to it with.
    pub basic: Option<Basic>,
    /// Who may vouch for the proxy itself, if its address is `https://`.
    pub authorities: Authorities,
}
