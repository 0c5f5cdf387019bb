//! One transaction, for one decision or for many: load, decide each in order, write.

use std::time::Instant;

use remit_types::time::{Period, Timestamp};

use super::job::DecisionJob;
use crate::continuity::LogPosition;
use crate::database::pool::{ConnectionPurpose, LedgerPool, PooledConnection};
use crate::database::{Step, TransactionMode};
use crate::error::{DatabaseError, LedgerError, Result};
use crate::tables::status::Status;
use crate::tables::writes::Write;
use crate::transaction::changes::WriteSet;
use crate::transaction::local_state::LocalState;
use crate::transaction::lock::LockSet;
use crate::transaction::loss_detector::ExpectedCommits;
use crate::transaction::snapshot::{ReadSet, Snapshot};
use crate::transaction::{Missing, Transaction};

/// How often the decisions may ask for rows that their plans left out. It is far more than any needs.
const MAX_LOADS: usize = 32;
/// How far the ledger's clock may have gone back since it was last read, without a second load.
const CLOCK_SLACK: Period = Period::minutes(1);

/// The decisions of one database transaction, and how far each has come.
struct BatchRun<'a> {
    pool: &'a LedgerPool,
    local: &'a LocalState,
    mode: TransactionMode,
    locks: LockSet,
    expected: ExpectedCommits,
    undecided: Vec<DecisionJob>,
    decided: Vec<DecisionJob>,
    /// They need a lock that this transaction lacks. Taking it now would be out of order.
    deferred: Vec<DecisionJob>,
}

/// Answers each job, or gives it back to be run in another transaction.
pub(super) async fn run(
    pool: &LedgerPool,
    local: &LocalState,
    purpose: ConnectionPurpose,
    mode: TransactionMode,
    jobs: Vec<DecisionJob>,
) -> Vec<DecisionJob> {
    let mut locks = LockSet::default();
    for job in &jobs {
        locks.extend(&job.plan.locks);
    }
    let expected = local.loss_detector.expected();
    let mut batch =
        BatchRun { pool, local, mode, locks, expected, undecided: jobs, decided: Vec::new(), deferred: Vec::new() };
    let result = batch.load_decide_and_write(purpose).await;

    let BatchRun { undecided, decided: mut jobs, mut deferred, .. } = batch;
    jobs.extend(undecided);
    let Err(error) = result else {
        jobs.into_iter().for_each(DecisionJob::succeed);
        return deferred;
    };

    // One job whose rows cannot be read or written must not fail the others, so each is tried again by itself.
    let may_be_one_jobs_fault =
        matches!(error, LedgerError::Unreadable(_) | LedgerError::Database(DatabaseError::Rejected(_)));
    if may_be_one_jobs_fault && jobs.len() + deferred.len() > 1 {
        deferred.extend(jobs);
        for job in &mut deferred {
            job.must_run_alone = true;
        }
    } else {
        for job in jobs {
            job.fail(error.clone());
        }
    }
    deferred
}

impl<'a> BatchRun<'a> {
    async fn load_decide_and_write(&mut self, purpose: ConnectionPurpose) -> Result<()> {
        let mut connection = self.pool.acquire(purpose, self.mode).await?;
        let (mut snapshot, earliest) = match self.load(&mut connection).await {
            // Nothing has been written, and an idle connection may have died unseen.
            Err(LedgerError::Database(error)) if error.affects_whole_server() => {
                drop(connection);
                connection = self.pool.acquire(purpose, self.mode).await?;
                self.load(&mut connection).await?
            }
            loaded => loaded?,
        };

        let mut changes = WriteSet::default();
        for _ in 0..MAX_LOADS {
            let missing = self.decide(&snapshot, &mut changes);
            if missing.is_empty() {
                return self.write(connection, &snapshot, changes).await;
            }
            self.load_more(&mut connection, &mut snapshot, missing, earliest).await?;
        }
        Err(LedgerError::Incomplete)
    }

    /// Takes the locks and reads the snapshot. Also gives the time from which the buckets of budgets were read.
    async fn load(&mut self, connection: &mut PooledConnection<'a>) -> Result<(Snapshot, Timestamp)> {
        let mut reads = ReadSet::default();
        for job in &self.undecided {
            reads.extend(job.plan.reads.clone());
        }
        reads.extend(self.expected.reads());
        let earliest = self.local.clock.estimate() - CLOCK_SLACK;

        let mut steps = vec![connection.begin(self.mode)];
        if self.mode == TransactionMode::Write {
            steps.push(Step::Lock(self.locks.in_order()));
        }
        let opening = steps.len();
        steps.extend(reads.steps(earliest));
        // Last, so that `objects_pruned_to` covers every object's row that was not found.
        steps.push(Status::step());
        if self.mode == TransactionMode::Read {
            steps.push(Step::Commit);
        }

        let asked_at = Instant::now();
        let mut answers = connection.run(steps).await?.split_off(opening);
        if self.mode == TransactionMode::Read {
            answers.pop();
        }
        let status = Status::read(answers.pop().unwrap_or_default(), &self.local.clock)?;
        if status.is_standby || (status.is_read_only && self.mode == TransactionMode::Write) {
            connection.discard_all();
            return Err(DatabaseError::ReadOnly.into());
        }
        if status.now < earliest {
            return Err(DatabaseError::Disconnected("its clock has gone back".to_owned()).into());
        }

        let mut snapshot = Snapshot::new(status, asked_at);
        snapshot.add(reads, answers)?;
        self.local.loss_detector.refresh_marks(&snapshot.status.incarnation, &mut self.expected).await;
        let new_marks = snapshot.missing(self.expected.reads());
        if !new_marks.is_empty() {
            self.load_more(connection, &mut snapshot, new_marks, earliest).await?;
        }
        snapshot.loss = self.local.loss_detector.check(&self.expected, &snapshot);
        Ok((snapshot, earliest))
    }

    /// Adds `reads` to the snapshot. For a write it stays inside the transaction, under its locks.
    async fn load_more(
        &mut self,
        connection: &mut PooledConnection<'a>,
        snapshot: &mut Snapshot,
        reads: ReadSet,
        earliest: Timestamp,
    ) -> Result<()> {
        let mut steps = reads.steps(earliest);
        if self.mode != TransactionMode::Write {
            steps.insert(0, connection.begin(self.mode));
            steps.push(Step::Commit);
            return snapshot.add(reads, connection.run(steps).await?.split_off(1));
        }
        // An object's row may have been pruned since the first load.
        steps.push(Status::step());
        let mut answers = connection.run(steps).await?;
        let status = Status::read(answers.pop().unwrap_or_default(), &self.local.clock)?;
        snapshot.status.objects_pruned_to = status.objects_pruned_to;
        snapshot.add(reads, answers)
    }

    /// Runs each undecided job. Gives the rows that some of them lack.
    fn decide(&mut self, snapshot: &Snapshot, changes: &mut WriteSet) -> ReadSet {
        let is_on_hold = snapshot.status.hold.is_some() || snapshot.loss.is_some();
        let mut missing = ReadSet::default();
        for mut job in std::mem::take(&mut self.undecided) {
            if is_on_hold && !job.plan.despite_hold {
                job.fail(LedgerError::OnHold);
                continue;
            }
            let savepoint = changes.savepoint();
            let mut transaction = Transaction::new(self.local, snapshot, changes, &self.locks);
            let has_succeeded = job.decide(&mut transaction);
            let Missing { rows, locks } = transaction.into_missing();

            // A decision may have swallowed the error for a row or a lock that it lacked. Its changes are undone too.
            if !has_succeeded || !rows.is_empty() || !locks.is_empty() {
                changes.roll_back(savepoint);
            }
            job.plan.reads.extend(rows.clone());
            if !locks.is_empty() {
                job.plan.locks.extend(&locks);
                self.deferred.push(job);
            } else if !rows.is_empty() {
                missing.extend(rows);
                self.undecided.push(job);
            } else {
                self.decided.push(job);
            }
        }
        missing
    }

    /// Sends the changes with the commit, and then does what had to wait for that.
    async fn write(
        &mut self,
        mut connection: PooledConnection<'a>,
        snapshot: &Snapshot,
        mut changes: WriteSet,
    ) -> Result<()> {
        if self.mode == TransactionMode::Read {
            return Ok(());
        }
        let reserved = changes.latest.any_reserved_action().cloned();
        let effects = std::mem::take(&mut changes.effects);
        let (statements, mut steps): (Vec<_>, Vec<_>) = changes.into_steps()?.into_iter().unzip();
        steps.push(Step::Commit);
        let answers = connection.run(steps).await?;
        drop(connection);
        for effect in effects {
            effect.run();
        }

        let era = snapshot.status.position.era;
        let added = statements.into_iter().zip(answers).filter(|(statement, _)| *statement == Some(Write::AddReceipts));
        let leaves = added.flat_map(|(_, rows)| rows).filter_map(|mut row| row.take::<i64>().ok());
        if let Some(last_leaf) = leaves.max() {
            self.local.loss_detector.record_position(LogPosition { era, size: last_leaf + 1 });
        }
        if let Some(action) = reserved {
            self.local.loss_detector.mark_as_sent(&self.expected, snapshot.status.position, action).await;
        }
        Ok(())
    }
}
