//! One transaction, for one decision or for many: load, decide each in order, write.

use std::time::Instant;

use remit_types::time::{Period, Timestamp};

use super::changes::WriteSet;
use super::job::DecisionJob;
use super::lock::LockSet;
use super::snapshot::{ReadSet, Snapshot};
use super::writes::Write;
use super::{Missing, Transaction};
use crate::continuity::{ExpectedCommits, LogPosition};
use crate::database::pool::{ConnectionPurpose, PooledConnection};
use crate::database::{DatabaseError, Step, TransactionMode};
use crate::error::{LedgerError, Result};
use crate::ledger::LedgerInner;
use crate::tables::status::Status;

/// How often the decisions may ask for rows that their plans left out. None comes near it.
const MAX_LOADS: usize = 32;
/// How far the ledger's clock may have gone back since it was last read, without a second load.
const CLOCK_SLACK: Period = Period::minutes(1);

/// The decisions of one database transaction, and how far each has come.
struct BatchRun<'a> {
    shared: &'a LedgerInner,
    access: TransactionMode,
    locks: LockSet,
    expected: ExpectedCommits,
    undecided: Vec<DecisionJob>,
    decided: Vec<DecisionJob>,
    /// They need a lock that this transaction lacks. Taking it now would be out of order.
    deferred: Vec<DecisionJob>,
}

/// Answers each job, or gives it back to be run in another transaction.
pub(super) async fn run(
    shared: &LedgerInner,
    purpose: ConnectionPurpose,
    access: TransactionMode,
    jobs: Vec<DecisionJob>,
) -> Vec<DecisionJob> {
    let mut locks = LockSet::default();
    jobs.iter().for_each(|job| locks.extend(&job.plan.locks));
    let expected = shared.loss_detector.expected();
    let mut batch =
        BatchRun { shared, access, locks, expected, undecided: jobs, decided: Vec::new(), deferred: Vec::new() };
    let result = batch.load_decide_and_write(purpose).await;

    let BatchRun { undecided, decided: mut jobs, deferred: mut for_later, .. } = batch;
    jobs.extend(undecided);
    match result {
        Ok(()) => jobs.into_iter().for_each(DecisionJob::succeed),
        // One that cannot be read or written must not fail the others.
        Err(LedgerError::Unreadable(_) | LedgerError::Database(DatabaseError::Rejected(_)))
            if jobs.len() + for_later.len() > 1 =>
        {
            for_later.extend(jobs);
            for_later.iter_mut().for_each(|job| job.must_run_alone = true);
        }
        Err(error) => jobs.into_iter().for_each(|job| job.fail(error.clone())),
    }
    for_later
}

impl<'a> BatchRun<'a> {
    async fn load_decide_and_write(&mut self, purpose: ConnectionPurpose) -> Result<()> {
        let mut lease = self.shared.pool.acquire(purpose, self.access).await?;
        let (mut snapshot, earliest) = match self.load(&mut lease).await {
            // Nothing has been written, and an idle connection may have died unseen.
            Err(LedgerError::Database(error)) if error.affects_whole_server() => {
                drop(lease);
                lease = self.shared.pool.acquire(purpose, self.access).await?;
                self.load(&mut lease).await?
            }
            loaded => loaded?,
        };
        let mut changes = WriteSet::default();
        for _ in 0..MAX_LOADS {
            let lacking = self.decide(&snapshot, &mut changes);
            if lacking.is_empty() {
                return self.write(lease, &snapshot, changes).await;
            }
            self.load_more(&mut lease, &mut snapshot, lacking, earliest).await?;
        }
        Err(LedgerError::Incomplete)
    }

    /// Also gives the time from which budgets' buckets were read.
    async fn load(&mut self, lease: &mut PooledConnection<'a>) -> Result<(Snapshot, Timestamp)> {
        let mut query = ReadSet::default();
        self.undecided.iter().for_each(|job| query.extend(job.plan.query.clone()));
        query.extend(self.expected.query());
        let earliest = self.shared.clock.estimate() - CLOCK_SLACK;

        let mut steps = vec![lease.begin(self.access)];
        steps.extend((self.access == TransactionMode::Write).then(|| Step::Lock(self.locks.in_order())));
        let opening = steps.len();
        steps.extend(query.steps(earliest));
        // Last, so that `objects_pruned_to` covers every object's row that was not found.
        steps.push(Status::step());
        steps.extend((self.access == TransactionMode::Read).then_some(Step::Commit));

        let asked_at = Instant::now();
        let mut answers = lease.run(steps).await?.split_off(opening);
        if self.access == TransactionMode::Read {
            answers.pop();
        }
        let status = Status::read(answers.pop().unwrap_or_default(), &self.shared.clock)?;
        if status.is_standby || (status.is_read_only && self.access == TransactionMode::Write) {
            lease.discard_all();
            return Err(DatabaseError::ReadOnly.into());
        }
        if status.now < earliest {
            return Err(DatabaseError::Disconnected("its clock has gone back".to_owned()).into());
        }
        let mut snapshot = Snapshot::new(status, asked_at);
        snapshot.add(query, answers)?;
        self.shared.loss_detector.refresh_marks(&snapshot.status.incarnation, &mut self.expected).await;
        let new_marks = snapshot.lacking(self.expected.query());
        if !new_marks.is_empty() {
            self.load_more(lease, &mut snapshot, new_marks, earliest).await?;
        }
        snapshot.loss = self.shared.loss_detector.check(&self.expected, &snapshot);
        Ok((snapshot, earliest))
    }

    async fn load_more(
        &mut self,
        lease: &mut PooledConnection<'a>,
        snapshot: &mut Snapshot,
        query: ReadSet,
        earliest: Timestamp,
    ) -> Result<()> {
        let mut steps = query.steps(earliest);
        if self.access != TransactionMode::Write {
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
    fn decide(&mut self, snapshot: &Snapshot, changes: &mut WriteSet) -> ReadSet {
        let is_on_hold = snapshot.status.hold.is_some() || snapshot.loss.is_some();
        let mut lacking = ReadSet::default();
        for mut job in std::mem::take(&mut self.undecided) {
            if is_on_hold && !job.plan.despite_hold {
                job.fail(LedgerError::OnHold);
                continue;
            }
            let savepoint = changes.savepoint();
            let mut transaction =
                Transaction { shared: self.shared, snapshot, changes, locks: &self.locks, missing: Default::default() };
            let has_succeeded = job.decide(&mut transaction);
            let Missing { rows, locks } = transaction.missing.into_inner();
            // What it lacked counts even if it went on without.
            if !has_succeeded || !rows.is_empty() || !locks.is_empty() {
                changes.roll_back(savepoint);
            }
            job.plan.query.extend(rows.clone());
            if !locks.is_empty() {
                job.plan.locks.extend(&locks);
                self.deferred.push(job);
            } else if !rows.is_empty() {
                lacking.extend(rows);
                self.undecided.push(job);
            } else {
                self.decided.push(job);
            }
        }
        lacking
    }

    async fn write(
        &mut self,
        mut lease: PooledConnection<'a>,
        snapshot: &Snapshot,
        mut changes: WriteSet,
    ) -> Result<()> {
        if self.access == TransactionMode::Read {
            return Ok(());
        }
        let reserved = changes.changed.any_reserved_action().cloned();
        let effects = std::mem::take(&mut changes.effects);
        let (statements, mut steps): (Vec<_>, Vec<_>) = changes.into_steps()?.into_iter().unzip();
        steps.push(Step::Commit);
        let answers = lease.run(steps).await?;
        drop(lease);
        effects.into_iter().for_each(|effect| (effect.0)());

        let era = snapshot.status.position.era;
        let added = statements.into_iter().zip(answers).filter(|(statement, _)| *statement == Some(Write::AddReceipts));
        if let Some(last_leaf) = added.flat_map(|(_, rows)| rows).filter_map(|mut row| row.take::<i64>().ok()).max() {
            self.shared.loss_detector.record_position(LogPosition { era, size: last_leaf + 1 });
        }
        if let Some(action) = reserved {
            self.shared.loss_detector.mark_as_sent(&self.expected, snapshot.status.position, action).await;
        }
        Ok(())
    }
}
