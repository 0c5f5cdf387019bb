//! What a platform team relies on: the chart, roles, reloading, restarts, telemetry and the release.

mod chart;
mod chart_pods;
mod database_roles;
mod doctor;
mod jobs;
mod packaging;
mod processes;
mod reloading;
mod rolling_restart;
mod telemetry;

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::command::{CommandOutput, run};

fn repository_root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// Runs a program in the repository's root.
async fn run_program(name: &str, args: &[&str]) -> CommandOutput {
    let mut command = Command::new(name);
    command.args(args).current_dir(repository_root());
    run(command).await
}

/// A new block of loopback addresses, on which fixed ports meet no other test's.
fn subnet() -> String {
    format!("127.{}.{}", fastrand::u8(1..255), fastrand::u8(..))
}
