//! `remit replay`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Args;
use remit_config::bundle::Bundle;
use remit_simulate::replay::replay;
use remit_simulate::replay::report::{AffectedActions, ReplayDifference, ReplayReport};
use serde_json::{Value, json};

use super::format_args::FormatArgs;
use crate::commands::check;
use crate::commands::global_args::GlobalArgs;
use crate::export;
use crate::report::{PrintableReport, join};
use crate::terminal::{ProgressCounter, count};

#[derive(Debug, Args)]
#[command(after_help = "It reaches no system, and exits with 1 if any outcome would change or cannot be told.")]
pub(crate) struct ReplayArgs {
    /// The candidate bundle
    bundle: PathBuf,
    /// What `remit receipts export` printed. `-` is standard input
    receipts: PathBuf,
    #[command(flatten)]
    format: FormatArgs,
}

impl ReplayArgs {
    pub(crate) async fn run(self, globals: &GlobalArgs) -> Result<ExitCode> {
        let bundle = check::load(&self.bundle)?;
        let mut entries = export::receipts(&self.receipts)?.peekable();
        ensure!(entries.peek().is_some(), "{} has no receipts", self.receipts.display());

        let mut progress = ProgressCounter::new("receipts replayed");
        let result = replay(&bundle, entries, |more| progress.add(more)).await?;
        self.format.show(globals, &to_json(&result), &describe(&bundle, &result))?;
        Ok(if result.differences.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

fn describe(bundle: &Bundle, result: &ReplayReport) -> PrintableReport {
    let line = |(difference, affected): (&ReplayDifference, &AffectedActions)| {
        let ReplayDifference { profile, tool, was, would_be } = difference;
        let calls = count(affected.count, "call");
        format!("{profile}: {calls} of {tool}: was {was}, and would be {would_be}. See {}", join(&affected.examples))
    };
    let mut report = PrintableReport::default();
    report.list("Differences", result.differences.iter().map(line));
    report.text(format!(
        "{} unchanged, {} changed, {} in doubt",
        result.unchanged,
        result.changed(),
        result.in_doubt()
    ));
    if result.not_judged > 0 {
        let denials = count(result.not_judged, "denial");
        report.text(format!("Not judged: {denials} that came from the moment, as in an outage, a stop or a race."));
    }
    if bundle.decision_point.is_some() {
        report.text("The decision point was not asked. It is taken to answer as it did.");
    }
    report
}

fn to_json(result: &ReplayReport) -> Value {
    let differences = result.differences.iter().map(|(difference, AffectedActions { count, examples })| {
        json!({"difference": difference, "count": count, "examples": examples})
    });
    json!({
        "unchanged": result.unchanged,
        "changed": result.changed(),
        "in_doubt": result.in_doubt(),
        "not_judged": result.not_judged,
        "differences": Value::from_iter(differences),
    })
}
