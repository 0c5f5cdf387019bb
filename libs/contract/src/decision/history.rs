//! What has happened in a task so far, as far as rules care.

use std::collections::BTreeSet;

use remit_types::digest::Digest;
use remit_types::names::ToolName;
use remit_types::outcome::Denial;
use remit_types::stop_switch::StopSwitch;
use remit_types::time::Timestamp;
use serde::{Deserialize, Serialize};

use super::filtered_result::FilteredResult;
use crate::budget::limit::BudgetUsage;
use crate::language::value::Value;
use crate::task::contract::Task;
use crate::task::lineage::Lineage;

/// What the ledger says of a task, as far as one call needs it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct History {
    /// The task or an ancestor was completed or revoked.
    pub ended: bool,
    /// The task or an ancestor has used up its denials.
    pub quarantined: bool,
    /// Some task in the tree has been given untrusted content.
    pub tainted: bool,
    /// A switch that stops this call.
    pub stopped: Option<StopSwitch>,
    /// An approver refused this very call in this task.
    pub refused: bool,
    /// Of the values in [`Call::provenance_needed`](super::call::Call::provenance_needed), those that the task was
    /// given.
    pub given: BTreeSet<Provenance>,
    /// The counts that the call's `after` and `until` read.
    pub progress: BudgetUsage,
}

/// A digest that says: this task was given this whole value, in this field of this tool's result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Provenance(pub Digest);

impl History {
    /// Whether the task or an ancestor has been ended, or has expired by `now`.
    pub fn has_ended(&self, lineage: &Lineage, now: Timestamp) -> bool {
        self.ended || lineage.contracts().any(|contract| now >= contract.task.expires_at)
    }

    /// Denies every call of a task that has ended or is quarantined.
    pub fn require_live(&self, lineage: &Lineage, now: Timestamp) -> Result<(), Denial> {
        if self.has_ended(lineage, now) {
            return Err(Denial::task_ended());
        }
        if self.quarantined {
            return Err(Denial::task_quarantined());
        }
        Ok(())
    }
}

impl Provenance {
    pub(crate) fn of(task: &Task, tool: &ToolName, field: &str, value: &Value) -> Self {
        Self(Digest::of("provenance", [&task.salt.to_string(), tool.as_str(), field, &value.to_json().to_string()]))
    }

    /// What a result of `tool` establishes. Only values that some rule could ask about are kept.
    pub fn from_result(lineage: &Lineage, tool: &ToolName, result: &FilteredResult) -> BTreeSet<Self> {
        let mut established = BTreeSet::new();
        for (contract, terms) in lineage.contracts().zip(lineage.terms()) {
            for (field, kind) in terms.provenance_fields_of(tool) {
                let found = result.values_of(field).into_iter();
                let items = found.flat_map(|json| Value::Untyped(json.clone()).items());
                let values = items.filter_map(|item| kind.parse(&item.to_json(), None).ok());
                established.extend(values.map(|value| Self::of(&contract.task, tool, field, &value)));
            }
        }
        established
    }
}
