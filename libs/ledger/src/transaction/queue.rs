//! Decisions wait here, in memory and holding no connection, until their locks are free in this replica. Then one
//! transaction takes all that can go. Between replicas, the database's locks decide.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use remit_contract::{Tenant, limits};
use tokio::time::timeout;

use super::job::Job;
use super::{LockSet, Plan, Transaction, batch};
use crate::database::Access;
use crate::ledger::Shared;
use crate::{DatabaseError, Ledger, LedgerError, Purpose, Result};

/// With few transactions at once, each takes many decisions, and that is what makes a decision cheap.
const USUAL_TRANSACTIONS: usize = 2;
/// A transaction of more decisions shows a busy queue. Beside it, a second starts only once that would be full.
const FEW_DECISIONS: usize = 2;
/// One more may start beside those that have taken this long, since they may be waiting for another replica.
const SLOW: Duration = Duration::from_millis(25);
/// Half of the connections for actions, so that no tenant has them all.
const MOST_TRANSACTIONS: usize = 3;

/// They are all answered at once, and another tenant's call waits for the CPU behind them.
const MOST_DECISIONS: usize = 24;
const MOST_LOCKS: usize = 256;
const MOST_KEYS: usize = 4_096;

/// One queue for the reads of each tenant, and one for its writes.
#[derive(Debug, Default)]
pub(crate) struct Queues(Mutex<BTreeMap<QueueName, Queue>>);

type QueueName = (Tenant, Access);

#[derive(Debug, Default)]
struct Queue {
    waiting: VecDeque<(Instant, Job)>,
    running: Vec<Arc<Running>>,
}

#[derive(Debug)]
struct Running {
    locks: LockSet,
    decisions: usize,
    since: Instant,
}

/// A transaction's place in its queue. Dropping it lets the next ones start, even after a panic.
struct Turn {
    shared: Arc<Shared>,
    name: QueueName,
    running: Arc<Running>,
    unanswered: Vec<Job>,
}

impl Ledger {
    pub(crate) async fn submit<T, E>(
        &self,
        access: Access,
        plan: Plan,
        decide: impl Fn(&mut Transaction<'_>) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E>
    where
        T: Send + 'static,
        E: From<LedgerError> + Send + 'static,
    {
        let tenant = plan.shared_within.clone();
        let (job, mut answer) = Job::new(plan, decide);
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
                match timeout(SLOW, &mut answer).await {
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
fn change_queue(shared: &Arc<Shared>, name: &QueueName, change: impl FnOnce(&mut Queue)) {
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
    async fn take(mut self, jobs: Vec<Job>) {
        self.unanswered = batch::run(&self.shared, Purpose::Actions, self.name.1, jobs).await;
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
    fn next_batch(&mut self, now: Instant) -> Option<(Arc<Running>, Vec<Job>)> {
        if self.waiting.is_empty() || !self.may_start_another(now) {
            return None;
        }
        let mut taken_or_awaited = LockSet::default();
        self.running.iter().for_each(|running| taken_or_awaited.extend(&running.locks));
        let mut batch = Batch::default();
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
        let running = Arc::new(Running { locks: batch.locks, decisions: batch.jobs.len(), since: now });
        self.running.push(running.clone());
        Some((running, batch.jobs))
    }

    fn may_start_another(&self, now: Instant) -> bool {
        let usual = || self.running.iter().filter(|running| now.duration_since(running.since) < SLOW);
        let is_busy = usual().any(|running| running.decisions > FEW_DECISIONS);
        let is_worth_it = !is_busy || self.waiting.len() >= MOST_DECISIONS;
        is_worth_it && usual().count() < USUAL_TRANSACTIONS && self.running.len() < MOST_TRANSACTIONS
    }
}

#[derive(Default)]
struct Batch {
    jobs: Vec<Job>,
    locks: LockSet,
    keys: usize,
}

impl Batch {
    fn has_room_for(&self, job: &Job) -> bool {
        let Some(first) = self.jobs.first() else { return true };
        let is_full = self.jobs.len() >= MOST_DECISIONS || self.locks.len() >= MOST_LOCKS || self.keys >= MOST_KEYS;
        !is_full && !first.must_go_alone && !job.must_go_alone
    }

    fn add(&mut self, job: Job) {
        self.locks.extend(&job.plan.locks);
        self.keys += job.plan.query.len();
        self.jobs.push(job);
    }
}

#[cfg(test)]
mod tests {
    use remit_contract::Digest;
    use tokio::sync::oneshot::Receiver;

    use super::*;
    use crate::Lock;

    #[derive(Default)]
    struct Scene {
        queue: Queue,
        callers: Vec<Receiver<Result<()>>>,
    }

    impl Scene {
        fn add(&mut self, identities: &[u8]) {
            let locks = identities.iter().map(|byte| Lock::Identity(Digest([*byte; 32]))).chain([Lock::StopsAsTheyAre]);
            let (job, answer) = Job::new(Plan::alone().locking(locks), |_| Ok(()));
            self.queue.waiting.push_back((Instant::now(), job));
            self.callers.push(answer);
        }

        fn start(&mut self, after: Duration) -> Option<usize> {
            self.queue.next_batch(Instant::now() + after).map(|(_, jobs)| jobs.len())
        }
    }

    #[test]
    fn those_who_want_one_lock_share_its_next_turn_and_keep_nobody_else_waiting() {
        let mut scene = Scene::default();
        scene.add(&[1]);
        assert_eq!(scene.start(Duration::ZERO), Some(1));
        (0..70).for_each(|_| scene.add(&[1]));
        assert_eq!(scene.start(Duration::ZERO), None);
        scene.add(&[2]);
        assert_eq!(scene.start(Duration::ZERO), Some(1));
        scene.queue.running.clear();
        assert_eq!(scene.start(Duration::ZERO), Some(MOST_DECISIONS));
    }

    #[test]
    fn nobody_overtakes_one_who_waits_for_the_same_lock() {
        let mut scene = Scene::default();
        scene.add(&[1]);
        scene.start(Duration::ZERO);
        scene.add(&[1, 2]);
        scene.add(&[2]);
        assert_eq!(scene.start(Duration::ZERO), None);
    }

    #[test]
    fn one_more_transaction_starts_beside_slow_ones() {
        let mut scene = Scene::default();
        let mut start = |identity, after| {
            scene.add(&[identity]);
            scene.start(after)
        };
        assert_eq!([start(1, Duration::ZERO), start(2, Duration::ZERO)], [Some(1), Some(1)]);
        assert_eq!([start(3, SLOW * 2), start(4, SLOW * 4)], [Some(1), None]);
    }

    #[test]
    fn beside_a_transaction_of_many_only_a_full_one_starts() {
        let mut scene = Scene::default();
        (0..3).for_each(|identity| scene.add(&[identity]));
        assert_eq!(scene.start(Duration::ZERO), Some(3));
        (10..33).for_each(|identity| scene.add(&[identity]));
        assert_eq!(scene.start(Duration::ZERO), None);
        scene.add(&[9]);
        assert_eq!(scene.start(Duration::ZERO), Some(MOST_DECISIONS));
    }

    #[test]
    fn a_wait_has_a_deadline() {
        let mut scene = Scene::default();
        scene.add(&[1]);
        assert_eq!(scene.start(limits::LEDGER_QUEUE_WAIT.duration() * 2), None);
        assert!(matches!(scene.callers[0].try_recv(), Ok(Err(LedgerError::Database(DatabaseError::Busy(_))))));
    }
}
