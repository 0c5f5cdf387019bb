//! Tries a candidate bundle on calls that really happened: from receipts, or mirrored as they come.

pub mod replayer;
pub mod shadow;

mod operator;
mod timeline;

use std::fmt;

use anyhow::Result;
use remit_client::ClientError;
use remit_contract::language::value_type::Type;
use remit_contract::terms::tool::{ResultShape, Tool};
use remit_evidence::vote::VoteVerdict;
use remit_types::json::Json;
use remit_types::money::Money;
use remit_types::outcome::{Outcome, Reason, State};
use serde::Serialize;

use crate::harness::{Harness, HarnessTask};

/// What a bundle makes of a call, whatever its system then does.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(tag = "verdict", rename_all = "snake_case")]
pub enum Judgement {
    /// It would be sent.
    Allowed,
    /// It would wait for votes.
    NeedsApproval {
        /// The rule that asks for them.
        rule: String,
    },
    /// It would be denied.
    Denied {
        /// The rule that denies it, or another cause in words.
        rule: String,
    },
    /// It would get the outcome of an earlier call, and not be sent.
    Repeat,
    /// Too little is known to judge it.
    CannotTell {
        /// What is missing.
        why: String,
    },
}

/// One call, and what its real system made of it.
struct ObservedCall<'a> {
    tool: &'a str,
    arguments: Json,
    state: State,
    /// As an agent is given it.
    result: Option<&'a Json>,
    /// The system's own id for what it did.
    reference: Option<&'a str>,
    /// What the system said when it refused.
    error_text: Option<&'a str>,
}

impl Judgement {
    fn of(state: State, reason: Option<&Reason>) -> Self {
        let rule = reason.map(|reason| reason.rule.clone()).unwrap_or_default();
        match state {
            State::Denied => Self::Denied { rule },
            State::PendingApproval => Self::NeedsApproval { rule },
            _ => Self::Allowed,
        }
    }

    /// What each call comes to in a task that the issuer refused.
    fn unopened(refusal: &str) -> Self {
        Self::Denied { rule: format!("its task not opening ({refusal})") }
    }

    fn is_same_kind(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
    }
}

impl<'a> ObservedCall<'a> {
    fn committed(tool: &'a str, arguments: Json, result: Option<&'a Json>) -> Self {
        Self { tool, arguments, state: State::Committed, result, reference: None, error_text: None }
    }

    async fn propose(&self, sandbox: &Harness, task: &HarnessTask) -> Result<Outcome, ClientError> {
        self.script_reply(sandbox);
        task.propose(self.tool, &self.arguments).await
    }

    /// Lets a waiting action run as the real one did, so that one difference does not change all that follows.
    async fn approve(&self, sandbox: &Harness, task: &HarnessTask, outcome: &Outcome) -> Result<()> {
        if let (State::PendingApproval, Some(action)) = (outcome.state, &outcome.action) {
            self.script_reply(sandbox);
            sandbox.decide(task, action, VoteVerdict::Approve).await?;
        }
        Ok(())
    }

    fn script_reply(&self, sandbox: &Harness) {
        let Some(tool) = sandbox.bundle.catalog.tools.get(self.tool) else { return };
        match self.state {
            State::Rejected | State::FailedBeforeEffect | State::Unknown => {
                sandbox.systems.will_fail(self.state, self.error_text);
            }
            state => {
                // One that was never sent is taken to succeed.
                let state =
                    if matches!(state, State::Denied | State::PendingApproval) { State::Committed } else { state };
                sandbox.systems.will_end_as(state, self.reply(tool).as_ref(), tool);
            }
        }
    }

    /// As much of its system's reply as is known.
    fn reply(&self, tool: &Tool) -> Option<Json> {
        let mut reply = self.result.map(|result| match (&tool.returns.shape, result.get("rows"), result.get("text")) {
            (ResultShape::Rows { path, .. }, Some(rows), _) => path.wrap(rows.clone()),
            (ResultShape::Text, _, Some(text)) => text.clone(),
            _ => result.clone(),
        });
        // A later task may bind it, though the agent was not given it.
        if let (Some(reference), Some(write)) = (self.reference, &tool.write)
            && let record @ Json::Object(_) = reply.get_or_insert(Json::Object([].into()))
            && write.reference.get(record).is_none()
        {
            write.reference.set(record, Json::from(reference));
        }
        reply
    }
}

/// A receipt has money with its currency, and an agent sends it without.
fn as_proposed(value: &Json, kind: &Type) -> Json {
    match (value, kind) {
        (Json::String(text), Type::Money) if let Ok(money) = text.parse::<Money>() => {
            Json::String(money.amount().to_string())
        }
        (Json::Array(items), Type::List { of, .. }) => {
            Json::Array(items.iter().map(|item| as_proposed(item, of)).collect())
        }
        (Json::Object(given), Type::Record(fields)) => Json::object(given.iter().map(|(name, value)| {
            (name, fields.0.get(name).map_or(value.clone(), |field| as_proposed(value, &field.kind)))
        })),
        _ => value.clone(),
    }
}

/// As on a command line.
fn as_input((name, value): (&String, &Json)) -> (String, String) {
    (name.clone(), value.as_plain_text().map_or(value.to_string(), str::to_owned))
}

impl fmt::Display for Judgement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Allowed => f.write_str("allowed"),
            Self::Repeat => f.write_str("a repeat"),
            Self::NeedsApproval { rule } => write!(f, "held for approval by {rule}"),
            Self::Denied { rule } => write!(f, "denied by {rule}"),
            Self::CannotTell { why } => write!(f, "in doubt, since {why}"),
        }
    }
}
