//! Noticing that the database has lost commits, as after a restore from a backup or a failover to a replica that
//! lagged.
//!
//! Such a ledger has forgotten payments, spending and revocations. So every load checks it against what this process
//! knows from outside it: the latest checkpoint, and the last actions that were sent.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use remit_evidence::checkpoint::Checkpoint;
use remit_types::names::ActionId;

use super::snapshot::{LoadedHash, ReadSet, Snapshot, SnapshotKey};
use crate::continuity::{LogPosition, Loss};
use crate::sent_marks::{SentMark, SentMarksFile};
use crate::tables::actions::ActionStateKey;
use crate::tables::status::Status;

/// What this process knows from outside the database, against which every load is checked for lost commits.
#[derive(Debug, Default)]
pub(crate) struct LossDetector {
    expected: Mutex<ExpectedCommits>,
    last_seen: Mutex<LogPosition>,
    file: OnceLock<SentMarksFile>,
}

/// What the ledger must have. A transaction takes its copy before it loads.
#[derive(Clone, Debug, Default)]
pub(crate) struct ExpectedCommits {
    pub(super) checkpoint: Option<Arc<Checkpoint>>,
    /// Its root was in the ledger when a load last read that. Until then, each load reads it.
    is_checkpoint_verified: bool,
    /// A database loses only its latest commits, so having these means having every action that was sent before them.
    pub(super) sent: BTreeSet<SentMark>,
    /// The database's incarnation when the other executors' marks were last read.
    incarnation: Option<String>,
}

impl LossDetector {
    /// Expects all that `checkpoint` covers, unless a later one is expected already.
    pub(crate) fn expect_checkpoint(&self, checkpoint: Checkpoint) {
        let mut expected = self.lock_expected();
        if expected.checkpoint.as_ref().is_none_or(|known| known.rank() < checkpoint.rank()) {
            expected.checkpoint = Some(Arc::new(checkpoint));
            expected.is_checkpoint_verified = false;
        }
    }

    pub(crate) fn expected_checkpoint(&self) -> Option<Arc<Checkpoint>> {
        self.lock_expected().checkpoint.clone()
    }

    /// Expects the marks in `folder`, and opens this process's own file there. A second call does nothing.
    pub(crate) fn keep_marks_in(&self, folder: &Path) -> io::Result<()> {
        if self.file.get().is_none() {
            let (file, marks) = SentMarksFile::open(folder)?;
            self.expect_marks(marks);
            self.file.get_or_init(|| file);
        }
        Ok(())
    }

    pub(crate) fn expect_marks(&self, marks: BTreeSet<SentMark>) {
        self.lock_expected().sent.extend(marks);
    }

    pub(crate) fn last_seen_position(&self) -> LogPosition {
        *self.last_seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn expected(&self) -> ExpectedCommits {
        self.lock_expected().clone()
    }

    /// If the database may have been replaced, adds what the other executors have marked by now. One of them may have
    /// sent an action that is lost, and be gone itself.
    pub(crate) async fn refresh_marks(&self, incarnation: &str, expected: &mut ExpectedCommits) {
        if expected.incarnation.as_deref() == Some(incarnation) {
            return;
        }
        let Some(file) = self.file.get() else { return };
        let Some(marks) = file.read_folder().await else { return };
        expected.sent.extend(marks.iter().cloned());
        let mut latest = self.lock_expected();
        latest.sent.extend(marks);
        latest.incarnation = Some(incarnation.to_owned());
    }

    /// What `snapshot` lacks of `expected`.
    pub(crate) fn check(&self, expected: &ExpectedCommits, snapshot: &Snapshot) -> Option<Loss> {
        self.record_position(snapshot.status.position);
        let loss = expected.loss_in(snapshot);
        if let Some(checkpoint) = &expected.checkpoint
            && (loss.is_some() || snapshot.hash_of(0..checkpoint.size) != LoadedHash::NotLoaded)
        {
            let mut latest = self.lock_expected();
            if latest.checkpoint.as_ref().is_some_and(|same| Arc::ptr_eq(same, checkpoint)) {
                latest.is_checkpoint_verified = loss.is_none();
            }
        }
        loss
    }

    /// Keeps the latest position and not the greatest, so that after a restore it is soon one that the ledger really
    /// has.
    pub(crate) fn record_position(&self, position: LogPosition) {
        *self.last_seen.lock().unwrap_or_else(PoisonError::into_inner) = position;
    }

    /// Marks `action` before it is sent. The transaction that reserved it found all of `earlier`, so its mark replaces
    /// theirs.
    pub(crate) async fn mark_as_sent(&self, earlier: &ExpectedCommits, loaded_at: LogPosition, action: ActionId) {
        let marks = {
            let mut expected = self.lock_expected();
            expected.sent.retain(|mark| !earlier.sent.contains(mark));
            expected.sent.insert(SentMark { era: loaded_at.era, size: loaded_at.size, action });
            self.file.get().map(|file| (file, file.render(&expected.sent)))
        };
        if let Some((file, marks)) = marks {
            file.save(marks).await;
        }
    }

    fn lock_expected(&self) -> MutexGuard<'_, ExpectedCommits> {
        self.expected.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ExpectedCommits {
    /// What [`LossDetector::check`] reads.
    pub(crate) fn reads(&self) -> ReadSet {
        let reads = ReadSet::default().with(self.sent.iter().map(|mark| ActionStateKey(mark.action.clone())));
        match &self.checkpoint {
            Some(checkpoint) if !self.is_checkpoint_verified => reads.root_at(checkpoint.size),
            _ => reads,
        }
    }

    fn loss_in(&self, snapshot: &Snapshot) -> Option<Loss> {
        if self.lacks_receipts(snapshot) {
            return Some(Loss::Receipts);
        }
        if self.lacks_sent_action(snapshot) {
            return Some(Loss::SentAction);
        }
        if had_unsafe_promotion(&snapshot.status) {
            return Some(Loss::Promotion);
        }
        None
    }

    fn lacks_receipts(&self, snapshot: &Snapshot) -> bool {
        let status = &snapshot.status;
        let Some(checkpoint) = &self.checkpoint else { return false };
        // An operator has accepted whatever was lost in an earlier era.
        if checkpoint.era < status.position.era {
            return false;
        }
        if status.hashed_size < checkpoint.size {
            return true;
        }
        // The roots that the log had within its archives are gone. It has grown past them all.
        if checkpoint.size < status.archived.size {
            return false;
        }
        match snapshot.hash_of(0..checkpoint.size) {
            LoadedHash::Found(root) => root != checkpoint.root,
            LoadedHash::Absent => true,
            // An earlier load has verified it.
            LoadedHash::NotLoaded => false,
        }
    }

    fn lacks_sent_action(&self, snapshot: &Snapshot) -> bool {
        let status = &snapshot.status;
        let is_recorded = |mark: &SentMark| {
            let found = ActionStateKey::values(snapshot).get(&ActionStateKey(mark.action.clone()));
            // A shorter log may hold an earlier try of the same action, and not this one.
            if status.position.size < mark.size {
                return false;
            }
            // A ledger that has gone back to before an action cannot have archived what came after it.
            found.is_some_and(|found| found.was_reserved_at(mark.size)) || mark.size < status.archived.size
        };
        self.sent.iter().any(|mark| mark.era >= status.position.era && !is_recorded(mark))
    }
}

/// Whether a standby has been promoted that may have lagged.
fn had_unsafe_promotion(status: &Status) -> bool {
    let Some(recorded) = &status.recorded_server else { return false };
    // This is negative for a dump that was restored elsewhere, which is no promotion.
    let promotions = status.server.timeline - recorded.timeline;
    // Only the first promotion since the record is known to have been from a synchronous server.
    let safe_promotions = if recorded.is_synchronous { 1 } else { 0 };
    promotions > safe_promotions
}
