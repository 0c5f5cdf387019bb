//! Bundles from their text to their decisions, with no service running.
#![cfg(test)]

mod admission;
mod amounts;
mod credentials;
mod diagnostics;
mod empty_lists;
mod files;
mod narrowing;
mod recipients;
mod refusals;
mod schemas;
mod settings;
mod support;
mod time_zones;
mod tools;
