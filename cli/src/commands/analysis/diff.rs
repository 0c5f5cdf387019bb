//! `remit diff`.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use remit_analysis::diff::{BundleVersion, ChangeEffect, between};
use remit_analysis::worst_case::{WorstCase, WorstCaseMode};
use remit_config::bundle::Bundle;
use serde_json::json;

use super::FormatArgs;
use crate::commands::{GlobalArgs, check};
use crate::report::PrintableReport;

#[derive(Debug, Args)]
#[command(after_help = "It exits with 1 if anything widens, or if it cannot tell.")]
pub(crate) struct DiffArgs {
    /// The bundle as it was
    old: PathBuf,
    /// The bundle as it would be
    new: PathBuf,
    #[command(flatten)]
    form: FormatArgs,
}

impl DiffArgs {
    pub(crate) fn run(self, globals: &GlobalArgs) -> Result<ExitCode> {
        let old = remit_bundle::load(&self.old).and_then(remit_server::policies::check_policies)?.bundle;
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
        report.table(["worst case of", "", "was", "is now"], worst_cases(&old, &new)).text(
            match (is_safe, changes.is_empty()) {
                (_, true) => "No authority changes.",
                (true, _) => "Nothing widens.",
                _ => "This needs a review.",
            },
        );
        self.form.show(globals, &json!({"not_wider": is_safe, "changes": changes}), &report)?;
        Ok(if is_safe { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

/// The figures that differ.
fn worst_cases(old: &Bundle, new: &Bundle) -> Vec<[String; 4]> {
    let mut rows = Vec::new();
    for (name, before, after) in
        old.profiles.iter().filter_map(|(name, terms)| Some((name, terms, new.profiles.get(name)?)))
    {
        for (column, words) in [
            (WorstCaseMode::Unattended, "unattended"),
            (WorstCaseMode::Approved, "approved"),
            (WorstCaseMode::Daily, "a day"),
        ] {
            let cases = [before, after].map(|terms| WorstCase::new(terms, None, column));
            for measure in BTreeSet::from_iter(cases.iter().flat_map(WorstCase::measures)) {
                let [was, is] = cases.map(|case| measure.show(case.upper_bound(measure).amount));
                rows.extend((was != is).then(|| [format!("{name}, {words}"), measure.label(), was, is]));
            }
        }
    }
    rows
}
