//! What a contract allows, as pure functions: no I/O, no clock, no randomness.
//!
//! A bundle compiles into [`Terms`]. Opening a task binds them into a [`Contract`]. The [`decision`] module judges a
//! proposal against a contract, and every part of Remit that decides anything calls it.

pub mod budget;
pub mod decision;
pub mod language;
pub mod task;
pub mod terms;
