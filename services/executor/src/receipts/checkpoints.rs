//! Hashes every chain's receipts into one Merkle log, and signs checkpoints of it.

use remit_contract::{Digest, Timestamp};
use remit_evidence::{Checkpoint, checkpoint_line};
use remit_ledger::{LedgerError, Lock, Log, Plan, Query};

use super::archives::require_unarchived;
use crate::ExecutorError;
use crate::error::Result;
use crate::store::Store;

/// The log as one look at the ledger has found it.
pub(crate) struct Survey {
    log: Log,
    /// How many receipts there are, hashed or not.
    receipts: i64,
    is_on_hold: bool,
}

impl Store {
    /// Hashes the receipts that there are now, and keeps a checkpoint outside the ledger after each page of them.
    /// It does not wait for what comes meanwhile, which on a busy ledger never ends. A ledger on hold stays as it is.
    pub(crate) async fn keep_checkpoints(&self) -> Result<()> {
        let Survey { mut log, receipts, is_on_hold } = self.survey().await?;
        if is_on_hold {
            return Ok(());
        }
        self.keep_checkpoint(&log).await?;
        while log.tree.size() < receipts {
            let before = log.tree.size();
            log = self.extend_log().await?;
            self.keep_checkpoint(&log).await?;
            if log.tree.size() == before {
                break;
            }
        }
        Ok(())
    }

    /// Brings into the log all that has happened before this call, task events too.
    pub(crate) async fn catch_up(&self) -> Result<()> {
        let caught_up = async {
            self.sign_task_events().await?;
            self.keep_checkpoints().await
        };
        match caught_up.await {
            Err(ExecutorError::Ledger(LedgerError::OnHold)) => self.survey().await.map(drop),
            done => done,
        }
    }

    /// Also writes down a loss that it finds, so that every service and replica keeps to the hold.
    pub(crate) async fn survey(&self) -> Result<Survey> {
        let surveyed = self.ledger.view(None, self.checkpoints_root().log(), |view| {
            let is_on_hold = view.hold().is_some() || view.loss().is_some();
            let survey = Survey { log: view.log()?, receipts: view.position().size, is_on_hold };
            Ok::<_, LedgerError>((survey, view.has_news_of_continuity()))
        });
        let (survey, has_news) = surveyed.await?;
        if has_news {
            let plan = Plan::alone().despite_hold().locking([Lock::Log]).reading(self.checkpoints_root());
            let noted = self.ledger.transact(plan, |transaction| {
                transaction.note_server()?;
                transaction.put_on_hold()
            });
            if let Some(cause) = noted.await?.into_inner() {
                let advice = "the ledger may have lost records, and is on hold. Run `remit restore show`";
                tracing::error!(alert = "ledger_behind", %cause, "{advice}");
            }
        }
        Ok(survey)
    }

    /// Of every receipt written before this call, or of the first `size`. Gives its size, and its line in an export.
    pub(super) async fn checkpoint(&self, size: Option<i64>) -> Result<(i64, String)> {
        self.catch_up().await?;
        let found = self.ledger.view(None, Query::default().log(), move |view| {
            let log = view.log()?;
            let (whole, size) = (log.tree.size(), size.unwrap_or(log.tree.size()));
            require_unarchived(view.archived(), size)?;
            let root = if (0..=whole).contains(&size) { view.root_at(size)? } else { None };
            let root =
                root.ok_or_else(|| ExecutorError::Refused(format!("the log has {whole} receipts, and not {size}")))?;
            Ok::<_, ExecutorError>((log.era, size, root, (size == whole).then_some(view.now())))
        });
        let (era, size, root, now) = found.await?;
        // One of an earlier size must not say that the log was so short just now.
        let at = match now {
            Some(now) => now,
            None => self.ledger.time_at(size).await?.unwrap_or(Timestamp::from_millis(0)),
        };
        Ok((size, self.sign_checkpoint(era, size, root, at)?.1))
    }

    pub(super) fn sign_checkpoint(
        &self,
        era: i64,
        size: i64,
        root: Digest,
        at: Timestamp,
    ) -> Result<(Checkpoint, String)> {
        let (deployment, key) = (self.context.keyring.deployment().to_owned(), &self.context.key);
        let checkpoint = Checkpoint { format: Checkpoint::FORMAT, deployment, key: key.public(), era, size, root, at };
        let line = checkpoint_line(&checkpoint.sign(key)?)?;
        Ok((checkpoint, line))
    }

    /// A load that reads this compares the root of the last checkpoint, and not only its size. So a log that has lost
    /// that checkpoint never replaces it.
    fn checkpoints_root(&self) -> Query {
        self.ledger.expected_checkpoint().iter().fold(Query::default(), |query, kept| query.root_at(kept.size))
    }

    async fn extend_log(&self) -> Result<Log> {
        let plan = Plan::alone().locking([Lock::Log]).reading(self.checkpoints_root().extend_log());
        Ok(self.ledger.transact(plan, |transaction| transaction.extend_log()).await?.into_inner())
    }

    async fn keep_checkpoint(&self, log: &Log) -> Result<()> {
        let kept = self.ledger.expected_checkpoint();
        let era = log.era.max(kept.as_ref().map_or(0, |kept| kept.era));
        if kept.is_some_and(|kept| kept.rank() >= (era, log.tree.size())) {
            return Ok(());
        }
        let (checkpoint, line) =
            self.sign_checkpoint(era, log.tree.size(), log.tree.root(), self.ledger.estimated_time())?;
        self.ledger.expect_checkpoint(checkpoint.clone());
        let folder = self.checkpoints.clone();
        let kept = tokio::task::spawn_blocking(move || folder.keep(&checkpoint, &line)).await;
        if let Err(error) = kept.unwrap_or_else(|panic| Err(panic.into())) {
            tracing::error!(alert = "checkpoint_not_kept", %error, "after a restart, a restore might go unnoticed");
        }
        Ok(())
    }
}
