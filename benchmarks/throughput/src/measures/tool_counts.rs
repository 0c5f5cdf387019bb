//! What a write pays for tools that it does not call.

use anyhow::Result;

use crate::bench::Bench;
use crate::binary::Binary;
use crate::bundle::BenchBundle;
use crate::report::BenchReport;
use crate::rounds::{BenchRun, CPU, OWN_CPU, Rounds, USUAL_COLUMNS};
use crate::targets::open_tasks::OpenTasks;

const FEW: usize = 5;

pub(super) async fn in_profile(bench: &Bench) -> Result<BenchReport> {
    few_and_many(bench, 256, async |_, tools| BenchBundle::with_tools(&bench.machine, tools).await).await
}

pub(super) async fn at_mcp_server(bench: &Bench) -> Result<BenchReport> {
    few_and_many(bench, 500, async |binary, tools| BenchBundle::with_mcp_server(&bench.machine, binary, tools).await)
        .await
}

async fn few_and_many(
    bench: &Bench,
    many: usize,
    bundle_with: impl AsyncFn(&Binary, usize) -> Result<BenchBundle>,
) -> Result<BenchReport> {
    let name = |binary: &Binary, tools| format!("{}/{tools}", binary.name);
    let mut runs = Vec::new();
    for binary in bench.binaries() {
        for tools in [FEW, many] {
            let deployment = bench.deploy(binary, &bundle_with(binary, tools).await?).await?;
            runs.push(BenchRun::new(name(binary, tools), OpenTasks::writing(deployment).await?, bench.many_callers()));
        }
    }
    let rounds = Rounds::run_all(bench, runs).await?;
    let mut ratios = Vec::new();
    for binary in bench.binaries() {
        ratios.extend([CPU, OWN_CPU].map(|column| rounds.ratio(column, &name(binary, many), &name(binary, FEW))));
    }
    Ok(rounds.report(USUAL_COLUMNS, ratios))
}
