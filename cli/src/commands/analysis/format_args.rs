//! The choice between plain text and Markdown, for commands that print a report.

use anyhow::Result;
use clap::Args;
use serde::Serialize;

use crate::commands::global_args::GlobalArgs;
use crate::report::PrintableReport;

#[derive(Debug, Args)]
pub(super) struct FormatArgs {
    /// Print Markdown, for a pull request
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
}

impl FormatArgs {
    pub(super) fn show(&self, globals: &GlobalArgs, value: &impl Serialize, report: &PrintableReport) -> Result<()> {
        globals.show(value, report.render(self.markdown))
    }
}
