//! Noticing that the database has lost commits, as after a restore from a backup or a failover to a replica that lagged.
//!
//! Such a ledger has forgotten payments, spending and revocations. So every load holds it against what this process
//! knows from outside it: the latest checkpoint, and the last actions that were sent.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use remit_evidence::checkpoint::Checkpoint;
use remit_types::names::ActionId;
use serde::{Deserialize, Serialize};

use crate::database::select::Select;
use crate::database::value::values;
use crate::documents::LedgerHold;
use crate::error::Result;
use crate::ledger::Ledger;
use crate::sent_marks::{SentMark, SentMarksFile};
use crate::tables::actions::ActionStateKey;
use crate::tables::log::root_in;
use crate::transaction::Transaction;
use crate::transaction::lock::Lock;
use crate::transaction::snapshot::{ReadSet, Snapshot, Stored};
use crate::transaction::writes::Write;

/// How the ledger is known, or feared, to have lost commits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Loss {
    /// It lacks receipts that a checkpoint covers.
    #[default]
    Receipts,
    /// It lacks an action that was sent.
    SentAction,
    /// A standby has been promoted, and replication was not synchronous.
    Promotion,
}

/// How far the ledger has come. Whatever had a receipt by then had been committed by then.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LogPosition {
    /// It rises each time that an operator accepts a loss.
    pub era: i64,
    /// The number of receipts.
    pub size: i64,
}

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
    checkpoint: Option<Arc<Checkpoint>>,
    /// Its root was in the ledger when a load last read that. Until then, each load reads it.
    is_checkpoint_verified: bool,
    /// A database loses only its latest commits, so having these means having every action that was sent before them.
    sent: BTreeSet<SentMark>,
    /// Of the database, when the other executors' marks were last read.
    incarnation: Option<String>,
}

impl Ledger {
    /// From now on, the ledger is on hold unless it has all that `checkpoint` covers.
    pub fn expect_checkpoint(&self, checkpoint: Checkpoint) {
        let mut expected = self.shared.loss_detector.lock_expected();
        if expected.checkpoint.as_ref().is_none_or(|known| known.rank() < checkpoint.rank()) {
            expected.checkpoint = Some(Arc::new(checkpoint));
            expected.is_checkpoint_verified = false;
        }
    }

    /// The latest that was given to [`Self::expect_checkpoint`].
    pub fn expected_checkpoint(&self) -> Option<Arc<Checkpoint>> {
        self.shared.loss_detector.lock_expected().checkpoint.clone()
    }

    /// Expects the actions that executors have marked in `folder`, and marks this one's there before they are sent.
    pub fn keep_sent_marks_in(&self, folder: &Path) -> io::Result<()> {
        let continuity = &self.shared.loss_detector;
        if continuity.file.get().is_none() {
            let (file, marks) = SentMarksFile::open(folder)?;
            continuity.lock_expected().sent.extend(marks);
            continuity.file.get_or_init(|| file);
        }
        Ok(())
    }

    /// Expects the actions that executors have marked in `folder`, and changes nothing there.
    pub fn expect_sent_marks_of(&self, folder: &Path) -> io::Result<()> {
        let marks = SentMarksFile::read_all(folder)?;
        self.shared.loss_detector.lock_expected().sent.extend(marks);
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
        *self.shared.loss_detector.last_seen.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Transaction<'_> {
    /// How far the ledger had come when it was loaded.
    pub fn position(&self) -> LogPosition {
        self.snapshot.status.position
    }

    /// What this process finds to be lost. Only a [`Self::hold`] stops the other processes too.
    pub fn loss(&self) -> Option<Loss> {
        self.snapshot.loss
    }

    /// While there is one, the ledger takes no writes.
    pub fn hold(&self) -> Option<&LedgerHold> {
        self.snapshot.status.hold.as_ref()
    }

    /// Writes down any [`Self::loss`] that the hold does not cover yet. Returns it, if so.
    pub fn put_on_hold(&mut self) -> Result<Option<Loss>> {
        let Some(hold) = self.wider_hold() else { return Ok(None) };
        self.require_locks([Lock::Log])?;
        self.write(Write::SaveHold, values![serde_json::to_string(&hold)?]);
        Ok(Some(hold.cause))
    }

    /// Whether [`Self::put_on_hold`] or [`Self::record_server`] has something to write.
    pub fn has_continuity_changes(&self) -> bool {
        self.wider_hold().is_some() || self.is_on_new_server()
    }

    /// Remembers which server this is, and whether its replication is synchronous, to judge the next promotion by.
    pub fn record_server(&mut self) -> Result<()> {
        if self.is_on_new_server() { self.save_server() } else { Ok(()) }
    }

    /// Begins a new era, in which nothing that is known from before holds the ledger again.
    pub fn lift_hold(&mut self) -> Result<()> {
        let held_era = self.hold().map_or(0, LedgerHold::era);
        self.write(Write::SaveEra, values![held_era.max(self.position().era) + 1]);
        self.write(Write::RemoveHold, values![]);
        self.save_server()
    }

    /// The hold that the current loss calls for. `None` if nothing is lost, or the stored hold already covers it.
    fn wider_hold(&self) -> Option<LedgerHold> {
        let cause = self.loss()?;
        let expected = self.shared.loss_detector.expected();
        let found = LedgerHold {
            since: self.hold().map_or(self.now(), |earlier| earlier.since),
            cause,
            kept: expected.checkpoint.as_deref().cloned(),
            marked_era: expected.sent.iter().map(|mark| mark.era).max().unwrap_or_default(),
        };
        let rank = |hold: &LedgerHold| (hold.era(), hold.kept.as_ref().map(Checkpoint::rank));
        self.hold().is_none_or(|earlier| rank(earlier) < rank(&found)).then_some(found)
    }

    fn is_on_new_server(&self) -> bool {
        let status = &self.snapshot.status;
        self.loss().is_none() && self.hold().is_none() && status.recorded_server.as_ref() != Some(&status.server)
    }

    fn save_server(&mut self) -> Result<()> {
        self.require_locks([Lock::Log])?;
        let server = &self.snapshot.status.server;
        self.write(Write::SaveServer, values![server.timeline, server.is_synchronous]);
        Ok(())
    }
}

impl LossDetector {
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
            && (loss.is_some() || root_in(snapshot, checkpoint.size).is_some())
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
    pub(crate) fn query(&self) -> ReadSet {
        let query = ReadSet::default().with(self.sent.iter().map(|mark| ActionStateKey(mark.action.clone())));
        match &self.checkpoint {
            Some(checkpoint) if !self.is_checkpoint_verified => query.root_at(checkpoint.size),
            _ => query,
        }
    }

    fn loss_in(&self, snapshot: &Snapshot) -> Option<Loss> {
        let status = &snapshot.status;
        let era = status.position.era;
        if let Some(checkpoint) = self.checkpoint.as_ref().filter(|checkpoint| checkpoint.era >= era) {
            let has_another_root = root_in(snapshot, checkpoint.size).is_some_and(|root| root != Some(checkpoint.root));
            // The roots that the log had within its archives are gone. It has grown past them all.
            let is_archived = checkpoint.size < status.archived.size;
            if status.hashed_size < checkpoint.size || (has_another_root && !is_archived) {
                return Some(Loss::Receipts);
            }
        }
        let is_recorded = |mark: &SentMark| {
            let found = ActionStateKey::values(snapshot).get(&ActionStateKey(mark.action.clone()));
            // A ledger that has gone back to before an action cannot have archived what came after it.
            found.is_some_and(|found| found.was_reserved()) || mark.size < status.archived.size
        };
        if self.sent.iter().any(|mark| mark.era >= era && !is_recorded(mark)) {
            return Some(Loss::SentAction);
        }
        // Only the first promotion since the note is known to have been from a synchronous server. An earlier timeline
        // means a dump that was restored elsewhere.
        let noted = status.recorded_server.as_ref()?;
        let promotions = status.server.timeline - noted.timeline;
        (promotions > i64::from(noted.is_synchronous)).then_some(Loss::Promotion)
    }
}
