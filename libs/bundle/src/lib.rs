//! Reads a bundle's YAML into terms.
//!
//! [`reader`] turns files into a YAML tree, [`schema`] says what that tree may hold, and the compiler checks the files
//! against each other. Each step records an error and carries on, so that one run reports them all.

pub mod reader;
pub mod report;
pub mod scenario;
pub mod schema;

mod compile;
mod diagnostics;

use std::path::Path;

use remit_config::bundle::Bundle;
use remit_config::policy_file::PolicyDiagnostic;

use self::reader::sources::BundleSources;
use self::report::CheckReport;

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
    let mut diagnostics = std::mem::take(&mut sources.diagnostics);
    let bundle = Bundle { digest: Some(sources.digest()), ..compile::bundle(&sources, &mut diagnostics) };
    let scenarios = compile::scenarios(&sources, &bundle, &mut diagnostics);
    let report = CheckReport::new(sources, diagnostics);
    if report.has_errors() { Err(report) } else { Ok(CheckedBundle { bundle, scenarios, report }) }
}
