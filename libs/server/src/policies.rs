//! Joins the bundle compiler to Cedar's validator. Neither imports the other, so that each stays out of the services
//! that do not need it.

use remit_bundle::CheckedBundle;
use remit_bundle::report::CheckReport;

/// Adds what is wrong with a bundle's Cedar policies to its report.
pub fn check_policies(checked: CheckedBundle) -> Result<CheckedBundle, CheckReport> {
    let diagnostics = remit_policy::cedar::diagnostics(&checked.bundle);
    checked.with_policy_diagnostics(diagnostics)
}
