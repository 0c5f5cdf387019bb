//! An action: a call that has met every rule, with everything that it will send already fixed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use remit_types::action_summary::ActionSummary;
use remit_types::approval::Approval;
use remit_types::digest::Digest;
use remit_types::policy_decision::PolicyDecision;
use remit_types::recorded::RecordedLookups;

use super::checks::CheckFailure;
use super::judgement::{RuleEvaluator, allow_omitted};
use super::once_key::{Object, OnceKey};
use super::reconcile_query::ReconcileQuery;
use crate::budget::scope::BudgetScope;
use crate::language::reference::{Reference, Root};
use crate::language::request::Request;
use crate::language::value::Value;
use crate::task::prior_action::{ModelInfluence, PriorAction};
use crate::task::scope::{NoValue, ProposalValues};
use crate::terms::profile::{CredentialRights, Fallback};
use crate::terms::reconcile::Reconcile;
use crate::terms::tool::Tool;

/// A call that its contract allows. It may still need approvals, and must still fit its budgets.
#[derive(Clone, Debug)]
pub struct Action {
    /// The tool, as the task's terms have it.
    pub tool: Arc<Tool>,
    /// What approvers sign, and what the action's digest covers.
    pub summary: ActionSummary,
    /// The arguments, in their types.
    pub arguments: BTreeMap<String, Value>,
    /// What makes another proposal the same action. `None` for a read.
    pub once_key: Option<OnceKey>,
    /// What it changes.
    pub objects: Vec<Object>,
    /// The earlier action that it commits or compensates.
    pub follows: Option<PriorAction>,
    /// How much say the model had, for a task that follows this action.
    pub influence: ModelInfluence,
    /// It may be sent only once each of these has been given.
    pub approvals: BTreeSet<Approval>,
    /// What the policies and the decision point said.
    pub policy_decision: PolicyDecision,
    /// The fields of records that the decision read, if it read any.
    pub records: Option<Box<RecordedLookups>>,
    /// The credential and scopes that it is sent with.
    pub rights: CredentialRights,
    /// The tightest, if every task in the lineage has one.
    pub fallback: Option<Fallback>,
    /// Who it reaches, in canonical form and counting repeats.
    pub recipients: Vec<String>,
    /// The same, in their types.
    typed_recipients: Vec<Value>,
    pub(super) budgets: Vec<BudgetScope>,
    pub(super) fields: BTreeSet<String>,
    /// Some task in the lineage sets no `retries`, so each action gets the default number.
    pub(super) has_default_retries: bool,
    /// The value of each reference in the tool's call and reconcile queries, or `None` where it was left out.
    values: Vec<(Reference, Option<Value>)>,
}

impl Action {
    /// What is sent, under the idempotency key `key`. It is built from checked values alone.
    pub fn request(&self, key: &str) -> Option<Request> {
        self.tool.call.render(&|reference| self.value(reference, key))
    }

    /// The host of each recipient. It is empty for one that is no address or URL, so that no list of hosts lets that by.
    pub fn recipient_hosts(&self) -> impl Iterator<Item = &str> {
        let hosts = self.typed_recipients.iter().map(|recipient| match recipient {
            Value::Email(email) => email.as_str().rsplit('@').next(),
            Value::Url(url) => url.host_str(),
            _ => None,
        });
        hosts.map(|host| host.unwrap_or_default().trim_end_matches('.'))
    }

    /// The ways to ask later what became of it. `None` if one of them cannot be sent.
    pub fn queries(&self, key: &str) -> Option<Vec<ReconcileQuery>> {
        self.tool.write.iter().flat_map(|write| &write.reconcile).map(|reconcile| self.query(reconcile, key)).collect()
    }

    /// The request under a key of the real length, for when there is no real key yet.
    pub(super) fn draft_request(&self) -> Option<Request> {
        self.request(&Digest([0; 32]).to_string())
    }

    fn query(&self, reconcile: &Reconcile, key: &str) -> Option<ReconcileQuery> {
        let known = reconcile.query.references().into_iter().filter(|reference| reference.root != Root::Result);
        let as_sent = |reference: &Reference| match allow_omitted(self.value(reference, key))? {
            Some(value) => Some((reference.clone(), Some(reconcile.query.as_sent(&value)?))),
            None => Some((reference.clone(), None)),
        };
        let values = known.map(as_sent).collect::<Option<_>>()?;
        let query = ReconcileQuery { reconcile: reconcile.clone(), key: key.to_owned(), values };
        query.is_sendable().then_some(query)
    }

    fn value(&self, wanted: &Reference, key: &str) -> Result<Value, NoValue> {
        match self.values.iter().find(|(reference, _)| reference == wanted) {
            _ if wanted.root == Root::Key => Ok(Value::Text(key.to_owned())),
            Some((_, value)) => value.clone().ok_or(NoValue::Omitted),
            None => Err(NoValue::Missing),
        }
    }
}

impl RuleEvaluator<'_> {
    pub(super) fn build_action(&mut self, proposed: &ProposalValues) -> Option<Action> {
        let call = self.call;
        let tool = self.call.tool;
        let task = self.call.lineage.task();
        let queries = tool.write.iter().flat_map(|write| &write.reconcile).map(|reconcile| &reconcile.query);
        let sent = queries.chain([&tool.call]).flat_map(|request| request.references());
        // All three are read before any may fail, so that their lookups are asked for together.
        let values = self.values_of(
            "call",
            sent.filter(|reference| !matches!(reference.root, Root::Key | Root::Result)),
            proposed,
        );
        let identity = self.once_key(proposed);
        let objects = self.objects(proposed);
        let recipients = self.recipients(proposed);
        self.require_single_ids(proposed);
        let values = values?;
        let recipients = recipients?;
        let beside_arguments =
            values.iter().filter(|(reference, _)| !matches!(reference.root, Root::Argument(_) | Root::Cost));
        let summary = ActionSummary {
            task: task.id.clone(),
            tool: tool.name.clone(),
            version: tool.version.clone(),
            arguments: proposed.arguments.iter().map(|(name, value)| (name.clone(), value.to_json())).collect(),
            cost: if let Some(Value::Money(cost)) = proposed.cost { Some(cost) } else { None },
            sends: beside_arguments
                .filter_map(|(reference, value)| Some((reference.to_string(), value.as_ref()?.to_json())))
                .collect(),
            facts: std::mem::take(&mut self.shown_facts),
            salt: Digest::of("action-salt", [task.salt.to_string(), call.id.to_string()]),
        };
        let is_returned = |field: &&String| call.grants.iter().all(|(_, grant)| grant.fields.contains(*field));
        let is_pinned = |name: &&String| !self.approvals.is_empty() || self.pinned.contains(*name);
        let pinned = proposed.arguments.keys().filter(is_pinned).cloned().collect();
        let fallbacks: Option<Vec<_>> = call.grants.iter().map(|(_, grant)| grant.fallback.clone()).collect();
        let action = Action {
            tool: tool.clone(),
            summary,
            arguments: proposed.arguments.clone(),
            policy_decision: PolicyDecision::default(),
            records: None,
            rights: call.grants.last()?.1.rights.clone(),
            fallback: fallbacks.and_then(|all| all.into_iter().reduce(Fallback::intersect)),
            once_key: identity?,
            objects: objects?,
            follows: call.follows().cloned(),
            influence: ModelInfluence { tainted: self.history.tainted, pinned },
            approvals: std::mem::take(&mut self.approvals),
            budgets: BudgetScope::merged(self.budgets.drain(..).map(|budget| budget.labelled_for(call.lineage))),
            recipients: recipients.iter().map(Value::canonical_text).collect(),
            typed_recipients: recipients,
            fields: tool.returns.fields.iter().filter(is_returned).cloned().collect(),
            has_default_retries: call
                .grants
                .iter()
                .any(|(contract, grant)| !contract.terms.budget.limits_retries() && !grant.budget.limits_retries()),
            values,
        };
        let sendable = || {
            // Read again only so that a failure is put down to records if any had a part in it.
            action
                .values
                .iter()
                .for_each(|(reference, _)| drop(call.agreed_value(reference, proposed, self.evaluation)));
            action.draft_request().filter(|_| action.queries("key").is_some())
        };
        let message = "A value cannot be sent where this tool puts it. In a path it may not be empty, `.` or `..`; in a \
                       header it must be plain ASCII; a list may not be empty where it would then be left out; and an \
                       amount may be no finer than the system counts.";
        self.checks.require(sendable, || CheckFailure::new("call", "call", message))?;
        Some(action)
    }

    /// Reports count such a field as one object, so it may not turn out to be many.
    fn require_single_ids(&mut self, proposed: &ProposalValues) {
        for object in self.call.tool.objects().iter().filter(|object| object.is_one_id_in_a_record()) {
            let is_single = || {
                let value = self.call.agreed_value(&object.id, proposed, self.evaluation).ok();
                value.is_none_or(|value| value.as_list().is_none()).then_some(())
            };
            let rule = format!("{0} is one id. For a list of them, write {0}[]", object.id);
            let failure = || CheckFailure::new("object", rule, "What this call would change cannot be worked out.");
            self.checks.require(is_single, failure);
        }
    }

    pub(super) fn values_of<'r>(
        &mut self,
        place: &str,
        references: impl IntoIterator<Item = &'r Reference>,
        proposed: &ProposalValues,
    ) -> Option<Vec<(Reference, Option<Value>)>> {
        let mut value_of = |reference: &Reference| {
            let value = || allow_omitted(self.call.agreed_value(reference, proposed, self.evaluation));
            let failure =
                || CheckFailure::new(place, reference, "A value that this tool needs is missing in this task.");
            Some((reference.clone(), self.checks.require(value, failure)?))
        };
        references.into_iter().map(&mut value_of).collect::<Vec<_>>().into_iter().collect()
    }
}
