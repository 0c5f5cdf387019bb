//! Keeps what can never change, such as the contract that has a digest.

use std::collections::{HashMap, VecDeque};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use remit_evidence::token::{AuthorityBlock, AuthorityCache};
use remit_types::digest::Digest;
use remit_types::limits;
use std::sync::Arc;

/// Values by digest, within a bound in bytes. When it is full, the oldest go first.
#[derive(Debug)]
pub struct Cache<T> {
    max_bytes: usize,
    max_age: Duration,
    entries: Mutex<Entries<T>>,
}

#[derive(Debug)]
struct Entries<T> {
    by_digest: HashMap<Digest, T>,
    oldest_first: VecDeque<Insertion>,
    bytes: usize,
}

#[derive(Debug)]
struct Insertion {
    digest: Digest,
    bytes: usize,
    at: Instant,
}

impl<T> Cache<T> {
    /// An empty cache. The newest value stays even if it alone is over `max_bytes`, or it would be parsed for every
    /// action.
    pub fn new(max_bytes: usize, max_age: Duration) -> Self {
        let entries = Entries { by_digest: HashMap::new(), oldest_first: VecDeque::new(), bytes: 0 };
        Self { max_bytes, max_age, entries: Mutex::new(entries) }
    }

    /// The value that has this digest, if it is still kept.
    pub fn get(&self, digest: &Digest) -> Option<T>
    where
        T: Clone,
    {
        self.entries().by_digest.get(digest).cloned()
    }

    /// `bytes` is the length of what `value` was parsed from. Returns whether others had to make room.
    pub fn insert(&self, digest: Digest, value: T, bytes: usize) -> bool {
        let mut entries = self.entries();
        if entries.by_digest.contains_key(&digest) {
            return false;
        }
        let mut has_evicted = false;
        while entries.bytes + bytes > self.max_bytes && entries.evict_oldest() {
            has_evicted = true;
        }
        entries.by_digest.insert(digest, value);
        entries.oldest_first.push_back(Insertion { digest, bytes, at: Instant::now() });
        entries.bytes += bytes;
        has_evicted
    }

    /// Drops the values that are not to be kept.
    pub(crate) fn retain(&self, is_kept: impl Fn(&T) -> bool) {
        let Entries { by_digest, oldest_first, bytes } = &mut *self.entries();
        by_digest.retain(|_, value| is_kept(value));
        oldest_first.retain(|insertion| by_digest.contains_key(&insertion.digest));
        *bytes = oldest_first.iter().map(|insertion| insertion.bytes).sum();
    }

    fn entries(&self) -> MutexGuard<'_, Entries<T>> {
        let mut entries = self.entries.lock().unwrap_or_else(PoisonError::into_inner);
        while entries.oldest_first.front().is_some_and(|oldest| oldest.at.elapsed() >= self.max_age) {
            entries.evict_oldest();
        }
        entries
    }
}

/// For what belongs to a task. Its age bounds how long it gives out what has been erased.
impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self::new(limits::CACHE_BYTES, limits::CACHE_AGE.duration())
    }
}

impl<T> Entries<T> {
    /// Returns whether there was one.
    fn evict_oldest(&mut self) -> bool {
        let Some(oldest) = self.oldest_first.pop_front() else { return false };
        self.by_digest.remove(&oldest.digest);
        self.bytes -= oldest.bytes;
        true
    }
}

impl AuthorityCache for Cache<Arc<AuthorityBlock>> {
    fn get(&self, digest: &Digest) -> Option<Arc<AuthorityBlock>> {
        Cache::get(self, digest)
    }

    fn insert(&self, digest: Digest, block: Arc<AuthorityBlock>, bytes: usize) {
        Cache::insert(self, digest, block, bytes);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn digest(number: u8) -> Digest {
        Digest([number; 32])
    }

    fn kept(cache: &Cache<u8>) -> Vec<u8> {
        (0..9).filter_map(|number| cache.get(&digest(number))).collect()
    }

    #[test]
    fn only_the_oldest_make_room() {
        let cache = Cache::new(30, Duration::MAX);
        let evicted = [1, 2, 3, 3, 4].map(|number| cache.insert(digest(number), number, 10));
        assert_eq!(evicted, [false, false, false, false, true]);
        assert_eq!(kept(&cache), [2, 3, 4]);

        cache.retain(|number| *number != 3);
        assert!(!cache.insert(digest(5), 5, 10));
        assert_eq!(kept(&cache), [2, 4, 5]);

        cache.insert(digest(6), 6, 31);
        assert_eq!(kept(&cache), [6]);
    }

    #[test]
    fn nothing_outlives_its_age() {
        let cache = Cache::new(30, Duration::from_millis(5));
        cache.insert(digest(1), 1, 10);
        std::thread::sleep(Duration::from_millis(5));
        assert_eq!(cache.get(&digest(1)), None);
    }
}
