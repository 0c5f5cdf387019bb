//! The metrics that count actions and task events. A label is always a name from the bundle or from Remit, so that a
//! model can neither write into the metrics nor make their number grow.

use metrics::{Counter, counter};
use remit_contract::task::lineage::Lineage;
use remit_contract::terms::allowance::Dimension;
use remit_evidence::receipt::{ActionEntry, EventKind};

use super::transaction::TaskTransaction;

/// Each counts only if the transaction commits.
impl TaskTransaction<'_, '_> {
    pub(crate) fn count_action(&mut self, entry: &ActionEntry) {
        let [profile, tool] = labels(self.lineage, &entry.tool);
        self.count(counter!("remit_actions_total", &[profile, tool, ("state", entry.state.to_string())]), 1);
        if let Some(reason) = &entry.reason {
            self.count(counter!("remit_reasons_total", "reason" => reason.code.to_string()), 1);
        }
    }

    /// Counts what an action used, whether or not a budget limits it.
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

/// The `profile` and `tool` labels. A tool that is not granted gets an empty label, since a model chose its name.
fn labels(lineage: &Lineage, tool: &str) -> [(&'static str, String); 2] {
    let terms = &lineage.own().terms;
    let tool = if terms.grants.contains_key(tool) { tool } else { "" };
    [("profile", terms.profile.to_string()), ("tool", tool.to_owned())]
}
