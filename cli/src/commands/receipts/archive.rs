//! `remit receipts archive`.
//!
//! The steps come in an order that loses nothing wherever it is interrupted: write the file, verify it from the disk,
//! leave a receipt, note it in the ledger, and delete. Run again, it finds the file and goes on from there.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use futures_util::TryStreamExt;
use remit_client::Client;
use remit_dev::state_folder::StateFolder;
use remit_evidence::audit::{Audit, AuditReport};
use remit_evidence::keyring::Keyring;
use remit_ledger::Ledger;
use remit_ledger::database::pool::ConnectionPurpose;
use remit_ledger::transaction::snapshot::ReadSet;
use remit_types::clock::Clock;
use remit_types::database_location::DatabaseLocation;
use remit_types::time::Period;
use serde::Serialize;
use tempfile::NamedTempFile;

use super::verify::read_lines;
use crate::commands::connection::ConnectionArgs;
use crate::commands::global_args::GlobalArgs;
use crate::error::UsageError;
use crate::terminal::{self, ProgressCounter, count};

#[derive(Debug, Args)]
pub(in crate::commands) struct ArchiveArgs {
    /// Every receipt that is at least this old, such as `400d`
    #[arg(long, value_name = "DURATION")]
    older_than: Period,
    /// The file to write. If it exists, it is verified, and the run that wrote it is finished
    #[arg(long, value_name = "FILE")]
    to: PathBuf,
    /// Why, for the receipt
    #[arg(long)]
    reason: String,
    /// The ledger, as the user who owns its tables. The default is the one in the state folder
    #[arg(long, value_name = "URL", env = "REMIT_DATABASE", hide_env_values = true)]
    database: Option<String>,
    /// Do not ask first
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    connection: ConnectionArgs,
}

#[derive(Serialize)]
struct ArchiveOutput {
    /// The receipts that this run has archived.
    archived: i64,
    /// The receipts that it has deleted from the ledger, with those that earlier runs had to leave.
    deleted: i64,
    /// The archived receipts that their tasks still need.
    staying: i64,
}

/// An archive that has been read back from the disk.
struct VerifiedFile {
    report: AuditReport,
    checkpoint_line: String,
    leaves_without_payload: Vec<i64>,
}

impl ArchiveArgs {
    pub(super) async fn run(self, globals: &GlobalArgs) -> Result<()> {
        ensure!(self.to != Path::new("-"), UsageError("an archive is read back, so --to must name a file".to_owned()));
        let keyring = self.connection.keyring(globals)?;
        let client = self.connection.client(globals).await?;
        let ledger = Ledger::open(&self.location(globals)?).await?.for_purpose(ConnectionPurpose::Reports);
        ledger.require_keyring(&keyring).await?;
        // A ledger whose clock has jumped ahead would take young receipts and live tasks for old ones.
        ledger.view(None, ReadSet::default(), |view| view.require_clock(Clock::system().now())).await?;
        let not_the_owner =
            "cannot delete receipts. --database must lead to the deployment's own ledger, as the tables' owner";
        ledger.require_archive_privilege().await.context(not_the_owner)?;
        let question = format!(
            "A task that is archived whole leaves the ledger, and its actions cannot be committed or compensated later.\n\
             Type `yes` to move the receipts from over {} ago to {}, which will be their only copy",
            self.older_than,
            self.to.display()
        );
        ensure!(
            self.yes || terminal::confirm(&question)?,
            "nothing was archived. To archive without being asked, pass --yes"
        );

        let (archived, mut text) = self.archive(&ledger, &client, &keyring).await?;
        let mut progress = ProgressCounter::new("receipts deleted");
        let mut deleted = 0;
        let staying = ledger.delete_archived(|more| {
            deleted += more;
            progress.add(more);
        });
        let staying = staying.await.context("the archive is whole, and some receipts are left. Run this again")?;
        ledger.close().await;
        text += &format!("\ndeleted {} from the ledger", count(deleted, "receipt"));
        if staying > 0 {
            text += &format!(", and left {staying} of tasks that are open or have newer ones, for a later run");
        }
        globals.show(&ArchiveOutput { archived, deleted, staying }, text)
    }

    /// Does all but the deleting. Gives how many receipts it has archived, and a sentence on that.
    async fn archive(&self, ledger: &Ledger, client: &Client, keyring: &Keyring) -> Result<(i64, String)> {
        let name = self.to.display();
        let cutoff = ledger.estimated_time() - self.older_than;
        let due = ledger.leaves_to_archive(cutoff).await?;
        if !self.to.exists() {
            if due.is_empty() {
                return Ok((0, format!("no more receipts are over {} old, so no file was written", self.older_than)));
            }
            self.write(client, due.end).await?;
        }

        let file = self.verify(keyring)?;
        let VerifiedFile { report, checkpoint_line, .. } = &file;
        let held = report.skipped..report.checkpoint.size;
        if held.end <= due.start {
            return Ok((0, format!("{name} was archived before. To archive more, name a new file")));
        }
        self.require_complete(ledger, &file, &due).await?;
        client.record_archive(checkpoint_line, &self.reason).await?;
        // A tenant's auditor is told this time, so where it can be, it is not that of another tenant's receipt.
        let until = if held == due { cutoff } else { report.checkpoint.at };
        ledger.record_archive(held.start, &report.checkpoint, until).await?;
        Ok((report.receipts, format!("archived {} to {name}, up to {until}", count(report.receipts, "receipt"))))
    }

    /// The file appears whole or not at all, and only its owner can read it.
    async fn write(&self, client: &Client, size: i64) -> Result<()> {
        let unwritable = || format!("cannot write {}", self.to.display());
        ensure!(self.folder().is_dir(), "{}: there is no such folder", unwritable());
        let mut file = BufWriter::new(NamedTempFile::new_in(self.folder()).with_context(unwritable)?);
        let mut lines = client.export_receipts(None, Some(size)).await?;
        let mut progress = ProgressCounter::new("receipts written");
        while let Some(line) = lines.try_next().await? {
            writeln!(file, "{line}").with_context(unwritable)?;
            progress.add(1);
        }
        let file = file.into_inner().with_context(unwritable)?;
        file.as_file().sync_all().with_context(unwritable)?;
        file.persist_noclobber(&self.to).map(drop).with_context(unwritable)
    }

    /// It flushes the file and its name first, since whatever wrote it may not have.
    fn verify(&self, keyring: &Keyring) -> Result<VerifiedFile> {
        for path in [self.to.as_path(), self.folder()] {
            let flushed = File::open(path).and_then(|file| file.sync_all());
            flushed.with_context(|| format!("cannot flush {} to its disk", path.display()))?;
        }
        let mut audit = Audit::of_partial_log(keyring);
        let mut checkpoint_line = String::new();
        let mut leaves_without_payload = Vec::new();
        let read = read_lines(std::slice::from_ref(&self.to), "receipts verified", |text| {
            checkpoint_line = text;
            audit.check_line(&checkpoint_line)?;
            leaves_without_payload.extend(audit.leaf_without_payload());
            Ok(())
        });
        let report = read.and_then(|()| Ok(audit.finish()?));
        let report = report.with_context(|| format!("{} is no archive, so nothing was deleted", self.to.display()))?;
        Ok(VerifiedFile { report, checkpoint_line, leaves_without_payload })
    }

    /// Requires the file to be the next archive, with nothing that is too young and every payload that the ledger has.
    async fn require_complete(&self, ledger: &Ledger, file: &VerifiedFile, due: &Range<i64>) -> Result<()> {
        let report = &file.report;
        let name = self.to.display();
        let advice = "Nothing was deleted. Name a new file";
        ensure!(report.skipped == due.start, "{name} does not start where the earlier archives end. {advice}");
        ensure!(report.checkpoint.size <= due.end, "{name} has receipts under {} old. {advice}", self.older_than);
        let would_lose_one = ledger.has_any_payload_at(&file.leaves_without_payload).await?;
        ensure!(!would_lose_one, "{name} lacks payloads that the ledger has. {advice}");
        Ok(())
    }

    fn folder(&self) -> &Path {
        self.to.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
    }

    fn location(&self, globals: &GlobalArgs) -> Result<DatabaseLocation> {
        if let Some(url) = &self.database {
            return Ok(url.parse()?);
        }
        let own = StateFolder::open(&self.connection.state_folder(globals)?).ok().map(|state| state.ledger_location());
        let own = own.filter(|location| matches!(location, DatabaseLocation::Sqlite(path) if path.is_file()));
        Ok(own.ok_or_else(|| {
            UsageError("only the owner of the ledger's tables can delete receipts. Pass --database URL".to_owned())
        })?)
    }
}
