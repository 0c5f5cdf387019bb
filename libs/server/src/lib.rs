//! Wires one service for production: its credentials, reloading and telemetry.

pub mod files;
pub mod keys;
pub mod policies;
pub mod reload;
pub mod running;
pub mod shutdown;
pub mod systems;
pub mod telemetry;
pub mod wiring;
