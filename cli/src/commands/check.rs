//! `remit check`, and loading a bundle for the other commands.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result};
use clap::Args;
use remit_bundle::CheckedBundle;
use remit_bundle::report::CheckReport;
use remit_bundle::scenario::Scenario;
use remit_config::bundle::Bundle;
use remit_config::policy_file::Severity;
use remit_contract::terms::profile::Terms;
use remit_server::policies::check_policies;
use remit_types::names::ProfileName;
use serde_json::json;

use super::global_args::GlobalArgs;
use crate::report::join;
use crate::terminal::{self, count};

#[derive(Debug, Args)]
pub(super) struct CheckArgs {
    /// The folder that holds remit.yaml
    #[arg(default_value = ".")]
    bundle: PathBuf,
}

impl CheckArgs {
    pub(super) fn run(self, globals: &GlobalArgs) -> Result<ExitCode> {
        let (bundle, report) = match remit_bundle::load_with_tests(&self.bundle).and_then(check_policies) {
            Ok(CheckedBundle { bundle, report, .. }) => (Some(bundle), report),
            Err(report) => (None, report),
        };
        print_faults(&report);
        let errors = count(report.count(Severity::Error), "error");
        let warnings = count(report.count(Severity::Warning), "warning");
        if globals.json {
            terminal::print_json(&json!({"ok": bundle.is_some(), "faults": Vec::from_iter(report.entries())}))?;
        } else if let Some(Bundle { catalog, profiles, policies, .. }) = &bundle {
            let tools = count(catalog.tools.len(), "tool");
            let profiles = count(profiles.len(), "profile");
            let policies =
                if policies.is_empty() { String::new() } else { count(policies.len(), "policy file") + ", " };
            terminal::print(format!("ok: {tools}, {profiles}, {policies}{warnings}"))?;
        } else {
            eprintln!("{errors}, {warnings}");
        }
        Ok(if bundle.is_some() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

/// For commands that go on to use the bundle.
pub(super) fn load(folder: &Path) -> Result<Bundle> {
    let CheckedBundle { bundle, report, .. } = remit_bundle::load(folder).and_then(check_policies)?;
    print_faults(&report);
    Ok(bundle)
}

pub(super) fn load_with_scenarios(folder: &Path) -> Result<(Bundle, Vec<Scenario>)> {
    let CheckedBundle { bundle, scenarios, report } = remit_bundle::load_with_tests(folder).and_then(check_policies)?;
    print_faults(&report);
    Ok((bundle, scenarios))
}

pub(super) fn terms_of<'a>(bundle: &'a Bundle, profile: &ProfileName) -> Result<&'a Arc<Terms>> {
    let unknown = || format!("there is no profile `{profile}`. This bundle has: {}", join(bundle.profiles.keys()));
    bundle.profiles.get(profile).with_context(unknown)
}

pub(super) fn print_faults(report: &CheckReport) {
    eprint!("{}", report.render(terminal::wants_colour(&std::io::stderr())));
}
