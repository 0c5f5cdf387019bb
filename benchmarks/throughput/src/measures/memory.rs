//! The peak memory of each service, under loads that are large but within the limits.
//!
//! Each load gets new processes. A load that is refused takes no memory, so each row says what came of it.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use futures_util::future::try_join_all;
use remit_client::ClientError;
use remit_evidence::service::Service;
use remit_types::outcome::State;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::backend::large::random_text;
use crate::bench::Bench;
use crate::binary::Binary;
use crate::bundle::BenchBundle;
use crate::deployment::{BACKGROUND_WORK, BenchDeployment, Installation};
use crate::load::new_charge;
use crate::report::{BenchReport, ReportRow};

const LARGE_WRITES: usize = 250;
const LARGE_WRITE_BYTES: usize = 240_000;

pub(super) async fn large_reply(bench: &Bench) -> Result<BenchReport> {
    let mut report = BenchReport::default();
    for binary in bench.binaries() {
        let installation = install(bench, binary).await?;
        for (name, tool) in [("100-rows", "list_events"), ("most-rows", "list_all_events")] {
            let load = async |deployment: &BenchDeployment| read(deployment, tool, 1).await;
            report.rows.push(peaks_under_load(bench, &installation, format!("{}/{name}", binary.name), load).await?);
        }
    }
    Ok(report)
}

pub(super) async fn large_writes(bench: &Bench) -> Result<BenchReport> {
    let mut report = BenchReport::default();
    for binary in bench.binaries() {
        let installation = install(bench, binary).await?;
        report.rows.push(peaks_under_load(bench, &installation, binary.name, write_at_once).await?);
    }
    Ok(report)
}

pub(super) async fn large_results(bench: &Bench) -> Result<BenchReport> {
    let mut report = BenchReport::default();
    for binary in bench.binaries() {
        let installation = install(bench, binary).await?;
        let store =
            async |deployment: &BenchDeployment| read(deployment, "read_archive", bench.options.large_results).await;
        report.rows.push(peaks_under_load(bench, &installation, format!("{}/store", binary.name), store).await?);
        for (name, words) in [("export", "receipts export"), ("list", "action list committed --limit 1")] {
            let load = async |deployment: &BenchDeployment| run_as_operator(bench, deployment, words).await;
            report.rows.push(peaks_under_load(bench, &installation, format!("{}/{name}", binary.name), load).await?);
        }
    }
    Ok(report)
}

async fn install(bench: &Bench, binary: &Binary) -> Result<Installation> {
    let bundle = BenchBundle::large(&bench.machine).await?;
    let database = bench.machine.postgres.new_database().await?;
    Installation::new(&bench.machine, binary, &bundle, &database.url).await
}

/// Starts the services, and gives their peaks once the load and the work that it leaves are over.
async fn peaks_under_load(
    bench: &Bench,
    installation: &Installation,
    name: impl ToString,
    load: impl AsyncFnOnce(&BenchDeployment) -> Result<String>,
) -> Result<ReportRow> {
    let deployment = installation.start(&bench.machine).await?;
    let note = load(&deployment).await?;
    sleep(BACKGROUND_WORK).await;
    let mut peaks = Vec::new();
    for service in Service::ALL {
        let service: &str = service.into();
        let process = deployment.processes.iter().find(|process| process.name == service);
        peaks.push((service, process.with_context(|| format!("{service} was not started"))?.peak_mb()?));
    }
    Ok(ReportRow::new(name, peaks).with_note(note))
}

/// One after another, each in a task of its own.
async fn read(deployment: &BenchDeployment, tool: &str, count: usize) -> Result<String> {
    let mut outcomes = Vec::new();
    for _ in 0..count {
        let contract = deployment.open_task("reader").await?.contract;
        let charge = new_charge();
        outcomes.push(propose(deployment, &contract, tool, &charge, json!({"charge_id": charge})).await?);
    }
    Ok(tally(outcomes))
}

/// Each in a task of its own, so that none waits for another's lock.
async fn write_at_once(deployment: &BenchDeployment) -> Result<String> {
    let mut writes = Vec::new();
    for index in 0..LARGE_WRITES {
        let contract = deployment.open_task(&format!("queue-{index}")).await?.contract;
        let charge = new_charge();
        let arguments = json!({"charge_id": charge, "text": random_text(LARGE_WRITE_BYTES)});
        writes.push(async move { propose(deployment, &contract, "file_document", &charge, arguments).await });
    }
    Ok(tally(try_join_all(writes).await?))
}

/// Says how the call ended.
async fn propose(
    deployment: &BenchDeployment,
    contract: &str,
    tool: &str,
    charge: &str,
    arguments: Value,
) -> Result<String> {
    let outcome = match deployment.agent.propose(contract, tool, &arguments.to_string(), "").await {
        Err(ClientError::Refused { code, .. }) => return Ok(format!("refused as {code:?}")),
        outcome => outcome?,
    };
    if outcome.state != State::Committed {
        return Ok(outcome.state.to_string());
    }
    deployment.backend.confirm(charge)?;
    let result_bytes = outcome.result.map_or(0, |result| result.to_string().len());
    Ok(format!("committed, with a result of {result_bytes} bytes"))
}

fn tally(outcomes: Vec<String>) -> String {
    let mut counts = BTreeMap::<String, usize>::new();
    for ending in outcomes {
        *counts.entry(ending).or_default() += 1;
    }
    Vec::from_iter(counts.iter().map(|(ending, count)| format!("{count} {ending}"))).join("; ")
}

/// Says how much the command printed, or why it failed.
async fn run_as_operator(bench: &Bench, deployment: &BenchDeployment, words: &str) -> Result<String> {
    let output = deployment.operator_command(&bench.machine)?.args(words.split(' ')).output().await?;
    if !output.status.success() {
        return Ok(format!("`remit {words}` failed: {}", String::from_utf8_lossy(&output.stderr).trim()));
    }
    Ok(format!("`remit {words}` printed {} bytes", output.stdout.len()))
}
