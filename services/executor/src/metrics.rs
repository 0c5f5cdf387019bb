//! The metrics that describe the bundle and the whole ledger. What transactions count is in `store/counters.rs`.

use metrics::{counter, gauge};
use remit_config::open_ended::is_open_ended;
use remit_service::context::ServiceContext;
use remit_types::outcome::{ReasonCode, State};
use remit_types::time::Timestamp;
use strum::VariantNames;

use crate::error::Result;
use crate::store::ExecutorStore;

const OPEN_STATES: [State; 4] = [State::PendingApproval, State::Executing, State::Accepted, State::Unknown];

/// Creates the counters at zero, and counts the bundle's grants until `context` is retired.
pub(crate) fn register(context: &ServiceContext) {
    let mut grant_gauges = Vec::new();
    for terms in context.bundle.profiles.values() {
        for grant in terms.grants.values() {
            let profile = ("profile", terms.profile.to_string());
            let tool = ("tool", grant.tool.name.to_string());
            let committed = ("state", State::Committed.to_string());
            let open_ended = ("open_ended", is_open_ended(&grant.tool).to_string());
            // Prometheus sees no rise in a counter that first appears at 1.
            counter!("remit_actions_total", &[profile.clone(), tool.clone(), committed]).increment(0);
            grant_gauges.push(gauge!("remit_grants", &[profile, tool, open_ended]));
        }
    }
    for reason in ReasonCode::VARIANTS {
        counter!("remit_reasons_total", "reason" => *reason).increment(0);
    }

    for gauge in &grant_gauges {
        gauge.increment(1);
    }
    let retired = context.retired.clone();
    context.spawn(async move {
        retired.cancelled().await;
        for gauge in &grant_gauges {
            gauge.decrement(1);
        }
    });
}

impl ExecutorStore {
    /// Sets the gauges that describe the whole ledger. Every replica reports the same values.
    pub(crate) async fn update_ledger_metrics(&self) -> Result<()> {
        let read = self.set_ledger_gauges().await;
        gauge!("remit_ledger_readable").set(u8::from(read.is_ok()));
        read
    }

    async fn set_ledger_gauges(&self) -> Result<()> {
        let now = self.ledger.estimated_time();
        let age = |since: Option<Timestamp>| since.map_or(0.0, |since| now.since(since).duration().as_secs_f64());
        for state in OPEN_STATES {
            let (count, oldest) = self.ledger.open_actions(state).await?;
            gauge!("remit_open_actions", "state" => state.to_string()).set(count as f64);
            gauge!("remit_oldest_open_action_seconds", "state" => state.to_string()).set(age(oldest));
        }
        let totals = self.ledger.metrics().await?;
        gauge!("remit_recovery_lag_seconds").set(age(totals.earliest_due));
        gauge!("remit_receipt_lag_seconds").set(age(totals.earliest_unlogged));
        gauge!("remit_open_reviews").set(totals.open_reviews as f64);
        gauge!("remit_stop_switches").set(totals.stop_switches as f64);
        gauge!("remit_ledger_on_hold").set(u8::from(totals.is_on_hold));
        Ok(())
    }
}
