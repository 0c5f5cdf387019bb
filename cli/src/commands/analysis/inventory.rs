//! `remit inventory`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use remit_analysis::inventory::{self, InventoryEntry};

use super::format_args::FormatArgs;
use crate::commands::check;
use crate::commands::global_args::GlobalArgs;
use crate::report::{PrintableReport, join};

#[derive(Debug, Args)]
pub(crate) struct InventoryArgs {
    /// The folder that holds remit.yaml
    #[arg(default_value = ".")]
    bundle: PathBuf,
    #[command(flatten)]
    format: FormatArgs,
}

impl InventoryArgs {
    pub(crate) fn run(self, globals: &GlobalArgs) -> Result<()> {
        let bundle = check::load(&self.bundle)?;
        let inventory = inventory::Inventory::of(&bundle);
        let mut report = PrintableReport::default();
        let row = |tool: &InventoryEntry<'_>| {
            let effects =
                tool.effects.iter().map(String::as_str).chain((!tool.reversible).then_some("cannot be undone"));
            [
                tool.name.to_string(),
                tool.owner.to_owned(),
                tool.duty.to_string(),
                tool.risk.to_string(),
                join(&tool.profiles),
                join(effects),
            ]
        };
        report
            .table(["tool", "owner", "duty", "risk", "profiles", "effects"], inventory.tools.iter().map(row))
            .list("Tools that no profile grants", &inventory.ungranted_tools)
            .list("Credentials that no grant uses", &inventory.unused_credentials)
            .list("Profiles that no route opens", &inventory.unrouted_profiles);
        self.format.show(globals, &inventory, &report)
    }
}
