//! The executor's metrics. A label is always a name from the bundle or from Remit, and never a model's word.

use metrics::{Counter, counter, gauge};
use remit_config::open_ended::is_open_ended;
use remit_contract::task::lineage::Lineage;
use remit_contract::terms::allowance::Dimension;
use remit_evidence::receipt::{ActionEntry, EventKind};
use remit_service::context::ServiceContext;
use remit_types::outcome::{ReasonCode, State};
use remit_types::time::Timestamp;
use strum::VariantNames;

use crate::error::Result;
use crate::store::{Store, TaskTransaction};

const OPEN_STATES: [State; 4] = [State::PendingApproval, State::Executing, State::Accepted, State::Unknown];

/// Each counts only if the transaction commits.
impl TaskTransaction<'_, '_> {
    pub(crate) fn count_action(&mut self, entry: &ActionEntry) {
        let [profile, tool] = labels(self.lineage, &entry.tool);
        self.count(counter!("remit_actions_total", &[profile, tool, ("state", entry.state.to_string())]), 1);
        if let Some(reason) = &entry.reason {
            self.count(counter!("remit_reasons_total", "reason" => reason.code.to_string()), 1);
        }
    }

    /// Whether or not a budget limits it.
    pub(crate) fn count_use(&mut self, tool: &str, dimension: Dimension, amount: impl TryInto<u64>) {
        if let Some(amount) = amount.try_into().ok().filter(|amount| *amount > 0) {
            let [profile, tool] = labels(self.lineage, tool);
            self.count(counter!("remit_used_total", &[profile, tool, ("dimension", dimension.to_string())]), amount);
        }
    }

    pub(crate) fn count_event(&mut self, lineage: &Lineage, kind: EventKind) {
        let profile = lineage.own().terms.profile.to_string();
        self.count(counter!("remit_task_events_total", "profile" => profile, "event" => kind.to_string()), 1);
    }

    fn count(&mut self, counter: Counter, amount: u64) {
        self.ledger.after_commit(move || counter.increment(amount));
    }
}

pub(crate) fn count_repeat(lineage: &Lineage, tool: &str) {
    counter!("remit_repeats_total", &labels(lineage, tool)).increment(1);
}

/// Creates the counters at zero, and counts the bundle's grants until `context` is retired.
pub(crate) fn register(context: &ServiceContext) {
    let mut grants = Vec::new();
    for (profile, tool) in
        context.bundle.profiles.values().flat_map(|terms| terms.grants.values().map(move |grant| (terms, &grant.tool)))
    {
        let [profile, name] = [("profile", profile.profile.to_string()), ("tool", tool.name.to_string())];
        // Prometheus sees no rise in a counter that first appears at 1.
        counter!("remit_actions_total", &[profile.clone(), name.clone(), ("state", State::Committed.to_string())])
            .increment(0);
        grants.push(gauge!("remit_grants", &[profile, name, ("open_ended", is_open_ended(tool).to_string())]));
    }
    ReasonCode::VARIANTS.iter().for_each(|reason| counter!("remit_reasons_total", "reason" => *reason).increment(0));
    grants.iter().for_each(|grant| grant.increment(1));
    let retired = context.retired.clone();
    context.spawn(async move {
        retired.cancelled().await;
        grants.iter().for_each(|grant| grant.decrement(1));
    });
}

/// The `profile` and `tool` labels. A tool that is not granted gets an empty label, since a model chose its name.
fn labels(lineage: &Lineage, tool: &str) -> [(&'static str, String); 2] {
    let terms = &lineage.own().terms;
    [
        ("profile", terms.profile.to_string()),
        ("tool", if terms.grants.contains_key(tool) { tool } else { "" }.to_owned()),
    ]
}

impl Store {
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
        let vitals = self.ledger.metrics().await?;
        gauge!("remit_recovery_lag_seconds").set(age(vitals.earliest_due));
        gauge!("remit_receipt_lag_seconds").set(age(vitals.earliest_unlogged));
        gauge!("remit_open_reviews").set(vitals.open_reviews as f64);
        gauge!("remit_stop_switches").set(vitals.stop_switches as f64);
        gauge!("remit_ledger_on_hold").set(u8::from(vitals.is_on_hold));
        Ok(())
    }
}
