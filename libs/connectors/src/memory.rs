//! Memory for replies: how much those being read and settled may take together, and who waits for it.
//!
//! A reply grows as it is read, so replies that each hold a part could all wait for more. One at a time may therefore
//! overdraw the pool. It can always finish, and what it takes is bounded by the limits on one reply.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::{Arc, Mutex};

use remit_types::limits;
use remit_types::names::SystemName;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};

use crate::lock;
use crate::wait_slots::WaitSlots;

/// So much of each lease is not counted, so that an ordinary reply never waits.
const UNCOUNTED_BYTES: usize = 64 * 1024;
/// A lease above this leaves a quarter of the pool to smaller ones, and half of it to other systems.
const LARGE_BYTES: usize = 1024 * 1024;

/// Counts the memory that replies hold, by system.
#[derive(Debug)]
pub(crate) struct MemoryPool {
    used_by_system: Mutex<BTreeMap<SystemName, usize>>,
    changed: Notify,
    overdraft: Arc<Semaphore>,
    /// One lease of each system queues for the overdraft, so that systems take turns.
    overdraft_queues: Mutex<BTreeMap<SystemName, Arc<Semaphore>>>,
    wait_slots: WaitSlots,
}

/// The memory that one call's reply, or one action's records, have been given. It is freed with the last clone, so
/// keep it for as long as what was read.
#[derive(Clone, Debug)]
pub struct MemoryLease(Arc<LeaseInner>);

#[derive(Debug)]
struct LeaseInner {
    pool: Arc<MemoryPool>,
    held: Mutex<HeldMemory>,
}

#[derive(Debug, Default)]
struct HeldMemory {
    bytes: usize,
    /// How many of them the pool counts, and under which system: the first that asked.
    pooled: Option<(SystemName, usize)>,
    overdraft: Option<OwnedSemaphorePermit>,
}

/// How full the pool may be once a lease has grown.
#[derive(Clone, Copy, Debug)]
enum PoolCeiling {
    /// The pool's size, or a share of it for a lease above [`LARGE_BYTES`].
    Usual,
    /// Half as much again as the pool.
    Overdue,
    /// No limit.
    None,
}

impl MemoryPool {
    pub(crate) fn new() -> Arc<Self> {
        let overdraft = Arc::new(Semaphore::new(1));
        Arc::new(Self {
            used_by_system: Mutex::default(),
            changed: Notify::new(),
            overdraft,
            overdraft_queues: Mutex::default(),
            wait_slots: WaitSlots::default(),
        })
    }

    pub(crate) fn lease(self: &Arc<Self>) -> MemoryLease {
        MemoryLease(Arc::new(LeaseInner { pool: self.clone(), held: Mutex::default() }))
    }

    async fn acquire_overdraft(&self, system: &SystemName) -> Option<OwnedSemaphorePermit> {
        let queue =
            lock(&self.overdraft_queues).entry(system.clone()).or_insert_with(|| Arc::new(Semaphore::new(1))).clone();
        let _queueing = queue.acquire().await;
        self.overdraft.clone().acquire_owned().await.ok()
    }
}

impl MemoryLease {
    /// Waits until there is room for `bytes` more, or until it is this lease's turn to overdraw.
    pub(crate) async fn take(&self, system: &SystemName, bytes: usize) {
        let LeaseInner { pool, held } = &*self.0;
        let mut turn = pin!(pool.acquire_overdraft(system));
        loop {
            let changed = pool.changed.notified();
            if self.try_take(system, bytes) {
                return;
            }
            tokio::select! {
                () = changed => {}
                overdraft = &mut turn => {
                    let mut held = lock(held);
                    held.overdraft = overdraft;
                    held.bytes += bytes;
                    // Other lookups of the same action may be waiting on this lease.
                    pool.changed.notify_waiters();
                    return;
                }
            }
        }
    }

    /// Whether there was room for `bytes` more.
    pub(crate) fn try_take(&self, system: &SystemName, bytes: usize) -> bool {
        self.0.grow(system, bytes, PoolCeiling::Usual)
    }

    /// The same, for a write's reply that can wait no longer.
    pub(crate) fn try_take_overdue(&self, system: &SystemName, bytes: usize) -> bool {
        self.0.grow(system, bytes, PoolCeiling::Overdue)
    }

    /// Takes `bytes` even if the pool is full. They are still counted, so that other replies wait instead.
    pub(crate) fn take_now(&self, system: &SystemName, bytes: usize) {
        self.0.grow(system, bytes, PoolCeiling::None);
    }

    pub(crate) fn release(&self, bytes: usize) {
        self.0.shrink(bytes);
    }

    pub(crate) fn wait_slots(&self) -> &WaitSlots {
        &self.0.pool.wait_slots
    }
}

impl LeaseInner {
    fn grow(&self, system: &SystemName, bytes: usize, ceiling: PoolCeiling) -> bool {
        let mut held = lock(&self.held);
        let wanted = held.bytes + bytes;
        if wanted > UNCOUNTED_BYTES && held.overdraft.is_none() {
            let (system, pooled) = held.pooled.get_or_insert_with(|| (system.clone(), 0));
            let more = wanted - UNCOUNTED_BYTES - *pooled;
            let mut used_by_system = lock(&self.pool.used_by_system);
            let in_all = used_by_system.values().sum::<usize>() + more;
            let of_system = used_by_system.entry(system.clone()).or_default();
            let fits = match ceiling {
                PoolCeiling::Usual if wanted > LARGE_BYTES => {
                    in_all <= limits::REPLY_POOL_BYTES / 4 * 3 && *of_system + more <= limits::REPLY_POOL_BYTES / 2
                }
                PoolCeiling::Usual => in_all <= limits::REPLY_POOL_BYTES,
                PoolCeiling::Overdue => in_all <= limits::REPLY_POOL_BYTES / 2 * 3,
                PoolCeiling::None => true,
            };
            if !fits {
                return false;
            }
            *of_system += more;
            *pooled += more;
        }
        held.bytes = wanted;
        true
    }

    fn shrink(&self, bytes: usize) {
        let mut held = lock(&self.held);
        held.bytes = held.bytes.saturating_sub(bytes);
        let counted = held.bytes.saturating_sub(UNCOUNTED_BYTES);
        let Some((system, pooled)) = &mut held.pooled else { return };
        if counted > *pooled {
            return;
        }
        if let Some(of_system) = lock(&self.pool.used_by_system).get_mut(system) {
            *of_system -= *pooled - counted;
        }
        *pooled = counted;
        held.overdraft = None;
        self.pool.changed.notify_waiters();
    }
}

impl Drop for LeaseInner {
    fn drop(&mut self) {
        self.shrink(usize::MAX);
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    const MIB: usize = 1024 * 1024;

    fn try_lease(pool: &Arc<MemoryPool>, system: &str, bytes: usize) -> Option<MemoryLease> {
        let lease = pool.lease();
        lease.take(&system.parse().unwrap(), bytes).now_or_never().map(|()| lease.clone())
    }

    #[test]
    fn one_system_leaves_room_for_others_and_large_replies_for_small_ones() {
        let pool = MemoryPool::new();
        let held = Vec::from_iter((0..100).filter_map(|_| try_lease(&pool, "busy", 4 * MIB)));
        assert_eq!(held.len(), 4, "half of the pool, and the overdraft");
        let others = Vec::from_iter((0..100).filter_map(|_| try_lease(&pool, "other", 4 * MIB)));
        assert_eq!(others.len(), 1);
        let small = Vec::from_iter((0..100).filter_map(|_| try_lease(&pool, "busy", MIB)));
        assert_eq!(small.len(), 8);
        assert!(try_lease(&pool, "busy", UNCOUNTED_BYTES).is_some());

        drop((held, others, small));
        assert_eq!(lock(&pool.used_by_system).values().sum::<usize>(), 0);
    }

    #[tokio::test]
    async fn systems_take_turns_to_overdraw() {
        let pool = MemoryPool::new();
        let first = try_lease(&pool, "busy", 100 * MIB);
        let order = Mutex::new(Vec::new());
        let overdraw = async |system: &'static str| {
            let lease = pool.lease();
            lease.take(&system.parse().unwrap(), 100 * MIB).await;
            lock(&order).push(system);
        };
        tokio::join!(futures_util::future::join_all(["busy", "busy", "busy", "other"].map(overdraw)), async {
            tokio::task::yield_now().await;
            drop(first);
        });
        assert_eq!(*lock(&order), ["busy", "other", "busy", "busy"]);
    }

    #[tokio::test]
    async fn replies_that_all_need_more_than_is_left_all_finish() {
        let pool = MemoryPool::new();
        let system = "busy".parse().unwrap();
        let read = async || {
            let lease = pool.lease();
            for _ in 0..40 {
                lease.take(&system, MIB).await;
                tokio::task::yield_now().await;
                assert!(lock(&pool.used_by_system)[&system] <= limits::REPLY_POOL_BYTES);
            }
        };
        let all = futures_util::future::join_all((0..50).map(|_| read()));
        tokio::time::timeout(std::time::Duration::from_secs(60), all).await.unwrap();
    }
}
