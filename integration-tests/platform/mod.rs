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

use crate::support::command::{Ran, Server, run};
use crate::support::door::client_builder;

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

impl Server {
    async fn status(&self, path: &str) -> reqwest::Response {
        let client = client_builder().tls_certs_only([]).build().unwrap();
        client.get(format!("http://{}{path}", self.named("status"))).send().await.unwrap()
    }

    async fn metrics(&self) -> String {
        self.status("/metrics").await.text().await.unwrap()
    }

    /// The sum of the series that hold all of `words`.
    async fn metric(&self, words: &[&str]) -> f64 {
        let text = self.metrics().await;
        let lines = text.lines().filter(|line| !line.starts_with('#') && words.iter().all(|word| line.contains(word)));
        lines.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    }
}
