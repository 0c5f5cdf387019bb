//! `remit receipts verify`.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use remit_evidence::audit::error::AuditError;
use remit_evidence::audit::{Audit, AuditReport};
use remit_evidence::checkpoint::Checkpoint;
use remit_evidence::keyring::Keyring;
use remit_evidence::receipt::Event;
use remit_types::limits;

use crate::commands::global_args::GlobalArgs;
use crate::export;
use crate::terminal::{ProgressCounter, count, visible};

#[derive(Debug, Args)]
pub(in crate::commands) struct VerifyArgs {
    /// What `remit receipts export` or `prove` printed, after any archives, oldest first. `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// A file of checkpoints that were kept elsewhere. The log must have grown from each
    #[arg(long = "checkpoint", value_name = "FILE")]
    checkpoints: Vec<PathBuf>,
    /// The file holds only some receipts, each with its inclusion proof
    #[arg(long)]
    excerpt: bool,
    /// The first file may come after archives that are not given
    #[arg(long, conflicts_with = "excerpt")]
    partial: bool,
    /// The deployment's keyring. The default is the one in the state folder
    #[arg(long, value_name = "FILE", env = "REMIT_KEYRING")]
    keyring: Option<PathBuf>,
}

impl VerifyArgs {
    pub(super) fn run(self, globals: &GlobalArgs) -> Result<()> {
        let keyring = globals.keyring(self.keyring.as_deref())?;
        let kept =
            self.checkpoints.iter().map(|path| read_checkpoints(path, &keyring)).collect::<Result<Vec<_>>>()?.concat();
        let audit = if self.excerpt {
            Audit::of_excerpt(&keyring)
        } else if self.partial {
            Audit::of_partial_log(&keyring)
        } else {
            Audit::new(&keyring)
        };
        let report = check(&self.files, audit.against(kept.clone()))?;

        let held_against = match kept.iter().filter(|checkpoint| checkpoint.size >= report.skipped).count() {
            0 if !kept.is_empty() => "only its own checkpoint, since all that were kept are older".to_owned(),
            0 => "only its own checkpoint. To show that it was not cut short, pass --checkpoint FILE".to_owned(),
            _ if self.excerpt => "1 checkpoint kept elsewhere".to_owned(),
            kept => format!("{} kept elsewhere", count(kept, "checkpoint")),
        };
        let Checkpoint { deployment, at, root, size, .. } = &report.checkpoint;
        let mut text =
            format!("verified {} of {deployment}, up to {at}\nlog root {root}", count(report.receipts, "receipt"));
        if self.excerpt {
            text += &format!("\nthey are in a log of {size}. An excerpt shows nothing of the others");
        }
        if report.skipped > 0 {
            text += &format!("\nnot checked: the {} before them, in archives", count(report.skipped, "receipt"));
        }
        if report.without_payload > 0 {
            text += &format!("\n{} of them came without their arguments and results", report.without_payload);
        }
        for Event { by, at, reason, detail, .. } in &report.restores {
            let reason = visible(reason.as_deref().unwrap_or_default());
            let detail = visible(detail.as_deref().unwrap_or_default());
            text += &format!(
                "\nrecords may have been lost in a restore: {detail}. {} accepted that at {at}: {reason}",
                visible(by)
            );
        }
        globals.show(&report, format!("{text}\nheld against {held_against}"))
    }
}

/// Fails if the file has none.
fn read_checkpoints(path: &Path, keyring: &Keyring) -> Result<Vec<Checkpoint>> {
    read_checkpoint_file(path, keyring).map(|(checkpoints, _)| checkpoints)
}

/// Also gives the line of the last.
pub(super) fn read_checkpoint_file(path: &Path, keyring: &Keyring) -> Result<(Vec<Checkpoint>, String)> {
    let unusable = || format!("{} must hold what `remit receipts checkpoint` prints", path.display());
    let text =
        io::read_to_string(export::open(path)?.take(limits::INTERNAL_MESSAGE_BYTES as u64)).with_context(unusable)?;
    let checkpoints = keyring.read_checkpoints(&text).with_context(unusable)?;
    ensure!(!checkpoints.is_empty(), "{}, and is empty", unusable());
    let last_line = text.trim_end().lines().last().unwrap_or_default();
    Ok((checkpoints, last_line.to_owned()))
}

/// Checks the files as one log.
fn check(paths: &[PathBuf], mut audit: Audit<'_>) -> Result<AuditReport> {
    read_lines(paths, "receipts verified", |text| audit.check_line(&text))?;
    audit.finish().with_context(|| format!("{} does not verify", last_path(paths)))
}

/// Gives `read` each line of each file, and shows progress as so many `what`.
pub(super) fn read_lines(
    paths: &[PathBuf],
    what: &'static str,
    mut read: impl FnMut(String) -> Result<(), AuditError>,
) -> Result<()> {
    let mut progress = ProgressCounter::new(what);
    for path in paths {
        let mut is_empty = true;
        for line in export::lines(path)? {
            let (number, text) = line?;
            read(text).with_context(|| format!("{}:{number} does not verify", path.display()))?;
            progress.add(1);
            is_empty = false;
        }
        // An export that failed leaves an empty file, and the archives before it would pass for the whole log.
        if is_empty {
            return Err(AuditError::NoCheckpoint).with_context(|| format!("{} does not verify", path.display()));
        }
    }
    Ok(())
}

pub(super) fn last_path(paths: &[PathBuf]) -> String {
    paths.last().map(|path| path.display().to_string()).unwrap_or_default()
}
