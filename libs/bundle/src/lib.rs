//! Reads a bundle's YAML into terms.
//!
//! Files become a [`yaml`] tree, the tree becomes typed [`forms`], and [`compile`] checks those against each other.
//! Each step records a fault and carries on, so that one run reports them all.

pub mod compile;
pub mod diagnostics;
pub mod reader;
pub mod scenario;
pub mod schema;

use self::reader::sources::BundleSources;
use remit_config::bundle::Bundle;
use remit_config::policy_file::PolicyDiagnostic;
use std::path::Path;

use self::diagnostics::CheckReport;

/// A bundle without errors, and its warnings.
#[derive(Debug)]
pub struct CheckedBundle {
    /// What the services load.
    pub bundle: Bundle,
    /// The bundle's own tests. Empty if the `tests` folder was not read.
    pub scenarios: Vec<scenario::Scenario>,
    /// The warnings. It holds no errors.
    pub report: CheckReport,
}

impl CheckedBundle {
    /// Adds what Cedar's validator found. If that includes an error, the bundle is refused after all.
    pub fn with_policy_diagnostics(self, diagnostics: Vec<PolicyDiagnostic>) -> Result<Self, CheckReport> {
        let report = self.report.with_policy_diagnostics(diagnostics);
        if report.has_errors() { Err(report) } else { Ok(Self { report, ..self }) }
    }
}

/// Reads and compiles a folder or a pack. It leaves out `tests`, so that an error in a scenario stops no service.
pub fn load(folder: &Path) -> Result<CheckedBundle, CheckReport> {
    compile(BundleSources::read(folder, false))
}

/// Reads and compiles a folder or a pack, with the scenarios in `tests`.
pub fn load_with_tests(folder: &Path) -> Result<CheckedBundle, CheckReport> {
    compile(BundleSources::read(folder, true))
}

/// Compiles files that are already in memory. If there is any error, the report has every error and warning.
pub fn compile(mut sources: BundleSources) -> Result<CheckedBundle, CheckReport> {
    let mut faults = std::mem::take(&mut sources.faults);
    let bundle = Bundle { digest: Some(sources.digest()), ..compile::bundle(&sources, &mut faults) };
    let scenarios = compile::scenarios(&sources, &bundle, &mut faults);
    let report = CheckReport::new(sources, faults);
    if report.has_errors() { Err(report) } else { Ok(CheckedBundle { bundle, scenarios, report }) }
}
