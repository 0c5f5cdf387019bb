//! A receipt: what was asked, joined with what happened.

use remit_contract::budget::Reading;
use remit_contract::decision::Summary;
use remit_contract::{
    ActionId, Digest, Explanation, Json, Lineage, Money, Principal, ProfileName, Reason, Recorded, Ruling, Sources,
    State, TaskId, Tenant, Timestamp, WorkloadId,
};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::{CountedVote, PublicKey, Service, Signed, SigningKey};

pub(crate) const PURPOSE: &str = "receipt";

/// The signed part. The receipts of one task tree form a chain through `previous`, and so do those of no task.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Receipt {
    pub format: u32,
    pub deployment: String,
    pub key: PublicKey,
    pub sequence: i64,
    pub previous: Option<Digest>,
    pub at: Timestamp,
    /// `None` where it concerns every tenant.
    pub tenant: Option<Tenant>,
    #[serde(flatten)]
    pub task: Option<TaskEntry>,
    pub event: Option<Event>,
    pub action: Option<ActionEntry>,
    /// The digest of the [`Payload`] kept beside it.
    pub payload: Digest,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskEntry {
    pub root: TaskId,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<TaskId>,
    pub task: TaskId,
    pub profile: ProfileName,
    pub workload: WorkloadId,
    pub principal: Principal,
    pub terms: Digest,
    pub contract: Digest,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    pub kind: EventKind,
    /// A SPIFFE ID or a person's name.
    pub by: String,
    pub at: Timestamp,
    pub reason: Option<String>,
    /// What it was done to, in Remit's words.
    pub detail: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum EventKind {
    Opened,
    /// A person opened the task, under an emergency profile.
    BrokeGlass,
    Completed,
    Revoked,
    Quarantined,
    Released,
    Replenished,
    Resolved,
    ReviewOpened,
    ReviewClosed,
    Stopped,
    Resumed,
    Erased,
    /// The start of the log was moved to a file.
    Archived,
    RestoreAccepted,
}

#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ActionEntry {
    pub id: ActionId,
    pub state: State,
    pub tool: String,
    pub version: Option<String>,
    pub proposer: WorkloadId,
    /// The stage that put it in this state.
    pub stage: Service,
    pub reason: Option<Reason>,
    pub digest: Option<Digest>,
    pub identity: Option<Digest>,
    /// For a write: the first action of its series. A prepare, its commit and its compensation have the same.
    pub origin: Option<ActionId>,
    pub follows: Option<ActionId>,
    pub objects: Vec<String>,
    pub cost: Option<Money>,
    pub policies: Option<Ruling>,
    pub votes: Vec<CountedVote>,
    pub credential: Option<String>,
    pub idempotency_key: Option<String>,
    pub external_reference: Option<String>,
    pub budgets: Vec<Reading>,
}

/// What may be personal or secret. It stays outside the signed bytes, so that the log verifies without it.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Payload {
    pub salt: Digest,
    pub inputs: Option<Json>,
    pub bindings: Option<Json>,
    pub sources: Option<Box<Sources>>,
    /// The agent's own text, where it named no tool of the bundle.
    pub tool: Option<String>,
    /// Canonical where they had their types, and otherwise the agent's text.
    pub arguments: Option<Json>,
    pub why: Option<String>,
    /// Only the fields that the decision read.
    pub records: Option<Box<Recorded>>,
    /// Records were read, and were too large to keep.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub records_omitted: bool,
    /// All that a vote on the action signs.
    pub summary: Option<Box<Summary>>,
    /// What the agent was told, where that may quote its own words.
    pub message: Option<String>,
    pub result: Option<Json>,
    /// What the system said when it refused.
    pub error_text: Option<String>,
    pub explanation: Option<Box<Explanation>>,
}

impl Receipt {
    pub const FORMAT: u32 = 1;
    pub const DEPLOYMENT_CHAIN: &str = "deployment";

    pub fn chain(&self) -> &str {
        self.task.as_ref().map_or(Self::DEPLOYMENT_CHAIN, |task| task.root.as_str())
    }

    pub fn sign(&self, key: &SigningKey) -> serde_json::Result<Signed> {
        key.sign(PURPOSE, self)
    }

    /// What the next receipt of the chain has as `previous`.
    pub fn link(body: &str) -> Digest {
        Digest::of(PURPOSE, [body])
    }
}

impl TaskEntry {
    pub fn of(lineage: &Lineage) -> Self {
        let task = lineage.task();
        Self {
            root: lineage.root().task.id.clone(),
            parent: lineage.contracts().nth(1).map(|parent| parent.task.id.clone()),
            task: task.id.clone(),
            profile: lineage.own().terms.profile.clone(),
            workload: task.workload.clone(),
            principal: task.principal.clone(),
            terms: task.terms,
            contract: lineage.digest(),
        }
    }
}

impl ActionEntry {
    /// As it is signed. What can never be erased says only that `payload` has the model's words.
    pub fn without_words_in(mut self, payload: &Payload) -> Self {
        if payload.tool.is_some() {
            self.tool = "(unknown)".to_owned();
        }
        if let Some(reason) = self.reason.as_mut().filter(|_| payload.message.is_some()) {
            reason.message = "The message may quote the agent, so only the payload has it.".to_owned();
        }
        self
    }

    /// As it was before [`Self::without_words_in`].
    pub fn with_words_from(mut self, payload: Option<&Payload>) -> Self {
        let Some(payload) = payload else { return self };
        self.tool = payload.tool.clone().unwrap_or(self.tool);
        if let Some((reason, message)) = self.reason.as_mut().zip(payload.message.clone()) {
            reason.message = message;
        }
        self
    }
}

impl Event {
    pub fn new(kind: EventKind, by: impl ToString, at: Timestamp) -> Self {
        Self { kind, by: by.to_string(), at, reason: None, detail: None }
    }

    pub fn about(self, detail: impl ToString) -> Self {
        Self { detail: Some(detail.to_string()), ..self }
    }
}

impl EventKind {
    pub fn opens_a_task(self) -> bool {
        matches!(self, Self::Opened | Self::BrokeGlass)
    }
}

impl Payload {
    pub fn empty(salt: Digest) -> Self {
        Self {
            salt,
            inputs: None,
            bindings: None,
            sources: None,
            tool: None,
            arguments: None,
            why: None,
            records: None,
            records_omitted: false,
            summary: None,
            message: None,
            result: None,
            error_text: None,
            explanation: None,
        }
    }

    pub fn keep_records(&mut self, records: Option<Box<Recorded>>) {
        self.records_omitted = records.as_ref().is_some_and(|records| records.was_too_large());
        self.records = records.filter(|records| !records.was_too_large());
    }

    pub fn digest(text: &str) -> Digest {
        Digest::of("payload", [text])
    }
}
