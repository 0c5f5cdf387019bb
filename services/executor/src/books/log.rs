//! Folds every chain's receipts into one Merkle log, and signs checkpoints of it.

use remit_contract::{Digest, TaskId, Timestamp, limits};
use remit_evidence::{Checkpoint, checkpoint_line};
use remit_ledger::{LedgerError, Lock};

use super::Books;
use crate::ExecutorError;
use crate::error::Result;

impl Books {
    /// Gives task events their receipts, folds in what has been written so far, and keeps a checkpoint of it outside.
    /// It does not wait for what comes meanwhile, which on a busy ledger never ends. A ledger on hold stays as it is.
    pub(crate) async fn catch_up(&self) -> Result<()> {
        let advance = async {
            self.hold_if_behind().await?;
            // Not inside the `if let`, which would keep the connection for the whole loop.
            let last = self.ledger.read().await?.last_root_with_events().await?;
            if let Some(last) = last {
                while self.record_events().await?.is_some_and(|reached| reached < last) {}
            }
            // Looking first keeps an idle ledger from being locked and written every second.
            let newest = self.ledger.read().await?.newest_unfolded().await?;
            if let Some(newest) = newest {
                while self.fold().await?.is_some_and(|reached| reached <= newest) {}
            }
            self.keep_checkpoint().await
        };
        match advance.await {
            Err(ExecutorError::Ledger(LedgerError::OnHold)) => Ok(()),
            done => done,
        }
    }

    /// Of every receipt written before this call, or of the first `size`. Gives its size, and its line in an export.
    pub(crate) async fn checkpoint(&self, size: Option<i64>) -> Result<(i64, String)> {
        self.catch_up().await?;
        let mut ledger = self.ledger.read().await?;
        let log = ledger.log().await?;
        let (whole, size) = (log.tree.size(), size.unwrap_or(log.tree.size()));
        let root = if (0..=whole).contains(&size) { ledger.root_at(size).await? } else { None };
        let root =
            root.ok_or_else(|| ExecutorError::Refused(format!("the log has {whole} receipts, and not {size}")))?;
        // One of an earlier size must not say that the log was so short just now.
        let at =
            if size == whole { self.now() } else { ledger.time_at(size).await?.unwrap_or(Timestamp::from_millis(0)) };
        Ok((size, self.sign_checkpoint(log.era, size, root, at)?.1))
    }

    /// Of one page of trees. If the page was full, gives the tree that it reached.
    async fn record_events(&self) -> Result<Option<TaskId>> {
        let roots = self.ledger.read().await?.roots_with_events().await?;
        for root in &roots {
            let lineage = self.ledger.read().await?.lineage(root).await?;
            if let Some(lineage) = lineage {
                self.page(&lineage, []).await?.commit().await?;
            }
        }
        Ok(roots.get(limits::PAGE_ROWS - 1).cloned())
    }

    async fn fold(&self) -> Result<Option<Timestamp>> {
        let mut ledger = self.begin(vec![Lock::Log]).await?;
        let reached = ledger.extend_log().await?;
        ledger.commit().await?;
        Ok(reached)
    }

    async fn keep_checkpoint(&self) -> Result<()> {
        let (mut ledger, kept) = (self.ledger.read().await?, self.anchor.latest());
        let log = ledger.log().await?;
        let (era, size) = (log.era.max(kept.as_ref().map_or(0, |kept| kept.era)), log.tree.size());
        // Asked after the log was read, so that a log which has lost the last checkpoint never replaces it.
        if kept.is_some_and(|kept| kept.rank() >= (era, size)) || self.lost_checkpoint(&mut ledger).await?.is_some() {
            return Ok(());
        }
        let ((checkpoint, line), anchor) =
            (self.sign_checkpoint(era, size, log.tree.root(), self.now())?, self.anchor.clone());
        let kept = tokio::task::spawn_blocking(move || anchor.keep(checkpoint, &line)).await;
        if let Err(error) = kept.unwrap_or_else(|panic| Err(panic.into())) {
            tracing::error!(alert = "checkpoint_not_kept", %error, "after a restart, a restore might go unnoticed");
        }
        Ok(())
    }

    pub(super) fn sign_checkpoint(
        &self,
        era: i64,
        size: i64,
        root: Digest,
        at: Timestamp,
    ) -> Result<(Checkpoint, String)> {
        let (deployment, key) = (self.deployment().to_owned(), &self.context.key);
        let checkpoint = Checkpoint { format: Checkpoint::FORMAT, deployment, key: key.public(), era, size, root, at };
        let line = checkpoint_line(&checkpoint.sign(key)?)?;
        Ok((checkpoint, line))
    }
}
