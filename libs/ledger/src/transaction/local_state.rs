//! What a process keeps in memory beside the database, for every transaction to use.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use remit_types::digest::Digest;
use remit_types::limits;

use super::loss_detector::LossDetector;
use crate::clock::LedgerClock;

/// The in-memory state of one ledger, which all clones of its handle share.
#[derive(Debug, Default)]
pub(crate) struct LocalState {
    pub(crate) clock: LedgerClock,
    pub(crate) loss_detector: LossDetector,
    pub(crate) terms: TermsTextCache,
}

/// Terms by their digest, so that the same ones are not read again for each task. Once it is full, it starts afresh.
#[derive(Debug, Default)]
pub(crate) struct TermsTextCache(Mutex<BTreeMap<Digest, Arc<str>>>);

impl TermsTextCache {
    pub(crate) fn get(&self, digest: &Digest) -> Option<Arc<str>> {
        self.lock().get(digest).cloned()
    }

    pub(crate) fn insert(&self, digest: Digest, terms: Arc<str>) {
        let mut known = self.lock();
        if known.values().map(|text| text.len()).sum::<usize>() > limits::CACHE_BYTES {
            known.clear();
        }
        known.insert(digest, terms);
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<Digest, Arc<str>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
