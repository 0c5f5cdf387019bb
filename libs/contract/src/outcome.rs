//! What became of a proposal.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::budget::SetbackKind;
use crate::{ActionId, Json, Recorded, Ruling, ToolName, limits};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome {
    /// Present wherever the ledger has a record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<ActionId>,
    pub state: State,
    /// This is the outcome of an earlier proposal, and nothing was done again.
    pub replayed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum State {
    Denied,
    PendingApproval,
    Executing,
    /// The system has taken the request and has not finished it.
    Accepted,
    /// It was sent, and may or may not have happened.
    Unknown,
    Committed,
    Partial,
    /// The system definitely refused.
    Rejected,
    FailedBeforeEffect,
}

/// What the agent is told. It names rules and never holds a bound value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reason {
    pub code: ReasonCode,
    pub rule: String,
    pub message: String,
}

/// Where several denials apply, the first in this order is given.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ReasonCode {
    InvalidContract,
    TaskEnded,
    TaskQuarantined,
    ToolNotGranted,
    InvalidArguments,
    Stopped,
    ApprovalRefused,
    ApprovalExpired,
    StateChanged,
    RuleFailed,
    PolicyDenied,
    Tainted,
    DuplicateAction,
    BudgetExhausted,
    ObjectBusy,
    // The rest go with states other than `denied`.
    AwaitingApproval,
    SystemRefused,
    SystemUnavailable,
    OutcomeUnknown,
    InProgress,
    PartlyDone,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Denial {
    pub reason: Reason,
    pub explanation: Option<Box<Explanation>>,
    /// Set if a policy denied it.
    pub ruling: Option<Box<Ruling>>,
    pub records: Option<Box<Recorded>>,
    /// What is used up is `failures` or `retries`, which a system's failures spend.
    pub is_after_failures: bool,
}

/// What an auditor is told: the exact rule, and the values compared. It never reaches the agent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Explanation {
    pub place: String,
    pub rule: String,
    pub values: BTreeMap<String, Json>,
}

impl State {
    /// Whether the action may have been sent, and its reservation still stands.
    pub fn is_unsettled(self) -> bool {
        matches!(self, Self::Executing | Self::Accepted | Self::Unknown)
    }

    /// Whether there is nothing left to wait for.
    pub fn is_final(self) -> bool {
        self != Self::PendingApproval && !self.is_unsettled()
    }

    pub fn had_effect(self) -> bool {
        matches!(self, Self::Committed | Self::Partial)
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Self::Rejected | Self::FailedBeforeEffect)
    }
}

impl ReasonCode {
    pub fn is_denial(self) -> bool {
        self <= Self::ObjectBusy
    }

    /// Whether a denial spends the `denials` budget. What the agent could not have foreseen does not.
    pub fn is_counted(self) -> bool {
        use ReasonCode::*;
        matches!(
            self,
            ToolNotGranted
                | InvalidArguments
                | ApprovalRefused
                | RuleFailed
                | PolicyDenied
                | Tainted
                | DuplicateAction
                | BudgetExhausted
        )
    }
}

impl Reason {
    pub fn new(code: ReasonCode, rule: impl Into<String>, message: impl Into<String>) -> Self {
        Self { code, rule: clipped(rule.into()), message: clipped(message.into()) }
    }
}

impl Denial {
    pub fn new(code: ReasonCode, rule: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            reason: Reason::new(code, rule, message),
            explanation: None,
            ruling: None,
            records: None,
            is_after_failures: false,
        }
    }

    pub fn invalid_contract() -> Self {
        let message = "This contract is not valid for this workload. Use the one that the router gave you, unchanged.";
        Self::new(ReasonCode::InvalidContract, "contract", message)
    }

    pub fn task_ended() -> Self {
        let message = "This task has expired, or was completed or revoked. Stop; further work needs a new task.";
        Self::new(ReasonCode::TaskEnded, "task", message)
    }

    pub fn task_quarantined() -> Self {
        let message = "This task has had too many denials. Stop, and tell the person you act for.";
        Self::new(ReasonCode::TaskQuarantined, "budget.denials", message)
    }

    pub fn stopped() -> Self {
        let message = "An operator has stopped this for now. Do not try another way; tell the person you act for.";
        Self::new(ReasonCode::Stopped, "stop", message)
    }

    pub fn drifted(tool: &ToolName) -> Self {
        let message = "This tool has changed at its server since it was reviewed. Tell the person you act for.";
        Self::new(ReasonCode::ToolNotGranted, format!("{tool}.call.schema"), message)
    }

    pub fn approval_refused() -> Self {
        let message = "An approver refused this action. It stays denied in this task, whatever its amount.";
        Self::new(ReasonCode::ApprovalRefused, "approval", message)
    }

    pub fn approval_expired() -> Self {
        let message = "The approval lapsed before the action could run. Propose it again to ask for a new one.";
        Self::new(ReasonCode::ApprovalExpired, "approval.valid_for", message)
    }

    /// It tells that the rules before the lookup passed, so it is a setback.
    pub fn unanswered(rule: &str, what_failed: &str) -> Self {
        Self::new(ReasonCode::SystemUnavailable, rule, format!("Remit could not {what_failed}."))
    }

    pub fn state_changed() -> Self {
        let message = "Something changed after this action was checked, and it was not sent. Read again what it \
                       depends on, and propose it again if it is still right.";
        Self::new(ReasonCode::StateChanged, "recheck", message)
    }

    pub fn object_busy() -> Self {
        let message = "Another action on the same object has not finished. Wait, and then propose this one again.";
        Self::new(ReasonCode::ObjectBusy, "object", message)
    }

    pub fn explained(self, place: impl Into<String>, rule: impl Into<String>, values: BTreeMap<String, Json>) -> Self {
        let clip = |json: Json| {
            let mut text = json.to_string();
            if text.len() <= limits::EXPLAINED_VALUE_BYTES {
                return json;
            }
            text.truncate(text.floor_char_boundary(limits::EXPLAINED_VALUE_BYTES));
            Json::String(text + "…")
        };
        let values = values.into_iter().take(limits::EXPLAINED_VALUES).map(|(name, json)| (clipped(name), clip(json)));
        let explanation =
            Explanation { place: clipped(place.into()), rule: clipped(rule.into()), values: values.collect() };
        Self { explanation: Some(Box::new(explanation)), ..self }
    }

    /// The allowance that pays for this denial of `tool`, where the `denials` budget does not. `None` also for a
    /// denial that only a waiting action is recorded with, since `pending` and people's votes bound those.
    pub fn setback<'a>(&self, tool: &'a str) -> Option<SetbackKind<'a>> {
        use ReasonCode::*;
        match self.reason.code {
            InvalidContract => Some(SetbackKind::BorrowedContract),
            Stopped => Some(SetbackKind::Stopped),
            StateChanged | ObjectBusy | SystemUnavailable => Some(SetbackKind::Tool(tool)),
            BudgetExhausted if self.is_after_failures => Some(SetbackKind::Tool(tool)),
            _ => None,
        }
    }

    pub fn ruled(self, ruling: Ruling) -> Self {
        Self { ruling: Some(Box::new(ruling)), ..self }
    }

    /// The same denial, as the executor reports it for an action that had already passed the policy stage.
    pub fn at_recheck(self) -> Self {
        match self.reason.code {
            ReasonCode::RuleFailed | ReasonCode::PolicyDenied | ReasonCode::Tainted => {
                Self { reason: Self::state_changed().reason, ..self }
            }
            _ => self,
        }
    }
}

impl Outcome {
    /// A denial of which the ledger keeps no record.
    pub fn unrecorded(denial: Denial) -> Self {
        Self { action: None, state: State::Denied, replayed: false, result: None, reason: Some(denial.reason) }
    }
}

fn clipped(mut text: String) -> String {
    if text.len() > limits::REASON_BYTES {
        text.truncate(text.floor_char_boundary(limits::REASON_BYTES - '…'.len_utf8()));
        text.push('…');
    }
    text
}
