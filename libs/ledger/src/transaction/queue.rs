//! Decisions wait here, in memory and holding no connection, until their locks are free in this replica. Then one
//! transaction takes all that can go. Between replicas, the database's locks decide.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use remit_types::limits;
use remit_types::names::Tenant;
use tokio::time::timeout;

use super::job::DecisionJob;
use super::lock::LockSet;
use super::plan::Plan;
use super::{Transaction, batch};
use crate::database::pool::ConnectionPurpose;
use crate::database::{DatabaseError, TransactionMode};
use crate::error::{LedgerError, Result};
use crate::ledger::{Ledger, LedgerInner};

/// With few transactions at once, each takes many decisions, and that is what makes a decision cheap.
const TARGET_TRANSACTIONS: usize = 2;
/// A transaction of more decisions shows a busy queue. Beside it, a second starts only once that would be full.
const BUSY_ABOVE_DECISIONS: usize = 2;
/// One more may start beside those that have taken this long, since they may be waiting for another replica.
const SLOW_AFTER: Duration = Duration::from_millis(25);
/// Half of the connections for actions, so that no tenant has them all.
const MAX_TRANSACTIONS: usize = 3;

/// They are all answered at once, and another tenant's call waits for the CPU behind them.
const MAX_DECISIONS: usize = 24;
const MAX_LOCKS: usize = 256;
const MAX_KEYS: usize = 4_096;

/// One queue for the reads of each tenant, and one for its writes.
#[derive(Debug, Default)]
pub(crate) struct Queues(Mutex<BTreeMap<QueueName, Queue>>);

type QueueName = (Tenant, TransactionMode);

#[derive(Debug, Default)]
struct Queue {
    waiting: VecDeque<(Instant, DecisionJob)>,
    running: Vec<Arc<RunningBatch>>,
}

#[derive(Debug)]
struct RunningBatch {
    locks: LockSet,
    decisions: usize,
    since: Instant,
}

/// A transaction's place in its queue. Dropping it lets the next ones start, even after a panic.
struct Turn {
    shared: Arc<LedgerInner>,
    name: QueueName,
    running: Arc<RunningBatch>,
    unanswered: Vec<DecisionJob>,
}

impl Ledger {
    pub(crate) async fn submit<T, E>(
        &self,
        access: TransactionMode,
        plan: Plan,
        decide: impl Fn(&mut Transaction<'_>) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<LedgerError> + Send + 'static,
    {
        let tenant = plan.shared_within.clone();
        let (job, mut answer) = DecisionJob::new(plan, decide);
        let answered = match tenant {
            None => {
                let mut jobs = vec![job];
                while !jobs.is_empty() {
                    jobs = batch::run(&self.shared, self.purpose, access, jobs).await;
                }
                answer.await
            }
            Some(tenant) => {
                let name = (tenant, access);
                change_queue(&self.shared, &name, |queue| queue.waiting.push_back((Instant::now(), job)));
                match timeout(SLOW_AFTER, &mut answer).await {
                    Ok(answered) => answered,
                    Err(_) => {
                        change_queue(&self.shared, &name, |_| {});
                        answer.await
                    }
                }
            }
        };
        let lost = || LedgerError::from(DatabaseError::Disconnected("its transaction was cut short".to_owned()));
        answered.unwrap_or_else(|_| Err(lost().into()))
    }
}

/// Changes a queue, and starts whatever can then go.
fn change_queue(shared: &Arc<LedgerInner>, name: &QueueName, change: impl FnOnce(&mut Queue)) {
    let mut queues = shared.queues.lock();
    let queue = queues.entry(name.clone()).or_default();
    change(queue);
    let batches = Vec::from_iter(std::iter::from_fn(|| queue.next_batch(Instant::now())));
    if queue.running.is_empty() {
        queues.remove(name);
    }
    drop(queues);
    for (running, jobs) in batches {
        let turn = Turn { shared: shared.clone(), name: name.clone(), running, unanswered: Vec::new() };
        tokio::spawn(turn.take(jobs));
    }
}

impl Turn {
    async fn take(mut self, jobs: Vec<DecisionJob>) {
        self.unanswered = batch::run(&self.shared, ConnectionPurpose::Actions, self.name.1, jobs).await;
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        change_queue(&self.shared, &self.name, |queue| {
            queue.running.retain(|running| !Arc::ptr_eq(running, &self.running));
            self.unanswered.drain(..).rev().for_each(|job| queue.waiting.push_front((Instant::now(), job)));
        });
    }
}

impl Queues {
    fn lock(&self) -> MutexGuard<'_, BTreeMap<QueueName, Queue>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Queue {
    /// Takes, in order, the jobs that wait for no running transaction and for no job ahead of them.
    fn next_batch(&mut self, now: Instant) -> Option<(Arc<RunningBatch>, Vec<DecisionJob>)> {
        if self.waiting.is_empty() || !self.may_start_another(now) {
            return None;
        }
        let mut taken_or_awaited = LockSet::default();
        self.running.iter().for_each(|running| taken_or_awaited.extend(&running.locks));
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
        let usual = || self.running.iter().filter(|running| now.duration_since(running.since) < SLOW_AFTER);
        let is_busy = usual().any(|running| running.decisions > BUSY_ABOVE_DECISIONS);
        let is_worth_it = !is_busy || self.waiting.len() >= MAX_DECISIONS;
        is_worth_it && usual().count() < TARGET_TRANSACTIONS && self.running.len() < MAX_TRANSACTIONS
    }
}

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
        self.keys += job.plan.query.len();
        self.jobs.push(job);
    }
}

#[cfg(test)]
mod tests {
    use remit_types::digest::Digest;
    use tokio::sync::oneshot::Receiver;

    use super::*;
    use crate::transaction::lock::Lock;

    #[derive(Default)]
    struct Fixture {
        queue: Queue,
        callers: Vec<Receiver<Result<()>>>,
    }

    impl Fixture {
        fn add(&mut self, identities: &[u8]) {
            let locks =
                identities.iter().map(|byte| Lock::OnceKey(Digest([*byte; 32]))).chain([Lock::DeploymentShared]);
            let (job, answer) = DecisionJob::new(Plan::alone().locking(locks), |_| Ok(()));
            self.queue.waiting.push_back((Instant::now(), job));
            self.callers.push(answer);
        }

        fn start(&mut self, after: Duration) -> Option<usize> {
            self.queue.next_batch(Instant::now() + after).map(|(_, jobs)| jobs.len())
        }
    }

    #[test]
    fn those_who_want_one_lock_share_its_next_turn_and_keep_nobody_else_waiting() {
        let mut scene = Fixture::default();
        scene.add(&[1]);
        assert_eq!(scene.start(Duration::ZERO), Some(1));
        (0..70).for_each(|_| scene.add(&[1]));
        assert_eq!(scene.start(Duration::ZERO), None);
        scene.add(&[2]);
        assert_eq!(scene.start(Duration::ZERO), Some(1));
        scene.queue.running.clear();
        assert_eq!(scene.start(Duration::ZERO), Some(MAX_DECISIONS));
    }

    #[test]
    fn nobody_overtakes_one_who_waits_for_the_same_lock() {
        let mut scene = Fixture::default();
        scene.add(&[1]);
        scene.start(Duration::ZERO);
        scene.add(&[1, 2]);
        scene.add(&[2]);
        assert_eq!(scene.start(Duration::ZERO), None);
    }

    #[test]
    fn one_more_transaction_starts_beside_slow_ones() {
        let mut scene = Fixture::default();
        let mut start = |identity, after| {
            scene.add(&[identity]);
            scene.start(after)
        };
        assert_eq!([start(1, Duration::ZERO), start(2, Duration::ZERO)], [Some(1), Some(1)]);
        assert_eq!([start(3, SLOW_AFTER * 2), start(4, SLOW_AFTER * 4)], [Some(1), None]);
    }

    #[test]
    fn beside_a_transaction_of_many_only_a_full_one_starts() {
        let mut scene = Fixture::default();
        (0..3).for_each(|identity| scene.add(&[identity]));
        assert_eq!(scene.start(Duration::ZERO), Some(3));
        (10..33).for_each(|identity| scene.add(&[identity]));
        assert_eq!(scene.start(Duration::ZERO), None);
        scene.add(&[9]);
        assert_eq!(scene.start(Duration::ZERO), Some(MAX_DECISIONS));
    }

    #[test]
    fn a_wait_has_a_deadline() {
        let mut scene = Fixture::default();
        scene.add(&[1]);
        assert_eq!(scene.start(limits::LEDGER_QUEUE_WAIT.duration() * 2), None);
        assert!(matches!(scene.callers[0].try_recv(), Ok(Err(LedgerError::Database(DatabaseError::Busy(_))))));
    }
}
