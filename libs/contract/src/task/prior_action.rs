//! An earlier action that a task is opened to follow: a prepared payment to commit, or a booking to cancel.

use std::collections::BTreeSet;

use remit_types::digest::Digest;
use remit_types::field_path::FieldPath;
use remit_types::json::Json;
use remit_types::money::Money;
use remit_types::names::{ActionId, Principal, Tenant, ToolName, WorkloadId};
use remit_types::outcome::State;
use serde::{Deserialize, Serialize};

use crate::language::reference::ReferenceStep;

/// An earlier action, as it is bound into the contract of a task that follows it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PriorAction {
    /// Its id.
    pub action: ActionId,
    /// The first action of the series that it is part of.
    pub origin: ActionId,
    /// The tool that it called.
    pub tool: ToolName,
    /// Its state when the following task opened.
    pub state: State,
    /// The tenant of its task. Only a task of the same tenant can follow it.
    pub tenant: Tenant,
    /// The `effects` that its tool declares.
    pub effects: Vec<String>,
    /// For whom it, and each action before it, was done.
    pub principals: BTreeSet<Principal>,
    /// The workloads that took part in it, or in any action before it.
    pub workloads: BTreeSet<WorkloadId>,
    /// Its task had read untrusted content, so what it prepared may be an outsider's choice.
    pub tainted: bool,
    /// The arguments that no model was free to choose.
    pub(super) pinned_arguments: BTreeSet<String>,
    /// The fields of its result that no outsider can write.
    pub(super) trusted_fields: BTreeSet<String>,
    /// The same, for those that are not at the top of the result.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) trusted_paths: Vec<FieldPath>,
    /// What its binding holds.
    pub(crate) value: Json,
}

/// What the ledger keeps of an action that was sent.
#[derive(Debug)]
pub struct PriorActionRecord<'a> {
    /// The action's id.
    pub id: &'a ActionId,
    /// The first action of the series that it is part of.
    pub origin: &'a ActionId,
    /// The tool that it called.
    pub tool: &'a ToolName,
    /// Its state now.
    pub state: State,
    /// `None` once they have been erased, after which it cannot be followed.
    pub arguments: Option<&'a Json>,
    /// What its agent was given, if anything.
    pub result: Option<&'a Json>,
    /// What it was charged, if its tool has a cost.
    pub cost: Option<Money>,
    /// The system's own id for what it did.
    pub reference: Option<&'a str>,
    /// How much say a model had in it.
    pub influence: &'a ModelInfluence,
}

/// How much say a model, or an outsider through it, had in an action.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ModelInfluence {
    /// Its task had read untrusted content.
    pub tainted: bool,
    /// The arguments that a rule pinned, or all of them if it was approved.
    pub pinned: BTreeSet<String>,
}

impl PriorAction {
    /// The fields of its binding.
    pub const FIELDS: [&str; 5] = ["action", "args", "cost", "reference", "result"];

    /// The once key that any action which follows this one takes, so that only one can.
    pub fn follow_key(&self) -> Digest {
        Digest::of("followed", [self.action.as_str()])
    }

    /// Whether no model chose the part of its binding that `steps` lead to.
    pub(crate) fn is_pinned(&self, steps: &[ReferenceStep]) -> bool {
        match steps {
            [ReferenceStep::Field(part), ReferenceStep::Field(name), ..] if part == "args" => {
                self.pinned_arguments.contains(name)
            }
            [ReferenceStep::Field(part), in_result @ ..] if part == "result" => {
                let is_at_the_top =
                    matches!(in_result, [ReferenceStep::Field(name), ..] if self.trusted_fields.contains(name));
                is_at_the_top
                    || self.trusted_paths.iter().any(|path| in_result.starts_with(&ReferenceStep::along(path)))
            }
            [ReferenceStep::Field(part)] => part == "action",
            _ => false,
        }
    }
}
