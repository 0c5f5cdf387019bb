//! The denials that any stage may give, in the words that an agent reads, and what each costs.

use std::collections::BTreeMap;

use super::{Denial, Explanation, Reason, ReasonCode, truncate_reason};
use crate::json::Json;
use crate::limits;
use crate::names::ToolName;
use crate::policy_decision::PolicyDecision;
use crate::setbacks::SetbackKind;

impl Denial {
    /// A denial with a reason and no further detail.
    pub fn new(code: ReasonCode, rule: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            reason: Reason::new(code, rule, message),
            explanation: None,
            policy_decision: None,
            records: None,
            is_after_failures: false,
        }
    }

    /// The token does not verify, or is presented by another workload.
    pub fn invalid_contract() -> Self {
        let message = "This contract is not valid for this workload. Use the one that the router gave you, unchanged.";
        Self::new(ReasonCode::InvalidContract, "contract", message)
    }

    /// The task or an ancestor has expired, or was completed or revoked.
    pub fn task_ended() -> Self {
        let message = "This task has expired, or was completed or revoked. Stop; further work needs a new task.";
        Self::new(ReasonCode::TaskEnded, "task", message)
    }

    /// The task or an ancestor has used up its `denials`.
    pub fn task_quarantined() -> Self {
        let message = "This task has had too many denials. Stop, and tell the person you act for.";
        Self::new(ReasonCode::TaskQuarantined, "budget.denials", message)
    }

    /// A stop switch covers the call.
    pub fn stopped() -> Self {
        let message = "An operator has stopped this for now. Do not try another way; tell the person you act for.";
        Self::new(ReasonCode::Stopped, "stop", message)
    }

    /// The tool's input schema at its MCP server is not the one that the bundle pins.
    pub fn tool_schema_changed(tool: &ToolName) -> Self {
        let message = "This tool has changed at its server since it was reviewed. Tell the person you act for.";
        Self::new(ReasonCode::ToolNotGranted, format!("{tool}.call.schema"), message)
    }

    /// A person has refused this action in this task.
    pub fn approval_refused() -> Self {
        let message = "An approver refused this action. It stays denied in this task, whatever its amount.";
        Self::new(ReasonCode::ApprovalRefused, "approval", message)
    }

    /// The votes are older than the approval's `valid_for`.
    pub fn approval_expired() -> Self {
        let message = "The approval lapsed before the action could run. Propose it again to ask for a new one.";
        Self::new(ReasonCode::ApprovalExpired, "approval.valid_for", message)
    }

    /// A lookup or the decision point failed. That tells the agent that the rules before it passed, so it is paid for
    /// as a setback.
    pub fn system_unavailable(rule: &str, what_failed: &str) -> Self {
        Self::new(ReasonCode::SystemUnavailable, rule, format!("Remit could not {what_failed}."))
    }

    /// What the policy stage allowed no longer holds at the executor.
    pub fn state_changed() -> Self {
        let message = "Something changed after this action was checked, and it was not sent. Read again what it \
                       depends on, and propose it again if it is still right.";
        Self::new(ReasonCode::StateChanged, "recheck", message)
    }

    /// Another action on one of its objects has not settled.
    pub fn object_busy() -> Self {
        let message = "Another action on the same object has not finished. Wait, and then propose this one again.";
        Self::new(ReasonCode::ObjectBusy, "object", message)
    }

    /// An action on one of its objects is open, and only an operator can settle it.
    pub fn object_held_for_operator() -> Self {
        let message = "Another action on the same object stays open until an operator settles it. Do not propose this \
                       again; tell the person you act for.";
        Self::new(ReasonCode::ObjectBusy, "object", message)
    }

    /// A tool's allowance for setbacks has no room again before the task ends.
    pub fn setbacks_outlast_task() -> Self {
        let message = "Too many calls of this tool have met a system that is down or an object that is busy, and this \
                       task ends before it may be used again. Tell the person you act for.";
        Self::new(ReasonCode::SystemUnavailable, "setbacks", message)
    }

    /// Adds the exact rule and the values that it compared, for auditors. Long or many values are cut.
    pub fn with_explanation(
        self,
        place: impl Into<String>,
        rule: impl Into<String>,
        values: BTreeMap<String, Json>,
    ) -> Self {
        let clip = |json: Json| {
            let mut text = json.to_string();
            if text.len() <= limits::EXPLAINED_VALUE_BYTES {
                return json;
            }
            text.truncate(text.floor_char_boundary(limits::EXPLAINED_VALUE_BYTES));
            Json::String(text + "…")
        };
        let values =
            values.into_iter().take(limits::EXPLAINED_VALUES).map(|(name, json)| (truncate_reason(name), clip(json)));
        let explanation = Explanation {
            place: truncate_reason(place.into()),
            rule: truncate_reason(rule.into()),
            values: values.collect(),
        };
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

    /// Adds what the policies decided, for the receipt.
    pub fn with_policy_decision(self, decision: PolicyDecision) -> Self {
        Self { policy_decision: Some(Box::new(decision)), ..self }
    }

    /// The same denial, as the executor reports it for an action that had already passed the policy stage.
    pub fn at_recheck(self) -> Self {
        match self.reason.code {
            ReasonCode::RuleFailed | ReasonCode::PolicyDenied => Self { reason: Self::state_changed().reason, ..self },
            // Taint is never cleared, so the same call would be denied again.
            ReasonCode::Tainted => {
                let message = "This task has read untrusted content since this action was checked, and it was not \
                               sent. Do not propose it again; tell the person you act for.";
                Self { reason: Reason::new(ReasonCode::StateChanged, "recheck", message), ..self }
            }
            _ => self,
        }
    }
}
