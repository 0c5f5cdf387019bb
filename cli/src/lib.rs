//! The `remit` command: one binary for every service and every client.

pub mod local;
pub mod node;

mod commands;
mod demo;
mod drill;
mod export;
mod files;
mod import;
mod keys;
mod rehearsal;
mod reload;
mod report;
mod sandbox;
mod shutdown;
mod starter;
mod telemetry;
mod terminal;
mod trial;

use std::process::ExitCode;

use clap::Parser;
use remit_client::ClientError;

use crate::commands::{Cli, Usage};

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let wants_json = cli.globals.json;
    let result = tokio::runtime::Runtime::new().map_err(Into::into).and_then(|runtime| {
        let result = runtime.block_on(cli.run());
        // A read of standard input cannot be cancelled, and must not keep the process alive.
        runtime.shutdown_timeout(std::time::Duration::from_millis(500));
        result
    });
    result.unwrap_or_else(|error| {
        // Whoever was reading, such as `head`, has seen enough.
        if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) {
            return ExitCode::FAILURE;
        }
        let message = describe(&error);
        eprintln!("error: {}", message.lines().map(terminal::visible).collect::<Vec<_>>().join("\n"));
        if wants_json {
            let retry = error.downcast_ref().is_some_and(ClientError::is_passing);
            drop(terminal::print_json(&serde_json::json!({"error": message, "retry": retry})));
        }
        if error.is::<Usage>() { ExitCode::from(2) } else { ExitCode::FAILURE }
    })
}

/// The error and its causes, less those that it has already quoted.
fn describe(error: &anyhow::Error) -> String {
    error.chain().skip(1).map(ToString::to_string).fold(error.to_string(), |so_far, cause| {
        match so_far.contains(&cause) {
            true => so_far,
            false => format!("{so_far}: {cause}"),
        }
    })
}
