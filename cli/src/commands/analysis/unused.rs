//! `remit unused`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use remit_analysis::unused::{self, LooseLimit, UsageCollector};
use remit_simulate::replay::ExportedReceipt;
use remit_types::clock::Clock;
use remit_types::time::Period;

use super::format_args::FormatArgs;
use crate::commands::check;
use crate::commands::global_args::GlobalArgs;
use crate::export;
use crate::report::{PrintableReport, join};
use crate::terminal::{ProgressCounter, count};

const RULES_SHOWN: usize = 20;

#[derive(Debug, Args)]
pub(crate) struct UnusedArgs {
    /// The folder that holds remit.yaml
    bundle: PathBuf,
    /// What `remit receipts export` printed. `-` is standard input
    receipts: PathBuf,
    /// Count only receipts that are at most this old, such as `30d`
    #[arg(long, value_name = "DURATION")]
    since: Option<Period>,
    #[command(flatten)]
    format: FormatArgs,
}

impl UnusedArgs {
    pub(crate) fn run(self, globals: &GlobalArgs) -> Result<()> {
        let bundle = check::load(&self.bundle)?;
        let start = self.since.map(|age| Clock::system().now() - age);
        let mut usage = UsageCollector::default();
        let mut progress = ProgressCounter::new("receipts read");
        for entry in export::receipts(&self.receipts)? {
            let ExportedReceipt { receipt, payload, is_last } = entry?;
            if start.is_none_or(|start| receipt.at >= start) {
                usage.add(&receipt, payload.as_ref(), is_last);
            }
            progress.add(1);
        }
        let found = usage.report(&bundle);
        let has_any = found.profiles.iter().any(|profile| profile.tasks > 0)
            || found.denials.iter().any(|denial| bundle.profiles.contains_key(&denial.profile));
        ensure!(has_any, "no receipt is of this bundle's profiles. Check the bundle, the export, and any --since");
        self.format.show(globals, &found, &describe(&found))
    }
}

fn describe(found: &unused::UnusedReport) -> PrintableReport {
    let mut report = PrintableReport::default();
    let head = ["limit", "is", "peak", "could be"];
    let row = |slack: &LooseLimit| [&slack.place, &slack.limit, &slack.peak, &slack.proposed].map(String::clone);
    for profile in found.profiles.iter().filter(|profile| profile.tasks > 0) {
        report.heading(format!("`{}`, in {}", profile.profile, count(profile.tasks, "task")));
        if profile.yaml.is_empty() {
            report.text("Each tool was called, and no limit is over twice its peak.");
        } else {
            report
                .table(head, profile.slack.iter().map(row))
                .list("Never called", &profile.never_called)
                .yaml(&profile.yaml);
        }
        report.list("Arguments not judged, since some were erased or withheld", &profile.unseen);
    }
    if !found.shared_budgets.is_empty() {
        report.heading("Shared budgets").table(head, found.shared_budgets.iter().map(row));
    }
    let too_tight =
        found.denials.iter().filter(|denial| denial.tasks_that_completed > 0).take(RULES_SHOWN).map(|denial| {
            format!(
                "{}: {} denied in {}, of which {} completed",
                denial.profile,
                denial.rule,
                count(denial.tasks, "task"),
                denial.tasks_that_completed
            )
        });
    let clusters = found.clusters.iter().map(|cluster| {
        format!(
            "{}: {} denials{}, by {}",
            cluster.task,
            cluster.denials,
            if cluster.quarantined { " and quarantine" } else { "" },
            join(&cluster.rules)
        )
    });
    report
        .list(
            "Profiles with no task to judge by",
            found.profiles.iter().filter(|profile| profile.tasks == 0).map(|profile| &profile.profile),
        )
        .list("Rules that denied in tasks which then completed: too tight, or doing their job", too_tight)
        .list("Clusters of denials: an attack, or a broken prompt", clusters);
    report
}
