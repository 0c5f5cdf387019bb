//! Budget use. A counter's use is kept in buckets, each named by its end, so reading it takes at most one window of
//! them however many actions there have been. The tables call a counter a `meter`.

use std::collections::{BTreeMap, BTreeSet};

use remit_contract::budget::limit::{BudgetLimit, CounterKey};
use remit_types::digest::Digest;
use remit_types::limits;
use remit_types::names::{BudgetName, TaskId};
use remit_types::time::{Period, Timestamp};

use super::key::LoadKey;
use super::writes::{WriteRow, row};
use crate::database::statement::ColumnType::{Integer, Text};
use crate::database::statement::Statement;
use crate::database::value::{Row, SqlValue, values};
use crate::error::Result;

/// The bucket of a shared counter's reservations, which never age out.
pub(crate) const RESERVED: i64 = i64::MAX;
/// The one bucket of a task's own counter. What is reserved and then spent in full is thus written only once.
const PERMANENT: i64 = RESERVED - 1;

/// The buckets of a counter that may be inside a window.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct BucketsKey {
    pub(crate) counter: CounterKey,
    pub(crate) window: Option<Period>,
}

/// One of the distinct things that a counter has met. Each is counted in exactly one of its buckets.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct MemberKey(pub(crate) CounterKey, pub(crate) Digest);

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct MemberRow {
    pub(crate) reserved: i64,
    /// Of its last settled use.
    pub(crate) bucket: Option<i64>,
}

/// What one transaction does to one counter.
#[derive(Clone, Debug)]
pub(crate) struct CounterChange {
    pub(crate) owner: CounterOwner,
    /// By bucket.
    pub(crate) added: BTreeMap<i64, i64>,
    /// The buckets that are known to have a row.
    pub(crate) stored: BTreeSet<i64>,
    pub(crate) members: BTreeMap<Digest, MemberRow>,
}

/// What decides when a counter's rows go.
#[derive(Clone, Debug)]
pub(crate) enum CounterOwner {
    Tree(TaskId),
    Shared { budget: Option<BudgetName>, window: Period },
}

impl LoadKey for BucketsKey {
    /// What is used, by bucket.
    type Loaded = BTreeMap<i64, i64>;

    const LOAD: &Statement = &Statement::new(
        &[("meter", Text), ("horizon", Integer)],
        "SELECT place, bucket, used FROM given JOIN usage ON usage.meter = given.meter AND bucket > horizon",
    );

    fn given(&self, earliest: Timestamp) -> Vec<SqlValue> {
        values![&self.counter, horizon(self.window, earliest)]
    }

    fn read(rows: Vec<Row>) -> Result<Self::Loaded> {
        let mut buckets = BTreeMap::new();
        for mut row in rows {
            let bucket = row.take()?;
            let used = row.take()?;
            buckets.insert(bucket, used);
        }
        Ok(buckets)
    }
}

impl LoadKey for MemberKey {
    type Loaded = MemberRow;

    const LOAD: &Statement = &Statement::new(
        &[("meter", Text), ("member", Text)],
        "SELECT place, reserved, bucket FROM given JOIN members USING (meter, member)",
    );

    fn given(&self, _: Timestamp) -> Vec<SqlValue> {
        values![&self.0, self.1]
    }

    fn read(mut rows: Vec<Row>) -> Result<MemberRow> {
        let Some(mut row) = rows.pop() else { return Ok(MemberRow::default()) };
        Ok(MemberRow { reserved: row.take()?, bucket: row.take()? })
    }
}

impl BucketsKey {
    pub(crate) fn of(limit: &BudgetLimit) -> Self {
        Self { counter: limit.counter.clone(), window: limit.window }
    }
}

impl CounterChange {
    pub(crate) fn add(&mut self, bucket: i64, amount: i64) {
        *self.added.entry(bucket).or_default() += amount;
    }

    pub(crate) fn move_member(&mut self, member: Digest, before: MemberRow, after: MemberRow, window: Option<Period>) {
        if let Some(bucket) = before.counted_in(window) {
            self.add(bucket, -1);
        }
        if let Some(bucket) = after.counted_in(window) {
            self.add(bucket, 1);
        }
        self.members.insert(member, after);
    }
}

impl MemberRow {
    pub(crate) fn counted_in(self, window: Option<Period>) -> Option<i64> {
        if self.reserved > 0 { Some(reserved_bucket(window)) } else { self.bucket }
    }
}

/// Buckets that end after this still count.
pub(crate) fn horizon(window: Option<Period>, now: Timestamp) -> i64 {
    window.map_or(i64::MIN, |window| (now - window).millis())
}

pub(crate) fn reserved_bucket(window: Option<Period>) -> i64 {
    if window.is_some() { RESERVED } else { PERMANENT }
}

/// Use is dated to the end of its bucket, so rounding only ever keeps it longer.
pub(crate) fn bucket_at(window: Option<Period>, now: Timestamp) -> i64 {
    window.map_or(PERMANENT, |window| {
        let width = (window.millis() / limits::WINDOW_BUCKETS).max(1);
        (now.millis().div_euclid(width) + 1) * width
    })
}

/// Adds the rows for the counters that have changed.
pub(crate) fn write(counters: &BTreeMap<CounterKey, CounterChange>, rows: &mut Vec<WriteRow>) {
    for (meter, CounterChange { owner, added, stored, members }) in counters {
        let (root, budget, window_ms) = match owner {
            CounterOwner::Tree(root) => (Some(root), None, 0),
            CounterOwner::Shared { budget, window } => (None, budget.as_ref().map(BudgetName::as_str), window.millis()),
        };
        for (&bucket, &amount) in added {
            if amount == 0 {
                continue;
            }
            rows.push(if stored.contains(&bucket) {
                row!(UpdateUsage { meter, bucket, amount }).into()
            } else {
                row!(AddUsage { meter, bucket, amount, root, budget, window_ms }).into()
            });
        }
        for (&member, &MemberRow { reserved, bucket }) in members {
            rows.push(row!(SaveMembers { meter, member, reserved, bucket, root, budget, window_ms }).into());
        }
    }
}
