//! Background jobs: running them on time, and knowing when one has stopped working.

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use metrics::counter;
use remit_types::limits;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

/// A job that keeps failing is logged once in this time.
const LOG_INTERVAL: Duration = Duration::from_secs(60);
/// How long a run in progress may go on once the service is told to stop.
const STOP_GRACE: Duration = Duration::from_secs(2);
const CAUSE_CHARACTERS: usize = 300;

/// Work that a replica does again and again.
#[derive(Clone, Copy, Debug)]
pub struct Job {
    /// What logs, metrics and probes call it. Jobs of one name share one status, across reloads too.
    pub name: &'static str,
    /// From the start of one run to the start of the next. Runs never overlap.
    pub interval: Duration,
    /// A run that takes this long is dropped, and has failed.
    pub deadline: Duration,
}

/// Why a run did not succeed. The text is shown by `/ready`, so it must hold no secret.
///
/// A state that an operator must come and mend, such as a ledger on hold, is no error: it would take every replica
/// out of service, and leave the operator none to reach.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum JobError {
    /// The next run may succeed.
    #[error("{0}")]
    Failed(String),
    /// This replica must take no work until a run succeeds. It still answers people.
    #[error("{0}")]
    Unfit(String),
}

/// How a job is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobHealth {
    /// It has succeeded lately.
    Working,
    /// Its runs end, and none has succeeded for too long.
    Failing,
    /// It has said [`JobError::Unfit`], and has not succeeded since.
    Unfit,
    /// Its runs no longer end, even at their deadline. Only a restart helps.
    Stuck,
}

/// One job, as probes and `remit doctor` show it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobReport {
    /// See [`Job::name`].
    pub name: String,
    /// How it is doing.
    pub health: JobHealth,
    /// Whether the replica is unready while this job fails.
    pub is_essential: bool,
    /// Since it last succeeded, or else since it began.
    pub seconds_since_success: u64,
    /// Of its latest failure, unless it has succeeded since.
    pub cause: Option<String>,
}

/// The jobs of one replica. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct Jobs(Arc<Mutex<BTreeMap<&'static str, JobHistory>>>);

/// Where a job says how each of its runs went.
#[derive(Clone, Debug)]
pub struct JobStatus {
    name: &'static str,
    jobs: Jobs,
}

/// How one job's runs have gone, across reloads.
#[derive(Debug)]
struct JobHistory {
    job: Job,
    is_essential: bool,
    /// One for each generation that runs the job. Nothing is expected of it once all have retired.
    owners: Vec<CancellationToken>,
    succeeded_at: Instant,
    reported_at: Instant,
    logged_at: Option<Instant>,
    error: Option<JobError>,
}

/// Does `run` every `job.interval`, until `retired` is cancelled.
pub(crate) async fn keep_running<F>(
    job: Job,
    mut run: impl FnMut() -> F,
    status: JobStatus,
    retired: CancellationToken,
    shutdown: CancellationToken,
) where
    F: Future<Output = Result<(), JobError>>,
{
    while !retired.is_cancelled() {
        let next_start = tokio::time::Instant::now() + job.interval;
        let must_stop = async {
            shutdown.cancelled().await;
            tokio::time::sleep(STOP_GRACE).await;
        };
        tokio::select! {
            result = run_once(run(), job.deadline) => status.report(result),
            () = must_stop => return,
        }
        retired.run_until_cancelled(tokio::time::sleep_until(next_start)).await;
    }
}

async fn run_once(run: impl Future<Output = Result<(), JobError>>, deadline: Duration) -> Result<(), JobError> {
    match tokio::time::timeout(deadline, AssertUnwindSafe(run).catch_unwind()).await {
        Ok(Ok(result)) => result,
        Ok(Err(_panic)) => Err(JobError::failed("it panicked")),
        Err(_elapsed) => Err(JobError::failed(format!("it did not finish in {deadline:?}"))),
    }
}

impl JobError {
    /// A failure with this cause, for `map_err`.
    pub fn failed(cause: impl ToString) -> Self {
        Self::Failed(cause.to_string())
    }
}

impl JobStatus {
    /// A run has succeeded.
    pub fn succeeded(&self) {
        self.report(Ok(()));
    }

    /// A run has failed, and the next may succeed.
    pub fn failed(&self, cause: impl ToString) {
        self.report(Err(JobError::failed(cause)));
    }

    /// A run has ended with `result`.
    pub fn report(&self, result: Result<(), JobError>) {
        if let Some(history) = self.jobs.lock().get_mut(self.name) {
            match result {
                Ok(()) => history.record_success(Instant::now()),
                Err(error) => history.record_failure(error, Instant::now()),
            }
        }
    }
}

impl Jobs {
    /// Every job that this replica has run, by name.
    pub fn reports(&self) -> Vec<JobReport> {
        let now = Instant::now();
        self.lock().values().map(|history| history.report(now)).collect()
    }

    /// The name of a job that says that this replica must take no work.
    pub(crate) fn unfit_job(&self) -> Option<&'static str> {
        self.lock().values().find(|history| history.is_unfit()).map(|history| history.job.name)
    }

    pub(crate) fn register(&self, job: Job, is_essential: bool, owner: CancellationToken) -> JobStatus {
        // Prometheus sees no rise in a counter that first appears at 1.
        counter!("remit_job_failures_total", "name" => job.name).increment(0);
        let mut histories = self.lock();
        // A reload must not make a job that fails look well.
        let running = histories.remove(job.name).filter(JobHistory::is_running);
        let mut history = running.unwrap_or_else(|| JobHistory::new(job, is_essential, Instant::now()));
        history.owners.retain(|earlier| !earlier.is_cancelled());
        history.owners.push(owner);
        histories.insert(job.name, history);
        JobStatus { name: job.name, jobs: self.clone() }
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<&'static str, JobHistory>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl JobReport {
    /// Whether the replica should be sent no calls because of this job.
    pub fn makes_unready(&self) -> bool {
        match self.health {
            JobHealth::Working => false,
            JobHealth::Failing | JobHealth::Stuck => self.is_essential,
            JobHealth::Unfit => true,
        }
    }

    /// What is wrong, if anything is.
    pub fn problem(&self) -> Option<String> {
        let Self { name, seconds_since_success: seconds, .. } = self;
        let cause = self.cause.as_deref().unwrap_or("no run has ended");
        match self.health {
            JobHealth::Working => None,
            JobHealth::Failing => Some(format!("the job `{name}` has not succeeded for {seconds} s: {cause}")),
            JobHealth::Unfit => Some(format!("the job `{name}` keeps this replica from taking work: {cause}")),
            JobHealth::Stuck => Some(format!("the job `{name}` has been stuck for {seconds} s. Restart this replica")),
        }
    }
}

impl JobHistory {
    fn new(job: Job, is_essential: bool, now: Instant) -> Self {
        Self {
            job,
            is_essential,
            owners: Vec::new(),
            succeeded_at: now,
            reported_at: now,
            logged_at: None,
            error: None,
        }
    }

    fn record_success(&mut self, now: Instant) {
        let was_logged = self.logged_at.is_some_and(|logged_at| logged_at >= self.succeeded_at);
        if was_logged {
            tracing::info!(job = self.job.name, "a job works again");
        }
        self.succeeded_at = now;
        self.reported_at = now;
        self.error = None;
    }

    fn record_failure(&mut self, error: JobError, now: Instant) {
        counter!("remit_job_failures_total", "name" => self.job.name).increment(1);
        self.reported_at = now;
        let says_unfit = matches!(error, JobError::Unfit(_));
        let was_unfit = matches!(self.error, Some(JobError::Unfit(_)));
        if says_unfit && !was_unfit {
            tracing::error!(alert = "replica_unfit", job = self.job.name, %error, "this replica takes no work");
            self.logged_at = Some(now);
        } else if self.logged_at.is_none_or(|logged_at| now >= logged_at + LOG_INTERVAL) {
            tracing::warn!(job = self.job.name, %error, "a job has failed. This is logged once a minute at most");
            self.logged_at = Some(now);
        }
        // A run that could not even check does not show that the replica is fit again.
        if says_unfit || !was_unfit {
            self.error = Some(error);
        }
    }

    fn is_running(&self) -> bool {
        self.owners.iter().any(|owner| !owner.is_cancelled())
    }

    fn is_unfit(&self) -> bool {
        matches!(self.error, Some(JobError::Unfit(_))) && self.is_running()
    }

    fn health(&self, now: Instant) -> JobHealth {
        let one_run = self.job.interval + self.job.deadline;
        if !self.is_running() {
            JobHealth::Working
        } else if now > self.reported_at + one_run + limits::JOB_STUCK_AFTER.duration() {
            JobHealth::Stuck
        } else if self.is_unfit() {
            JobHealth::Unfit
        } else if now > self.succeeded_at + one_run + limits::JOB_FAILING_AFTER.duration() {
            JobHealth::Failing
        } else {
            JobHealth::Working
        }
    }

    fn report(&self, now: Instant) -> JobReport {
        JobReport {
            name: self.job.name.to_owned(),
            health: self.health(now),
            is_essential: self.is_essential,
            seconds_since_success: now.saturating_duration_since(self.succeeded_at).as_secs(),
            cause: self.error.as_ref().map(|error| error.to_string().chars().take(CAUSE_CHARACTERS).collect()),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    const JOB: Job = Job { name: "sweep", interval: Duration::from_secs(1), deadline: Duration::from_secs(4) };

    fn history(start: Instant) -> JobHistory {
        JobHistory { owners: vec![CancellationToken::new()], ..JobHistory::new(JOB, true, start) }
    }

    #[test]
    fn a_job_fails_only_after_a_while_and_is_stuck_only_if_it_says_nothing() {
        let start = Instant::now();
        let after = |seconds| start + Duration::from_secs(seconds);
        let mut history = history(start);
        history.record_failure(JobError::failed("no route"), after(19));
        assert_eq!(history.health(after(20)), JobHealth::Working);
        assert_eq!(
            history.report(after(21)).problem().unwrap(),
            "the job `sweep` has not succeeded for 21 s: no route"
        );
        assert_eq!(history.health(after(84)), JobHealth::Failing);
        assert_eq!(history.health(after(85)), JobHealth::Stuck);
        history.record_success(after(90));
        assert_eq!(history.health(after(91)), JobHealth::Working);
    }

    #[test]
    fn only_a_success_makes_a_replica_fit_again() {
        let jobs = Jobs::default();
        let first_generation = CancellationToken::new();
        jobs.register(JOB, false, first_generation.clone()).report(Err(JobError::Unfit("its clock".to_owned())));
        let status = jobs.register(JOB, false, CancellationToken::new());
        first_generation.cancel();
        status.failed("no route");
        assert_eq!(jobs.unfit_job(), Some("sweep"));
        assert!(jobs.reports()[0].makes_unready());
        status.succeeded();
        assert_eq!(jobs.unfit_job(), None);
    }

    #[test]
    fn nothing_is_expected_of_a_job_that_a_reload_has_removed() {
        let start = Instant::now();
        let history = history(start);
        history.owners[0].cancel();
        assert_eq!(history.health(start + Duration::from_secs(3_600)), JobHealth::Working);
    }

    #[tokio::test]
    async fn a_run_that_hangs_or_panics_is_followed_by_another_and_none_keeps_the_service_from_stopping() {
        let jobs = Jobs::default();
        let stop = CancellationToken::new();
        let runs = AtomicUsize::new(0);
        let job = Job { interval: Duration::ZERO, deadline: Duration::from_millis(20), ..JOB };
        let run = || async {
            match runs.fetch_add(1, Ordering::Relaxed) {
                0 => std::future::pending().await,
                1 => panic!("{:?}", jobs.reports()[0].cause),
                _ => {
                    assert_eq!(jobs.reports()[0].cause.as_deref(), Some("it panicked"));
                    stop.cancel();
                    Ok(())
                }
            }
        };
        keep_running(job, run, jobs.register(job, true, stop.clone()), stop.clone(), stop.clone()).await;
        assert_eq!(runs.into_inner(), 3);

        let endless = Job { deadline: Duration::from_secs(3_600), ..JOB };
        let status = jobs.register(endless, true, CancellationToken::new());
        let running = keep_running(endless, std::future::pending, status, CancellationToken::new(), stop);
        tokio::time::timeout(10 * STOP_GRACE, running).await.unwrap();
    }
}
