//! The load step: a query names keys, and a snapshot holds what the ledger has for each.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::time::Instant;

use remit_types::time::Timestamp;

use crate::continuity::Loss;
use crate::database::Step;
use crate::database::statement::Statement;
use crate::database::value::{Row, Value};
use crate::error::{LedgerError, Result};
use crate::tables::actions::{ActionKey, ActionSizeKey, ActionStateKey, EqualCallsKey, OpenActionsKey};
use crate::tables::approvals::{EnvelopeKey, VotesKey, WaitingKey};
use crate::tables::contracts::{ContractKey, KnownTermsKey, TermsKey};
use crate::tables::decision_inputs::ProvenanceKey;
use crate::tables::erasure::UnfinishedKey;
use crate::tables::identities::IdentityKey;
use crate::tables::log::{LogKey, NodeKey, UnhashedKey};
use crate::tables::notices::DueNoticesKey;
use crate::tables::objects::ObjectKey;
use crate::tables::receipts::ChainKey;
use crate::tables::refusals::RefusalsKey;
use crate::tables::reviews::ReviewKey;
use crate::tables::setbacks::SetbacksKey;
use crate::tables::status::Status;
use crate::tables::tasks::{LiveRootsKey, TaskKey};
use crate::tables::usage::{BucketsKey, MemberKey};

/// Something that can be looked up. One statement looks up all the keys of a type.
pub(crate) trait Key: Clone + Debug + Ord + 'static {
    type Value: Debug;

    /// The first column of each row that it gives is the `place` of the key that the row is for.
    const LOAD: &'static Statement;

    /// Its row of `given`. The ledger's clock is known not to be before `earliest`.
    fn given(&self, earliest: Timestamp) -> Vec<Value>;

    /// From all of this key's rows, without their first column.
    fn read(rows: Vec<Row>) -> Result<Self::Value>;
}

/// A key that has its place in a query and in a snapshot.
pub(crate) trait Stored: Key {
    fn keys(query: &mut ReadSet) -> &mut BTreeSet<Self>;
    fn values(snapshot: &Snapshot) -> &BTreeMap<Self, Self::Value>;
}

macro_rules! loads {
    ($($name:ident: $key:ty,)*) => {
        /// What a decision will read. Each method is named after the one of [`crate::Transaction`] that it serves.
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
            $($name: BTreeMap<$key, <$key as Key>::Value>,)*
        }

        $(impl Stored for $key {
            fn keys(query: &mut ReadSet) -> &mut BTreeSet<Self> {
                &mut query.$name
            }

            fn values(snapshot: &Snapshot) -> &BTreeMap<Self, Self::Value> {
                &snapshot.$name
            }
        })*

        impl ReadSet {
            /// Adds all that `other` names.
            pub fn extend(&mut self, other: Self) {
                $(self.$name.extend(other.$name);)*
            }

            pub(super) fn len(&self) -> usize {
                0 $(+ self.$name.len())*
            }

            /// One step for each type of key that it has.
            pub(super) fn steps(&self, earliest: Timestamp) -> Vec<Step> {
                [$(step(&self.$name, earliest),)*].into_iter().flatten().collect()
            }
        }

        impl Snapshot {
            pub(super) fn new(status: Status, asked_at: Instant) -> Self {
                Self { status, loss: None, asked_at, $($name: BTreeMap::new(),)* }
            }

            /// `answers` are those to the steps of `query`.
            pub(super) fn add(&mut self, query: ReadSet, answers: Vec<Vec<Row>>) -> Result<()> {
                let mut answers = answers.into_iter();
                $(add(&mut self.$name, query.$name, &mut answers)?;)*
                Ok(())
            }

            /// The part of `query` that has not been loaded.
            pub(super) fn lacking(&self, mut query: ReadSet) -> ReadSet {
                $(query.$name.retain(|key| !self.$name.contains_key(key));)*
                query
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
    meters: BucketsKey,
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
    pub(crate) fn add<K: Stored>(&mut self, key: K) {
        K::keys(self).insert(key);
    }

    pub(crate) fn with<K: Stored>(mut self, keys: impl IntoIterator<Item = K>) -> Self {
        K::keys(&mut self).extend(keys);
        self
    }

    pub(super) fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

fn step<K: Key>(keys: &BTreeSet<K>, earliest: Timestamp) -> Option<Step> {
    (!keys.is_empty()).then(|| Step::Run(K::LOAD, keys.iter().map(|key| key.given(earliest)).collect()))
}

fn add<K: Key>(
    values: &mut BTreeMap<K, K::Value>,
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
