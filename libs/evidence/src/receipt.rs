//! A receipt: what was asked, joined with what happened.

use remit_types::action_summary::ActionSummary;
use remit_types::budget_reading::BudgetReading;
use remit_types::digest::Digest;
use remit_types::json::Json;
use remit_types::money::Money;
use remit_types::names::{ActionId, Principal, ProfileName, TaskId, Tenant, WorkloadId};
use remit_types::outcome::{Explanation, Reason, State};
use remit_types::policy_decision::PolicyDecision;
use remit_types::recorded::{DataSources, RecordedLookups};
use remit_types::time::Timestamp;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::keys::{PublicKey, Signed, SigningKey};
use crate::service::Service;
use crate::vote::CountedVote;

pub(crate) const PURPOSE: &str = "receipt";

/// The signed part. The receipts of one task tree form a chain through `previous`, and so do those of no task.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Receipt {
    /// See [`Self::FORMAT`].
    pub format: u32,
    /// The name of the deployment that wrote it.
    pub deployment: String,
    /// The executor's key that signs it.
    pub key: PublicKey,
    /// Its place in its chain, from 0.
    pub sequence: i64,
    /// The [`Self::link`] of the receipt before it in its chain. `None` for the first.
    pub previous: Option<Digest>,
    /// When it was written.
    pub at: Timestamp,
    /// `None` where it concerns every tenant.
    pub tenant: Option<Tenant>,
    /// `None` if it belongs to no task.
    #[serde(flatten)]
    pub task: Option<TaskEntry>,
    /// What was done to a task, an action or the deployment, if that is what it records.
    pub event: Option<Event>,
    /// The action that it is about, if any.
    pub action: Option<ActionEntry>,
    /// The digest of the [`Payload`] kept beside it.
    pub payload: Digest,
}

/// Which task a receipt belongs to, and under what contract.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskEntry {
    /// The root of the task's tree, which names the receipt's chain.
    pub root: TaskId,
    /// The task that delegated to this one. `None` for a root.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<TaskId>,
    /// The task itself.
    pub task: TaskId,
    /// The profile that it was opened under.
    pub profile: ProfileName,
    /// The workload that its contract was issued to.
    pub workload: WorkloadId,
    /// Whom it acts for.
    pub principal: Principal,
    /// The digest of the compiled profile.
    pub terms: Digest,
    /// The digest of the task with its bindings.
    pub contract: Digest,
}

/// Something that was done to a task, an action or the deployment.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    /// What was done.
    pub kind: EventKind,
    /// A SPIFFE ID or a person's name.
    pub by: String,
    /// When it was done, which may be before its receipt was written.
    pub at: Timestamp,
    /// Why, in the words of whoever did it.
    pub reason: Option<String>,
    /// What it was done to, in Remit's words.
    pub detail: Option<String>,
}

/// What an [`Event`] records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum EventKind {
    /// A router opened the task, or its parent delegated it.
    Opened,
    /// A person opened the task, under an emergency profile.
    BrokeGlass,
    /// The task was ended because its work was done.
    Completed,
    /// The task was ended early.
    Revoked,
    /// The task was suspended for its denials.
    Quarantined,
    /// An operator lifted the task's quarantine.
    Released,
    /// An operator gave spent budget back.
    Replenished,
    /// An operator recorded the outcome of an action.
    Resolved,
    /// Something was left for a person to review.
    ReviewOpened,
    /// A person closed a review.
    ReviewClosed,
    /// A stop switch was turned on.
    Stopped,
    /// A stop switch was turned off.
    Resumed,
    /// The payloads, contracts and results of the task's tree were erased.
    Erased,
    /// The start of the log was moved to a file.
    Archived,
    /// An operator accepted that records were, or may have been, lost.
    RestoreAccepted,
}

/// What a receipt signs of an action.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ActionEntry {
    /// The id that the intake gave it.
    pub id: ActionId,
    /// Its state when the receipt was written.
    pub state: State,
    /// The tool's name. See [`Self::without_agent_text`] for one that the bundle lacks.
    pub tool: String,
    /// The tool's version. `None` if the proposal could not be read as a call of a tool.
    pub version: Option<String>,
    /// The workload that proposed it.
    pub proposer: WorkloadId,
    /// The stage that put it in this state.
    pub stage: Service,
    /// Why it is in this state, where that needs saying.
    pub reason: Option<Reason>,
    /// The digest that votes sign. `None` if the decision did not get that far.
    pub digest: Option<Digest>,
    /// The digest of its once-key, if it has one.
    pub identity: Option<Digest>,
    /// For a write: the first action of its series. A prepare, its commit and its compensation have the same.
    pub origin: Option<ActionId>,
    /// The earlier action that it commits or compensates.
    pub follows: Option<ActionId>,
    /// The names of the objects that it changes.
    pub objects: Vec<String>,
    /// `None` if it has no cost in money, or none was worked out.
    pub cost: Option<Money>,
    /// Which policies ran, and which of them decided.
    pub policies: Option<PolicyDecision>,
    /// The votes that were counted.
    pub votes: Vec<CountedVote>,
    /// When those votes lapse, for an action that waited for them and was approved.
    pub approved_until: Option<Timestamp>,
    /// The wait that its agent was told, if its system has asked Remit to slow down.
    pub retry_after_s: Option<u32>,
    /// When that wait ends.
    pub retry_at: Option<Timestamp>,
    /// The id of the broker's credential that it used.
    pub credential: Option<String>,
    /// The key that a write is sent under.
    pub idempotency_key: Option<String>,
    /// The system's own id for it.
    pub external_reference: Option<String>,
    /// The use of its budgets when the receipt was written.
    pub budgets: Vec<BudgetReading>,
}

/// What may be personal or secret. It stays outside the signed bytes, so that the log verifies without it.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Payload {
    /// Keeps the signed digest from confirming a guess at the rest.
    pub salt: Digest,
    /// The inputs that the task was opened with.
    pub inputs: Option<Json>,
    /// The values of the task's bindings.
    pub bindings: Option<Json>,
    /// Where the task's bindings, records and results come from.
    pub sources: Option<Box<DataSources>>,
    /// The agent's own text, where it named no tool of the bundle.
    pub tool: Option<String>,
    /// Canonical where they had their types, and otherwise the agent's text.
    pub arguments: Option<Json>,
    /// The agent's own explanation, which nothing has checked.
    pub why: Option<String>,
    /// Only the fields that the decision read.
    pub records: Option<Box<RecordedLookups>>,
    /// Records were read, and were too large to keep.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub records_omitted: bool,
    /// All that a vote on the action signs.
    pub summary: Option<Box<ActionSummary>>,
    /// What the agent was told, where that may quote its own words.
    pub message: Option<String>,
    /// The result that the agent was given.
    pub result: Option<Json>,
    /// What the system said when it refused.
    pub error_text: Option<String>,
    /// The rule and the values behind a denial.
    pub explanation: Option<Box<Explanation>>,
}

impl Receipt {
    /// The version of the format that is written.
    pub const FORMAT: u32 = 1;
    /// The name of the chain of the receipts that belong to no task.
    pub const DEPLOYMENT_CHAIN: &str = "deployment";

    /// The name of its chain: its root task's id, or [`Self::DEPLOYMENT_CHAIN`].
    pub fn chain(&self) -> &str {
        self.task.as_ref().map_or(Self::DEPLOYMENT_CHAIN, |task| task.root.as_str())
    }

    /// Serializes it, and signs those bytes.
    pub fn sign(&self, key: &SigningKey) -> serde_json::Result<Signed> {
        key.sign(PURPOSE, self)
    }

    /// What the next receipt of the chain has as `previous`.
    pub fn link(body: &str) -> Digest {
        Digest::of(PURPOSE, [body])
    }
}

impl ActionEntry {
    /// The entry as it is signed. Signed bytes can never be erased, so text that the model wrote is left to `payload`.
    pub fn without_agent_text(mut self, payload: &Payload) -> Self {
        if payload.tool.is_some() {
            self.tool = "(unknown)".to_owned();
        }
        if payload.message.is_some()
            && let Some(reason) = &mut self.reason
        {
            reason.message = "The message may quote the agent, so only the payload has it.".to_owned();
        }
        self
    }

    /// Undoes [`Self::without_agent_text`], if the payload is still there.
    pub fn with_agent_text(mut self, payload: Option<&Payload>) -> Self {
        let Some(payload) = payload else { return self };
        self.tool = payload.tool.clone().unwrap_or(self.tool);
        if let Some(message) = &payload.message
            && let Some(reason) = &mut self.reason
        {
            reason.message.clone_from(message);
        }
        self
    }
}

impl Event {
    /// An event with no reason and no detail.
    pub fn new(kind: EventKind, by: impl ToString, at: Timestamp) -> Self {
        Self { kind, by: by.to_string(), at, reason: None, detail: None }
    }

    /// Says what it was done to.
    pub fn with_detail(self, detail: impl ToString) -> Self {
        Self { detail: Some(detail.to_string()), ..self }
    }
}

impl EventKind {
    /// Whether it is the first event of a task.
    pub fn opens_task(self) -> bool {
        matches!(self, Self::Opened | Self::BrokeGlass)
    }
}

impl Payload {
    /// A payload with nothing but its salt.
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

    /// Stores the records, or notes that they were too large to keep.
    pub fn set_records(&mut self, records: Option<Box<RecordedLookups>>) {
        self.records_omitted = records.as_ref().is_some_and(|records| records.was_too_large());
        self.records = records.filter(|records| !records.was_too_large());
    }

    /// The digest that a receipt signs, of the payload's exact JSON.
    pub fn digest(text: &str) -> Digest {
        Digest::of("payload", [text])
    }
}
