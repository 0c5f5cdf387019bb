//! Metrics and probes, over plain HTTP.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use axum::{Json, Router};
use metrics::{counter, describe_counter, describe_gauge, describe_histogram, gauge};
use metrics_exporter_prometheus::PrometheusBuilder;
use remit_edge::listener::HttpListener;
use remit_identity::svid::Identity;
use remit_service::jobs::{JobHealth, JobReport, Jobs};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

const UPKEEP_INTERVAL: Duration = Duration::from_secs(1);
const HISTOGRAM_BUCKETS_SECONDS: [f64; 12] = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 2.5, 10.0, 60.0];

const ALERTS: [&str; 13] = [
    "break_glass",
    "certificate_unusable",
    "checkpoint_not_kept",
    "credential_refused",
    "late_success",
    "ledger_behind",
    "notice_dropped",
    "quarantined",
    "reload_failed",
    "repeated_denials",
    "replica_unfit",
    "svid_not_renewed",
    "tool_drifted",
];

#[rustfmt::skip]
const METRICS: [(&str, &str); 24] = [
    ("remit_actions_total",              "Actions that have reached a state"),
    ("remit_alerts_total",               "Alerts in the log"),
    ("remit_call_seconds",               "How long calls take, with the stages after this one"),
    ("remit_calls_in_flight",            "Calls that this replica is answering"),
    ("remit_calls_total",                "Calls answered. Those over HTTP have the method `http`"),
    ("remit_file_checksum",              "Of the bundle, keyring and public key in use"),
    ("remit_grants",                     "One for each tool that a profile grants"),
    ("remit_job_failures_total",         "Runs of a background job that have failed"),
    ("remit_job_working",                "Zero while a background job keeps failing, is stuck, or finds its replica unfit"),
    ("remit_ledger_on_hold",             "One while the ledger takes no writes"),
    ("remit_ledger_readable",            "Zero while the ledger's gauges are stale, since it cannot be read"),
    ("remit_oldest_open_action_seconds", "The age of the oldest action in a state that is not final"),
    ("remit_open_actions",               "Actions in a state that is not final"),
    ("remit_open_reviews",               "Reviews that wait for a second person"),
    ("remit_reasons_total",              "Reasons given for actions that did not commit"),
    ("remit_receipt_lag_seconds",        "The age of the oldest event that is not in the signed log"),
    ("remit_recovery_lag_seconds",       "How long an action has been overdue for an executor"),
    ("remit_reload_failing",             "One while the files on disk cannot be used"),
    ("remit_repeats_total",              "Proposals answered with an earlier outcome"),
    ("remit_shed_calls_total",           "Calls refused for load"),
    ("remit_stop_switches",              "Stop switches that are on"),
    ("remit_svid_left_seconds",          "Until this replica's certificate expires"),
    ("remit_task_events_total",          "What has happened to tasks"),
    ("remit_used_total",                 "Rows and bytes that actions have read, and recipients that they were for"),
];

/// Serves `/metrics`, `/ready` and `/live` for one process.
#[derive(Clone, Debug)]
pub struct StatusServer {
    /// Set once it serves.
    serving: Arc<OnceLock<(Identity, Jobs)>>,
    shutdown: CancellationToken,
}

/// The body of `/ready`.
#[derive(Debug, Serialize, Deserialize)]
pub struct Readiness {
    /// Why it is not ready.
    pub problem: Option<String>,
    /// The state of each background job.
    pub jobs: Vec<JobReport>,
}

impl StatusServer {
    /// It says that the process is not ready until [`Self::set_ready`], and again once `shutdown` is cancelled.
    pub fn new(shutdown: CancellationToken) -> Self {
        Self { serving: Arc::default(), shutdown }
    }

    /// Installs the process's metrics recorder, and serves in the background until the process ends.
    pub fn serve(&self, listener: TcpListener) -> Result<()> {
        let recorder = PrometheusBuilder::new().set_buckets(&HISTOGRAM_BUCKETS_SECONDS)?.install_recorder()?;
        describe_metrics();
        let upkeep = recorder.clone();
        tokio::spawn(async move {
            loop {
                upkeep.run_upkeep();
                tokio::time::sleep(UPKEEP_INTERVAL).await;
            }
        });

        let metrics = async move |State(status): State<Self>| {
            status.measure();
            ([(CONTENT_TYPE, "text/plain; version=0.0.4")], recorder.render())
        };
        let routes = Router::new()
            .route("/metrics", get(metrics))
            .route("/ready", get(async |State(status): State<Self>| status.ready()))
            .route("/live", get(async |State(status): State<Self>| live(&status.jobs())))
            .with_state(self.clone());
        // It answers until the process ends, since a replica that is stopping must say that it is not ready.
        tokio::spawn(HttpListener::plain(listener).serve(watch::channel(routes).1, CancellationToken::new()));
        Ok(())
    }

    /// Says that the service now serves. From then on, readiness follows its certificate and its jobs.
    pub fn set_ready(&self, identity: &Identity, jobs: Jobs) {
        self.serving.get_or_init(|| (identity.clone(), jobs));
    }

    fn jobs(&self) -> Vec<JobReport> {
        self.serving.get().map(|(_, jobs)| jobs.reports()).unwrap_or_default()
    }

    fn measure(&self) {
        if let Some(ends) = self.serving.get().and_then(|(identity, _)| identity.expires_at()) {
            gauge!("remit_svid_left_seconds").set(ends.since(remit_types::clock::Clock::system().now()).duration());
        }
        for job in self.jobs() {
            gauge!("remit_job_working", "name" => job.name).set(u8::from(job.health == JobHealth::Working));
        }
    }

    fn ready(&self) -> (StatusCode, Json<Readiness>) {
        let jobs = self.jobs();
        let problem = self.why_not_ready(&jobs);
        let code = if problem.is_none() { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
        (code, Json(Readiness { problem, jobs }))
    }

    fn why_not_ready(&self, jobs: &[JobReport]) -> Option<String> {
        if self.shutdown.is_cancelled() {
            return Some("it is stopping".to_owned());
        }
        let Some((identity, _)) = self.serving.get() else { return Some("it is starting".to_owned()) };
        if !identity.is_current() {
            return Some("its certificate has expired".to_owned());
        }
        jobs.iter().filter(|job| job.makes_unready()).find_map(JobReport::problem)
    }
}

/// A restart mends neither a ledger nor a clock, and loses the answers that a replica has yet to settle. So only a
/// job that no longer runs at all asks for one.
fn live(jobs: &[JobReport]) -> (StatusCode, Json<Value>) {
    match jobs.iter().find(|job| job.is_essential && job.health == JobHealth::Stuck) {
        Some(job) => (StatusCode::SERVICE_UNAVAILABLE, Json(json!({"state": "stuck", "problem": job.problem()}))),
        None => (StatusCode::OK, Json(json!({"state": "live"}))),
    }
}

fn describe_metrics() {
    for (name, help) in METRICS {
        match name {
            "remit_call_seconds" => describe_histogram!(name, help),
            _ if name.ends_with("_total") => describe_counter!(name, help),
            _ => describe_gauge!(name, help),
        }
    }
    // Prometheus sees no rise in a counter that first appears at 1.
    for alert in ALERTS {
        counter!("remit_alerts_total", "alert" => alert).increment(0);
    }
}
