//! The executor's background jobs. Each has a loop of its own, so that none waits for another.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{BoxFuture, FutureExt};
use remit_connectors::Courier;
use remit_ledger::{LedgerError, Purpose, Query};
use remit_stage::{Job, JobError};
use tokio::sync::{Mutex, OnceCell};

use crate::error::Result;
use crate::store::Store;
use crate::{Executor, ExecutorError};

const CHECKPOINTS: Job =
    Job { name: "checkpoints", interval: Duration::from_secs(1), deadline: Duration::from_secs(15) };
const LEDGER: Job = Job { name: "ledger", interval: Duration::from_secs(1), deadline: Duration::from_secs(15) };
const TASK_EVENTS: Job =
    Job { name: "task_events", interval: Duration::from_secs(1), deadline: Duration::from_secs(60) };
const PRUNING: Job = Job { name: "pruning", interval: Duration::from_secs(30), deadline: Duration::from_secs(120) };
const METRICS: Job = Job { name: "metrics", interval: Duration::from_secs(10), deadline: Duration::from_secs(20) };
const WEBHOOKS: Job = Job { name: "webhooks", interval: Duration::from_millis(500), deadline: Duration::from_secs(60) };

pub(crate) fn start(executor: &Arc<Executor>, couriers: BTreeMap<String, Courier>) {
    let context = &executor.store.context;
    context.work_through(executor.clone(), executor.store.settlements.left_open.clone());

    let checkpoints = executor.store.for_purpose(Purpose::Checkpoints);
    context.run_job(CHECKPOINTS, with(checkpoints, |store| async move { store.keep_checkpoints().await }));

    let store = executor.store.for_purpose(Purpose::Jobs);
    let fitness = (store.clone(), Arc::new(OnceCell::new()));
    context.run_job(
        LEDGER,
        with(fitness, |(store, has_signed_in)| async move { store.check_fitness(&has_signed_in).await }),
    );
    context.run_optional_job(TASK_EVENTS, with(store.clone(), |store| async move { store.sign_task_events().await }));
    context.run_optional_job(METRICS, with(store.clone(), |store| async move { store.take_vitals().await }));

    let pruning = (executor.store.for_purpose(Purpose::Reports), Arc::new(Mutex::new(None)));
    context.run_optional_job(
        PRUNING,
        with(pruning, |(store, seen_last_time)| async move {
            // Objects are kept for one interval, so that a recheck which is under way need not be made again.
            let Some(up_to) = seen_last_time.lock().await.replace(store.ledger.last_seen()) else { return Ok(()) };
            store.prune(up_to).await
        }),
    );

    for (webhook, courier) in couriers {
        let posting = (store.clone(), Arc::new((webhook, courier)));
        context.run_optional_job(
            WEBHOOKS,
            with(posting, |(store, to)| async move { store.post_notices(&to.0, &to.1).await }),
        );
    }
}

impl Store {
    /// Whether this replica belongs with its ledger: by its keys, and by its clock.
    async fn check_fitness(&self, has_signed_in: &OnceCell<()>) -> Result<()> {
        let context = self.context.clone();
        let key = context.key.public();
        has_signed_in.get_or_try_init(|| self.ledger.add_signer(&context.keyring, &key)).await?;
        Ok(self.ledger.view(None, Query::default(), move |view| view.require_clock(context.now())).await?)
    }
}

/// Gives each run its own copy of `state`.
fn with<S, F>(state: S, run: impl Fn(S) -> F + Send) -> impl FnMut() -> BoxFuture<'static, Result<(), JobError>> + Send
where
    S: Clone + Send,
    F: Future<Output = Result<()>> + Send + 'static,
{
    move || run(state.clone()).map(judge).boxed()
}

fn judge(run: Result<()>) -> Result<(), JobError> {
    match run {
        // An operator must still reach this replica, to end the hold.
        Ok(()) | Err(ExecutorError::Ledger(LedgerError::OnHold)) => Ok(()),
        Err(ExecutorError::Ledger(
            error @ (LedgerError::ClockSkew(_) | LedgerError::OtherDeployment(_) | LedgerError::UnknownSigner(_)),
        )) => Err(JobError::Unfit(error.to_string())),
        Err(error) => Err(JobError::failed(error)),
    }
}
