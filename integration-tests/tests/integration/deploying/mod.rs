//! Running Remit in production: the chart, database roles, reloading, restarts, telemetry and the release.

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

use crate::support::command::{CommandOutput, run_program};
use crate::support::paths::repository_root;

/// Runs a program in the repository's root.
async fn run_in_repository(name: &str, args: &[&str]) -> CommandOutput {
    run_program(&repository_root(), name, args).await
}

/// A new block of loopback addresses, on which fixed ports meet no other test's.
fn subnet() -> String {
    format!("127.{}.{}", fastrand::u8(1..255), fastrand::u8(..))
}
