//! Budget use. A meter's use is kept in buckets, each named by its end, so reading it takes at most one window of them
//! however many actions there have been.

use std::collections::{BTreeMap, BTreeSet};

use remit_contract::budget::charge::Charge;
use remit_contract::budget::limit::{BudgetLimit, BudgetUsage, CounterKey};
use remit_contract::task::lineage::Lineage;
use remit_types::budget_reading::BudgetReading;
use remit_types::digest::Digest;
use remit_types::limits;
use remit_types::names::{BudgetName, TaskId};
use remit_types::outcome::Denial;
use remit_types::time::{Period, Timestamp};

use super::WriteRows;
use super::actions::OpenActionsKey;
use crate::database::statement::ColumnType::{Integer, Text};
use crate::database::statement::Statement;
use crate::database::value::{Row, Value, values};
use crate::error::Result;
use crate::transaction::Transaction;
use crate::transaction::changes::ChangedRows;
use crate::transaction::lock::Lock;
use crate::transaction::snapshot::{Key, ReadSet, Stored};
use crate::transaction::writes::Write;

/// The bucket of a shared meter's reservations, which never age out.
const RESERVED: i64 = i64::MAX;
/// The one bucket of a task's own meter. What is reserved and then spent in full is so written only once.
const PERMANENT: i64 = RESERVED - 1;

/// The buckets of a meter that may be inside a window.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct BucketsKey {
    meter: CounterKey,
    window: Option<Period>,
}

/// One of the distinct things that a meter has met. Each is counted in exactly one of its buckets.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct MemberKey(CounterKey, Digest);

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct MemberRow {
    reserved: i64,
    /// Of its last settled use.
    bucket: Option<i64>,
}

/// What one transaction does to one meter.
#[derive(Clone, Debug)]
pub(crate) struct CounterChange {
    owner: CounterOwner,
    /// By bucket.
    added: BTreeMap<i64, i64>,
    /// The buckets that are known to have a row.
    stored: BTreeSet<i64>,
    members: BTreeMap<Digest, MemberRow>,
}

/// What decides when a meter's rows go.
#[derive(Clone, Debug)]
enum CounterOwner {
    Tree(TaskId),
    Shared { budget: Option<BudgetName>, window: Period },
}

#[derive(Clone, Copy)]
enum Posting {
    Reserve,
    Release,
    Spend,
}

impl Key for BucketsKey {
    /// What is used, by bucket.
    type Value = BTreeMap<i64, i64>;

    const LOAD: &Statement = &Statement::new(
        &[("meter", Text), ("horizon", Integer)],
        "SELECT place, bucket, used FROM given JOIN usage ON usage.meter = given.meter AND bucket > horizon",
    );

    fn given(&self, earliest: Timestamp) -> Vec<Value> {
        values![&self.meter, horizon(self.window, earliest)]
    }

    fn read(rows: Vec<Row>) -> Result<Self::Value> {
        rows.into_iter().map(|mut row| Ok((row.take()?, row.take()?))).collect()
    }
}

impl Key for MemberKey {
    type Value = MemberRow;

    const LOAD: &Statement = &Statement::new(
        &[("meter", Text), ("member", Text)],
        "SELECT place, reserved, bucket FROM given JOIN members USING (meter, member)",
    );

    fn given(&self, _: Timestamp) -> Vec<Value> {
        values![&self.0, self.1]
    }

    fn read(mut rows: Vec<Row>) -> Result<MemberRow> {
        let Some(mut row) = rows.pop() else { return Ok(MemberRow::default()) };
        Ok(MemberRow { reserved: row.take()?, bucket: row.take()? })
    }
}

impl ReadSet {
    /// For [`Transaction::usage`].
    pub fn usage(self, asked: &[Charge]) -> Self {
        self.readings(asked.iter().map(|charge| &charge.gauge)).members(asked)
    }

    /// For [`Transaction::readings`].
    pub fn readings<'a>(self, gauges: impl IntoIterator<Item = &'a BudgetLimit>) -> Self {
        self.with(gauges.into_iter().map(BucketsKey::of))
    }

    /// For reserving and settling these.
    pub fn members(self, charges: &[Charge]) -> Self {
        let keys = |charge: &Charge| {
            Vec::from_iter(charge.members.iter().map(|member| MemberKey(charge.gauge.meter.clone(), *member)))
        };
        self.with(charges.iter().flat_map(keys))
    }
}

impl Transaction<'_> {
    /// The use of each gauge in `asked`, and which of its members are counted already.
    pub fn usage(&self, asked: &[Charge]) -> Result<BudgetUsage> {
        self.require(ReadSet::default().usage(asked))?;
        let mut usage = BudgetUsage::default();
        for Charge { gauge, members, .. } in asked {
            usage.used.insert(gauge.meter.clone(), self.buckets(gauge)?.values().sum());
            for member in members {
                let counted_in = self.member(&gauge.meter, *member)?.counted_in(gauge.window);
                if counted_in.is_some_and(|bucket| bucket > horizon(gauge.window, self.now())) {
                    usage.counted.insert((gauge.meter.clone(), *member));
                }
            }
        }
        Ok(usage)
    }

    /// The use of `gauges`, leaving their members aside.
    pub fn usage_of(&self, gauges: &[BudgetLimit]) -> Result<BudgetUsage> {
        self.require(ReadSet::default().readings(gauges))?;
        let used = gauges.iter().map(|gauge| Ok((gauge.meter.clone(), self.buckets(gauge)?.values().sum())));
        Ok(BudgetUsage { used: used.collect::<Result<_>>()?, ..BudgetUsage::default() })
    }

    /// Of those `gauges` that have a limit.
    pub fn readings(&self, gauges: &[BudgetLimit]) -> Result<Vec<BudgetReading>> {
        let usage = self.usage_of(gauges)?;
        Ok(gauges.iter().filter_map(|gauge| gauge.reading(&usage)).collect())
    }

    /// Counts `charges` until they are released, however long that takes.
    pub fn reserve(&mut self, lineage: &Lineage, charges: &[Charge]) -> Result<()> {
        self.post(lineage, charges, Posting::Reserve)
    }

    /// Gives back what was reserved.
    pub fn release(&mut self, lineage: &Lineage, charges: &[Charge]) -> Result<()> {
        self.post(lineage, charges, Posting::Release)
    }

    /// Counts `charges` from now on, until their windows have passed.
    pub fn spend(&mut self, lineage: &Lineage, charges: &[Charge]) -> Result<()> {
        self.post(lineage, charges, Posting::Spend)
    }

    /// Takes up to `amount` off what has been spent, oldest first, and returns how much. Reservations stay.
    /// A task's own gauge needs its `lineage`, and a transaction alone.
    pub fn replenish(&mut self, lineage: Option<&Lineage>, gauge: &BudgetLimit, amount: i64) -> Result<i64> {
        let mut spent = self.buckets(gauge)?;
        spent.remove(&RESERVED);
        let reserved = match lineage {
            Some(lineage) if gauge.window.is_none() => self.reserved_in_tree(lineage, &gauge.meter)?,
            _ => 0,
        };
        let given = (spent.values().sum::<i64>() - reserved).clamp(0, amount);
        let change = self.counter_to_change(lineage, gauge)?;
        let mut rest = given;
        for (bucket, used) in spent {
            let taken = used.min(rest);
            rest -= taken;
            change.add(bucket, -taken);
        }
        Ok(given)
    }

    /// Charges `gauges` as much of `bytes` as `paid` has not counted yet. The same data again tells a system nothing
    /// new, and an agent that waits out an outage must not lose its budget to it.
    pub fn charge_lookups(
        &mut self,
        lineage: &Lineage,
        gauges: &[BudgetLimit],
        paid: &BudgetLimit,
        bytes: i64,
    ) -> Result<Result<(), Denial>> {
        if gauges.is_empty() {
            return Ok(Ok(()));
        }
        let gauges = Vec::from_iter(gauges.iter().chain([paid]).cloned());
        self.require_locks(Lock::shared_counters(&gauges))?;
        let usage = self.usage_of(&gauges)?;
        let unpaid = (bytes - usage.used_of(paid)).max(0);
        let charges = Vec::from_iter(gauges.into_iter().map(|gauge| Charge::of(gauge, unpaid)));
        if let Err(denial) = charges.iter().try_for_each(|charge| charge.require_room(&usage)) {
            return Ok(Err(denial));
        }
        self.spend(lineage, &charges).map(Ok)
    }

    fn post(&mut self, lineage: &Lineage, charges: &[Charge], posting: Posting) -> Result<()> {
        self.require_locks(Lock::shared_counters(charges.iter().map(|charge| &charge.gauge)))?;
        self.require(ReadSet::default().members(charges))?;
        for Charge { gauge, amount, members } in charges {
            let this_bucket = bucket_at(gauge.window, self.now());
            let earlier =
                members.iter().map(|member| self.member(&gauge.meter, *member)).collect::<Result<Vec<_>>>()?;
            let change = self.counter_to_change(Some(lineage), gauge)?;
            match posting {
                Posting::Reserve => change.add(reserved_bucket(gauge.window), *amount),
                Posting::Release => change.add(reserved_bucket(gauge.window), -amount),
                Posting::Spend => change.add(this_bucket, *amount),
            }
            for (member, before) in members.iter().zip(earlier) {
                let after = match posting {
                    Posting::Reserve => MemberRow { reserved: before.reserved + 1, ..before },
                    Posting::Release => MemberRow { reserved: before.reserved - 1, ..before },
                    Posting::Spend => MemberRow { bucket: before.bucket.max(Some(this_bucket)), ..before },
                };
                change.move_member(*member, before, after, gauge.window);
            }
        }
        Ok(())
    }

    /// How much of a task's own meter its tree's open actions hold.
    fn reserved_in_tree(&self, lineage: &Lineage, meter: &CounterKey) -> Result<i64> {
        let mut amount = 0;
        let mut members = BTreeSet::<&Digest>::new();
        for record in self.loaded(&OpenActionsKey(lineage.root().task.id.clone()))? {
            let charges = record.pending.iter().chain(record.reserved.iter().flat_map(|reserved| &reserved.charges));
            for charge in charges.filter(|charge| charge.gauge.meter == *meter) {
                amount += charge.amount;
                members.extend(&charge.members);
            }
        }
        Ok(amount.saturating_add(members.len().try_into().unwrap_or(i64::MAX)))
    }

    /// What is used in each bucket that still counts.
    fn buckets(&self, gauge: &BudgetLimit) -> Result<BTreeMap<i64, i64>> {
        let mut buckets = self.loaded(&BucketsKey::of(gauge))?.clone();
        for (bucket, amount) in self.changes.changed.usage.get(&gauge.meter).iter().flat_map(|change| &change.added) {
            *buckets.entry(*bucket).or_default() += amount;
        }
        // A member that moves out of a bucket just after that has been pruned leaves less than nothing there.
        let horizon = horizon(gauge.window, self.now());
        buckets.retain(|bucket, used| *bucket > horizon && *used > 0);
        Ok(buckets)
    }

    fn member(&self, meter: &CounterKey, member: Digest) -> Result<MemberRow> {
        match self.changes.changed.usage.get(meter).and_then(|change| change.members.get(&member)) {
            Some(changed) => Ok(*changed),
            None => self.loaded(&MemberKey(meter.clone(), member)).copied(),
        }
    }

    fn counter_to_change(&mut self, lineage: Option<&Lineage>, gauge: &BudgetLimit) -> Result<&mut CounterChange> {
        let (lock, owner) = match (gauge.window, lineage) {
            (None, Some(lineage)) => (Lock::tree(lineage), CounterOwner::Tree(lineage.root().task.id.clone())),
            (window, _) => {
                let owner =
                    CounterOwner::Shared { budget: gauge.shared_budget(), window: window.unwrap_or(limits::WINDOW) };
                (Lock::SharedCounter(gauge.meter.clone()), owner)
            }
        };
        self.require_locks([lock])?;
        let loaded = BucketsKey::values(self.snapshot).get(&BucketsKey::of(gauge));
        let unchanged = || CounterChange {
            owner,
            added: BTreeMap::new(),
            stored: loaded.into_iter().flat_map(BTreeMap::keys).copied().collect(),
            members: BTreeMap::new(),
        };
        Ok(self.changes.changed.usage.entry(gauge.meter.clone()).or_insert_with(unchanged))
    }
}

impl BucketsKey {
    fn of(gauge: &BudgetLimit) -> Self {
        Self { meter: gauge.meter.clone(), window: gauge.window }
    }
}

impl CounterChange {
    fn add(&mut self, bucket: i64, amount: i64) {
        *self.added.entry(bucket).or_default() += amount;
    }

    fn move_member(&mut self, member: Digest, before: MemberRow, after: MemberRow, window: Option<Period>) {
        before.counted_in(window).into_iter().for_each(|bucket| self.add(bucket, -1));
        after.counted_in(window).into_iter().for_each(|bucket| self.add(bucket, 1));
        self.members.insert(member, after);
    }
}

impl MemberRow {
    fn counted_in(self, window: Option<Period>) -> Option<i64> {
        if self.reserved > 0 { Some(reserved_bucket(window)) } else { self.bucket }
    }
}

/// Buckets that end after this still count.
fn horizon(window: Option<Period>, now: Timestamp) -> i64 {
    window.map_or(i64::MIN, |window| (now - window).millis())
}

fn reserved_bucket(window: Option<Period>) -> i64 {
    if window.is_some() { RESERVED } else { PERMANENT }
}

/// Use is dated to the end of its bucket, so rounding only ever keeps it longer.
fn bucket_at(window: Option<Period>, now: Timestamp) -> i64 {
    window.map_or(PERMANENT, |window| {
        let width = (window.millis() / limits::WINDOW_BUCKETS).max(1);
        (now.millis().div_euclid(width) + 1) * width
    })
}

pub(super) fn write(latest: &ChangedRows, rows: &mut WriteRows) {
    for (meter, CounterChange { owner, added, stored, members }) in &latest.usage {
        let (root, budget, window_ms) = match owner {
            CounterOwner::Tree(root) => (Some(root), None, 0),
            CounterOwner::Shared { budget, window } => (None, budget.as_ref().map(BudgetName::as_str), window.millis()),
        };
        for (bucket, amount) in added.iter().filter(|(_, amount)| **amount != 0) {
            rows.push(if stored.contains(bucket) {
                (Write::UpdateUsage, values![meter, *bucket, *amount])
            } else {
                (Write::AddUsage, values![meter, *bucket, *amount, root, budget, window_ms])
            });
        }
        for (member, MemberRow { reserved, bucket }) in members {
            rows.push((Write::SaveMembers, values![meter, *member, *reserved, *bucket, root, budget, window_ms]));
        }
    }
}
