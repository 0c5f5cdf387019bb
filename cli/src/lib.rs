//! The `remit` command: one binary for every service and every client.

pub mod export;
pub mod import;
pub mod report;
pub mod terminal;

mod commands;
mod demo;
mod starter;

use std::process::ExitCode;

use clap::Parser;
use remit_client::ClientError;

use self::commands::{Cli, UsageError};

/// Parses the command line, runs the command, and prints any error. A usage error exits with 2, and any other with 1.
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
        let message = describe_error(&error);
        eprintln!("error: {}", message.lines().map(terminal::visible).collect::<Vec<_>>().join("\n"));
        if wants_json {
            let retry = error.downcast_ref().is_some_and(ClientError::is_passing);
            drop(terminal::print_json(&serde_json::json!({"error": message, "retry": retry})));
        }
        if error.is::<UsageError>() { ExitCode::from(2) } else { ExitCode::FAILURE }
    })
}

/// The error and its causes, less those that it has already quoted.
fn describe_error(error: &anyhow::Error) -> String {
    error.chain().skip(1).map(ToString::to_string).fold(error.to_string(), |so_far, cause| {
        match so_far.contains(&cause) {
            true => so_far,
            false => format!("{so_far}: {cause}"),
        }
    })
}
