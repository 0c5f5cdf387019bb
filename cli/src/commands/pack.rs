//! `remit pack`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use remit_bundle::reader::sources::BundleSources;
use remit_server::files;
use remit_server::policies::check_policies;
use remit_types::limits::PACKED_BUNDLE_BYTES;

use super::check::print_faults;
use crate::error::UsageError;
use crate::terminal;

#[derive(Debug, Args)]
pub(super) struct PackArgs {
    /// The folder that holds remit.yaml
    #[arg(default_value = ".")]
    bundle: PathBuf,
    /// Replace this .json file at one stroke, and only if the bundle has no errors
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl PackArgs {
    pub(super) fn run(self) -> Result<()> {
        ensure!(
            self.output.as_deref().is_none_or(BundleSources::is_pack),
            UsageError("--output takes a file whose name ends in .json".to_owned())
        );
        let sources = BundleSources::read(&self.bundle, false);
        let packed = sources.pack(&self.bundle)?;
        // One byte is for the newline.
        ensure!(
            packed.len() < PACKED_BUNDLE_BYTES,
            "a pack takes at most {PACKED_BUNDLE_BYTES} bytes. Deploy the folder"
        );
        print_faults(&remit_bundle::compile(sources).and_then(check_policies)?.report);
        match &self.output {
            Some(path) => files::write_public(path, &format!("{packed}\n")),
            None => Ok(terminal::print(packed)?),
        }
    }
}
