//! Metrics and probes, over plain HTTP.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use axum::{Json, Router};
use metrics::{counter, describe_counter, describe_gauge, describe_histogram, gauge};
use metrics_exporter_prometheus::PrometheusBuilder;
use remit_edge::Listener;
use remit_identity::Identity;
use serde_json::json;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

const UPKEEP_INTERVAL: Duration = Duration::from_secs(1);
const SECONDS: [f64; 12] = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 2.5, 10.0, 60.0];

const ALERTS: [&str; 12] = [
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
    "svid_not_renewed",
    "tool_drifted",
];

#[rustfmt::skip]
const METRICS: [(&str, &str); 22] = [
    ("remit_actions_total",              "Actions that have reached a state"),
    ("remit_alerts_total",               "Alerts in the log"),
    ("remit_call_seconds",               "How long calls take, with the stages after this one"),
    ("remit_calls_in_flight",            "Calls that this replica is answering"),
    ("remit_calls_total",                "Calls answered. Those over HTTP have the method `http`"),
    ("remit_file_checksum",              "Of the bundle, keyring and public key in use"),
    ("remit_grants",                     "One for each tool that a profile grants"),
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

/// Alive from the start, and ready from [`Self::set_ready`] until its certificate expires or it is told to stop.
#[derive(Clone, Debug, Default)]
pub(crate) struct Status(Arc<OnceLock<Identity>>);

impl Status {
    pub(crate) fn serve(&self, listener: TcpListener, shutdown: CancellationToken) -> Result<()> {
        let recorder = PrometheusBuilder::new().set_buckets(&SECONDS)?.install_recorder()?;
        describe_metrics();
        let (identity, upkeep) = (self.0.clone(), recorder.clone());
        tokio::spawn(async move {
            loop {
                upkeep.run_upkeep();
                tokio::time::sleep(UPKEEP_INTERVAL).await;
            }
        });
        let metrics = async move || {
            if let Some(ends) = identity.get().and_then(Identity::expires_at) {
                gauge!("remit_svid_left_seconds").set(ends.since(remit_stage::Clock::system().now()).duration());
            }
            ([(CONTENT_TYPE, "text/plain; version=0.0.4")], recorder.render())
        };
        let identity = self.0.clone();
        let ready = async move || match identity.get().is_some_and(Identity::is_current) && !shutdown.is_cancelled() {
            true => StatusCode::OK,
            false => StatusCode::SERVICE_UNAVAILABLE,
        };
        let routes = Router::new()
            .route("/metrics", get(metrics))
            .route("/ready", get(ready))
            .route("/live", get(Json(json!({"state": "live"}))));
        // It answers until the process ends, since a replica that is stopping must say that it is not ready.
        tokio::spawn(Listener::plain(listener).serve(watch::channel(routes).1, CancellationToken::new()));
        Ok(())
    }

    pub(crate) fn set_ready(&self, identity: &Identity) {
        self.0.get_or_init(|| identity.clone());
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
    ALERTS.into_iter().for_each(|alert| counter!("remit_alerts_total", "alert" => alert).increment(0));
}
