//! An action: a call that has met every rule, with everything that it will send already fixed.

mod recipients;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::findings::Complaint;
use super::identity::{Identity, Object};
use super::judgement::{Judgement, optional};
use crate::budget::Account;
use crate::scope::{Gap, Proposed};
use crate::{
    Approval, Digest, Fallback, Influence, Json, Money, Precedent, Query, Reconcile, Recorded, Reference, Request,
    Rights, Root, Ruling, TaskId, Tool, ToolName, Value,
};

#[derive(Clone, Debug)]
pub struct Action {
    pub tool: Arc<Tool>,
    pub summary: Summary,
    pub arguments: BTreeMap<String, Value>,
    /// `None` for a read.
    pub identity: Option<Identity>,
    pub objects: Vec<Object>,
    pub follows: Option<Precedent>,
    pub influence: Influence,
    pub approvals: BTreeSet<Approval>,
    pub ruling: Ruling,
    pub records: Option<Box<Recorded>>,
    pub rights: Rights,
    /// The tightest, if every task in the lineage has one.
    pub fallback: Option<Fallback>,
    pub recipients: Vec<String>,
    /// The same, in their types.
    typed_recipients: Vec<Value>,
    pub(super) accounts: Vec<Account>,
    pub(super) fields: BTreeSet<String>,
    /// Some task in the lineage sets no `retries`, so each action gets the default number.
    pub(super) has_default_retries: bool,
    /// The value of each reference in the tool's call and reconcile queries, or `None` where it was left out.
    values: Vec<(Reference, Option<Value>)>,
}

/// What an approver sees and signs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Summary {
    pub task: TaskId,
    pub tool: ToolName,
    pub version: String,
    pub arguments: BTreeMap<String, Json>,
    pub cost: Option<Money>,
    /// What the call sends beside its arguments and cost.
    pub sends: BTreeMap<String, Json>,
    /// The facts that the profile lists under `show`.
    pub facts: BTreeMap<String, Json>,
    /// Keeps the digest in a receipt from confirming a guess at the arguments.
    pub salt: Digest,
}

impl Summary {
    /// The action digest.
    pub fn digest(&self) -> Digest {
        let object = |entries: &BTreeMap<String, Json>| Json::Object(entries.clone()).to_string();
        let cost = self.cost.map(|cost| cost.to_string()).unwrap_or_default();
        let names = [self.salt.to_string(), self.task.to_string(), self.tool.to_string(), self.version.clone(), cost];
        Digest::of("action", names.into_iter().chain([&self.arguments, &self.sends, &self.facts].map(object)))
    }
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
    pub fn queries(&self, key: &str) -> Option<Vec<Query>> {
        self.tool.write.iter().flat_map(|write| &write.reconcile).map(|it| self.query(it, key)).collect()
    }

    /// The request under a key of the real length, for when there is no real key yet.
    pub(super) fn draft(&self) -> Option<Request> {
        self.request(&Digest([0; 32]).to_string())
    }

    fn query(&self, reconcile: &Reconcile, key: &str) -> Option<Query> {
        let known = reconcile.query.references().into_iter().filter(|reference| reference.root != Root::Result);
        let as_sent = |reference: &Reference| match optional(self.value(reference, key))? {
            Some(value) => Some((reference.clone(), Some(reconcile.query.as_sent(&value)?))),
            None => Some((reference.clone(), None)),
        };
        let values = known.map(as_sent).collect::<Option<_>>()?;
        let query = Query { reconcile: reconcile.clone(), key: key.to_owned(), values };
        query.is_sendable().then_some(query)
    }

    fn value(&self, wanted: &Reference, key: &str) -> Result<Value, Gap> {
        match self.values.iter().find(|(reference, _)| reference == wanted) {
            _ if wanted.root == Root::Key => Ok(Value::Text(key.to_owned())),
            Some((_, value)) => value.clone().ok_or(Gap::Omitted),
            None => Err(Gap::Missing),
        }
    }
}

impl Judgement<'_> {
    pub(super) fn assemble(&mut self, proposed: &Proposed) -> Option<Action> {
        let (call, tool, task) = (self.call, self.call.tool, self.call.lineage.task());
        let queries = tool.write.iter().flat_map(|write| &write.reconcile).map(|it| &it.query);
        let sent = queries.chain([&tool.call]).flat_map(|request| request.references());
        // All three are read before any may fail, so that their lookups are asked for together.
        let (values, identity, objects) = (
            self.values_of(
                "call",
                sent.filter(|reference| !matches!(reference.root, Root::Key | Root::Result)),
                proposed,
            ),
            self.identity(proposed),
            self.objects(proposed),
        );
        let recipients = self.recipients(proposed);
        self.require_single_ids(proposed);
        let values = values?;
        let recipients = recipients?;
        let beside_arguments = values.iter().filter(|(it, _)| !matches!(it.root, Root::Argument(_) | Root::Cost));
        let summary = Summary {
            task: task.id.clone(),
            tool: tool.name.clone(),
            version: tool.version.clone(),
            arguments: proposed.arguments.iter().map(|(name, value)| (name.clone(), value.to_json())).collect(),
            cost: if let Some(Value::Money(cost)) = proposed.cost { Some(cost) } else { None },
            sends: beside_arguments
                .filter_map(|(it, value)| Some((it.to_string(), value.as_ref()?.to_json())))
                .collect(),
            facts: std::mem::take(&mut self.shown),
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
            ruling: Ruling::default(),
            records: None,
            rights: call.grants.last()?.1.rights.clone(),
            fallback: fallbacks.and_then(|all| all.into_iter().reduce(Fallback::narrowed)),
            identity: identity?,
            objects: objects?,
            follows: call.follows().cloned(),
            influence: Influence { tainted: self.history.tainted, pinned },
            approvals: std::mem::take(&mut self.approvals),
            accounts: Account::merged(self.accounts.drain(..).map(|account| account.seen_from(call.lineage))),
            recipients: recipients.iter().map(Value::identity).collect(),
            typed_recipients: recipients,
            fields: tool.returns.fields.iter().filter(is_returned).cloned().collect(),
            has_default_retries: call
                .grants
                .iter()
                .any(|(it, grant)| !it.terms.budget.limits_retries() && !grant.budget.limits_retries()),
            values,
        };
        let sendable = || {
            // Read again only so that a failure is put down to records if any had a part in it.
            action.values.iter().for_each(|(reference, _)| drop(call.agreed(reference, proposed, self.inquiry)));
            action.draft().filter(|_| action.queries("key").is_some())
        };
        let message = "A value cannot be sent where this tool puts it. In a path it may not be empty, `.` or `..`; in a \
                       header it must be plain ASCII; a list may not be empty where it would then be left out; and an \
                       amount may be no finer than the system counts.";
        self.findings.require(sendable, || Complaint::new("call", "call", message))?;
        Some(action)
    }

    /// Reports count such a field as one object, so it may not turn out to be many.
    fn require_single_ids(&mut self, proposed: &Proposed) {
        for object in self.call.tool.objects().iter().filter(|object| object.is_one_id_in_a_record()) {
            let is_single = || {
                let value = self.call.agreed(&object.id, proposed, self.inquiry).ok();
                value.is_none_or(|value| value.as_list().is_none()).then_some(())
            };
            let rule = format!("{0} is one id. For a list of them, write {0}[]", object.id);
            let complain = || Complaint::new("object", rule, "What this call would change cannot be worked out.");
            self.findings.require(is_single, complain);
        }
    }

    pub(super) fn values_of<'r>(
        &mut self,
        place: &str,
        references: impl IntoIterator<Item = &'r Reference>,
        proposed: &Proposed,
    ) -> Option<Vec<(Reference, Option<Value>)>> {
        let mut value_of = |reference: &Reference| {
            let value = || optional(self.call.agreed(reference, proposed, self.inquiry));
            let complain = || Complaint::new(place, reference, "A value that this tool needs is missing in this task.");
            Some((reference.clone(), self.findings.require(value, complain)?))
        };
        references.into_iter().map(&mut value_of).collect::<Vec<_>>().into_iter().collect()
    }
}
