//! What transactions take turns on.

use std::collections::BTreeMap;

use remit_contract::budget::limit::{BudgetLimit, CounterKey};
use remit_contract::task::lineage::Lineage;
use remit_types::digest::Digest;
use remit_types::names::{ActionId, TaskId, Tenant};

use crate::database::LockMode;

/// PostgreSQL has room for only a few thousand locks in all, so an action with more objects locks all of its tenant's.
const MAX_OBJECT_LOCKS: usize = 16;

/// Something that one transaction at a time may decide on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Lock {
    /// A root task and its descendants: their status, budgets, actions and receipts.
    Tree(TaskId),
    /// One counter of a budget that several task trees draw on.
    SharedCounter(CounterKey),
    /// One once-key, whichever task tree uses it.
    OnceKey(Digest),
    /// One object, by its key. It is taken together with [`Self::SomeObjects`].
    Object(Digest),
    /// Every object of a tenant.
    AllObjects(Tenant),
    /// Keeps [`Self::AllObjects`] from being taken, though any number of transactions may hold this.
    SomeObjects(Tenant),
    /// The votes on one action, and its place in the outbox.
    Votes(ActionId),
    /// The Merkle tree, and the hold.
    Log,
    /// The outbox of webhooks.
    Deliveries,
    /// Pruning the terms that no task has.
    Terms,
    /// Keeps [`Self::Terms`] from being taken, though any number of transactions may hold this.
    TermsShared,
    /// The stop switches, and the chain of receipts that belong to no task.
    Deployment,
    /// Keeps [`Self::Deployment`] from being taken, though any number of transactions may hold this.
    DeploymentShared,
}

/// Locks by their keys. Every transaction takes them in this one order, so none can deadlock.
#[derive(Clone, Debug, Default)]
pub(crate) struct LockSet(BTreeMap<i64, LockMode>);

impl Lock {
    /// The tree that a task is in.
    pub fn tree(lineage: &Lineage) -> Self {
        Self::Tree(lineage.root().task.id.clone())
    }

    /// The locks for those counters that the lock on a tree does not cover.
    pub fn shared_counters<'a>(limits: impl IntoIterator<Item = &'a BudgetLimit>) -> impl Iterator<Item = Self> {
        let shared = limits.into_iter().filter(|limit| limit.window.is_some());
        shared.map(|limit| Self::SharedCounter(limit.counter.clone()))
    }

    /// All that covers the objects of one action.
    pub fn objects(tenant: &Tenant, keys: &[Digest]) -> Vec<Self> {
        match keys.len() {
            0 => Vec::new(),
            1..=MAX_OBJECT_LOCKS => {
                keys.iter().copied().map(Self::Object).chain([Self::SomeObjects(tenant.clone())]).collect()
            }
            _ => vec![Self::AllObjects(tenant.clone())],
        }
    }

    /// The key of its advisory lock, on which replicas of different versions must agree. A collision is harmless: the
    /// two locks only wait for each other.
    fn key(&self) -> i64 {
        let name: &[u8] = match self {
            Self::Tree(root) => root.as_str().as_bytes(),
            Self::SharedCounter(CounterKey(name)) => name.as_bytes(),
            Self::OnceKey(digest) | Self::Object(digest) => return key_of(*digest),
            Self::AllObjects(tenant) | Self::SomeObjects(tenant) => {
                return key_of(Digest::of("objects-lock", [tenant.as_str()]));
            }
            Self::Votes(action) => action.as_str().as_bytes(),
            Self::Log => b"log",
            Self::Deliveries => b"notices",
            Self::Terms | Self::TermsShared => b"terms",
            // First in the order, so that waiting for it never holds up another lock.
            Self::Deployment | Self::DeploymentShared => return i64::MIN,
        };
        key_of(Digest::of("lock", [name]))
    }

    fn mode(&self) -> LockMode {
        match self {
            Self::SomeObjects(_) | Self::TermsShared | Self::DeploymentShared => LockMode::Shared,
            _ => LockMode::Exclusive,
        }
    }
}

fn key_of(digest: Digest) -> i64 {
    let [a, b, c, d, e, f, g, h, ..] = digest.0;
    i64::from_be_bytes([a, b, c, d, e, f, g, h])
}

impl LockSet {
    pub(crate) fn extend(&mut self, other: &Self) {
        for (key, mode) in &other.0 {
            self.add(*key, *mode);
        }
    }

    /// Whether holding these is holding all of `wanted`.
    pub(crate) fn covers(&self, wanted: &Self) -> bool {
        wanted
            .0
            .iter()
            .all(|(key, mode)| self.0.get(key).is_some_and(|held| held == mode || *held == LockMode::Exclusive))
    }

    /// Whether one who wants `wanted` must wait for the holder of these.
    pub(crate) fn blocks(&self, wanted: &Self) -> bool {
        let is_exclusive = |mode: &LockMode| *mode == LockMode::Exclusive;
        wanted.0.iter().any(|(key, mode)| self.0.get(key).is_some_and(|held| is_exclusive(held) || is_exclusive(mode)))
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn in_order(&self) -> Vec<(i64, LockMode)> {
        self.0.iter().map(|(key, mode)| (*key, *mode)).collect()
    }

    fn add(&mut self, key: i64, mode: LockMode) {
        let held = self.0.entry(key).or_insert(mode);
        if mode == LockMode::Exclusive {
            *held = mode;
        }
    }
}

impl FromIterator<Lock> for LockSet {
    fn from_iter<I: IntoIterator<Item = Lock>>(locks: I) -> Self {
        let mut set = Self::default();
        for lock in locks {
            set.add(lock.key(), lock.mode());
        }
        set
    }
}
