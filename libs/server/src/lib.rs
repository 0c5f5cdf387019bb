//! Wires one service for production: its credentials, reloading and telemetry.
//!
//! [`process`] starts a service and keeps it running. [`wiring`] decides what each service is given.

pub mod files;
pub mod keys;
pub mod policies;
pub mod process;
pub mod reload;
pub mod running;
pub mod shutdown;
pub mod systems;
pub mod telemetry;
pub mod wiring;
