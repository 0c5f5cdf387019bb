//! Counts what calls hold of something scarce, in all and for each tenant, task and system.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::share::{LoadOwner, LoadShare};

/// The count of one scarce thing, such as calls or bytes in flight. Clones share one count.
#[derive(Clone, Debug, Default)]
pub(crate) struct UsagePool(Arc<Mutex<PoolUsage>>);

#[derive(Debug, Default)]
pub(crate) struct PoolUsage {
    pub(crate) total: usize,
    by_owner: HashMap<LoadOwner, usize>,
}

/// What one call holds of a pool. Dropping it gives that back.
#[derive(Debug)]
pub(crate) struct PoolPermit {
    pool: UsagePool,
    share: LoadShare,
    amount: usize,
}

/// The size of a pool, and how its last part is kept for those who hold little of it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PoolCapacity {
    pub(crate) total: usize,
    /// A tenant, task or system that would hold more than this is busy, but never by its first call.
    pub(crate) busy_above: usize,
    /// A call must leave this much free if its task is busy, as much again if its system is, and twice as much if
    /// its tenant is. So whatever one tenant does, another gets in, even on the same system.
    pub(crate) reserve: usize,
}

impl UsagePool {
    /// A permit that holds nothing yet.
    pub(crate) fn empty_permit(&self) -> PoolPermit {
        PoolPermit { pool: self.clone(), share: LoadShare::default(), amount: 0 }
    }

    fn usage(&self) -> MutexGuard<'_, PoolUsage> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl PoolPermit {
    pub(crate) fn amount(&self) -> usize {
        self.amount
    }

    /// Becomes `amount`, held under `share`, if `has_room` says so of what all others hold. Otherwise it stays as it is.
    pub(crate) fn try_resize(
        &mut self,
        share: LoadShare,
        amount: usize,
        has_room: impl FnOnce(&PoolUsage) -> bool,
    ) -> bool {
        let mut usage = self.pool.usage();
        usage.remove(&self.share, self.amount);
        let fits = has_room(&usage);
        if fits {
            self.share = share;
            self.amount = amount;
        }
        usage.add(&self.share, self.amount);
        fits
    }

    /// As [`Self::try_resize`], with the room that `capacity` leaves for that share.
    pub(crate) fn try_resize_within(&mut self, share: LoadShare, amount: usize, capacity: PoolCapacity) -> bool {
        self.try_resize(share, amount, |usage| {
            let is_busy =
                |owner| usize::from(usage.held_by(owner) > 0 && usage.held_by(owner) + amount > capacity.busy_above);
            let reserves = 2 * is_busy(share.tenant) + is_busy(share.task) + is_busy(share.system);
            usage.total + amount + reserves * capacity.reserve <= capacity.total
        })
    }
}

impl Drop for PoolPermit {
    fn drop(&mut self) {
        if self.amount > 0 {
            self.pool.usage().remove(&self.share, self.amount);
        }
    }
}

impl PoolUsage {
    pub(crate) fn held_by(&self, owner: Option<LoadOwner>) -> usize {
        owner.and_then(|owner| self.by_owner.get(&owner)).copied().unwrap_or(0)
    }

    fn add(&mut self, share: &LoadShare, amount: usize) {
        self.total += amount;
        if amount == 0 {
            return;
        }
        for owner in share.owners() {
            *self.by_owner.entry(owner).or_default() += amount;
        }
    }

    fn remove(&mut self, share: &LoadShare, amount: usize) {
        self.total -= amount;
        for owner in share.owners() {
            match self.held_by(Some(owner)) - amount {
                0 => self.by_owner.remove(&owner),
                left => self.by_owner.insert(owner, left),
            };
        }
    }
}
