//! What became of a proposal.

mod denials;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::json::Json;
use crate::limits;
use crate::names::{ActionId, ToolName};
use crate::policy_decision::PolicyDecision;
use crate::recorded::RecordedLookups;
use crate::time::Period;

/// What an agent is told about its proposal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outcome {
    /// Present wherever the ledger has a record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<ActionId>,
    /// How far the action has come.
    pub state: State,
    /// This is the outcome of an earlier proposal, and nothing was done again.
    pub replayed: bool,
    /// The fields of the system's reply that the agent may see.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<Json>,
    /// Why it was denied, has failed or has not finished.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    /// Its system has asked Remit to slow down. The tool is not called for so many seconds from when this was recorded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_after_s: Option<u32>,
    /// It is `unknown` or `accepted`, and Remit cannot ask its system about it. Only an operator can settle it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_operator: bool,
}

/// How far an action has come.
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
    /// Remit refused it, and sent nothing.
    Denied,
    /// It waits for votes, or has them and waits for a system that has asked Remit to slow down.
    PendingApproval,
    /// It is reserved, and its system has not answered yet.
    Executing,
    /// The system has taken the request and has not finished it.
    Accepted,
    /// It was sent, and may or may not have happened.
    Unknown,
    /// It happened.
    Committed,
    /// Part of it happened.
    Partial,
    /// The system definitely refused.
    Rejected,
    /// It had no effect: it did not reach the system, was told to slow down, or is a read that failed.
    FailedBeforeEffect,
}

/// What the agent is told. It names rules and never holds a bound value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reason {
    /// The kind of reason, for programs.
    pub code: ReasonCode,
    /// Where in the bundle the rule is, such as `refund.args.amount.max`.
    pub rule: String,
    /// What went wrong and what to do next, for the model.
    pub message: String,
}

/// The kinds of reason. Where several denials apply, [`Self::outranks`] says which is given.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString, strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ReasonCode {
    /// The contract is forged, or is another workload's.
    InvalidContract,
    /// The task has expired, or was completed or revoked.
    TaskEnded,
    /// The task has used up its `denials`.
    TaskQuarantined,
    /// The tool is not in the contract, has been withdrawn, or has changed at its MCP server.
    ToolNotGranted,
    /// An argument is unknown, missing, too large or of the wrong type, or the call is over a limit.
    InvalidArguments,
    /// A stop switch covers the call.
    Stopped,
    /// A person refused it, or another action with its once key in this task.
    ApprovalRefused,
    /// A vote lapsed before the action ran.
    ApprovalExpired,
    /// It passed the policy stage, and fails the executor's recheck.
    StateChanged,
    /// A rule or condition does not hold.
    RuleFailed,
    /// A policy forbids it, or cannot be evaluated.
    PolicyDenied,
    /// The task has read untrusted content, and may no longer do this.
    Tainted,
    /// The action has been done already, with other arguments or in another task.
    DuplicateAction,
    /// It does not fit a budget.
    BudgetExhausted,
    /// Another action on the same object has not settled.
    ObjectBusy,
    // The rest go with states other than `denied`.
    /// It waits for votes.
    AwaitingApproval,
    /// The system said no.
    SystemRefused,
    /// A system or the decision point gave no usable answer.
    SystemUnavailable,
    /// It was sent, and may have happened.
    OutcomeUnknown,
    /// It has not finished.
    InProgress,
    /// Only part of it happened.
    PartlyDone,
}

/// A refused proposal: the reason for the agent, and the detail that only its receipt keeps.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Denial {
    /// The only part that the agent is given.
    pub reason: Reason,
    /// For auditors. `None` where the reason says it all.
    pub explanation: Option<Box<Explanation>>,
    /// Set if a policy denied it.
    pub policy_decision: Option<Box<PolicyDecision>>,
    /// The fields of records that the decision read, if it read any.
    pub records: Option<Box<RecordedLookups>>,
    /// What is used up is `failures` or `retries`, which a system's failures spend.
    pub is_after_failures: bool,
}

/// What an auditor is told: the exact rule, and the values compared. It never reaches the agent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Explanation {
    /// Where in the bundle the rule is.
    pub place: String,
    /// The rule, much as it is written there.
    pub rule: String,
    /// The value of each reference that the rule read.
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

    /// Whether all or part of it is known to have happened.
    pub fn had_effect(self) -> bool {
        matches!(self, Self::Committed | Self::Partial)
    }

    /// Whether it was allowed, and is known to have had no effect.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Rejected | Self::FailedBeforeEffect)
    }
}

impl ReasonCode {
    /// Whether this code goes with the state `denied`.
    pub fn is_denial(self) -> bool {
        self.denial_rank().is_some()
    }

    /// Whether this is the one to report if both apply. Any denial outranks a code that is none.
    pub fn outranks(self, other: Self) -> bool {
        let rank = |code: Self| code.denial_rank().unwrap_or(u8::MAX);
        rank(self) < rank(other)
    }

    /// The lowest is reported. `docs/outcomes.md` gives users this order.
    fn denial_rank(self) -> Option<u8> {
        match self {
            Self::InvalidContract => Some(1),
            Self::TaskEnded => Some(2),
            Self::TaskQuarantined => Some(3),
            Self::ToolNotGranted => Some(4),
            Self::InvalidArguments => Some(5),
            Self::Stopped => Some(6),
            Self::ApprovalRefused => Some(7),
            Self::ApprovalExpired => Some(8),
            Self::StateChanged => Some(9),
            Self::RuleFailed => Some(10),
            Self::PolicyDenied => Some(11),
            Self::Tainted => Some(12),
            Self::DuplicateAction => Some(13),
            Self::BudgetExhausted => Some(14),
            Self::ObjectBusy => Some(15),
            Self::AwaitingApproval
            | Self::SystemRefused
            | Self::SystemUnavailable
            | Self::OutcomeUnknown
            | Self::InProgress
            | Self::PartlyDone => None,
        }
    }

    /// Whether a denial spends the `denials` budget. What the agent could not have foreseen does not.
    pub fn spends_denials_budget(self) -> bool {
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
    /// Cuts `rule` and `message` to [`limits::REASON_BYTES`].
    pub fn new(code: ReasonCode, rule: impl Into<String>, message: impl Into<String>) -> Self {
        Self { code, rule: truncate_reason(rule.into()), message: truncate_reason(message.into()) }
    }
}

impl Outcome {
    /// A denial of which the ledger keeps no record.
    pub fn unrecorded(denial: Denial) -> Self {
        Self {
            action: None,
            state: State::Denied,
            replayed: false,
            result: None,
            reason: Some(denial.reason),
            retry_after_s: None,
            needs_operator: false,
        }
    }

    /// The answer to a call of a tool that is paused for `wait`, in a task that ends after `time_left`. It tells nothing
    /// of the call, and the ledger keeps no record of it.
    pub fn paused(tool: &ToolName, wait: Period, time_left: Period) -> Self {
        let advice = advice_to_wait(wait, time_left);
        let message = format!("This tool's system has asked Remit to slow down, so this was not sent. {advice}");
        Self {
            state: State::FailedBeforeEffect,
            retry_after_s: Some(whole_seconds(wait)),
            ..Self::unrecorded(Denial::new(ReasonCode::SystemUnavailable, format!("{tool}.call"), message))
        }
    }
}

/// What to do about a tool that is paused for `wait`, in a task that ends after `time_left`.
pub fn advice_to_wait(wait: Period, time_left: Period) -> String {
    if wait >= time_left {
        return "This task ends before the tool may be used again. Tell the person you act for.".to_owned();
    }
    format!("Wait {} s, and then propose this again.", whole_seconds(wait))
}

/// Rounds up, so that whoever waits so long is not early.
pub fn whole_seconds(wait: Period) -> u32 {
    wait.duration().as_millis().div_ceil(1_000).try_into().unwrap_or(u32::MAX)
}

fn truncate_reason(mut text: String) -> String {
    if text.len() > limits::REASON_BYTES {
        text.truncate(text.floor_char_boundary(limits::REASON_BYTES - '…'.len_utf8()));
        text.push('…');
    }
    text
}

#[cfg(test)]
mod tests {
    use strum::VariantNames;

    use super::*;

    #[test]
    fn a_wait_is_rounded_up_and_advised_only_if_the_task_outlives_it() {
        for (wait_ms, time_left_s, seconds, advice) in [
            (1, 60, 1, "Wait 1 s, and then"),
            (1_000, 60, 1, "Wait 1 s, and then"),
            (59_001, 61, 60, "Wait 60 s, and then"),
            (60_000, 60, 60, "This task ends before"),
        ] {
            let tool = "refund".parse().unwrap();
            let outcome = Outcome::paused(&tool, Period::from_millis(wait_ms), Period::seconds(time_left_s));
            assert_eq!(outcome.retry_after_s, Some(seconds));
            assert!(outcome.reason.unwrap().message.contains(advice), "{wait_ms} ms");
        }
    }

    #[test]
    fn only_what_can_change_back_is_worth_proposing_again_after_the_recheck() {
        for (code, may_help) in [(ReasonCode::RuleFailed, true), (ReasonCode::Tainted, false)] {
            let reason = Denial::new(code, "rule", "message").at_recheck().reason;
            assert_eq!(reason.code, ReasonCode::StateChanged);
            assert_eq!(reason.message.contains("and propose it again"), may_help, "{code}");
        }
    }

    #[test]
    fn denials_rank_in_the_documented_order() {
        let documented = [
            "invalid_contract",
            "task_ended",
            "task_quarantined",
            "tool_not_granted",
            "invalid_arguments",
            "stopped",
            "approval_refused",
            "approval_expired",
            "state_changed",
            "rule_failed",
            "policy_denied",
            "tainted",
            "duplicate_action",
            "budget_exhausted",
            "object_busy",
        ];
        let codes = documented.map(|name| name.parse::<ReasonCode>().unwrap());
        for (index, code) in codes.iter().enumerate() {
            for (other_index, other) in codes.iter().enumerate() {
                assert_eq!(code.outranks(*other), index < other_index, "{code} against {other}");
            }
        }
        for name in ReasonCode::VARIANTS {
            assert_eq!(name.parse::<ReasonCode>().unwrap().is_denial(), documented.contains(name), "{name}");
        }
    }
}
