//! What is measured. Each measure starts what it needs, and stops it again.

mod distance;
mod full_ledger;
mod memory;
mod speed;
mod storage;
mod tool_counts;

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use crate::bench::Bench;
use crate::measurement::Measurement;
use crate::report::BenchReport;

/// Takes the measures that were asked for, one at a time. One that fails does not cost the others their figures.
pub(crate) async fn take_all(bench: Bench) -> Result<()> {
    let mut reports = BTreeMap::new();
    let mut failed = Vec::new();
    for measure in bench.options.measures()? {
        eprintln!("measuring {measure}");
        match take(measure, &bench).await {
            Ok(report) if bench.options.json => {
                reports.insert(measure.to_string(), report);
            }
            Ok(report) => println!("{measure}: {}\n{report}", measure.description()),
            Err(error) => {
                eprintln!("{measure} failed: {error:#}");
                failed.push(measure.to_string());
            }
        }
        bench.machine.postgres.drop_databases().await?;
    }

    if bench.options.json {
        println!("{}", serde_json::to_string(&reports)?);
    }
    ensure!(failed.is_empty(), "these measures failed: {}", failed.join(", "));
    Ok(())
}

async fn take(measurement: Measurement, bench: &Bench) -> Result<BenchReport> {
    match measurement {
        Measurement::Writes => speed::writes(bench).await,
        Measurement::Latency => speed::latency(bench).await,
        Measurement::RoundTrips => distance::round_trips(bench).await,
        Measurement::SharedBudget => distance::shared_budget(bench).await,
        Measurement::Crowd => distance::crowd(bench).await,
        Measurement::Storage => storage::storage(bench).await,
        Measurement::Realistic => speed::realistic(bench).await,
        Measurement::ManyTools => tool_counts::in_profile(bench).await,
        Measurement::McpTools => tool_counts::at_mcp_server(bench).await,
        Measurement::LargeReply => memory::large_reply(bench).await,
        Measurement::LargeWrites => memory::large_writes(bench).await,
        Measurement::LargeResults => memory::large_results(bench).await,
        Measurement::OtherWork => speed::other_work(bench).await,
        Measurement::Overload => speed::overload(bench).await,
        Measurement::FullLedger => full_ledger::full_ledger(bench).await,
    }
}
