//! Telling the ledger what it must still have: the latest checkpoint, and the actions that were sent.

use std::io;
use std::path::Path;
use std::sync::Arc;

use remit_evidence::checkpoint::Checkpoint;

use crate::continuity::LogPosition;
use crate::database::select::Select;
use crate::error::Result;
use crate::ledger::Ledger;
use crate::sent_marks::SentMarksFile;

impl Ledger {
    /// From now on, the ledger is on hold unless it has all that `checkpoint` covers.
    pub fn expect_checkpoint(&self, checkpoint: Checkpoint) {
        self.scheduler.local.loss_detector.expect_checkpoint(checkpoint);
    }

    /// The latest that was given to [`Self::expect_checkpoint`].
    pub fn expected_checkpoint(&self) -> Option<Arc<Checkpoint>> {
        self.scheduler.local.loss_detector.expected_checkpoint()
    }

    /// Expects the actions that executors have marked in `folder`, and marks this one's there before they are sent.
    pub fn keep_sent_marks_in(&self, folder: &Path) -> io::Result<()> {
        self.scheduler.local.loss_detector.keep_marks_in(folder)
    }

    /// Expects the actions that executors have marked in `folder`, and changes nothing there.
    pub fn expect_sent_marks_of(&self, folder: &Path) -> io::Result<()> {
        let marks = SentMarksFile::read_all(folder)?;
        self.scheduler.local.loss_detector.expect_marks(marks);
        Ok(())
    }

    /// Whether PostgreSQL replicates synchronously and has no standby, as after the promotion of its only one.
    pub async fn lacks_synchronous_standby(&self) -> Result<bool> {
        let select = Select::new(
            "SELECT 1 WHERE current_setting('synchronous_standby_names') <> '' AND NOT EXISTS (SELECT FROM pg_stat_replication)",
        );
        Ok(!self.select(select).await?.is_empty())
    }

    /// The position that the latest load or commit found. It takes no round trip.
    pub fn last_seen_position(&self) -> LogPosition {
        self.scheduler.local.loss_detector.last_seen_position()
    }
}
