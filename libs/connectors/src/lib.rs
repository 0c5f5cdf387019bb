//! Lookups and calls. This is the only code that holds a system's credential, and none of it leaves here.

mod calls;
mod charset;
mod connector;
mod endpoint;
mod environment;
mod http;
mod lookups;
mod mcp;
mod memory;
mod paths;
mod reading;
mod sql;
mod stand_in;
mod time_limits;
mod waiting_room;
mod warrant;
mod webhook;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use calls::Calls;
pub use connector::{Access, Expected, Probes, Reply};
pub use endpoint::Endpoint;
pub use environment::{Environment, Kept, SetupError, Surroundings};
pub use lookups::{Answers, LookupError, Lookups};
pub use mcp::ListedTool;
pub use memory::MemoryLease;
pub use stand_in::StandIn;
pub use warrant::Warrant;
pub use webhook::Courier;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
