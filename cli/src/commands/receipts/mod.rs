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
use remit_contract::{Period, TaskId, Tenant};
use remit_evidence::Archived;

use self::archive::Archive;
use self::prove::Prove;
use self::verify::{Verify, read_kept};
use super::connection::Connection;
use super::{Globals, Usage};
use crate::terminal::{self, Progress, count};

#[derive(Debug, Subcommand)]
pub(super) enum Receipts {
    /// Print every receipt and then a signed checkpoint, as JSON Lines. For auditors
    Export {
        /// Only this tenant's, as an excerpt with inclusion proofs
        #[arg(long)]
        tenant: Option<Tenant>,
        #[command(flatten)]
        log: Log,
    },
    /// Print a signed checkpoint, to keep elsewhere. For operators and auditors
    Checkpoint(Connection),
    /// Print one action's receipts as an excerpt, each with proof that it is in the log. For auditors
    Prove(Prove),
    /// Check an export offline. Exits with 1 if anything was changed, dropped or reordered
    Verify(Verify),
    /// Erase the inputs, bindings, arguments and results of ended tasks, for good. For operators
    Erase(Erase),
    /// Move the oldest receipts from the ledger to a file. For an operator and auditor, with the ledger owner's address
    Archive(Archive),
}

#[derive(Debug, Args)]
pub(super) struct Log {
    /// Use the log as it was at the last checkpoint in this file
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("trees").required(true))]
pub(super) struct Erase {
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
    connection: Connection,
}

impl Receipts {
    pub(super) async fn run(self, globals: &Globals) -> Result<()> {
        match self {
            Self::Export { tenant, log } => {
                let (size, kept) = log.kept(globals)?.unzip();
                let client = log.connection.client(globals).await?;
                let mut lines = client.export_receipts_at(tenant.as_ref(), size, kept).await?;
                let (mut output, mut progress) = (BufWriter::new(io::stdout()), Progress::new("receipts exported"));
                while let Some(line) = lines.try_next().await? {
                    if let Some(Archived { until, .. }) = Archived::from_line(&line) {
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

impl Log {
    /// The size and the line of the checkpoint that was asked for.
    fn kept(&self, globals: &Globals) -> Result<Option<(i64, String)>> {
        let Some(path) = &self.checkpoint else { return Ok(None) };
        let (checkpoints, line) = read_kept(path, &self.connection.keyring(globals)?)?;
        Ok(checkpoints.last().map(|checkpoint| (checkpoint.size, line)))
    }
}

impl Erase {
    async fn run(self, globals: &Globals) -> Result<()> {
        let (what, trees) = match (self.task, self.older_than) {
            (Some(task), _) => (task.to_string(), Trees::Of(task)),
            (_, Some(age)) => {
                let whose = self.tenant.as_ref().map(|tenant| format!(" in the tenant {tenant}")).unwrap_or_default();
                (format!("every task{whose} that ended over {age} ago"), Trees::OlderThan(age, self.tenant))
            }
            (None, None) => bail!(Usage("say what to erase, with --task or --older-than".to_owned())),
        };
        let client = self.connection.client(globals).await?;
        let question = format!(
            "No erased action can be committed or compensated later.\nType `yes` to erase the payloads of {what}, for good"
        );
        ensure!(
            self.yes || terminal::confirms(&question)?,
            "nothing was erased. To erase without being asked, pass --yes"
        );
        let mut progress = Progress::new("tasks erased");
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
