//! The real services, over real mutual TLS, against mock systems that record what reaches them.
//!
//! Each module is one area of the product, and `support` has what they share. Data that the tests read is in
//! `fixtures/`, and scripts that drive other people's SDKs are in `clients/`.
//!
//! Tests under `postgres` need `REMIT_TEST_POSTGRES`, and some others need the programs that they name. They
//! are marked ignored, and `.ci/run` runs them.
#![cfg(test)]

#[macro_use]
mod support;

mod agents;
mod analysis;
mod budgets;
mod bundles;
mod campaign;
mod commands;
mod console;
mod credentials;
mod deploying;
mod examples;
mod guard;
mod identity;
mod ledger;
mod limits;
mod operating;
mod outcomes;
mod policies;
mod promises;
mod released;
mod systems;
mod tool_servers;
