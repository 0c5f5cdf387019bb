//! The command line.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum, value_parser};

use crate::measurement::Measurement;

#[derive(Args)]
pub(crate) struct Options {
    /// Another `remit` binary, to measure side by side
    #[arg(long, value_name = "BINARY")]
    pub(crate) against: Option<PathBuf>,
    /// Take only these measures
    #[arg(long, value_name = "MEASURES", value_delimiter = ',')]
    only: Vec<Measurement>,
    /// Leave these measures out
    #[arg(long, value_name = "MEASURES", value_delimiter = ',', hide_possible_values = true)]
    skip: Vec<Measurement>,
    /// How long one run lasts
    #[arg(long = "seconds", value_name = "SECONDS", default_value = "2.5", value_parser = seconds)]
    pub(crate) span: Duration,
    /// How often a measure makes each of its runs, in turn, so that a slow moment favours none
    #[arg(long, default_value = "3", value_parser = value_parser!(u32).range(1..))]
    pub(crate) rounds: u32,
    /// How many callers are many
    #[arg(long, value_name = "COUNT", default_value = "32")]
    pub(crate) callers: usize,
    /// For a profiler: make only the run with this name, once, and print "holding" as it begins
    #[arg(long, value_name = "RUN", requires = "only")]
    pub(crate) hold: Option<String>,
    /// How many tasks the full ledger has, with ten writes each
    #[arg(long, value_name = "COUNT", default_value = "25000")]
    pub(crate) stored_tasks: usize,
    /// How many results of 4 MB are exported
    #[arg(long, value_name = "COUNT", default_value = "64")]
    pub(crate) large_results: usize,
    /// Print one JSON object, with the figures of every round
    #[arg(long)]
    pub(crate) json: bool,
    /// The binary to measure
    #[arg(long, value_name = "BINARY")]
    pub(crate) remit: PathBuf,
    /// A Python that has the baseline's packages
    #[arg(long, value_name = "BINARY")]
    pub(crate) python: PathBuf,
    /// A server that nothing else uses, as a superuser and with no database named
    #[arg(long, value_name = "URL")]
    pub(crate) postgres: String,
}

impl Options {
    /// The measures to take, in order.
    pub(crate) fn measures(&self) -> Result<Vec<Measurement>> {
        let mut measures =
            if self.only.is_empty() { Measurement::value_variants().to_vec() } else { self.only.clone() };
        measures.retain(|measure| !self.skip.contains(measure));
        if self.hold.is_some() {
            let has_runs = matches!(measures.as_slice(), [measure] if measure.has_rounds());
            ensure!(has_runs, "with --hold, give --only one measure, other than storage and those of memory");
        }
        Ok(measures)
    }
}

fn seconds(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}
