//! What a write pays for tools that it does not call.

use anyhow::Result;

use crate::bench::Bench;
use crate::bundle::Bundle;
use crate::deployment::Binary;
use crate::report::Report;
use crate::rounds::{CPU, OWN_CPU, Rounds, Run, USUAL_COLUMNS};
use crate::targets::open_tasks::OpenTasks;

const FEW: usize = 5;

pub(super) async fn in_profile(bench: &Bench) -> Result<Report> {
    few_and_many(bench, 256, async |_, tools| Bundle::with_tools(&bench.machine, tools).await).await
}

pub(super) async fn at_mcp_server(bench: &Bench) -> Result<Report> {
    few_and_many(bench, 500, async |binary, tools| Bundle::with_mcp_server(&bench.machine, binary, tools).await).await
}

async fn few_and_many(
    bench: &Bench,
    many: usize,
    bundle_with: impl AsyncFn(&Binary, usize) -> Result<Bundle>,
) -> Result<Report> {
    let name = |binary: &Binary, tools| format!("{}/{tools}", binary.name);
    let mut runs = Vec::new();
    for binary in bench.binaries() {
        for tools in [FEW, many] {
            let deployment = bench.deploy(binary, &bundle_with(binary, tools).await?).await?;
            runs.push(Run::new(name(binary, tools), OpenTasks::writing(deployment).await?, bench.many_callers()));
        }
    }
    let rounds = Rounds::play(bench, runs).await?;
    let mut ratios = Vec::new();
    for binary in bench.binaries() {
        ratios.extend([CPU, OWN_CPU].map(|column| rounds.ratio(column, &name(binary, many), &name(binary, FEW))));
    }
    Ok(rounds.report(USUAL_COLUMNS, ratios))
}
