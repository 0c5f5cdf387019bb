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
mod replies;
mod requests;
mod schemas;
mod settings;
mod support;
mod time_zones;
mod tools;
