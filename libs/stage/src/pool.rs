//! Counts what calls hold of something scarce, in all and for each tenant, task and system.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::Share;
use crate::share::Holder;

/// Clones share one count.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pool(Arc<Mutex<Usage>>);

#[derive(Debug, Default)]
pub(crate) struct Usage {
    pub(crate) total: usize,
    by_holder: HashMap<Holder, usize>,
}

/// What one call holds of a pool. Dropping it gives that back.
#[derive(Debug)]
pub(crate) struct Portion {
    pool: Pool,
    share: Share,
    amount: usize,
}

/// The size of a pool, and how its last part is kept for those who hold little of it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Capacity {
    pub(crate) total: usize,
    /// A tenant, task or system that would hold more than this is busy, but never by its first call.
    pub(crate) little: usize,
    /// A call must leave this much free if its task is busy, as much again if its system is, and twice as much if
    /// its tenant is. So whatever one tenant does, another gets in, even on the same system.
    pub(crate) reserve: usize,
}

impl Pool {
    /// One that holds nothing yet.
    pub(crate) fn portion(&self) -> Portion {
        Portion { pool: self.clone(), share: Share::default(), amount: 0 }
    }

    fn usage(&self) -> MutexGuard<'_, Usage> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Portion {
    pub(crate) fn amount(&self) -> usize {
        self.amount
    }

    /// Becomes `amount`, held under `share`, if `has_room` says so of what all others hold. Otherwise it stays as it is.
    pub(crate) fn change(&mut self, share: Share, amount: usize, has_room: impl FnOnce(&Usage) -> bool) -> bool {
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

    /// The same, by the rule of `capacity`.
    pub(crate) fn change_within(&mut self, share: Share, amount: usize, capacity: Capacity) -> bool {
        self.change(share, amount, |usage| {
            let is_busy = |holder| usize::from(usage.of(holder) > 0 && usage.of(holder) + amount > capacity.little);
            let reserves = 2 * is_busy(share.tenant) + is_busy(share.task) + is_busy(share.system);
            usage.total + amount + reserves * capacity.reserve <= capacity.total
        })
    }
}

impl Drop for Portion {
    fn drop(&mut self) {
        if self.amount > 0 {
            self.pool.usage().remove(&self.share, self.amount);
        }
    }
}

impl Usage {
    pub(crate) fn of(&self, holder: Option<Holder>) -> usize {
        holder.and_then(|holder| self.by_holder.get(&holder)).copied().unwrap_or(0)
    }

    fn add(&mut self, share: &Share, amount: usize) {
        self.total += amount;
        for holder in share.holders().filter(|_| amount > 0) {
            *self.by_holder.entry(holder).or_default() += amount;
        }
    }

    fn remove(&mut self, share: &Share, amount: usize) {
        self.total -= amount;
        for holder in share.holders() {
            match self.of(Some(holder)) - amount {
                0 => self.by_holder.remove(&holder),
                left => self.by_holder.insert(holder, left),
            };
        }
    }
}
