//! What every service runs in: its server, access control, load shedding, jobs and clock.

pub mod access;
pub mod backlog;
pub mod cache;
pub mod clock;
pub mod context;
pub mod contract_cache;
pub mod jobs;
pub mod load;
pub mod openid;
pub mod random;
pub mod result_memory;
pub mod server;
pub mod status;
pub mod trace;

mod login;
mod message_size;
