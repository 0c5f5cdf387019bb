//! The `remit` command: one binary for every service and every client.

mod commands;
mod demo;
mod error;
mod export;
mod import;
mod report;
mod starter;
mod terminal;
mod waiting_action;

use std::process::ExitCode;

use clap::Parser;
use remit_client::ClientError;

use self::commands::Cli;
use self::error::{UsageError, describe_error};

/// Parses the command line, runs the command, and prints any error. A usage error exits with 2, and any other with 1.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let wants_json = cli.globals.json;
    run(cli).unwrap_or_else(|error| report_error(&error, wants_json))
}

fn run(cli: Cli) -> anyhow::Result<ExitCode> {
    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(cli.run());
    // A read of standard input cannot be cancelled, and must not keep the process alive.
    runtime.shutdown_timeout(std::time::Duration::from_millis(500));
    result
}

fn report_error(error: &anyhow::Error, wants_json: bool) -> ExitCode {
    // Whoever was reading, such as `head`, has seen enough.
    if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) {
        return ExitCode::FAILURE;
    }
    let message = describe_error(error);
    eprintln!("error: {}", message.lines().map(terminal::visible).collect::<Vec<_>>().join("\n"));
    if wants_json {
        let retry = error.downcast_ref().is_some_and(ClientError::is_passing);
        drop(terminal::print_json(&serde_json::json!({"error": message, "retry": retry})));
    }
    if error.is::<UsageError>() { ExitCode::from(2) } else { ExitCode::FAILURE }
}
