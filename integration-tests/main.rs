//! The real services, over real mutual TLS, against a stand-in system that records what reaches it.
//!
//! Tests under `postgres` need `REMIT_TEST_POSTGRES`, and some others need the programs that they name. They
//! are marked ignored, and `.ci/run` runs them.
#![cfg(test)]

#[macro_use]
mod support;

mod access;
mod authoring;
mod budgets;
mod campaign;
mod command_line;
mod connections;
mod console;
mod doors;
mod examples;
mod faults;
mod ledger;
mod load;
mod model;
mod operations;
mod outcomes;
mod outside_programs;
mod owners;
mod platform;
mod policies;
mod processes;
mod promises;
mod released;
mod reviews;
mod rotation;
mod sql;
mod systems;
mod tool_servers;
mod values;
mod wire;
