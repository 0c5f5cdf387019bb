//! What a running service tells of itself. None of it holds an argument, a record or a secret.

mod logs;
mod status;
mod traces;

pub(crate) use logs::{LogFormat, start_logging};
pub(crate) use status::{Readiness, Status};
pub(crate) use traces::Traces;
