//! HTTP in front of the intake and the issuer.
//!
//! A handler makes a gRPC request from its `HttpCaller` and gives it to the service's own gRPC handler. So HTTP and
//! gRPC have the same caller table, load shedding and code behind them.

pub mod body;
pub mod caller;
pub mod error;
pub mod listener;
pub mod router;

mod access_token;
mod idle;
mod state;

pub use self::state::Edge;
