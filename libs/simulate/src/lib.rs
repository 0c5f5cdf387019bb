//! Runs a bundle against made-up systems: scenarios, drill, replay and shadow.

pub mod drill;
pub mod harness;
pub mod progress;
pub mod replay;
pub mod scenarios;
