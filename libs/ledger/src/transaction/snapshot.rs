//! The load step: a read set names keys, and a snapshot holds what the ledger has for each.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::ops::Range;
use std::time::Instant;

use remit_evidence::merkle::{MerkleNode, root_of};
use remit_types::digest::Digest;
use remit_types::time::Timestamp;

use crate::continuity::Loss;
use crate::database::Step;
use crate::database::value::Row;
use crate::error::{LedgerError, Result};
use crate::tables::actions::{ActionKey, ActionSizeKey, ActionStateKey, EqualCallsKey, OpenActionsKey};
use crate::tables::approvals::{EnvelopeKey, VotesKey, WaitingKey};
use crate::tables::contracts::{ContractKey, KnownTermsKey, TermsKey};
use crate::tables::erasure::UnfinishedKey;
use crate::tables::identities::IdentityKey;
use crate::tables::key::LoadKey;
use crate::tables::log::{LogKey, NodeKey, UnhashedKey};
use crate::tables::notices::DueNoticesKey;
use crate::tables::objects::ObjectKey;
use crate::tables::provenance::ProvenanceKey;
use crate::tables::receipts::ChainKey;
use crate::tables::refusals::RefusalsKey;
use crate::tables::reviews::ReviewKey;
use crate::tables::setbacks::SetbacksKey;
use crate::tables::status::Status;
use crate::tables::tasks::{LiveRootsKey, TaskKey};
use crate::tables::usage::{BucketsKey, MemberKey};

/// A key that has its place in a [`ReadSet`] and in a [`Snapshot`].
pub(crate) trait SnapshotKey: LoadKey {
    fn keys(reads: &mut ReadSet) -> &mut BTreeSet<Self>;
    fn values(snapshot: &Snapshot) -> &BTreeMap<Self, Self::Loaded>;
}

/// Declares [`ReadSet`] and [`Snapshot`], each with one field for each type of key. They are loaded in the order given.
macro_rules! loads {
    ($($name:ident: $key:ty,)*) => {
        /// What a decision will read. Each method is named after the one of [`super::Transaction`] that it serves.
        #[derive(Clone, Debug, Default)]
        pub struct ReadSet {
            $($name: BTreeSet<$key>,)*
        }

        /// What has been loaded. It only ever grows.
        #[derive(Debug)]
        pub(crate) struct Snapshot {
            pub(crate) status: Status,
            pub(crate) loss: Option<Loss>,
            /// From before `status` was asked for.
            pub(crate) asked_at: Instant,
            $($name: BTreeMap<$key, <$key as LoadKey>::Loaded>,)*
        }

        $(impl SnapshotKey for $key {
            fn keys(reads: &mut ReadSet) -> &mut BTreeSet<Self> {
                &mut reads.$name
            }

            fn values(snapshot: &Snapshot) -> &BTreeMap<Self, Self::Loaded> {
                &snapshot.$name
            }
        })*

        impl ReadSet {
            /// Adds all that `other` names.
            pub fn extend(&mut self, other: Self) {
                $(self.$name.extend(other.$name);)*
            }

            pub(crate) fn len(&self) -> usize {
                0 $(+ self.$name.len())*
            }

            /// One step for each type of key that it has.
            pub(crate) fn steps(&self, earliest: Timestamp) -> Vec<Step> {
                [$(step(&self.$name, earliest),)*].into_iter().flatten().collect()
            }
        }

        impl Snapshot {
            pub(crate) fn new(status: Status, asked_at: Instant) -> Self {
                Self { status, loss: None, asked_at, $($name: BTreeMap::new(),)* }
            }

            /// `answers` are those to the steps of `reads`.
            pub(crate) fn add(&mut self, reads: ReadSet, answers: Vec<Vec<Row>>) -> Result<()> {
                let mut answers = answers.into_iter();
                $(add(&mut self.$name, reads.$name, &mut answers)?;)*
                Ok(())
            }

            /// The part of `reads` that has not been loaded.
            pub(crate) fn missing(&self, mut reads: ReadSet) -> ReadSet {
                $(reads.$name.retain(|key| !self.$name.contains_key(key));)*
                reads
            }
        }
    };
}

loads! {
    contracts: ContractKey,
    terms: TermsKey,
    known_terms: KnownTermsKey,
    tasks: TaskKey,
    chains: ChainKey,
    action_states: ActionStateKey,
    actions: ActionKey,
    action_sizes: ActionSizeKey,
    open_actions: OpenActionsKey,
    equal_calls: EqualCallsKey,
    provenance: ProvenanceKey,
    setbacks: SetbacksKey,
    buckets: BucketsKey,
    members: MemberKey,
    identities: IdentityKey,
    refusals: RefusalsKey,
    objects: ObjectKey,
    waiting: WaitingKey,
    // Votes may be dropped as soon as their action stops waiting, so they are read before its envelope.
    votes: VotesKey,
    envelopes: EnvelopeKey,
    reviews: ReviewKey,
    due_notices: DueNoticesKey,
    unfinished: UnfinishedKey,
    live_roots: LiveRootsKey,
    log: LogKey,
    unhashed: UnhashedKey,
    nodes: NodeKey,
}

impl ReadSet {
    pub(crate) fn add<K: SnapshotKey>(&mut self, key: K) {
        K::keys(self).insert(key);
    }

    pub(crate) fn with<K: SnapshotKey>(mut self, keys: impl IntoIterator<Item = K>) -> Self {
        K::keys(&mut self).extend(keys);
        self
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

/// What a snapshot knows of the hash of some leaves of the log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LoadedHash {
    /// Its nodes have not been asked for.
    NotLoaded,
    /// The ledger lacks a node: the log has never reached so far, or that part has been archived.
    Absent,
    Found(Digest),
}

impl Snapshot {
    /// The hash of `leaves`, which must start at 0 or be one of the ranges of an inclusion proof.
    pub(crate) fn hash_of(&self, leaves: Range<i64>) -> LoadedHash {
        let nodes = MerkleNode::covering(leaves).into_iter().map(|node| self.nodes.get(&NodeKey(node)).copied());
        let Some(loaded) = nodes.collect::<Option<Vec<_>>>() else { return LoadedHash::NotLoaded };
        match loaded.into_iter().collect::<Option<Vec<_>>>() {
            Some(hashes) => LoadedHash::Found(root_of(hashes.into_iter())),
            None => LoadedHash::Absent,
        }
    }
}

impl LoadedHash {
    pub(crate) fn found(self) -> Option<Digest> {
        match self {
            Self::Found(hash) => Some(hash),
            Self::NotLoaded | Self::Absent => None,
        }
    }
}

fn step<K: LoadKey>(keys: &BTreeSet<K>, earliest: Timestamp) -> Option<Step> {
    if keys.is_empty() {
        return None;
    }
    Some(Step::Run(K::LOAD, keys.iter().map(|key| key.given(earliest)).collect()))
}

fn add<K: LoadKey>(
    values: &mut BTreeMap<K, K::Loaded>,
    keys: BTreeSet<K>,
    answers: &mut impl Iterator<Item = Vec<Row>>,
) -> Result<()> {
    if keys.is_empty() {
        return Ok(());
    }
    let mut by_place: BTreeMap<i64, Vec<Row>> = BTreeMap::new();
    for mut row in answers.next().ok_or_else(|| LedgerError::unreadable("a statement has no answer"))? {
        by_place.entry(row.take()?).or_default().push(row);
    }
    for (key, place) in keys.into_iter().zip(1..) {
        values.insert(key, K::read(by_place.remove(&place).unwrap_or_default())?);
    }
    Ok(())
}
