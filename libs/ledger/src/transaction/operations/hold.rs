//! The hold, which stops all writes once the ledger may have lost commits, and the record of its server.

use remit_evidence::checkpoint::Checkpoint;

use crate::continuity::{LogPosition, Loss};
use crate::documents::LedgerHold;
use crate::error::Result;
use crate::tables::writes::row;
use crate::transaction::Transaction;
use crate::transaction::lock::Lock;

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
        self.write(row!(SaveHold { body: serde_json::to_string(&hold)? }));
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
        self.write(row!(SaveEra { new_era: held_era.max(self.position().era) + 1 }));
        self.write(row!(RemoveHold {}));
        self.save_server()
    }

    /// The hold that the current loss calls for. `None` if nothing is lost, or the stored hold already covers it.
    fn wider_hold(&self) -> Option<LedgerHold> {
        let cause = self.loss()?;
        let expected = self.local.loss_detector.expected();
        let found = LedgerHold {
            since: self.hold().map_or(self.now(), |earlier| earlier.since),
            cause,
            kept: expected.checkpoint.as_deref().cloned(),
            marked_era: expected.sent.iter().map(|mark| mark.era).max().unwrap_or_default(),
        };
        let rank = |hold: &LedgerHold| (hold.era(), hold.kept.as_ref().map(Checkpoint::rank));
        if self.hold().is_some_and(|stored| rank(stored) >= rank(&found)) {
            return None;
        }
        Some(found)
    }

    fn is_on_new_server(&self) -> bool {
        let status = &self.snapshot.status;
        self.loss().is_none() && self.hold().is_none() && status.recorded_server.as_ref() != Some(&status.server)
    }

    fn save_server(&mut self) -> Result<()> {
        self.require_locks([Lock::Log])?;
        let server = &self.snapshot.status.server;
        self.write(row!(SaveServer { new_timeline: server.timeline, is_now_synchronous: server.is_synchronous }));
        Ok(())
    }
}
