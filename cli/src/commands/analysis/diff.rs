//! `remit diff`.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use remit_analysis::diff::{BundleVersion, ChangeEffect, between};
use remit_analysis::worst_case::{WorstCase, WorstCaseMode};
use remit_config::bundle::Bundle;
use remit_server::policies::check_policies;
use serde_json::json;

use super::format_args::FormatArgs;
use crate::commands::check;
use crate::commands::global_args::GlobalArgs;
use crate::report::PrintableReport;

#[derive(Debug, Args)]
#[command(after_help = "It exits with 1 if anything widens, or if it cannot tell.")]
pub(crate) struct DiffArgs {
    /// The bundle as it was
    old: PathBuf,
    /// The bundle as it would be
    new: PathBuf,
    #[command(flatten)]
    format: FormatArgs,
}

impl DiffArgs {
    pub(crate) fn run(self, globals: &GlobalArgs) -> Result<ExitCode> {
        let old = remit_bundle::load(&self.old).and_then(check_policies)?.bundle;
        let new = check::load(&self.new)?;
        let before = remit_policy::cedar::policies_by_name(&old);
        let after = remit_policy::cedar::policies_by_name(&new);
        let changes = between(
            BundleVersion { bundle: &old, policies: &before },
            BundleVersion { bundle: &new, policies: &after },
        );
        let is_safe = changes.iter().all(|change| change.effect == ChangeEffect::Narrows);

        let mut report = PrintableReport::default();
        for (effect, heading) in [
            (ChangeEffect::Widens, "Widens"),
            (ChangeEffect::CannotTell, "Cannot tell"),
            (ChangeEffect::Narrows, "Narrows"),
        ] {
            let own = changes.iter().filter(|change| change.effect == effect);
            report.list(heading, own.map(|change| format!("{} {}", change.place, change.what)));
        }
        let conclusion = if changes.is_empty() {
            "No authority changes."
        } else if is_safe {
            "Nothing widens."
        } else {
            "This needs a review."
        };
        report.table(["worst case of", "", "was", "is now"], worst_cases(&old, &new)).text(conclusion);
        self.format.show(globals, &json!({"not_wider": is_safe, "changes": changes}), &report)?;
        Ok(if is_safe { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

/// The figures that differ.
fn worst_cases(old: &Bundle, new: &Bundle) -> Vec<[String; 4]> {
    let mut rows = Vec::new();
    for (name, before) in &old.profiles {
        let Some(after) = new.profiles.get(name) else { continue };
        for (mode, words) in [
            (WorstCaseMode::Unattended, "unattended"),
            (WorstCaseMode::Approved, "approved"),
            (WorstCaseMode::Daily, "a day"),
        ] {
            let before = WorstCase::new(before, None, mode);
            let after = WorstCase::new(after, None, mode);
            for measure in BTreeSet::from_iter(before.measures().into_iter().chain(after.measures())) {
                let was = measure.show(before.upper_bound(measure).amount);
                let is = measure.show(after.upper_bound(measure).amount);
                if was != is {
                    rows.push([format!("{name}, {words}"), measure.label(), was, is]);
                }
            }
        }
    }
    rows
}
