//! What stages 1 to 5 have in common.
//!
//! A stage is one function from an action's envelope to a verdict. This crate verifies the envelope before that
//! function, and signs and forwards it afterwards.

pub mod envelope;
pub mod pipeline;
