//! Measures Remit beside another build of it, a home-made gate and the floor. See docs/performance.md.

mod backend;
mod bench;
mod binary;
mod bundle;
mod deployment;
mod figures;
mod load;
mod machine;
mod measurement;
mod measures;
mod options;
mod postgres;
mod process;
mod relay;
mod report;
mod rounds;
mod statistics;
mod targets;

use anyhow::Result;
use clap::Parser;

use self::bench::Bench;

#[derive(Parser)]
enum BenchCommand {
    /// Run the benchmark
    #[command(args_override_self = true)]
    Measure(options::Options),
    #[command(hide = true)]
    FloorStage(targets::floor::FloorStageArgs),
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    match BenchCommand::parse() {
        BenchCommand::Measure(options) => measures::take_all(Bench::new(options).await?).await,
        BenchCommand::FloorStage(stage) => stage.serve().await,
    }
}
