//! Reading the use of budgets, and reserving, releasing and spending charges.

use std::collections::{BTreeMap, BTreeSet};

use remit_contract::budget::charge::Charge;
use remit_contract::budget::limit::{BudgetLimit, BudgetUsage, CounterKey};
use remit_contract::task::lineage::Lineage;
use remit_types::budget_reading::BudgetReading;
use remit_types::digest::Digest;
use remit_types::limits;
use remit_types::outcome::Denial;

use crate::error::Result;
use crate::tables::actions::OpenActionsKey;
use crate::tables::usage::{
    BucketsKey, CounterChange, CounterOwner, MemberKey, MemberRow, RESERVED, bucket_at, horizon, reserved_bucket,
};
use crate::transaction::Transaction;
use crate::transaction::lock::Lock;
use crate::transaction::snapshot::{ReadSet, SnapshotKey};

/// How a charge is entered on its counter.
#[derive(Clone, Copy)]
enum Posting {
    Reserve,
    Release,
    Spend,
}

impl ReadSet {
    /// For [`Transaction::usage`].
    pub fn usage(self, asked: &[Charge]) -> Self {
        self.readings(asked.iter().map(|charge| &charge.budget_limit)).members(asked)
    }

    /// For [`Transaction::readings`].
    pub fn readings<'a>(self, limits: impl IntoIterator<Item = &'a BudgetLimit>) -> Self {
        self.with(limits.into_iter().map(BucketsKey::of))
    }

    /// For reserving and settling these.
    pub fn members(self, charges: &[Charge]) -> Self {
        let keys = |charge: &Charge| {
            Vec::from_iter(charge.members.iter().map(|member| MemberKey(charge.budget_limit.counter.clone(), *member)))
        };
        self.with(charges.iter().flat_map(keys))
    }
}

impl Transaction<'_> {
    /// The use of each limit in `asked`, and which of its members are counted already.
    pub fn usage(&self, asked: &[Charge]) -> Result<BudgetUsage> {
        self.require(ReadSet::default().usage(asked))?;
        let mut usage = BudgetUsage::default();
        for Charge { budget_limit: limit, members, .. } in asked {
            usage.used.insert(limit.counter.clone(), self.buckets(limit)?.values().sum());
            for member in members {
                let counted_in = self.member(&limit.counter, *member)?.counted_in(limit.window);
                if counted_in.is_some_and(|bucket| bucket > horizon(limit.window, self.now())) {
                    usage.counted.insert((limit.counter.clone(), *member));
                }
            }
        }
        Ok(usage)
    }

    /// The use of `limits`, leaving their members aside.
    pub fn usage_of(&self, limits: &[BudgetLimit]) -> Result<BudgetUsage> {
        self.require(ReadSet::default().readings(limits))?;
        let used = limits.iter().map(|limit| Ok((limit.counter.clone(), self.buckets(limit)?.values().sum())));
        Ok(BudgetUsage { used: used.collect::<Result<_>>()?, ..BudgetUsage::default() })
    }

    /// What is used and left of each of `limits` that has a ceiling.
    pub fn readings(&self, limits: &[BudgetLimit]) -> Result<Vec<BudgetReading>> {
        let usage = self.usage_of(limits)?;
        Ok(limits.iter().filter_map(|limit| limit.reading(&usage)).collect())
    }

    /// Counts `charges` until they are released, however long that takes.
    pub fn reserve(&mut self, lineage: &Lineage, charges: &[Charge]) -> Result<()> {
        self.post(lineage, charges, Posting::Reserve)
    }

    /// Gives back what was reserved.
    pub fn unreserve(&mut self, lineage: &Lineage, charges: &[Charge]) -> Result<()> {
        self.post(lineage, charges, Posting::Release)
    }

    /// Counts `charges` from now on, until their windows have passed.
    pub fn spend(&mut self, lineage: &Lineage, charges: &[Charge]) -> Result<()> {
        self.post(lineage, charges, Posting::Spend)
    }

    /// Takes up to `amount` off what has been spent, oldest first, and returns how much. Reservations stay.
    /// A task's own limit needs its `lineage`, and a transaction alone.
    pub fn replenish(&mut self, lineage: Option<&Lineage>, limit: &BudgetLimit, amount: i64) -> Result<i64> {
        let mut spent = self.buckets(limit)?;
        spent.remove(&RESERVED);
        let reserved = match lineage {
            Some(lineage) if limit.window.is_none() => self.reserved_in_tree(lineage, &limit.counter)?,
            _ => 0,
        };
        let given = (spent.values().sum::<i64>() - reserved).clamp(0, amount);
        let change = self.counter_to_change(lineage, limit)?;
        let mut rest = given;
        for (bucket, used) in spent {
            let taken = used.min(rest);
            rest -= taken;
            change.add(bucket, -taken);
        }
        Ok(given)
    }

    /// Charges `limits` as much of `bytes` as `paid` has not counted yet. The same data again tells a system nothing
    /// new, and an agent that waits out an outage must not lose its budget to it.
    pub fn charge_lookups(
        &mut self,
        lineage: &Lineage,
        limits: &[BudgetLimit],
        paid: &BudgetLimit,
        bytes: i64,
    ) -> Result<Result<(), Denial>> {
        if limits.is_empty() {
            return Ok(Ok(()));
        }
        let limits = Vec::from_iter(limits.iter().chain([paid]).cloned());
        self.require_locks(Lock::shared_counters(&limits))?;
        let usage = self.usage_of(&limits)?;
        let unpaid = (bytes - usage.used_of(paid)).max(0);
        let charges = Vec::from_iter(limits.into_iter().map(|limit| Charge::of(limit, unpaid)));
        if let Err(denial) = charges.iter().try_for_each(|charge| charge.require_room(&usage)) {
            return Ok(Err(denial));
        }
        self.spend(lineage, &charges).map(Ok)
    }

    fn post(&mut self, lineage: &Lineage, charges: &[Charge], posting: Posting) -> Result<()> {
        self.require_locks(Lock::shared_counters(charges.iter().map(|charge| &charge.budget_limit)))?;
        self.require(ReadSet::default().members(charges))?;
        for Charge { budget_limit: limit, amount, members } in charges {
            let this_bucket = bucket_at(limit.window, self.now());
            let earlier =
                members.iter().map(|member| self.member(&limit.counter, *member)).collect::<Result<Vec<_>>>()?;
            let change = self.counter_to_change(Some(lineage), limit)?;
            match posting {
                Posting::Reserve => change.add(reserved_bucket(limit.window), *amount),
                Posting::Release => change.add(reserved_bucket(limit.window), -amount),
                Posting::Spend => change.add(this_bucket, *amount),
            }
            for (member, before) in members.iter().zip(earlier) {
                let after = match posting {
                    Posting::Reserve => MemberRow { reserved: before.reserved + 1, ..before },
                    Posting::Release => MemberRow { reserved: before.reserved - 1, ..before },
                    Posting::Spend => MemberRow { bucket: before.bucket.max(Some(this_bucket)), ..before },
                };
                change.move_member(*member, before, after, limit.window);
            }
        }
        Ok(())
    }

    /// How much of a task's own counter its tree's open actions hold.
    fn reserved_in_tree(&self, lineage: &Lineage, counter: &CounterKey) -> Result<i64> {
        let mut amount = 0;
        let mut members = BTreeSet::<&Digest>::new();
        for record in self.loaded(&OpenActionsKey(lineage.root().task.id.clone()))? {
            let charges = record.pending.iter().chain(record.reserved.iter().flat_map(|reserved| &reserved.charges));
            for charge in charges.filter(|charge| charge.budget_limit.counter == *counter) {
                amount += charge.amount;
                members.extend(&charge.members);
            }
        }
        Ok(amount.saturating_add(members.len().try_into().unwrap_or(i64::MAX)))
    }

    /// What is used in each bucket that still counts.
    fn buckets(&self, limit: &BudgetLimit) -> Result<BTreeMap<i64, i64>> {
        let mut buckets = self.loaded(&BucketsKey::of(limit))?.clone();
        for (bucket, amount) in self.changes.latest.usage.get(&limit.counter).iter().flat_map(|change| &change.added) {
            *buckets.entry(*bucket).or_default() += amount;
        }
        // A member that moves out of a bucket just after that has been pruned leaves less than nothing there.
        let horizon = horizon(limit.window, self.now());
        buckets.retain(|bucket, used| *bucket > horizon && *used > 0);
        Ok(buckets)
    }

    fn member(&self, counter: &CounterKey, member: Digest) -> Result<MemberRow> {
        match self.changes.latest.usage.get(counter).and_then(|change| change.members.get(&member)) {
            Some(changed) => Ok(*changed),
            None => self.loaded(&MemberKey(counter.clone(), member)).copied(),
        }
    }

    fn counter_to_change(&mut self, lineage: Option<&Lineage>, limit: &BudgetLimit) -> Result<&mut CounterChange> {
        let owner = if let Some(lineage) = lineage
            && limit.window.is_none()
        {
            self.require_locks([Lock::tree(lineage)])?;
            CounterOwner::Tree(lineage.root().task.id.clone())
        } else {
            self.require_locks([Lock::SharedCounter(limit.counter.clone())])?;
            CounterOwner::Shared { budget: limit.shared_budget(), window: limit.window.unwrap_or(limits::WINDOW) }
        };

        let loaded = BucketsKey::values(self.snapshot).get(&BucketsKey::of(limit));
        let unchanged = || CounterChange {
            owner,
            added: BTreeMap::new(),
            stored: loaded.into_iter().flat_map(BTreeMap::keys).copied().collect(),
            members: BTreeMap::new(),
        };
        Ok(self.changes.latest.usage.entry(limit.counter.clone()).or_insert_with(unchanged))
    }
}
