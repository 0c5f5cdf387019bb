//! What a process keeps in memory beside the database, for every transaction to use.

use std::sync::Arc;

use remit_types::cache::Cache;
use remit_types::digest::Digest;
use remit_types::limits;

use super::loss_detector::LossDetector;
use crate::clock::LedgerClock;

/// The in-memory state of one ledger, which all clones of its handle share.
#[derive(Debug)]
pub(crate) struct LocalState {
    pub(crate) clock: LedgerClock,
    pub(crate) loss_detector: LossDetector,
    /// The text of terms, so that the same ones are not read again for each task.
    pub(crate) terms: Cache<Digest, Arc<str>>,
}

impl Default for LocalState {
    fn default() -> Self {
        Self {
            clock: LedgerClock::default(),
            loss_detector: LossDetector::default(),
            terms: Cache::new(limits::CACHE_BYTES),
        }
    }
}
