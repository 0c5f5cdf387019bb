//! One queue of decisions, and the rule for which of them start together.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use remit_types::limits;

use super::job::DecisionJob;
use crate::error::DatabaseError;
use crate::transaction::lock::LockSet;

/// With few transactions at once, each takes many decisions, and that is what makes a decision cheap.
const TARGET_TRANSACTIONS: usize = 2;
/// A transaction of more decisions shows a busy queue. Beside it, a second starts only once that would be full.
const BUSY_ABOVE_DECISIONS: usize = 2;
/// One more may start beside those that have taken this long, since they may be waiting for another replica.
pub(super) const SLOW_AFTER: Duration = Duration::from_millis(25);
/// Half of the connections for actions, so that no tenant has them all.
const MAX_TRANSACTIONS: usize = 3;

/// The most that share a transaction. They are all answered at once, and another tenant's call waits for the CPU
/// behind them.
const MAX_DECISIONS: usize = 24;
const MAX_LOCKS: usize = 256;
const MAX_KEYS: usize = 4_096;

/// The decisions that wait, each with the time at which it joined, and the transactions that are under way.
#[derive(Debug, Default)]
pub(super) struct Queue {
    waiting: VecDeque<(Instant, DecisionJob)>,
    running: Vec<Arc<RunningBatch>>,
}

#[derive(Debug)]
pub(super) struct RunningBatch {
    locks: LockSet,
    decisions: usize,
    since: Instant,
}

impl Queue {
    pub(super) fn push(&mut self, job: DecisionJob) {
        self.waiting.push_back((Instant::now(), job));
    }

    /// Ends a transaction. The jobs that it left `unanswered` go to the front, in their order.
    pub(super) fn finish(&mut self, batch: &Arc<RunningBatch>, unanswered: Vec<DecisionJob>) {
        self.running.retain(|running| !Arc::ptr_eq(running, batch));
        for job in unanswered.into_iter().rev() {
            self.waiting.push_front((Instant::now(), job));
        }
    }

    /// Whether no transaction is under way. Once [`Self::next_batch`] has given all that it can, no job waits either.
    pub(super) fn is_idle(&self) -> bool {
        self.running.is_empty()
    }

    /// Takes, in order, the jobs that wait for no running transaction and for no job ahead of them.
    pub(super) fn next_batch(&mut self, now: Instant) -> Option<(Arc<RunningBatch>, Vec<DecisionJob>)> {
        if self.waiting.is_empty() || !self.may_start_another(now) {
            return None;
        }
        let mut taken_or_awaited = LockSet::default();
        for running in &self.running {
            taken_or_awaited.extend(&running.locks);
        }

        let mut batch = NextBatch::default();
        for (since, job) in std::mem::take(&mut self.waiting) {
            if job.is_abandoned() {
                continue;
            }
            if now.duration_since(since) > limits::LEDGER_QUEUE_WAIT.duration() {
                job.fail(DatabaseError::Busy("this waited too long for its turn".to_owned()).into());
            } else if taken_or_awaited.blocks(&job.plan.locks) || !batch.has_room_for(&job) {
                taken_or_awaited.extend(&job.plan.locks);
                self.waiting.push_back((since, job));
            } else {
                batch.add(job);
            }
        }
        if batch.jobs.is_empty() {
            return None;
        }
        let running = Arc::new(RunningBatch { locks: batch.locks, decisions: batch.jobs.len(), since: now });
        self.running.push(running.clone());
        Some((running, batch.jobs))
    }

    fn may_start_another(&self, now: Instant) -> bool {
        let prompt = || self.running.iter().filter(|running| now.duration_since(running.since) < SLOW_AFTER);
        let is_busy = prompt().any(|running| running.decisions > BUSY_ABOVE_DECISIONS);
        let is_worth_it = !is_busy || self.waiting.len() >= MAX_DECISIONS;
        is_worth_it && prompt().count() < TARGET_TRANSACTIONS && self.running.len() < MAX_TRANSACTIONS
    }
}

/// The jobs that are being gathered for one transaction.
#[derive(Default)]
struct NextBatch {
    jobs: Vec<DecisionJob>,
    locks: LockSet,
    keys: usize,
}

impl NextBatch {
    fn has_room_for(&self, job: &DecisionJob) -> bool {
        let Some(first) = self.jobs.first() else { return true };
        let is_full = self.jobs.len() >= MAX_DECISIONS || self.locks.len() >= MAX_LOCKS || self.keys >= MAX_KEYS;
        !is_full && !first.must_run_alone && !job.must_run_alone
    }

    fn add(&mut self, job: DecisionJob) {
        self.locks.extend(&job.plan.locks);
        self.keys += job.plan.reads.len();
        self.jobs.push(job);
    }
}

#[cfg(test)]
mod tests {
    use remit_types::digest::Digest;
    use tokio::sync::oneshot::Receiver;

    use super::*;
    use crate::error::{LedgerError, Result};
    use crate::transaction::lock::Lock;
    use crate::transaction::plan::Plan;

    #[derive(Default)]
    struct Fixture {
        queue: Queue,
        callers: Vec<Receiver<Result<()>>>,
    }

    impl Fixture {
        fn add(&mut self, once_keys: &[u8]) {
            let locks = once_keys.iter().map(|byte| Lock::OnceKey(Digest([*byte; 32]))).chain([Lock::DeploymentShared]);
            let (job, answer) = DecisionJob::new(Plan::alone().locking(locks), |_| Ok(()));
            self.queue.push(job);
            self.callers.push(answer);
        }

        fn start(&mut self, after: Duration) -> Option<usize> {
            self.queue.next_batch(Instant::now() + after).map(|(_, jobs)| jobs.len())
        }
    }

    #[test]
    fn those_who_want_one_lock_share_its_next_turn_and_keep_nobody_else_waiting() {
        let mut fixture = Fixture::default();
        fixture.add(&[1]);
        assert_eq!(fixture.start(Duration::ZERO), Some(1));
        (0..70).for_each(|_| fixture.add(&[1]));
        assert_eq!(fixture.start(Duration::ZERO), None);
        fixture.add(&[2]);
        assert_eq!(fixture.start(Duration::ZERO), Some(1));
        fixture.queue.running.clear();
        assert_eq!(fixture.start(Duration::ZERO), Some(MAX_DECISIONS));
    }

    #[test]
    fn nobody_overtakes_one_who_waits_for_the_same_lock() {
        let mut fixture = Fixture::default();
        fixture.add(&[1]);
        fixture.start(Duration::ZERO);
        fixture.add(&[1, 2]);
        fixture.add(&[2]);
        assert_eq!(fixture.start(Duration::ZERO), None);
    }

    #[test]
    fn one_more_transaction_starts_beside_slow_ones() {
        let mut fixture = Fixture::default();
        let mut start = |once_key, after| {
            fixture.add(&[once_key]);
            fixture.start(after)
        };
        assert_eq!([start(1, Duration::ZERO), start(2, Duration::ZERO)], [Some(1), Some(1)]);
        assert_eq!([start(3, SLOW_AFTER * 2), start(4, SLOW_AFTER * 4)], [Some(1), None]);
    }

    #[test]
    fn beside_a_transaction_of_many_only_a_full_one_starts() {
        let mut fixture = Fixture::default();
        (0..3).for_each(|once_key| fixture.add(&[once_key]));
        assert_eq!(fixture.start(Duration::ZERO), Some(3));
        (10..33).for_each(|once_key| fixture.add(&[once_key]));
        assert_eq!(fixture.start(Duration::ZERO), None);
        fixture.add(&[9]);
        assert_eq!(fixture.start(Duration::ZERO), Some(MAX_DECISIONS));
    }

    #[test]
    fn a_wait_has_a_deadline() {
        let mut fixture = Fixture::default();
        fixture.add(&[1]);
        assert_eq!(fixture.start(limits::LEDGER_QUEUE_WAIT.duration() * 2), None);
        assert!(matches!(fixture.callers[0].try_recv(), Ok(Err(LedgerError::Database(DatabaseError::Busy(_))))));
    }
}
