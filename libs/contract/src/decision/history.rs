//! What has happened in a task so far, as far as rules care.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::budget::Usage;
use crate::{Denial, Digest, Disclosure, Lineage, StopSwitch, Task, Timestamp, ToolName, Value};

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
    pub given: BTreeSet<Provenance>,
    pub progress: Usage,
}

/// Stands for: this task was given this whole value, in this field of this tool's result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Provenance(pub Digest);

impl History {
    pub fn has_ended(&self, lineage: &Lineage, now: Timestamp) -> bool {
        self.ended || lineage.contracts().any(|contract| now >= contract.task.expires_at)
    }

    pub fn require_live(&self, lineage: &Lineage, now: Timestamp) -> Result<(), Denial> {
        match (self.has_ended(lineage, now), self.quarantined) {
            (true, _) => Err(Denial::task_ended()),
            (_, true) => Err(Denial::task_quarantined()),
            _ => Ok(()),
        }
    }
}

impl Provenance {
    pub(crate) fn of(task: &Task, tool: &ToolName, field: &str, value: &Value) -> Self {
        Self(Digest::of("provenance", [&task.salt.to_string(), tool.as_str(), field, &value.to_json().to_string()]))
    }

    /// What a result of `tool` establishes. Only values that some rule could ask about are kept.
    pub fn established(lineage: &Lineage, tool: &ToolName, disclosure: &Disclosure) -> BTreeSet<Self> {
        let mut established = BTreeSet::new();
        for (contract, terms) in lineage.contracts().zip(lineage.terms()) {
            for (field, kind) in terms.fields_asked_of(tool) {
                let found = disclosure.records.iter().filter_map(|record| record.get(field));
                let items = found.flat_map(|json| Value::Untyped(json.clone()).items());
                let values = items.filter_map(|item| kind.parse(&item.to_json(), None).ok());
                established.extend(values.map(|value| Self::of(&contract.task, tool, field, &value)));
            }
        }
        established
    }
}
