//! What a decision says beforehand: whom it may share a transaction with, what it locks, and what it reads.

use remit_types::names::Tenant;

use super::lock::{Lock, LockSet};
use super::snapshot::ReadSet;

/// The load step of one decision.
#[derive(Debug)]
pub struct Plan {
    /// No lock spans two tenants, so no tenant need ever wait behind another's.
    pub(crate) shared_within: Option<Tenant>,
    pub(crate) locks: LockSet,
    pub(crate) reads: ReadSet,
    pub(crate) despite_hold: bool,
}

impl Plan {
    /// For a decision that queues with the others of its tenant, and may share their transaction.
    pub fn shared_within(tenant: &Tenant) -> Self {
        Self { shared_within: Some(tenant.clone()), ..Self::alone() }
    }

    /// For a decision that goes past every queue, in a transaction of its own.
    pub fn alone() -> Self {
        Self { shared_within: None, locks: LockSet::default(), reads: ReadSet::default(), despite_hold: false }
    }

    /// Adds to what it locks.
    pub fn locking(mut self, locks: impl IntoIterator<Item = Lock>) -> Self {
        self.locks.extend(&LockSet::from_iter(locks));
        self
    }

    /// Adds to what it reads.
    pub fn reading(mut self, reads: ReadSet) -> Self {
        self.reads.extend(reads);
        self
    }

    /// For what must work while the ledger is on hold, such as an operator's dealing with that.
    pub fn despite_hold(self) -> Self {
        Self { despite_hold: true, ..self }
    }
}
