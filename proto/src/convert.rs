//! Between messages and the types that Remit works with.

use std::fmt::Display;

use remit_contract::budget::Reading;
use remit_contract::{Json, Offer, Outcome, Reason, State, StopSwitch, limits};
use tonic::Status;

use crate::v1;

#[derive(Debug, thiserror::Error)]
#[error("`{field}` is not valid: {problem}")]
pub struct Malformed {
    field: &'static str,
    problem: String,
}

impl Malformed {
    /// Refuses a field of `bytes`, if it may take at most `most`.
    pub fn bounded(field: &'static str, bytes: usize, most: usize) -> Result<(), Self> {
        if bytes > most { Err(Self::new(field, format!("it may take at most {most} bytes"))) } else { Ok(()) }
    }

    pub fn new(field: &'static str, problem: impl Display) -> Self {
        Self { field, problem: problem.to_string() }
    }

    pub fn parse<T: std::str::FromStr<Err: Display>>(field: &'static str, text: &str) -> Result<T, Self> {
        text.parse().map_err(|problem| Self::new(field, problem))
    }

    pub fn parse_optional<T: std::str::FromStr<Err: Display>>(
        field: &'static str,
        text: Option<String>,
    ) -> Result<Option<T>, Self> {
        text.map(|text| Self::parse(field, &text)).transpose()
    }

    /// What a person says for a receipt.
    pub fn reason(field: &'static str, text: &str) -> Result<String, Self> {
        match text.trim() {
            "" => Err(Self::new(field, "it is empty. Say why, for the receipt")),
            text if text.len() > limits::REASON_BYTES => {
                Err(Self::new(field, format!("it takes at most {} bytes", limits::REASON_BYTES)))
            }
            text => Ok(text.to_owned()),
        }
    }

    pub fn require<T>(field: &'static str, value: Option<T>) -> Result<T, Self> {
        value.ok_or_else(|| Self::new(field, "it is missing"))
    }
}

impl From<Malformed> for Status {
    fn from(malformed: Malformed) -> Self {
        Self::invalid_argument(malformed.to_string())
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
        let state = STATES.iter().find(|(own, _)| *own == outcome.state).map_or(v1::State::Unspecified, |(_, it)| *it);
        Self {
            action: outcome.action.map(|id| id.to_string()),
            state: state.into(),
            replayed: outcome.replayed,
            result_json: outcome.result.map(|result| result.to_string()),
            reason: outcome.reason.map(Into::into),
        }
    }
}

impl TryFrom<v1::Outcome> for Outcome {
    type Error = Malformed;

    fn try_from(outcome: v1::Outcome) -> Result<Self, Malformed> {
        let state = STATES.iter().find(|(_, wire)| *wire == outcome.state()).map(|(own, _)| *own);
        let result = outcome.result_json.map(|text| Json::parse_stored(&text)).transpose();
        Ok(Self {
            action: Malformed::parse_optional("action", outcome.action)?,
            state: Malformed::require("state", state)?,
            replayed: outcome.replayed,
            result: result.map_err(|problem| Malformed::new("result_json", problem))?,
            reason: outcome.reason.map(TryInto::try_into).transpose()?,
        })
    }
}

impl From<Reason> for v1::Reason {
    fn from(reason: Reason) -> Self {
        Self { code: reason.code.to_string(), rule: reason.rule, message: reason.message }
    }
}

impl TryFrom<v1::Reason> for Reason {
    type Error = Malformed;

    fn try_from(reason: v1::Reason) -> Result<Self, Malformed> {
        Ok(Self::new(Malformed::parse("reason.code", &reason.code)?, reason.rule, reason.message))
    }
}

impl From<Reading> for v1::BudgetReading {
    fn from(Reading { budget, used, left }: Reading) -> Self {
        Self { budget, used, left }
    }
}

impl From<v1::BudgetReading> for Reading {
    fn from(v1::BudgetReading { budget, used, left }: v1::BudgetReading) -> Self {
        Self { budget, used, left }
    }
}

impl From<StopSwitch> for v1::StopSwitch {
    fn from(switch: StopSwitch) -> Self {
        Self {
            tenant: switch.tenant.map(|it| it.to_string()),
            profile: switch.profile.map(|it| it.to_string()),
            workload: switch.workload.map(|it| it.to_string()),
            tool: switch.tool.map(|it| it.to_string()),
        }
    }
}

impl TryFrom<v1::StopSwitch> for StopSwitch {
    type Error = Malformed;

    fn try_from(switch: v1::StopSwitch) -> Result<Self, Malformed> {
        Ok(Self {
            tenant: Malformed::parse_optional("tenant", switch.tenant)?,
            profile: Malformed::parse_optional("profile", switch.profile)?,
            workload: Malformed::parse_optional("workload", switch.workload)?,
            tool: Malformed::parse_optional("tool", switch.tool)?,
        })
    }
}

impl From<Offer> for v1::OfferedTool {
    fn from(Offer { name, description, input_schema, read_only, reversible, may_wait }: Offer) -> Self {
        let (name, input_schema_json) = (name.to_string(), input_schema.to_string());
        Self { name, description, input_schema_json, read_only, reversible, may_wait }
    }
}

impl TryFrom<v1::OfferedTool> for Offer {
    type Error = Malformed;

    fn try_from(tool: v1::OfferedTool) -> Result<Self, Malformed> {
        let v1::OfferedTool { name, description, input_schema_json, read_only, reversible, may_wait } = tool;
        let (name, input_schema) =
            (Malformed::parse("name", &name)?, Malformed::parse("input_schema_json", &input_schema_json)?);
        Ok(Self { name, description, input_schema, read_only, reversible, may_wait })
    }
}
