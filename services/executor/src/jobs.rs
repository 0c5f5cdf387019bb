//! The executor's background jobs. Each has a loop of its own, so that none waits for another.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{BoxFuture, FutureExt};
use remit_connectors::webhook::WebhookSender;
use remit_ledger::database::pool::ConnectionPurpose;
use remit_ledger::error::LedgerError;
use remit_ledger::transaction::snapshot::ReadSet;
use remit_service::jobs::{Job, JobError};
use tokio::sync::{Mutex, OnceCell};

use crate::action::Executor;
use crate::error::{ExecutorError, Result};
use crate::store::ExecutorStore;

const CHECKPOINTS: Job =
    Job { name: "checkpoints", interval: Duration::from_secs(1), deadline: Duration::from_secs(15) };
const LEDGER: Job = Job { name: "ledger", interval: Duration::from_secs(1), deadline: Duration::from_secs(15) };
const TASK_EVENTS: Job =
    Job { name: "task_events", interval: Duration::from_secs(1), deadline: Duration::from_secs(60) };
const PRUNING: Job = Job { name: "pruning", interval: Duration::from_secs(30), deadline: Duration::from_secs(120) };
const METRICS: Job = Job { name: "metrics", interval: Duration::from_secs(10), deadline: Duration::from_secs(20) };
const WEBHOOKS: Job = Job { name: "webhooks", interval: Duration::from_millis(500), deadline: Duration::from_secs(60) };

/// Starts recovery, the periodic jobs, and one delivery loop for each webhook.
pub(crate) fn start(executor: &Arc<Executor>, webhooks: BTreeMap<String, WebhookSender>) {
    let context = &executor.store.context;
    context.run_backlog(executor.clone(), executor.store.notifier.left_open.clone());

    let checkpoints = executor.store.for_purpose(ConnectionPurpose::Checkpoints);
    context.run_job(CHECKPOINTS, store_job(checkpoints, |store| async move { store.update_checkpoints().await }));

    let store = executor.store.for_purpose(ConnectionPurpose::Jobs);
    let key_registered = Arc::new(OnceCell::new());
    let check_ledger = store_job(store.clone(), move |store| {
        let key_registered = key_registered.clone();
        async move { store.check_keys_and_clock(&key_registered).await }
    });
    context.run_job(LEDGER, check_ledger);

    let sign_events = store_job(store.clone(), |store| async move { store.sign_task_events().await });
    context.run_optional_job(TASK_EVENTS, sign_events);

    let update_metrics = store_job(store.clone(), |store| async move { store.update_ledger_metrics().await });
    context.run_optional_job(METRICS, update_metrics);

    let last_position = Arc::new(Mutex::new(None));
    let prune = store_job(executor.store.for_purpose(ConnectionPurpose::Reports), move |store| {
        let last_position = last_position.clone();
        async move {
            // Objects are kept for one interval, so that a recheck which is under way need not be made again.
            let Some(up_to) = last_position.lock().await.replace(store.ledger.last_seen_position()) else {
                return Ok(());
            };
            store.prune(up_to).await
        }
    });
    context.run_optional_job(PRUNING, prune);

    for (name, sender) in webhooks {
        let name: Arc<str> = name.into();
        let sender = Arc::new(sender);
        let post_events = store_job(store.clone(), move |store| {
            let name = name.clone();
            let sender = sender.clone();
            async move { store.post_due_events(&name, &sender).await }
        });
        context.run_optional_job(WEBHOOKS, post_events);
    }
}

impl ExecutorStore {
    /// Requires that the ledger accepts this replica's signing key, and that their clocks agree. The key is registered
    /// only once.
    async fn check_keys_and_clock(&self, key_registered: &OnceCell<()>) -> Result<()> {
        let context = self.context.clone();
        let key = context.key.public();
        key_registered.get_or_try_init(|| self.ledger.add_signer(&context.keyring, &key)).await?;
        Ok(self.ledger.view(None, ReadSet::default(), move |view| view.require_clock(context.now())).await?)
    }
}

/// Makes a job of `run`, which gets a handle on `store` each time.
fn store_job<F>(
    store: ExecutorStore,
    run: impl Fn(ExecutorStore) -> F + Send,
) -> impl FnMut() -> BoxFuture<'static, Result<(), JobError>> + Send
where
    F: Future<Output = Result<()>> + Send + 'static,
{
    move || run(store.clone()).map(to_job_result).boxed()
}

/// Sorts a job's errors into those that make this replica unfit to serve, and those that only fail one run.
fn to_job_result(run: Result<()>) -> Result<(), JobError> {
    match run {
        // An operator must still reach this replica, to end the hold.
        Ok(()) | Err(ExecutorError::Ledger(LedgerError::OnHold)) => Ok(()),
        Err(ExecutorError::Ledger(
            error @ (LedgerError::ClockSkew(_) | LedgerError::OtherDeployment(_) | LedgerError::UnknownSigner(_)),
        )) => Err(JobError::Unfit(error.to_string())),
        Err(error) => Err(JobError::failed(error)),
    }
}
