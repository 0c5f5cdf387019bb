//! What every service runs in: its server, access control, load shedding, channels to its peers and background jobs.

pub mod access;
pub mod backlog;
pub mod context;
pub mod contract_cache;
pub mod jobs;
pub mod load;
pub mod random;
pub mod result_memory;
pub mod server;
pub mod status;
pub mod trace;

mod login;
mod message_size;
