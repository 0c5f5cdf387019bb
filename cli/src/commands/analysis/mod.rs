//! The commands that analyse a bundle, or simulate it.

pub(super) mod advise;
pub(super) mod blast_radius;
pub(super) mod diff;
pub(super) mod drill;
pub(super) mod inventory;
pub(super) mod replay;
pub(super) mod unused;

use anyhow::Result;
use clap::Args;
use serde::Serialize;

use super::GlobalArgs;
use crate::report::PrintableReport;

#[derive(Debug, Args)]
struct FormatArgs {
    /// Print Markdown, for a pull request
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
}

impl FormatArgs {
    fn show(&self, globals: &GlobalArgs, value: &impl Serialize, report: &PrintableReport) -> Result<()> {
        globals.show(value, report.render(self.markdown))
    }
}
