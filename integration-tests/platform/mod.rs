//! What a platform team relies on: the chart, roles, reloading, restarts, telemetry and the release.

mod chart;
mod doctor;
mod jobs;
mod limits;
mod reloading;
mod rendered;
mod roles;
mod rolling;
mod shipping;
mod telemetry;

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::command::{Ran, run};

fn project() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

async fn program(name: &str, words: &[&str]) -> Ran {
    let mut command = Command::new(name);
    command.args(words).current_dir(project());
    run(command).await
}

/// A new block of loopback addresses, on which fixed ports meet no other test's.
fn subnet() -> String {
    format!("127.{}.{}", fastrand::u8(1..255), fastrand::u8(..))
}
