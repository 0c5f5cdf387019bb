//! The harness that every service runs in.
//!
//! [`serve`] gives a service mutual TLS, the caller table, load shedding, health and reflection. [`Stage`] reduces
//! each of stages 1 to 5 to one function, and [`Context::run`] does the verifying, signing and forwarding around it.

mod backlog;
mod cache;
mod clock;
mod context;
mod contracts;
mod envelope;
mod failure;
mod gate;
mod issuer;
mod jobs;
mod load;
mod login;
mod message_size;
mod pool;
mod random;
mod result_memory;
mod server;
mod share;
mod stage;
mod trace;
mod web;

pub use backlog::Backlog;
pub use cache::Cache;
pub use clock::{Clock, Stopwatch};
pub use context::{Context, Settings, StartError};
pub use contracts::ContractCache;
pub use envelope::{Envelope, Unverified, Verification, Verified};
pub use failure::{OrUnavailable, unanswered, unavailable};
pub use gate::Admitted;
pub use issuer::{Discovery, TokenIssuer};
pub use jobs::{Job, JobError, JobHealth, JobReport, JobStatus, Jobs};
pub use load::BytesInFlight;
pub use random::{fresh_bytes, fresh_serial};
pub use result_memory::{KeepingBody, Responder, ResultMemory, no_room_for_result};
pub use server::{Generation, count_call, serve};
pub use share::Share;
pub use stage::{Hold, Stage, Verdict};
pub use trace::Trace;
pub use web::{WebError, fetch_json, web_client};
