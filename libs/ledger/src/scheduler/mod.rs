//! Runs decisions in database transactions.
//!
//! Decisions wait here, in memory and holding no connection, until their locks are free in this replica. Then one
//! transaction takes all that can go. Between replicas, the database's locks decide.

mod batch;
mod job;
mod queue;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use remit_types::names::Tenant;
use tokio::time::timeout;

use self::job::DecisionJob;
use self::queue::{Queue, RunningBatch, SLOW_AFTER};
use crate::database::TransactionMode;
use crate::database::pool::{ConnectionPurpose, LedgerPool};
use crate::error::{DatabaseError, LedgerError, Result};
use crate::transaction::Transaction;
use crate::transaction::local_state::LocalState;
use crate::transaction::plan::Plan;

/// What all clones of a ledger handle share: the connections, and the decisions that wait for them.
#[derive(Debug)]
pub(crate) struct Scheduler {
    pub(crate) pool: LedgerPool,
    pub(crate) local: LocalState,
    queues: Mutex<BTreeMap<QueueName, Queue>>,
}

/// Each tenant has one queue for its reads, and one for its writes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct QueueName {
    tenant: Tenant,
    mode: TransactionMode,
}

/// A transaction's place in its queue. Dropping it lets the next ones start, even after a panic.
struct Turn {
    scheduler: Arc<Scheduler>,
    name: QueueName,
    running: Arc<RunningBatch>,
    unanswered: Vec<DecisionJob>,
}

impl Scheduler {
    pub(crate) fn new(pool: LedgerPool) -> Self {
        Self { pool, local: LocalState::default(), queues: Mutex::default() }
    }

    /// Runs one decision, and gives its answer once its transaction has ended. `purpose` is for a plan that runs alone.
    pub(crate) async fn submit<T, E>(
        self: &Arc<Self>,
        purpose: ConnectionPurpose,
        mode: TransactionMode,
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
                    jobs = batch::run(&self.pool, &self.local, purpose, mode, jobs).await;
                }
                answer.await
            }
            Some(tenant) => {
                let name = QueueName { tenant, mode };
                self.change_queue(&name, |queue| queue.push(job));
                match timeout(SLOW_AFTER, &mut answer).await {
                    Ok(answered) => answered,
                    Err(_) => {
                        // The transactions ahead of it now count as slow, which may let one more start.
                        self.change_queue(&name, |_| {});
                        answer.await
                    }
                }
            }
        };
        let lost = || LedgerError::from(DatabaseError::Disconnected("its transaction was cut short".to_owned()));
        answered.unwrap_or_else(|_| Err(lost().into()))
    }

    /// Changes a queue, and starts whatever can then go.
    fn change_queue(self: &Arc<Self>, name: &QueueName, change: impl FnOnce(&mut Queue)) {
        let mut queues = self.queues.lock().unwrap_or_else(PoisonError::into_inner);
        let queue = queues.entry(name.clone()).or_default();
        change(queue);
        let batches = Vec::from_iter(std::iter::from_fn(|| queue.next_batch(Instant::now())));
        if queue.is_idle() {
            queues.remove(name);
        }
        drop(queues);

        for (running, jobs) in batches {
            let turn = Turn { scheduler: self.clone(), name: name.clone(), running, unanswered: Vec::new() };
            tokio::spawn(turn.run(jobs));
        }
    }
}

impl Turn {
    async fn run(mut self, jobs: Vec<DecisionJob>) {
        let Scheduler { pool, local, .. } = &*self.scheduler;
        self.unanswered = batch::run(pool, local, ConnectionPurpose::Actions, self.name.mode, jobs).await;
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let unanswered = std::mem::take(&mut self.unanswered);
        self.scheduler.change_queue(&self.name, |queue| queue.finish(&self.running, unanswered));
    }
}
