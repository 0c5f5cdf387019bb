//! Which deployment's log to read, and as of which checkpoint.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::verify::read_checkpoint_file;
use crate::commands::connection::ConnectionArgs;
use crate::commands::global_args::GlobalArgs;

#[derive(Debug, Args)]
pub(in crate::commands) struct LogArgs {
    /// Use the log as it was at the last checkpoint in this file
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    #[command(flatten)]
    pub(super) connection: ConnectionArgs,
}

impl LogArgs {
    /// The size and the line of the checkpoint that was asked for.
    pub(super) fn chosen_checkpoint(&self, globals: &GlobalArgs) -> Result<Option<(i64, String)>> {
        let Some(path) = &self.checkpoint else { return Ok(None) };
        let (checkpoints, line) = read_checkpoint_file(path, &self.connection.keyring(globals)?)?;
        Ok(checkpoints.last().map(|checkpoint| (checkpoint.size, line)))
    }
}
