//! `remit receipts`.

mod archive;
mod erase;
mod log_args;
mod prove;
mod verify;

use std::io::{self, BufWriter, Write};

use anyhow::Result;
use clap::Subcommand;
use futures_util::TryStreamExt;
use remit_evidence::export::ArchiveHeader;
use remit_types::names::Tenant;

use self::archive::ArchiveArgs;
use self::erase::EraseArgs;
use self::log_args::LogArgs;
use self::prove::ProveArgs;
use self::verify::VerifyArgs;
use super::connection::ConnectionArgs;
use super::global_args::GlobalArgs;
use crate::terminal::{self, ProgressCounter};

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

impl ReceiptsCommand {
    pub(super) async fn run(self, globals: &GlobalArgs) -> Result<()> {
        match self {
            Self::Export { tenant, log } => export(tenant.as_ref(), &log, globals).await,
            Self::Checkpoint(connection) => Ok(terminal::print(connection.client(globals).await?.checkpoint().await?)?),
            Self::Prove(prove) => prove.run(globals).await,
            Self::Verify(verify) => verify.run(globals),
            Self::Erase(erase) => erase.run(globals).await,
            Self::Archive(archive) => archive.run(globals).await,
        }
    }
}

async fn export(tenant: Option<&Tenant>, log: &LogArgs, globals: &GlobalArgs) -> Result<()> {
    let (size, kept) = log.chosen_checkpoint(globals)?.unzip();
    let client = log.connection.client(globals).await?;
    let mut lines = client.export_receipts_at(tenant, size, kept).await?;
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
