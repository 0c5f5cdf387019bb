//! The part of an action that approvers see and sign.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::json::Json;
use crate::money::Money;
use crate::names::{TaskId, ToolName};
use crate::refused_action::RefusedAction;

/// What an approver sees and signs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ActionSummary {
    /// The task that proposed it.
    pub task: TaskId,
    /// The tool that it calls.
    pub tool: ToolName,
    /// The version of that tool.
    pub version: String,
    /// The arguments, in canonical form.
    pub arguments: BTreeMap<String, Json>,
    /// What it is charged to `sum_amount`.
    pub cost: Option<Money>,
    /// What the call sends beside its arguments and cost.
    pub sends: BTreeMap<String, Json>,
    /// The facts that the profile lists under `show`.
    pub facts: BTreeMap<String, Json>,
    /// Keeps the digest in a receipt from confirming a guess at the arguments.
    pub salt: Digest,
}

impl ActionSummary {
    /// The action digest.
    pub fn digest(&self) -> Digest {
        let object = |entries: &BTreeMap<String, Json>| Json::Object(entries.clone()).to_string();
        let cost = self.cost.map(|cost| cost.to_string()).unwrap_or_default();
        let names = [self.salt.to_string(), self.task.to_string(), self.tool.to_string(), self.version.clone(), cost];
        Digest::of("action", names.into_iter().chain([&self.arguments, &self.sends, &self.facts].map(object)))
    }
}

impl ActionSummary {
    /// The earlier refusals that a vote on this action overrules, a line each.
    pub fn refusals(&self) -> Vec<&str> {
        match self.facts.get(RefusedAction::FACT) {
            Some(Json::Array(lines)) => lines.iter().filter_map(Json::as_text).collect(),
            _ => Vec::new(),
        }
    }

    /// Its `facts`, but for those refusals.
    pub fn record_facts(&self) -> impl Iterator<Item = (&String, &Json)> {
        self.facts.iter().filter(|(name, _)| *name != RefusedAction::FACT)
    }
}
