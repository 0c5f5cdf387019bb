//! Load, decide, write.

pub mod lock;
pub mod plan;
pub mod snapshot;
pub mod writes;

mod batch;
pub(crate) mod changes;
mod job;
pub(crate) mod queue;

use std::cell::RefCell;

use remit_types::limits;
use remit_types::time::{Period, Timestamp};

use self::changes::{AfterCommit, WriteSet};
use self::lock::{Lock, LockSet};
use self::snapshot::{ReadSet, Snapshot, Stored};
use self::writes::Write;
use crate::database::value::Value;
use crate::error::{LedgerError, Result};
use crate::ledger::LedgerInner;

/// The ledger as one decision sees it: what was loaded, as the decisions before it in this transaction have left it.
///
/// Nothing here waits. Reading a row that was not loaded, or changing one whose lock is not held, fails. The decision
/// is then run again with that row or lock, so a plan that says too little costs time and changes no answer.
#[derive(Debug)]
pub struct Transaction<'a> {
    pub(crate) shared: &'a LedgerInner,
    pub(crate) snapshot: &'a Snapshot,
    pub(crate) changes: &'a mut WriteSet,
    locks: &'a LockSet,
    missing: RefCell<Missing>,
}

/// The rows and locks that a decision asked for, and that its transaction does not have.
#[derive(Debug, Default)]
struct Missing {
    rows: ReadSet,
    locks: LockSet,
}

/// Evidence that the transaction in which `T` was decided has been durably committed.
#[derive(Debug)]
pub struct Committed<T>(T);

impl Transaction<'_> {
    /// The ledger's time, read after the locks were taken.
    pub fn now(&self) -> Timestamp {
        self.snapshot.status.now
    }

    /// The ledger's clock is not past this yet, however long the load took.
    pub fn latest_time(&self) -> Timestamp {
        if self.shared.clock.is_simulated() {
            return self.shared.clock.estimate();
        }
        self.now() + Period::from(self.snapshot.asked_at.elapsed())
    }

    /// Fails if `own_time`, which a replica's clock has just given, disagrees with the ledger's.
    pub fn require_clock(&self, own_time: Timestamp) -> Result<()> {
        let skew: Period = own_time.since(self.latest_time()).max(self.now().since(own_time));
        if skew > limits::CLOCK_SKEW && !self.shared.clock.is_simulated() {
            return Err(LedgerError::ClockSkew(skew));
        }
        Ok(())
    }

    /// Requires all that `query` names to be loaded, so that one round trip fetches whatever is not.
    pub fn require(&self, query: ReadSet) -> Result<()> {
        let lacking = self.snapshot.lacking(query);
        if lacking.is_empty() {
            return Ok(());
        }
        self.missing.borrow_mut().rows.extend(lacking);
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
    pub(crate) fn loaded<K: Stored>(&self, key: &K) -> Result<&K::Value> {
        K::values(self.snapshot).get(key).ok_or_else(|| {
            self.missing.borrow_mut().rows.add(key.clone());
            LedgerError::Incomplete
        })
    }

    /// Adds a row to a statement of the write step.
    pub(crate) fn write(&mut self, statement: Write, row: Vec<Value>) {
        self.changes.rows.push((statement, row));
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
