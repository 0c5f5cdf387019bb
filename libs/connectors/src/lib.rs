//! Lookups and calls. This is the only code that holds a system's credential, and none of it leaves here.
//!
//! Start at [`calls::ToolClient`] or [`lookups::LookupClient`]. Each picks a system's connector (`http`, `mcp` or
//! `sql`), which sends the request at most once and describes what came of it as a [`reply::RawReply`].

pub mod access;
pub mod address_secrets;
pub mod auth;
pub mod calls;
pub mod environment;
pub mod json_endpoint;
pub mod lookups;
pub mod mcp;
pub mod memory;
pub mod reply;
pub mod secret;
pub mod setup_error;
pub mod stand_in;
pub mod system_error;
pub mod webhook;

mod charset;
mod connector;
mod decompress;
mod http;
mod paths;
mod record;
mod reply_reader;
mod sql;
mod time_limits;
mod wait_slots;
mod xml;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks `mutex` even if a thread panicked while holding it, so that one failed request does not fail all later ones.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
