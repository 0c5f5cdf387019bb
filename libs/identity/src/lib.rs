//! SPIFFE identities, mutual TLS, and who may call which RPC. The feature `openid` adds OAuth and OpenID Connect.

pub mod acceptor;
pub mod access;
pub mod address;
pub mod channel;
pub mod https;
pub mod listener;
#[cfg(feature = "openid")]
pub mod oauth;
#[cfg(feature = "openid")]
pub mod openid;
pub mod peer;
pub mod slots;
pub mod svid;

mod replica_connection;
mod replicas;
mod round_robin;
