//! The decide step: what a decision plans, what it sees, and what it changes. Nothing here waits for the database.

pub mod lock;
pub mod plan;
pub mod snapshot;

pub(crate) mod changes;
pub(crate) mod local_state;
pub(crate) mod loss_detector;
pub(crate) mod operations;

use std::cell::RefCell;

use remit_types::limits;
use remit_types::time::{Period, Timestamp};

use self::changes::{AfterCommit, WriteSet};
use self::local_state::LocalState;
use self::lock::{Lock, LockSet};
use self::snapshot::{ReadSet, Snapshot, SnapshotKey};
use crate::error::{LedgerError, Result};
use crate::tables::writes::WriteRow;

/// The ledger as one decision sees it: what was loaded, as the decisions before it in this transaction have left it.
///
/// Nothing here waits. Reading a row that was not loaded, or changing one whose lock is not held, fails. The decision
/// is then run again with that row or lock, so a plan that says too little costs time and changes no answer.
#[derive(Debug)]
pub struct Transaction<'a> {
    local: &'a LocalState,
    pub(crate) snapshot: &'a Snapshot,
    changes: &'a mut WriteSet,
    locks: &'a LockSet,
    missing: RefCell<Missing>,
}

/// The rows and locks that a decision asked for, and that its transaction does not have.
#[derive(Debug, Default)]
pub(crate) struct Missing {
    pub(crate) rows: ReadSet,
    pub(crate) locks: LockSet,
}

/// Evidence that the transaction in which `T` was decided has been durably committed.
#[derive(Debug)]
pub struct Committed<T>(T);

impl<'a> Transaction<'a> {
    pub(crate) fn new(
        local: &'a LocalState,
        snapshot: &'a Snapshot,
        changes: &'a mut WriteSet,
        locks: &'a LockSet,
    ) -> Self {
        Self { local, snapshot, changes, locks, missing: RefCell::default() }
    }

    /// Ends one run of a decision, and says what it lacked.
    pub(crate) fn into_missing(self) -> Missing {
        self.missing.into_inner()
    }

    /// The ledger's time, read after the locks were taken.
    pub fn now(&self) -> Timestamp {
        self.snapshot.status.now
    }

    /// An upper bound on the ledger's time at this moment, however long the load took.
    pub fn latest_time(&self) -> Timestamp {
        if self.local.clock.is_simulated() {
            return self.local.clock.estimate();
        }
        self.now() + Period::from(self.snapshot.asked_at.elapsed())
    }

    /// Fails if `own_time`, which a replica's clock has just given, disagrees with the ledger's.
    pub fn require_clock(&self, own_time: Timestamp) -> Result<()> {
        let ahead = own_time.since(self.latest_time());
        let behind = self.now().since(own_time);
        let skew = ahead.max(behind);
        if skew > limits::CLOCK_SKEW && !self.local.clock.is_simulated() {
            return Err(LedgerError::ClockSkew(skew));
        }
        Ok(())
    }

    /// Requires all that `reads` names to be loaded, so that one round trip fetches whatever is not.
    pub fn require(&self, reads: ReadSet) -> Result<()> {
        let missing = self.snapshot.missing(reads);
        if missing.is_empty() {
            return Ok(());
        }
        self.missing.borrow_mut().rows.extend(missing);
        Err(LedgerError::Incomplete)
    }

    /// Requires these locks, for a decision that rests on rows which it does not change.
    pub fn require_locks(&self, locks: impl IntoIterator<Item = Lock>) -> Result<()> {
        let wanted = LockSet::from_iter(locks);
        if self.locks.covers(&wanted) {
            return Ok(());
        }
        self.missing.borrow_mut().locks.extend(&wanted);
        Err(LedgerError::Incomplete)
    }

    /// Runs `effect` once this decision has been committed, and never if it is not. It is for logs and metrics.
    pub fn after_commit(&mut self, effect: impl FnOnce() + Send + 'static) {
        self.changes.effects.push(AfterCommit(Box::new(effect)));
    }

    /// What was loaded for `key`, without this transaction's changes.
    pub(crate) fn loaded<K: SnapshotKey>(&self, key: &K) -> Result<&K::Loaded> {
        K::values(self.snapshot).get(key).ok_or_else(|| {
            self.missing.borrow_mut().rows.add(key.clone());
            LedgerError::Incomplete
        })
    }

    /// Adds a row to a statement of the write step.
    pub(crate) fn write(&mut self, row: impl Into<WriteRow>) {
        self.changes.rows.push(row.into());
    }
}

impl<T> Committed<T> {
    pub(crate) fn new(decided: T) -> Self {
        Self(decided)
    }

    /// What the decision gave.
    pub fn into_inner(self) -> T {
        self.0
    }
}
