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

use crate::Executor;
use crate::error::{ExecutorError, Result};
use crate::store::Store;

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
    context.run_job(CHECKPOINTS, job_with_state(checkpoints, |store| async move { store.update_checkpoints().await }));

    let store = executor.store.for_purpose(ConnectionPurpose::Jobs);
    let fitness = (store.clone(), Arc::new(OnceCell::new()));
    context.run_job(
        LEDGER,
        job_with_state(
            fitness,
            |(store, has_signed_in)| async move { store.check_keys_and_clock(&has_signed_in).await },
        ),
    );
    context.run_optional_job(
        TASK_EVENTS,
        job_with_state(store.clone(), |store| async move { store.sign_task_events().await }),
    );
    context.run_optional_job(
        METRICS,
        job_with_state(store.clone(), |store| async move { store.update_ledger_metrics().await }),
    );

    let pruning = (executor.store.for_purpose(ConnectionPurpose::Reports), Arc::new(Mutex::new(None)));
    context.run_optional_job(
        PRUNING,
        job_with_state(pruning, |(store, seen_last_time)| async move {
            // Objects are kept for one interval, so that a recheck which is under way need not be made again.
            let Some(up_to) = seen_last_time.lock().await.replace(store.ledger.last_seen_position()) else {
                return Ok(());
            };
            store.prune(up_to).await
        }),
    );

    for (webhook, sender) in webhooks {
        let posting = (store.clone(), Arc::new((webhook, sender)));
        context.run_optional_job(
            WEBHOOKS,
            job_with_state(posting, |(store, to)| async move { store.post_due_events(&to.0, &to.1).await }),
        );
    }
}

impl Store {
    /// Requires that the ledger accepts this replica's signing key, and that their clocks agree. The key is registered
    /// only once.
    async fn check_keys_and_clock(&self, has_signed_in: &OnceCell<()>) -> Result<()> {
        let context = self.context.clone();
        let key = context.key.public();
        has_signed_in.get_or_try_init(|| self.ledger.add_signer(&context.keyring, &key)).await?;
        Ok(self.ledger.view(None, ReadSet::default(), move |view| view.require_clock(context.now())).await?)
    }
}

/// Gives each run its own copy of `state`.
fn job_with_state<S, F>(
    state: S,
    run: impl Fn(S) -> F + Send,
) -> impl FnMut() -> BoxFuture<'static, Result<(), JobError>> + Send
where
    S: Clone + Send,
    F: Future<Output = Result<()>> + Send + 'static,
{
    move || run(state.clone()).map(to_job_result).boxed()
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
