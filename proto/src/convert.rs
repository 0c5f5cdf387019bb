//! Between messages and the types that Remit works with.

use std::fmt::Display;

use remit_types::budget_reading::BudgetReading;
use remit_types::json::Json;
use remit_types::limits;
use remit_types::offered_tool::OfferedTool;
use remit_types::outcome::{Outcome, Reason, State};
use remit_types::stop_switch::StopSwitch;
use tonic::Status;

use crate::v1;

/// A field of a message that is missing, too large or does not parse. It becomes `INVALID_ARGUMENT`.
#[derive(Debug, thiserror::Error)]
#[error("`{field}` is not valid: {problem}")]
pub struct InvalidField {
    field: &'static str,
    problem: String,
}

impl InvalidField {
    /// Refuses a field that takes `bytes`, if that is over `max_bytes`.
    pub fn check_size(field: &'static str, bytes: usize, max_bytes: usize) -> Result<(), Self> {
        if bytes > max_bytes { Err(Self::new(field, format!("it may take at most {max_bytes} bytes"))) } else { Ok(()) }
    }

    /// `problem` finishes the sentence "`field` is not valid: …".
    pub fn new(field: &'static str, problem: impl Display) -> Self {
        Self { field, problem: problem.to_string() }
    }

    /// Parses a text field, and names the field if that fails.
    pub fn parse<T: std::str::FromStr<Err: Display>>(field: &'static str, text: &str) -> Result<T, Self> {
        text.parse().map_err(|problem| Self::new(field, problem))
    }

    /// As [`Self::parse`], for a field that may be absent.
    pub fn parse_optional<T: std::str::FromStr<Err: Display>>(
        field: &'static str,
        text: Option<String>,
    ) -> Result<Option<T>, Self> {
        text.map(|text| Self::parse(field, &text)).transpose()
    }

    /// Trims the reason that a person gives for a receipt, and requires that it is neither empty nor too long.
    pub fn parse_reason(field: &'static str, text: &str) -> Result<String, Self> {
        match text.trim() {
            "" => Err(Self::new(field, "it is empty. Say why, for the receipt")),
            text if text.len() > limits::REASON_BYTES => {
                Err(Self::new(field, format!("it takes at most {} bytes", limits::REASON_BYTES)))
            }
            text => Ok(text.to_owned()),
        }
    }

    /// Unwraps a field that protobuf makes optional and Remit requires.
    pub fn require<T>(field: &'static str, value: Option<T>) -> Result<T, Self> {
        value.ok_or_else(|| Self::new(field, "it is missing"))
    }
}

impl From<InvalidField> for Status {
    fn from(invalid: InvalidField) -> Self {
        Self::invalid_argument(invalid.to_string())
    }
}

const STATES: [(State, v1::State); 9] = [
    (State::Denied, v1::State::Denied),
    (State::PendingApproval, v1::State::PendingApproval),
    (State::Executing, v1::State::Executing),
    (State::Accepted, v1::State::Accepted),
    (State::Unknown, v1::State::Unknown),
    (State::Committed, v1::State::Committed),
    (State::Partial, v1::State::Partial),
    (State::Rejected, v1::State::Rejected),
    (State::FailedBeforeEffect, v1::State::FailedBeforeEffect),
];

impl From<Outcome> for v1::Outcome {
    fn from(outcome: Outcome) -> Self {
        let state =
            STATES.iter().find(|(own, _)| *own == outcome.state).map_or(v1::State::Unspecified, |(_, wire)| *wire);
        Self {
            action: outcome.action.map(|id| id.to_string()),
            state: state.into(),
            replayed: outcome.replayed,
            result_json: outcome.result.map(|result| result.to_string()),
            reason: outcome.reason.map(Into::into),
            retry_after_s: outcome.retry_after_s,
            needs_operator: outcome.needs_operator,
        }
    }
}

impl TryFrom<v1::Outcome> for Outcome {
    type Error = InvalidField;

    fn try_from(outcome: v1::Outcome) -> Result<Self, InvalidField> {
        let state = STATES.iter().find(|(_, wire)| *wire == outcome.state()).map(|(own, _)| *own);
        let result = outcome.result_json.map(|text| Json::parse_stored(&text)).transpose();
        Ok(Self {
            action: InvalidField::parse_optional("action", outcome.action)?,
            state: InvalidField::require("state", state)?,
            replayed: outcome.replayed,
            result: result.map_err(|problem| InvalidField::new("result_json", problem))?,
            reason: outcome.reason.map(TryInto::try_into).transpose()?,
            retry_after_s: outcome.retry_after_s,
            needs_operator: outcome.needs_operator,
        })
    }
}

impl From<Reason> for v1::Reason {
    fn from(reason: Reason) -> Self {
        Self { code: reason.code.to_string(), rule: reason.rule, message: reason.message }
    }
}

impl TryFrom<v1::Reason> for Reason {
    type Error = InvalidField;

    fn try_from(reason: v1::Reason) -> Result<Self, InvalidField> {
        Ok(Self::new(InvalidField::parse("reason.code", &reason.code)?, reason.rule, reason.message))
    }
}

impl From<BudgetReading> for v1::BudgetReading {
    fn from(BudgetReading { budget, used, left }: BudgetReading) -> Self {
        Self { budget, used, left }
    }
}

impl From<v1::BudgetReading> for BudgetReading {
    fn from(v1::BudgetReading { budget, used, left }: v1::BudgetReading) -> Self {
        Self { budget, used, left }
    }
}

impl From<StopSwitch> for v1::StopSwitch {
    fn from(switch: StopSwitch) -> Self {
        Self {
            tenant: switch.tenant.map(|tenant| tenant.to_string()),
            profile: switch.profile.map(|profile| profile.to_string()),
            workload: switch.workload.map(|workload| workload.to_string()),
            tool: switch.tool.map(|tool| tool.to_string()),
        }
    }
}

impl TryFrom<v1::StopSwitch> for StopSwitch {
    type Error = InvalidField;

    fn try_from(switch: v1::StopSwitch) -> Result<Self, InvalidField> {
        Ok(Self {
            tenant: InvalidField::parse_optional("tenant", switch.tenant)?,
            profile: InvalidField::parse_optional("profile", switch.profile)?,
            workload: InvalidField::parse_optional("workload", switch.workload)?,
            tool: InvalidField::parse_optional("tool", switch.tool)?,
        })
    }
}

impl From<OfferedTool> for v1::OfferedTool {
    fn from(OfferedTool { name, description, input_schema, read_only, reversible, may_wait }: OfferedTool) -> Self {
        let name = name.to_string();
        let input_schema_json = input_schema.to_string();
        Self { name, description, input_schema_json, read_only, reversible, may_wait }
    }
}

impl TryFrom<v1::OfferedTool> for OfferedTool {
    type Error = InvalidField;

    fn try_from(tool: v1::OfferedTool) -> Result<Self, InvalidField> {
        let v1::OfferedTool { name, description, input_schema_json, read_only, reversible, may_wait } = tool;
        let name = InvalidField::parse("name", &name)?;
        let input_schema = InvalidField::parse("input_schema_json", &input_schema_json)?;
        Ok(Self { name, description, input_schema, read_only, reversible, may_wait })
    }
}
