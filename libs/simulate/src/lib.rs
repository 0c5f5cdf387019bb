//! Runs a bundle against made-up systems: scenarios, drill, replay and shadow.
//!
//! Each starts the real services on a throwaway ledger, so what it reports is what a deployment would decide.

pub mod drill;
pub mod judgement;
pub mod replay;
pub mod scenarios;
pub mod shadow;

mod harness;
mod observed_call;
