//! One transaction, for one decision or for many: load, decide each in order, write.

use std::time::Instant;

use remit_contract::{Period, Timestamp};

use super::job::Job;
use super::{Changes, Lacking, LockSet, Query, Snapshot, Transaction, Write};
use crate::continuity::{Expected, Position};
use crate::database::{Access, Lease, Step};
use crate::ledger::Shared;
use crate::tables::Status;
use crate::{DatabaseError, LedgerError, Purpose, Result};

/// How often the decisions may ask for rows that their plans left out. None comes near it.
const MOST_LOADS: usize = 32;
/// How far the ledger's clock may have gone back since it was last read, without a second load.
const CLOCK_SLACK: Period = Period::minutes(1);

struct Batch<'a> {
    shared: &'a Shared,
    access: Access,
    locks: LockSet,
    expected: Expected,
    undecided: Vec<Job>,
    decided: Vec<Job>,
    /// They need a lock that this transaction lacks. Taking it now would be out of order.
    for_later: Vec<Job>,
}

/// Answers each job, or gives it back to be run in another transaction.
pub(super) async fn run(shared: &Shared, purpose: Purpose, access: Access, jobs: Vec<Job>) -> Vec<Job> {
    let mut locks = LockSet::default();
    jobs.iter().for_each(|job| locks.extend(&job.plan.locks));
    let expected = shared.continuity.expected();
    let mut batch =
        Batch { shared, access, locks, expected, undecided: jobs, decided: Vec::new(), for_later: Vec::new() };
    let result = batch.load_decide_and_write(purpose).await;

    let Batch { undecided, decided: mut jobs, mut for_later, .. } = batch;
    jobs.extend(undecided);
    match result {
        Ok(()) => jobs.into_iter().for_each(Job::succeed),
        // One that cannot be read or written must not fail the others.
        Err(LedgerError::Unreadable(_) | LedgerError::Database(DatabaseError::Rejected(_)))
            if jobs.len() + for_later.len() > 1 =>
        {
            for_later.extend(jobs);
            for_later.iter_mut().for_each(|job| job.must_go_alone = true);
        }
        Err(error) => jobs.into_iter().for_each(|job| job.fail(error.clone())),
    }
    for_later
}

impl<'a> Batch<'a> {
    async fn load_decide_and_write(&mut self, purpose: Purpose) -> Result<()> {
        let mut lease = self.shared.pool.lend(purpose, self.access).await?;
        let (mut snapshot, earliest) = match self.load(&mut lease).await {
            // Nothing has been written, and an idle connection may have died unseen.
            Err(LedgerError::Database(error)) if error.is_of_the_server() => {
                drop(lease);
                lease = self.shared.pool.lend(purpose, self.access).await?;
                self.load(&mut lease).await?
            }
            loaded => loaded?,
        };
        let mut changes = Changes::default();
        for _ in 0..MOST_LOADS {
            let lacking = self.decide(&snapshot, &mut changes);
            if lacking.is_empty() {
                return self.write(lease, &snapshot, changes).await;
            }
            self.load_more(&mut lease, &mut snapshot, lacking, earliest).await?;
        }
        Err(LedgerError::Incomplete)
    }

    /// Also gives the time from which budgets' buckets were read.
    async fn load(&mut self, lease: &mut Lease<'a>) -> Result<(Snapshot, Timestamp)> {
        let mut query = Query::default();
        self.undecided.iter().for_each(|job| query.extend(job.plan.query.clone()));
        query.extend(self.expected.query());
        let earliest = self.shared.clock.estimate() - CLOCK_SLACK;

        let mut steps = vec![lease.begin(self.access)];
        steps.extend((self.access == Access::Write).then(|| Step::Lock(self.locks.in_order())));
        let opening = steps.len();
        steps.extend(query.steps(earliest));
        // Last, so that `objects_pruned_to` covers every object's row that was not found.
        steps.push(Status::step());
        steps.extend((self.access == Access::Read).then_some(Step::Commit));

        let asked_at = Instant::now();
        let mut answers = lease.run(steps).await?.split_off(opening);
        if self.access == Access::Read {
            answers.pop();
        }
        let status = Status::read(answers.pop().unwrap_or_default(), &self.shared.clock)?;
        if status.is_standby || (status.is_read_only && self.access == Access::Write) {
            lease.discard_with_the_others();
            return Err(DatabaseError::ReadOnly.into());
        }
        if status.now < earliest {
            return Err(DatabaseError::Disconnected("its clock has gone back".to_owned()).into());
        }
        let mut snapshot = Snapshot::new(status, asked_at);
        snapshot.add(query, answers)?;
        self.shared.continuity.update_for(&snapshot.status.incarnation, &mut self.expected).await;
        let new_marks = snapshot.lacking(self.expected.query());
        if !new_marks.is_empty() {
            self.load_more(lease, &mut snapshot, new_marks, earliest).await?;
        }
        snapshot.loss = self.shared.continuity.check(&self.expected, &snapshot);
        Ok((snapshot, earliest))
    }

    async fn load_more(
        &mut self,
        lease: &mut Lease<'a>,
        snapshot: &mut Snapshot,
        query: Query,
        earliest: Timestamp,
    ) -> Result<()> {
        let mut steps = query.steps(earliest);
        if self.access != Access::Write {
            steps.insert(0, lease.begin(self.access));
            steps.push(Step::Commit);
            return snapshot.add(query, lease.run(steps).await?.split_off(1));
        }
        // An object's row may have been pruned since the first load.
        steps.push(Status::step());
        let mut answers = lease.run(steps).await?;
        let status = Status::read(answers.pop().unwrap_or_default(), &self.shared.clock)?;
        snapshot.status.objects_pruned_to = status.objects_pruned_to;
        snapshot.add(query, answers)
    }

    /// Runs each undecided job. Gives the rows that some of them lack.
    fn decide(&mut self, snapshot: &Snapshot, changes: &mut Changes) -> Query {
        let is_on_hold = snapshot.status.hold.is_some() || snapshot.loss.is_some();
        let mut lacking = Query::default();
        for mut job in std::mem::take(&mut self.undecided) {
            if is_on_hold && !job.plan.despite_hold {
                job.fail(LedgerError::OnHold);
                continue;
            }
            let savepoint = changes.savepoint();
            let mut transaction =
                Transaction { shared: self.shared, snapshot, changes, locks: &self.locks, lacking: Default::default() };
            let has_succeeded = job.decide(&mut transaction);
            let Lacking { rows, locks } = transaction.lacking.into_inner();
            // What it lacked counts even if it went on without.
            if !has_succeeded || !rows.is_empty() || !locks.is_empty() {
                changes.roll_back(savepoint);
            }
            job.plan.query.extend(rows.clone());
            if !locks.is_empty() {
                job.plan.locks.extend(&locks);
                self.for_later.push(job);
            } else if !rows.is_empty() {
                lacking.extend(rows);
                self.undecided.push(job);
            } else {
                self.decided.push(job);
            }
        }
        lacking
    }

    async fn write(&mut self, mut lease: Lease<'a>, snapshot: &Snapshot, mut changes: Changes) -> Result<()> {
        if self.access == Access::Read {
            return Ok(());
        }
        let reserved = changes.latest.a_reserved_action().cloned();
        let effects = std::mem::take(&mut changes.effects);
        let (statements, mut steps): (Vec<_>, Vec<_>) = changes.into_steps()?.into_iter().unzip();
        steps.push(Step::Commit);
        let answers = lease.run(steps).await?;
        drop(lease);
        effects.into_iter().for_each(|effect| (effect.0)());

        let era = snapshot.status.position.era;
        let added = statements.into_iter().zip(answers).filter(|(statement, _)| *statement == Some(Write::AddReceipts));
        if let Some(last_leaf) = added.flat_map(|(_, rows)| rows).filter_map(|mut row| row.take::<i64>().ok()).max() {
            self.shared.continuity.saw(Position { era, size: last_leaf + 1 });
        }
        if let Some(action) = reserved {
            self.shared.continuity.will_send(&self.expected, snapshot.status.position, action).await;
        }
        Ok(())
    }
}
