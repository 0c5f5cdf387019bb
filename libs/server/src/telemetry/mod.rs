//! What a running service tells of itself. None of it holds an argument, a record or a secret.

pub mod logs;
pub mod status;
pub mod traces;
