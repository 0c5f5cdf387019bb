//! `remit receipts`.

mod archive;
mod prove;
mod verify;

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::{ArgGroup, Args, Subcommand};
use futures_util::TryStreamExt;
use remit_client::Trees;
use remit_evidence::export::ArchiveHeader;
use remit_simulate::progress::ProgressCounter;
use remit_types::names::{TaskId, Tenant};
use remit_types::time::Period;

use self::archive::ArchiveArgs;
use self::prove::ProveArgs;
use self::verify::{VerifyArgs, read_checkpoint_file};
use super::connection::ConnectionArgs;
use super::{GlobalArgs, UsageError};
use crate::terminal::{self, count};

#[derive(Debug, Subcommand)]
pub(super) enum ReceiptsCommand {
    /// Print every receipt and then a signed checkpoint, as JSON Lines. For auditors
    Export {
        /// Only this tenant's, as an excerpt with inclusion proofs
        #[arg(long)]
        tenant: Option<Tenant>,
        #[command(flatten)]
        log: LogArgs,
    },
    /// Print a signed checkpoint, to keep elsewhere. For operators and auditors
    Checkpoint(ConnectionArgs),
    /// Print one action's receipts as an excerpt, each with proof that it is in the log. For auditors
    Prove(ProveArgs),
    /// Check an export offline. Exits with 1 if anything was changed, dropped or reordered
    Verify(VerifyArgs),
    /// Erase the inputs, bindings, arguments and results of ended tasks, for good. For operators
    Erase(EraseArgs),
    /// Move the oldest receipts from the ledger to a file. For an operator and auditor, with the ledger owner's address
    Archive(ArchiveArgs),
}

#[derive(Debug, Args)]
pub(super) struct LogArgs {
    /// Use the log as it was at the last checkpoint in this file
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    #[command(flatten)]
    connection: ConnectionArgs,
}

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("trees").required(true))]
pub(super) struct EraseArgs {
    /// This root task and its descendants
    #[arg(long, group = "trees", conflicts_with = "tenant")]
    task: Option<TaskId>,
    /// Every task that ended at least this long ago, such as `90d`
    #[arg(long, value_name = "DURATION", group = "trees")]
    older_than: Option<Period>,
    /// Only this tenant's
    #[arg(long)]
    tenant: Option<Tenant>,
    /// Why, for the receipts
    #[arg(long)]
    reason: String,
    /// Do not ask first
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    connection: ConnectionArgs,
}

impl ReceiptsCommand {
    pub(super) async fn run(self, globals: &GlobalArgs) -> Result<()> {
        match self {
            Self::Export { tenant, log } => {
                let (size, kept) = log.chosen_checkpoint(globals)?.unzip();
                let client = log.connection.client(globals).await?;
                let mut lines = client.export_receipts_at(tenant.as_ref(), size, kept).await?;
                let mut output = BufWriter::new(io::stdout());
                let mut progress = ProgressCounter::new("receipts exported");
                while let Some(line) = lines.try_next().await? {
                    if let Some(ArchiveHeader { until, .. }) = ArchiveHeader::from_line(&line) {
                        eprintln!("warning: this leaves out the receipts up to {until}, which have been archived");
                    }
                    writeln!(output, "{line}")?;
                    progress.add(1);
                }
                Ok(output.flush()?)
            }
            Self::Checkpoint(connection) => Ok(terminal::print(connection.client(globals).await?.checkpoint().await?)?),
            Self::Prove(prove) => prove.run(globals).await,
            Self::Verify(verify) => verify.run(globals),
            Self::Erase(erase) => erase.run(globals).await,
            Self::Archive(archive) => archive.run(globals).await,
        }
    }
}

impl LogArgs {
    /// The size and the line of the checkpoint that was asked for.
    fn chosen_checkpoint(&self, globals: &GlobalArgs) -> Result<Option<(i64, String)>> {
        let Some(path) = &self.checkpoint else { return Ok(None) };
        let (checkpoints, line) = read_checkpoint_file(path, &self.connection.keyring(globals)?)?;
        Ok(checkpoints.last().map(|checkpoint| (checkpoint.size, line)))
    }
}

impl EraseArgs {
    async fn run(self, globals: &GlobalArgs) -> Result<()> {
        let (what, trees) = match (self.task, self.older_than) {
            (Some(task), _) => (task.to_string(), Trees::Of(task)),
            (_, Some(age)) => {
                let whose = self.tenant.as_ref().map(|tenant| format!(" in the tenant {tenant}")).unwrap_or_default();
                (format!("every task{whose} that ended over {age} ago"), Trees::OlderThan(age, self.tenant))
            }
            (None, None) => bail!(UsageError("say what to erase, with --task or --older-than".to_owned())),
        };
        let client = self.connection.client(globals).await?;
        let question = format!(
            "No erased action can be committed or compensated later.\nType `yes` to erase the payloads of {what}, for good"
        );
        ensure!(
            self.yes || terminal::confirm(&question)?,
            "nothing was erased. To erase without being asked, pass --yes"
        );
        let mut progress = ProgressCounter::new("tasks erased");
        let done = client.erase(&trees, &self.reason, |more| progress.add(more)).await?;
        let mut text = format!("erased the payloads of {}", count(done.erased, "task"));
        if done.unfinished > 0 {
            text += &format!(", and left {} in which an action or a review is open", done.unfinished);
        }
        if !done.tied.is_empty() {
            text += &format!(
                "\nearlier or later steps still hold some of the same values. Erase them too: {}",
                done.tied.join(", ")
            );
        }
        if done.erased > 0 {
            text += "\nany export, archive or backup from before now still has them";
        }
        globals.show(&done, text)
    }
}
