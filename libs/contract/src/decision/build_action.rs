//! Works out all that an action will send and change, from a call whose rules have been applied.

use std::collections::BTreeMap;

use remit_types::action_summary::ActionSummary;
use remit_types::digest::Digest;
use remit_types::limits;
use remit_types::policy_decision::PolicyDecision;
use remit_types::time::Period;

use super::action::Action;
use super::checks::FailureReport;
use super::evaluator::RuleEvaluator;
use super::once_key::{Object, OnceKey};
use crate::budget::scope::BudgetScope;
use crate::language::reference::{Reference, Root, allow_omitted};
use crate::language::uuid_spelling::UuidSpelling;
use crate::language::value::Value;
use crate::task::limit_exceeded::LimitExceeded;
use crate::task::prior_action::ModelInfluence;
use crate::task::scope::ProposalValues;
use crate::terms::profile::Fallback;
use crate::terms::tool::OncePer;

/// Each reference with its value, which is `None` for an optional that was left out.
type ReferenceValues = Vec<(Reference, Option<Value>)>;

impl RuleEvaluator<'_> {
    /// `None` if a value is missing or cannot be sent. That there is an action does not mean that the checks passed.
    pub(super) fn build_action(&mut self, proposed: &ProposalValues) -> Option<Action> {
        let call = self.call;
        let tool = call.tool;

        // All are read before any may fail, so that their lookups are asked for together.
        let values = self.values_sent(proposed);
        let once_key = self.once_key(proposed);
        let objects = self.objects(proposed);
        let recipients = self.recipients(proposed);
        self.require_single_ids(proposed);
        let values = values?;
        let recipients = recipients?;

        let summary = self.summary(proposed, &values);
        let influence = self.influence(proposed);
        let (_, own_grant) = call.grants.last()?;
        let fallbacks: Option<Vec<_>> = call.grants.iter().map(|(_, grant)| grant.fallback.clone()).collect();
        let is_returned = |field: &&String| call.grants.iter().all(|(_, grant)| grant.fields.contains(*field));
        let has_default_retries = call
            .grants
            .iter()
            .any(|(contract, grant)| !contract.terms.budget.limits_retries() && !grant.budget.limits_retries());

        let action = Action {
            tool: tool.clone(),
            summary,
            arguments: proposed.arguments.clone(),
            policy_decision: PolicyDecision::default(),
            records: None,
            rights: own_grant.rights.clone(),
            fallback: fallbacks.and_then(|all| all.into_iter().reduce(Fallback::intersect)),
            once_key: once_key?,
            objects: objects?,
            follows: call.follows().cloned(),
            influence,
            approvals: std::mem::take(&mut self.approvals),
            budgets: self.take_budgets(),
            recipients: recipients.iter().map(Value::canonical_text).collect(),
            typed_recipients: recipients,
            fields: tool.returns.fields.iter().filter(is_returned).cloned().collect(),
            has_default_retries,
            values,
        };
        if !self.require_sendable(&action, proposed) {
            return None;
        }
        Some(action)
    }

    /// The budgets collected so far, each once.
    pub(super) fn take_budgets(&mut self) -> Vec<BudgetScope> {
        let lineage = self.call.lineage;
        BudgetScope::merged(self.budgets.drain(..).map(|budget| budget.labelled_for(lineage)))
    }

    /// `Some(None)` for a read, and `None` if a value that `once_per` names is missing.
    pub(super) fn once_key(&mut self, proposed: &ProposalValues) -> Option<Option<OnceKey>> {
        let call = self.call;
        let Some(write) = &call.tool.write else { return Some(None) };
        let of_arguments = |held_for| {
            let arguments = call.arguments();
            let root = &call.lineage.root().task;
            OnceKey::spelled(|spelling| spelling.of_json(&arguments), |json| call.digest_of(root, json), held_for)
        };

        let once_key = match &write.once_per {
            OncePer::Task => of_arguments(None),
            OncePer::Call => of_arguments(Some(Period::default())),
            OncePer::Values { references, within } => {
                let values = self.values_of("once_per", references, proposed)?;
                let parts = |spelling: UuidSpelling| {
                    // The `=` keeps an empty text apart from an optional that was left out.
                    let part = |value: &Value| format!("={}", call.tool.call.canonical_text(&spelling.of_value(value)));
                    let mut parts = vec![call.lineage.task().tenant.to_string(), call.tool.name.to_string()];
                    parts.extend(values.iter().map(|(_, value)| value.as_ref().map(part).unwrap_or_default()));
                    parts
                };
                OnceKey::spelled(parts, |parts| Digest::of("identity", parts), *within)
            }
        };
        Some(Some(once_key))
    }

    /// What the call would change, each once. `None` if an id is missing, or there are too many.
    pub(super) fn objects(&mut self, proposed: &ProposalValues) -> Option<Vec<Object>> {
        let tool = self.call.tool;
        let tenant = &self.call.lineage.task().tenant;
        let values = self.values_of("object", tool.objects().iter().map(|declared| &declared.id), proposed)?;

        let mut objects = BTreeMap::new();
        for (declared, (_, value)) in tool.objects().iter().zip(values) {
            for id in value.iter().flat_map(Value::items) {
                let object = Object::spelled(
                    format!("{}/{}", declared.kind, tool.call.canonical_text(&id)),
                    |spelling| tool.call.canonical_text(&spelling.of_value(&id)),
                    |id| Digest::of("object", [tenant.as_str(), tool.call.system.as_str(), &declared.kind, id]),
                );
                objects.insert(object.key, object);
                if objects.len() > limits::OBJECTS_PER_ACTION {
                    self.evaluation.note_limit_exceeded(LimitExceeded::Objects);
                    return None;
                }
            }
        }
        Some(objects.into_values().collect())
    }

    /// The values in the tool's call and reconcile queries, other than those that are known only later.
    fn values_sent(&mut self, proposed: &ProposalValues) -> Option<ReferenceValues> {
        let tool = self.call.tool;
        let queries = tool.write.iter().flat_map(|write| &write.reconcile).map(|reconcile| &reconcile.query);
        let references = queries.chain([&tool.call]).flat_map(|request| request.references());
        let known_now = references.filter(|reference| !matches!(reference.root, Root::Key | Root::Result | Root::Now));
        self.values_of("call", known_now, proposed)
    }

    fn values_of<'r>(
        &mut self,
        place: &str,
        references: impl IntoIterator<Item = &'r Reference>,
        proposed: &ProposalValues,
    ) -> Option<ReferenceValues> {
        // All are read before any may fail, so that their lookups are asked for together.
        let mut values = Vec::new();
        for reference in references {
            let read = || allow_omitted(self.call.agreed_value(reference, proposed, self.evaluation));
            let failure =
                || FailureReport::new(place, reference, "A value that this tool needs is missing in this task.");
            values.push(self.checks.require(read, failure).map(|value| (reference.clone(), value)));
        }
        values.into_iter().collect()
    }

    fn summary(&mut self, proposed: &ProposalValues, values: &ReferenceValues) -> ActionSummary {
        let call = self.call;
        let task = call.lineage.task();

        let mut sends = BTreeMap::new();
        for (reference, value) in values {
            if let Some(value) = value
                && !matches!(reference.root, Root::Argument(_) | Root::Cost)
            {
                sends.insert(reference.to_string(), value.to_json());
            }
        }

        ActionSummary {
            task: task.id.clone(),
            tool: call.tool.name.clone(),
            version: call.tool.version.clone(),
            arguments: proposed.arguments.iter().map(|(name, value)| (name.clone(), value.to_json())).collect(),
            cost: proposed.cost(),
            sends,
            facts: std::mem::take(&mut self.shown_facts),
            salt: Digest::of("action-salt", [task.salt.to_string(), call.id.to_string()]),
        }
    }

    fn influence(&self, proposed: &ProposalValues) -> ModelInfluence {
        // An approver signs every argument, so the model has the last word on none of them.
        let needs_approval = !self.approvals.is_empty();
        let pinned = proposed.arguments.keys().filter(|name| needs_approval || self.pinned.contains(*name));
        ModelInfluence { tainted: self.history.tainted, pinned: pinned.cloned().collect() }
    }

    /// Reports count such a field as one object, so it may not turn out to be many.
    fn require_single_ids(&mut self, proposed: &ProposalValues) {
        for object in self.call.tool.objects().iter().filter(|object| object.is_one_id_in_a_record()) {
            let is_single = || {
                let value = self.call.agreed_value(&object.id, proposed, self.evaluation).ok();
                value.is_none_or(|value| value.as_list().is_none())
            };
            let rule = format!("{0} is one id. For a list of them, write {0}[]", object.id);
            let failure = || FailureReport::new("object", rule, "What this call would change cannot be worked out.");
            self.checks.require_true(is_single, failure);
        }
    }

    /// Whether both its request and its reconcile queries can be written. A write that could not be asked about later
    /// is not sent.
    fn require_sendable(&mut self, action: &Action, proposed: &ProposalValues) -> bool {
        let is_sendable = || {
            // Read again only so that a failure is put down to records if any had a part in it.
            for (reference, _) in &action.values {
                drop(self.call.agreed_value(reference, proposed, self.evaluation));
            }
            action.draft_request().is_some() && action.queries("key").is_some()
        };
        let message = "A value cannot be sent where this tool puts it. In a path it may not be empty, `.` or `..`, or \
                       start with `/`; in a header it must be plain ASCII; a list may not be empty where it would \
                       then be left out; a value may not hold what separates or quotes it; \
                       and an amount may be no finer than the system counts.";
        self.checks.require_true(is_sendable, || FailureReport::new("call", "call", message))
    }
}
