//! SPIFFE identities, mutual TLS, and who may call which RPC.

pub mod acceptor;
pub mod access;
pub mod address;
pub mod channel;
pub mod https;
pub mod listener;
pub mod peer;
pub mod slots;
pub mod svid;

mod replica_connection;
mod replicas;
mod round_robin;
