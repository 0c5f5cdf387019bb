//! Background work that the ledger keeps a list of, so that any replica can pick it up.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use remit_types::limits;
use remit_types::names::ActionId;
use tokio::sync::Notify;
use tokio::task::{Id, JoinSet};
use tokio::time::{sleep, timeout};
use tonic::Status;

use crate::context::ServiceContext;
use crate::jobs::{Job, JobStatus};

const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// The least pause between two looks, while more is due than may run.
const BUSY_INTERVAL: Duration = Duration::from_millis(50);
const LIST_DEADLINE: Duration = Duration::from_secs(25);
/// What is under way when the service is told to stop has so long to finish. It is due again afterwards.
const STOP_GRACE: Duration = Duration::from_secs(5);

/// A list of actions that each need something done.
pub trait Backlog: Send + Sync + 'static {
    /// One piece of work, which belongs to one action.
    type Item: Send + 'static;
    /// Each group has a share of its own, so that one which is slow holds up no other.
    type Group: PartialEq + Send;

    /// What probes and logs call it.
    const NAME: &str;

    /// Lists the items that have been due longest, at most `max_per_group` of each group.
    fn due(&self, max_per_group: usize) -> impl Future<Output = Result<Vec<Self::Item>, Status>> + Send;

    /// The item's action and group. No two items of one action are handled at once.
    fn identify(item: &Self::Item) -> (ActionId, Self::Group);

    /// Must first move the action's due time on, so that replicas do not all take it and a failure is tried again.
    fn handle(&self, item: Self::Item) -> impl Future<Output = Result<(), Status>> + Send;
}

/// The items of one backlog that are being handled.
struct Workers<B: Backlog> {
    backlog: Arc<B>,
    tasks: JoinSet<bool>,
    running: HashMap<Id, (ActionId, B::Group)>,
}

impl ServiceContext {
    /// Handles the items that are due, concurrently, until this context is retired. Notifying `wake` skips the wait for
    /// the next poll.
    pub fn run_backlog<B: Backlog>(&self, backlog: Arc<B>, wake: Arc<Notify>) {
        let status = self.register_job(Job { name: B::NAME, interval: POLL_INTERVAL, deadline: LIST_DEADLINE });
        let retired = self.retired.clone();
        let shutdown = self.shutdown.clone();
        let mut workers = Workers { backlog, tasks: JoinSet::new(), running: HashMap::new() };
        self.spawn(async move {
            retired.run_until_cancelled(workers.keep_polling(&status, &wake)).await;

            let finishing = async { while workers.tasks.join_next().await.is_some() {} };
            let must_stop = async {
                shutdown.cancelled().await;
                sleep(STOP_GRACE).await;
            };
            tokio::select! { () = finishing => {}, () = must_stop => {} }
        });
    }
}

impl<B: Backlog> Workers<B> {
    /// Lists what is due and starts it, until it is dropped.
    async fn keep_polling(&mut self, status: &JobStatus, wake: &Notify) {
        loop {
            // Some of those that are running may be due again, and must not hide the rest.
            let listed = timeout(LIST_DEADLINE, self.backlog.due(2 * limits::BACKGROUND_JOBS_IN_A_GROUP)).await;
            let has_more = match listed.unwrap_or_else(|_| Err(Status::deadline_exceeded("its list did not come"))) {
                Ok(due) => {
                    status.succeeded();
                    self.start(due)
                }
                Err(failure) => {
                    status.failed(failure.message());
                    false
                }
            };

            tokio::select! {
                () = sleep(POLL_INTERVAL) => {}
                () = wake.notified() => {}
                () = self.one_succeeds(), if has_more => {}
            }
            // However often it is woken, looking at the list must not become the ledger's main work.
            if has_more {
                sleep(BUSY_INTERVAL).await;
            }
        }
    }

    /// Starts those that have room. Returns whether any had to be left.
    fn start(&mut self, due: Vec<B::Item>) -> bool {
        while let Some(ended) = self.tasks.try_join_next_with_id() {
            self.running.remove(&ended.map_or_else(|panic| panic.id(), |(task, _)| task));
        }
        let mut has_more = false;
        for item in due {
            let (action, group) = B::identify(&item);
            if self.running.values().any(|(running, _)| *running == action) {
                continue;
            }
            let in_group = self.running.values().filter(|(_, running)| *running == group).count();
            if in_group >= limits::BACKGROUND_JOBS_IN_A_GROUP || self.running.len() >= limits::BACKGROUND_JOBS {
                has_more = true;
                continue;
            }
            let backlog = self.backlog.clone();
            // Failures have been logged where they became statuses.
            let work = async move {
                matches!(timeout(limits::CALL_DEADLINE.duration(), backlog.handle(item)).await, Ok(Ok(())))
            };
            self.running.insert(self.tasks.spawn(work).id(), (action, group));
        }
        has_more
    }

    /// Waits until an item has been handled. One that fails may fail again at once, so it is no reason to poll
    /// sooner.
    async fn one_succeeds(&mut self) {
        while let Some(ended) = self.tasks.join_next_with_id().await {
            let (task, has_succeeded) = ended.unwrap_or_else(|panic| (panic.id(), false));
            self.running.remove(&task);
            if has_succeeded {
                return;
            }
        }
        std::future::pending().await
    }
}
