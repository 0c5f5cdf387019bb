//! An action: a call that has met every rule, with everything that it will send already fixed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use remit_types::action_summary::ActionSummary;
use remit_types::approval::Approval;
use remit_types::digest::Digest;
use remit_types::policy_decision::PolicyDecision;
use remit_types::recorded::RecordedLookups;
use remit_types::time::Timestamp;

use super::once_key::{Object, OnceKey};
use super::reconcile_query::ReconcileQuery;
use crate::budget::scope::BudgetScope;
use crate::language::reference::{NoValue, Reference, Root, allow_omitted};
use crate::language::request::SystemRequest;
use crate::language::value::Value;
use crate::task::prior_action::{ModelInfluence, PriorAction};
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
    pub(super) typed_recipients: Vec<Value>,
    /// Every budget that it must fit, each once.
    pub(super) budgets: Vec<BudgetScope>,
    /// The fields of its result that every grant in the lineage lets the agent see.
    pub(super) fields: BTreeSet<String>,
    /// Some task in the lineage sets no `retries`, so each action gets the default number.
    pub(super) has_default_retries: bool,
    /// The value of each reference in the tool's call and reconcile queries, or `None` where it was left out.
    pub(super) values: Vec<(Reference, Option<Value>)>,
}

impl Action {
    /// `digest`, in the form that the tool's system takes.
    pub fn idempotency_key(&self, digest: Digest) -> String {
        self.tool.write.as_ref().map(|write| write.key_form).unwrap_or_default().write(digest)
    }

    /// What is sent at `now`, under the idempotency key `key`. It is built from checked values alone.
    pub fn request(&self, key: &str, now: Timestamp) -> Option<SystemRequest> {
        self.tool.call.render(&|reference| match reference.root {
            // In whole seconds, which every system reads.
            Root::Now => Ok(Value::DateTime(Timestamp::from_millis(now.millis() / 1_000 * 1_000).into())),
            _ => self.value(reference, key),
        })
    }

    /// The host of each recipient. One that is neither an address nor a URL gives an empty host, so that a policy with
    /// a list of allowed hosts refuses it.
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
    pub(super) fn draft_request(&self) -> Option<SystemRequest> {
        self.request(&self.idempotency_key(Digest([0; 32])), Timestamp::from_millis(0))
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
        if wanted.root == Root::Key {
            return Ok(Value::Text(key.to_owned()));
        }
        let (_, value) = self.values.iter().find(|(reference, _)| reference == wanted).ok_or(NoValue::Missing)?;
        value.clone().ok_or(NoValue::Omitted)
    }
}
