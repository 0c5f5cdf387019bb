//! SPIFFE identities, mutual TLS, and who may call which RPC.

mod acceptor;
mod access;
mod address;
mod channel;
mod https;
mod link;
mod listener;
mod places;
mod replicas;
mod svid;

pub use acceptor::Acceptor;
pub use access::{ACCESS, Caller, Callers, Credentials, Directory, refuse_proof, takes_people};
pub use address::{Address, AddressError};
pub use channel::{Channel, HANDSHAKE_PAUSES, TraceHeaders};
pub use https::HttpsAcceptor;
pub use listener::{Connection, VerifiedPeer, accept};
pub use places::Place;
pub use svid::{Identity, IdentityError, service_id};
