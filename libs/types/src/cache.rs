//! The one in-memory cache. It is bounded in size, and may be bounded in age.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::limits;

/// Values by key. When it is full, the oldest go first, however lately they were used.
#[derive(Debug)]
pub struct Cache<K, V> {
    capacity: usize,
    max_age: Option<Duration>,
    entries: Mutex<Entries<K, V>>,
}

#[derive(Debug)]
struct Entries<K, V> {
    by_key: HashMap<K, Entry<V>>,
    /// By the serial of each insertion.
    oldest_first: BTreeMap<u64, K>,
    total_size: usize,
}

#[derive(Debug)]
struct Entry<V> {
    value: V,
    size: usize,
    serial: u64,
    expires_at: Option<Instant>,
}

impl<K: Clone + Eq + Hash, V: Clone> Cache<K, V> {
    /// An empty cache, in which the sizes of all values add up to at most `capacity`. The newest value stays even if it
    /// alone is larger, or it would be worked out again for every use.
    pub fn new(capacity: usize) -> Self {
        let entries = Entries { by_key: HashMap::new(), oldest_first: BTreeMap::new(), total_size: 0 };
        Self { capacity, max_age: None, entries: Mutex::new(entries) }
    }

    /// A cache for what belongs to a task, sized in bytes. Its age bounds how long it gives out what has been erased.
    pub fn for_tasks() -> Self {
        Self::new(limits::CACHE_BYTES).with_max_age(limits::CACHE_AGE.duration())
    }

    /// Drops each value `max_age` after it was inserted.
    pub fn with_max_age(self, max_age: Duration) -> Self {
        Self { max_age: Some(max_age), ..self }
    }

    /// The value under `key`, if it is still kept.
    pub fn get(&self, key: &K) -> Option<V> {
        self.lock().by_key.get(key).map(|entry| entry.value.clone())
    }

    /// Adds a value that can never change. One that is already under `key` stays, and keeps its age. Returns whether
    /// others had to make room.
    pub fn insert(&self, key: K, value: V, size: usize) -> bool {
        let mut entries = self.lock();
        if entries.by_key.contains_key(&key) {
            return false;
        }
        self.add(&mut entries, key, value, size)
    }

    /// Adds a value in place of any that is under `key`.
    pub fn replace(&self, key: K, value: V, size: usize) {
        let mut entries = self.lock();
        entries.remove(&key);
        self.add(&mut entries, key, value, size);
    }

    /// Drops the value under `key`, if there is one.
    pub fn remove(&self, key: &K) {
        self.lock().remove(key);
    }

    /// Drops every value for which `is_kept` is false.
    pub fn retain(&self, is_kept: impl Fn(&V) -> bool) {
        let Entries { by_key, oldest_first, total_size } = &mut *self.lock();
        by_key.retain(|_, entry| is_kept(&entry.value));
        oldest_first.retain(|_, key| by_key.contains_key(key));
        *total_size = by_key.values().map(|entry| entry.size).sum();
    }

    fn add(&self, entries: &mut Entries<K, V>, key: K, value: V, size: usize) -> bool {
        let mut has_evicted = false;
        while entries.total_size + size > self.capacity && entries.evict_oldest() {
            has_evicted = true;
        }

        let serial = entries.oldest_first.last_key_value().map_or(0, |(newest, _)| newest + 1);
        let expires_at = self.max_age.map(|max_age| Instant::now() + max_age);
        entries.oldest_first.insert(serial, key.clone());
        entries.by_key.insert(key, Entry { value, size, serial, expires_at });
        entries.total_size += size;
        has_evicted
    }

    /// The entries, without those that are too old.
    fn lock(&self) -> MutexGuard<'_, Entries<K, V>> {
        let mut entries = self.entries.lock().unwrap_or_else(PoisonError::into_inner);
        while entries.oldest_expiry().is_some_and(|expires_at| expires_at <= Instant::now()) {
            entries.evict_oldest();
        }
        entries
    }
}

impl<K: Eq + Hash, V> Entries<K, V> {
    fn oldest_expiry(&self) -> Option<Instant> {
        let (_, key) = self.oldest_first.first_key_value()?;
        self.by_key.get(key)?.expires_at
    }

    /// Returns whether there was one.
    fn evict_oldest(&mut self) -> bool {
        let Some((_, key)) = self.oldest_first.pop_first() else { return false };
        self.remove(&key);
        true
    }

    fn remove(&mut self, key: &K) {
        if let Some(entry) = self.by_key.remove(key) {
            self.oldest_first.remove(&entry.serial);
            self.total_size -= entry.size;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(cache: &Cache<u8, u8>) -> Vec<u8> {
        (0..9).filter_map(|key| cache.get(&key)).collect()
    }

    #[test]
    fn only_the_oldest_make_room() {
        let cache = Cache::new(30);
        let evicted = [1, 2, 3, 3, 4].map(|number| cache.insert(number, number, 10));
        assert_eq!(evicted, [false, false, false, false, true]);
        assert_eq!(kept(&cache), [2, 3, 4]);

        cache.retain(|number| *number != 3);
        assert!(!cache.insert(5, 5, 10));
        assert_eq!(kept(&cache), [2, 4, 5]);

        cache.insert(6, 6, 31);
        assert_eq!(kept(&cache), [6]);
    }

    #[test]
    fn a_replaced_value_is_the_newest_and_a_removed_one_frees_its_room() {
        let cache = Cache::new(2);
        cache.insert(1, 10, 1);
        cache.insert(2, 20, 1);
        cache.replace(1, 11, 1);
        cache.insert(3, 30, 1);
        assert_eq!(kept(&cache), [11, 30]);

        cache.remove(&3);
        assert!(!cache.insert(4, 40, 1));
        assert_eq!(kept(&cache), [11, 40]);
    }

    #[test]
    fn nothing_outlives_its_age() {
        let cache = Cache::new(30).with_max_age(Duration::from_millis(5));
        cache.insert(1, 1, 10);
        std::thread::sleep(Duration::from_millis(5));
        assert_eq!(cache.get(&1), None);
    }
}
