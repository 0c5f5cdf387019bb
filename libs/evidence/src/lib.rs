//! Everything that Remit signs, and how to check it offline. No I/O and no clock.

pub mod audit;
pub mod checkpoint;
pub mod export;
pub mod keyring;
pub mod keys;
pub mod merkle;
pub mod person;
pub mod receipt;
pub mod service;
pub mod token;
pub mod vote;

mod jwt;
