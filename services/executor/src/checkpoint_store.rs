//! The latest checkpoint, kept in a folder outside the database, so that a restore from backup shows.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use remit_evidence::audit::error::AuditError;
use remit_evidence::checkpoint::Checkpoint;
use remit_evidence::keyring::Keyring;
use remit_ledger::Ledger;
use remit_ledger::error::LedgerError;
use remit_ledger::transaction::snapshot::ReadSet;
use tempfile::NamedTempFile;

/// The folder of checkpoints.
#[derive(Debug)]
pub struct CheckpointStore {
    folder: PathBuf,
    /// The latest checkpoint at the time when the folder was opened.
    latest: Option<Checkpoint>,
}

/// Why a folder of checkpoints cannot be used, or does not match the ledger.
#[derive(Debug, thiserror::Error)]
pub enum CheckpointError {
    /// The folder cannot be created, read or written.
    #[error("cannot keep checkpoints in {0}: {1}")]
    Folder(PathBuf, io::Error),
    /// This file is not a checkpoint that the deployment's keys have signed.
    #[error("{0} must hold only checkpoints of this deployment, and {1}")]
    Foreign(PathBuf, AuditError),
    /// The folder has no checkpoint, though the ledger has receipts.
    #[error(
        "{0} has no checkpoint, and the ledger has receipts, so a restore from a backup would go unnoticed. Check the path, or put \
         your latest `remit receipts checkpoint` there as a .json file. If the ledger has lost nothing, start once with --trust-ledger"
    )]
    Empty(PathBuf),
    /// The folder has a record of something that the ledger lacks.
    #[error("the ledger may have lost what {0} has a record of, and will be put on hold. Run `remit restore show`")]
    Ahead(PathBuf),
    /// The ledger could not be read.
    #[error(transparent)]
    Ledger(#[from] LedgerError),
}

impl CheckpointStore {
    /// Reads every `.json` and `.jsonl` file there, so that a checkpoint from anywhere else can be put in.
    pub fn open(folder: &Path, keyring: &Keyring) -> Result<Self, CheckpointError> {
        let unusable = |error| CheckpointError::Folder(folder.to_owned(), error);
        fs::create_dir_all(folder).and_then(|()| NamedTempFile::new_in(folder)).map_err(unusable)?;
        let mut found = Vec::new();
        for path in checkpoint_files(folder).map_err(unusable)? {
            let text = match fs::read_to_string(&path) {
                // Another replica has just put a later one in its place.
                Err(error) if error.kind() == io::ErrorKind::NotFound => return Self::open(folder, keyring),
                text => text.map_err(unusable)?,
            };
            found.extend(keyring.read_checkpoints(&text).map_err(|error| CheckpointError::Foreign(path, error))?);
        }
        Ok(Self { folder: folder.to_owned(), latest: found.into_iter().max_by_key(Checkpoint::rank) })
    }

    /// How many receipts its latest checkpoint covered when it was opened.
    pub fn latest_size(&self) -> i64 {
        self.latest.as_ref().map_or(0, |latest| latest.size)
    }

    /// Requires that the ledger has everything that this folder has a record of, and that the folder has enough to
    /// tell.
    pub async fn verify_ledger(&self, ledger: &Ledger) -> Result<(), CheckpointError> {
        self.expect_latest_in(ledger);
        ledger.expect_sent_marks_of(&self.folder).map_err(|error| self.folder_error(error))?;
        let found =
            ledger.view(None, ReadSet::default().log(), |view| Ok::<_, LedgerError>((view.loss(), view.log()?)));
        let (loss, log) = found.await?;
        if loss.is_some() {
            return Err(CheckpointError::Ahead(self.folder.clone()));
        }
        // With no checkpoint to compare, a ledger that was restored from a backup would pass.
        if self.latest.is_none() && log.tree.size() > 0 {
            return Err(CheckpointError::Empty(self.folder.clone()));
        }
        Ok(())
    }

    /// From now on, `ledger` is on hold unless it has everything that this folder has a record of. Actions that are
    /// sent are marked here too.
    pub(crate) fn attach(&self, ledger: &Ledger) -> Result<(), CheckpointError> {
        self.expect_latest_in(ledger);
        ledger.keep_sent_marks_in(&self.folder).map_err(|error| self.folder_error(error))
    }

    /// Saves a checkpoint, and removes the earlier ones of its era. The last of each earlier era stays, as evidence of
    /// what was lost.
    pub(crate) fn save(&self, checkpoint: &Checkpoint, line: &str) -> io::Result<()> {
        let prefix = format!("era-{}-size-", checkpoint.era);
        let path = self.folder.join(format!("{prefix}{:020}.json", checkpoint.size));
        let mut file = NamedTempFile::new_in(&self.folder)?;
        writeln!(file, "{line}")?;
        file.as_file().sync_all()?;
        file.persist(&path)?;

        let is_replaced = |other: &PathBuf| {
            *other < path && other.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&prefix))
        };
        for replaced in checkpoint_files(&self.folder)?.into_iter().filter(is_replaced) {
            // Replicas may share the folder, so another may have removed it already.
            let _ = fs::remove_file(replaced);
        }
        Ok(())
    }

    fn expect_latest_in(&self, ledger: &Ledger) {
        if let Some(latest) = &self.latest {
            ledger.expect_checkpoint(latest.clone());
        }
    }

    fn folder_error(&self, error: io::Error) -> CheckpointError {
        CheckpointError::Folder(self.folder.clone(), error)
    }
}

fn checkpoint_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| {
        path.extension().is_some_and(|extension| extension == "json" || extension == "jsonl") && path.is_file()
    });
    Ok(paths)
}
