//! Hashes every chain's receipts into one Merkle log, and signs checkpoints of it.

use remit_evidence::checkpoint::Checkpoint;
use remit_evidence::export::checkpoint_line;
use remit_ledger::error::LedgerError;
use remit_ledger::tables::log::LogState;
use remit_ledger::transaction::lock::Lock;
use remit_ledger::transaction::plan::Plan;
use remit_ledger::transaction::snapshot::ReadSet;
use remit_types::digest::Digest;
use remit_types::time::Timestamp;

use super::archives::require_unarchived;
use crate::error::{ExecutorError, Result};
use crate::store::ExecutorStore;

/// The state of the log, from one read of the ledger.
pub(crate) struct LogStatus {
    log: LogState,
    /// How many receipts there are, hashed or not.
    receipts: i64,
    is_on_hold: bool,
}

/// The first `size` receipts of the log.
struct LogPrefix {
    era: i64,
    size: i64,
    root: Digest,
    /// The ledger's time, if these are all the receipts that the log has.
    at: Option<Timestamp>,
}

impl ExecutorStore {
    /// Hashes the receipts that there are now, and keeps a checkpoint outside the ledger after each page of them.
    /// It does not wait for what comes meanwhile, which on a busy ledger never ends. A ledger on hold stays as it is.
    pub(crate) async fn update_checkpoints(&self) -> Result<()> {
        let LogStatus { mut log, receipts, is_on_hold } = self.log_status().await?;
        if is_on_hold {
            return Ok(());
        }
        self.save_checkpoint(&log).await?;
        while log.tree.size() < receipts {
            let before = log.tree.size();
            log = self.extend_log().await?;
            self.save_checkpoint(&log).await?;
            if log.tree.size() == before {
                break;
            }
        }
        Ok(())
    }

    /// Brings into the log all that has happened before this call, task events too.
    pub(crate) async fn flush_log(&self) -> Result<()> {
        let caught_up = async {
            self.sign_task_events().await?;
            self.update_checkpoints().await
        };
        match caught_up.await {
            Err(ExecutorError::Ledger(LedgerError::OnHold)) => self.log_status().await.map(drop),
            done => done,
        }
    }

    /// Reads the state of the log. If it finds that the ledger has lost records, it writes that down, so that every
    /// service and replica keeps to the hold.
    pub(crate) async fn log_status(&self) -> Result<LogStatus> {
        let found = self.ledger.view(None, self.expected_root_reads().log(), |view| {
            let is_on_hold = view.hold().is_some() || view.loss().is_some();
            let status = LogStatus { log: view.log()?, receipts: view.position().size, is_on_hold };
            Ok::<_, LedgerError>((status, view.has_continuity_changes()))
        });
        let (status, has_changes) = found.await?;
        if has_changes {
            let plan = Plan::alone().despite_hold().locking([Lock::Log]).reading(self.expected_root_reads());
            let noted = self.ledger.transact(plan, |transaction| {
                transaction.record_server()?;
                transaction.put_on_hold()
            });
            if let Some(cause) = noted.await?.into_inner() {
                let advice = "the ledger may have lost records, and is on hold. Run `remit restore show`";
                tracing::error!(alert = "ledger_behind", %cause, "{advice}");
            }
        }
        Ok(status)
    }

    /// Signs a checkpoint of every receipt written before this call, or of the first `size`. Returns its size, and its
    /// line in an export.
    pub(super) async fn checkpoint(&self, size: Option<i64>) -> Result<(i64, String)> {
        self.flush_log().await?;
        let found = self.ledger.view(None, ReadSet::default().log(), move |view| {
            let log = view.log()?;
            let whole = log.tree.size();
            let size = size.unwrap_or(log.tree.size());
            require_unarchived(view.archived(), size)?;
            let root = if (0..=whole).contains(&size) { view.root_at(size)? } else { None };
            let root = root.ok_or_else(|| {
                ExecutorError::InvalidOperation(format!("the log has {whole} receipts, and not {size}"))
            })?;
            // A checkpoint of an earlier size must not say that the log was so short just now.
            let at = (size == whole).then_some(view.now());
            Ok::<_, ExecutorError>(LogPrefix { era: log.era, size, root, at })
        });
        let LogPrefix { era, size, root, at } = found.await?;
        let at = match at {
            Some(now) => now,
            None => self.ledger.time_at(size).await?.unwrap_or(Timestamp::from_millis(0)),
        };
        let (_, line) = self.sign_checkpoint(era, size, root, at)?;
        Ok((size, line))
    }

    /// Returns the checkpoint, and its signed line in an export.
    pub(super) fn sign_checkpoint(
        &self,
        era: i64,
        size: i64,
        root: Digest,
        at: Timestamp,
    ) -> Result<(Checkpoint, String)> {
        let deployment = self.context.keyring.deployment().to_owned();
        let key = &self.context.key;
        let checkpoint = Checkpoint { format: Checkpoint::FORMAT, deployment, key: key.public(), era, size, root, at };
        let line = checkpoint_line(&checkpoint.sign(key)?)?;
        Ok((checkpoint, line))
    }

    /// Reading this makes the ledger compare the root of the last checkpoint, and not only its size. So a log that has
    /// lost that checkpoint never replaces it.
    fn expected_root_reads(&self) -> ReadSet {
        self.ledger.expected_checkpoint().iter().fold(ReadSet::default(), |reads, kept| reads.root_at(kept.size))
    }

    async fn extend_log(&self) -> Result<LogState> {
        let plan = Plan::alone().locking([Lock::Log]).reading(self.expected_root_reads().extend_log());
        Ok(self.ledger.transact(plan, |transaction| transaction.extend_log()).await?.into_inner())
    }

    /// Signs a checkpoint of `log` and saves it to the folder, unless the last one is as new.
    async fn save_checkpoint(&self, log: &LogState) -> Result<()> {
        let kept = self.ledger.expected_checkpoint();
        let era = log.era.max(kept.as_ref().map_or(0, |kept| kept.era));
        if kept.is_some_and(|kept| kept.rank() >= (era, log.tree.size())) {
            return Ok(());
        }
        let (checkpoint, line) =
            self.sign_checkpoint(era, log.tree.size(), log.tree.root(), self.ledger.estimated_time())?;
        self.ledger.expect_checkpoint(checkpoint.clone());
        let folder = self.checkpoints.clone();
        let kept = tokio::task::spawn_blocking(move || folder.save(&checkpoint, &line)).await;
        if let Err(error) = kept.unwrap_or_else(|panic| Err(panic.into())) {
            tracing::error!(alert = "checkpoint_not_kept", %error, "after a restart, a restore might go unnoticed");
        }
        Ok(())
    }
}
