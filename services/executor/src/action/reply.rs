//! What a system's reply means for an action.

use remit_connectors::memory::MemoryLease;
use remit_connectors::reply::RawReply;
use remit_contract::budget::charge::{ActualUsage, Exposure};
use remit_contract::decision::{FilteredResult, ResultLimits};
use remit_contract::terms::reconcile::OutcomeMapping;
use remit_contract::terms::tool::{Duty, Tool};
use remit_types::json::Json;
use remit_types::limits;
use remit_types::outcome::{Reason, ReasonCode, State};
use remit_types::time::Period;

/// A reply, classified: the state that it puts its action in, and what of it the agent may have.
#[derive(Clone, Debug)]
pub struct SystemReply {
    pub(crate) state: State,
    pub(crate) reason: Option<Reason>,
    /// The part of the result that the agent may read.
    pub(crate) disclosure: Option<FilteredResult>,
    /// The system has shown that it received the request, whatever it said about it.
    pub(crate) is_acknowledged: bool,
    /// The system's own record of the action, whole.
    pub(crate) system_record: Option<Json>,
    pub(crate) external_reference: Option<String>,
    /// The system's own words for a rejection, if the tool's `returns` lets the agent read them.
    pub(crate) error_text: Option<String>,
    /// The agent is about to read something that an outsider may have written.
    pub(crate) taints: bool,
    pub(crate) spent: ActualUsage,
    /// Recovery made this up because the executor that sent the action is overdue. That executor may still have the
    /// real reply.
    pub(super) is_presumed: bool,
    /// Keeps the reply's memory counted until it has been settled.
    _memory: Option<MemoryLease>,
}

impl SystemReply {
    /// Classifies a connector's reply, and cuts its result down to the limits. With `outcomes`, a reply that is not an
    /// error says in its body what happened.
    pub(crate) fn classify(
        reply: RawReply,
        outcomes: Option<&OutcomeMapping>,
        tool: &Tool,
        result_limits: &ResultLimits,
        time: Period,
    ) -> Self {
        let is_accepted = |state: State| state.had_effect() || state == State::Accepted;
        let mut state = reply.state;
        let mut remark = reply.remark.clone();
        let body = reply.body.as_ref();
        if let Some(outcomes) = outcomes.filter(|_| is_accepted(state)) {
            state = outcomes.state_of(body);
            let meaning = if state == State::Unknown { "nothing that the tool lists" } else { state.into() };
            remark += &format!(", where `{}` meant {meaning}", outcomes.field);
        }
        let disclosure = is_accepted(state).then(|| reply.disclose(&tool.returns, result_limits)).flatten();
        let exposure = match (state, tool.duty) {
            (State::FailedBeforeEffect, _) => Exposure::Unsent,
            (_, Duty::Read) => Exposure::Recipients,
            _ => Exposure::System,
        };
        if tool.duty == Duty::Read && state != State::Rejected {
            if is_accepted(state) && body.is_some() {
                remark = "its reply does not have the shape in `returns`".to_owned();
            }
            // A read has no effect, so there is nothing to be unsure of.
            state = if disclosure.is_some() { State::Committed } else { State::FailedBeforeEffect };
        }
        let error_text = body
            .filter(|_| state == State::Rejected && tool.returns.errors)
            .map(|body| truncate_error_text(body, result_limits));
        let answer = reply.body.filter(|_| is_accepted(reply.state) && tool.duty != Duty::Read);
        let reference = answer
            .as_ref()
            .zip(tool.write.as_ref())
            .and_then(|(system_record, write)| write.reference.get(system_record)?.as_text());
        let (rows, bytes) =
            disclosure.as_ref().map(|disclosure| (disclosure.rows(), disclosure.bytes)).unwrap_or_default();
        let error_bytes = error_text.as_ref().map_or(0, |text| text.len().try_into().unwrap_or(result_limits.bytes));
        Self {
            state,
            reason: reason_for(state, tool, &remark),
            external_reference: reference.filter(|id| id.len() <= limits::ID_BYTES).map(str::to_owned),
            taints: error_text.is_some() || disclosure.as_ref().is_some_and(|disclosure| disclosure.untrusted),
            spent: ActualUsage { rows, bytes_read: bytes + error_bytes, time, exposure },
            is_acknowledged: is_accepted(reply.state),
            disclosure,
            system_record: answer,
            error_text,
            is_presumed: false,
            _memory: reply.memory,
        }
    }

    /// Marks the reply as recovery's guess.
    pub(crate) fn presumed(self) -> Self {
        Self { is_presumed: true, ..self }
    }

    /// A copy that discloses nothing to the agent, and so is charged no rows or bytes.
    pub(crate) fn without_result(&self) -> Self {
        Self {
            disclosure: None,
            taints: false,
            spent: ActualUsage { rows: 0, bytes_read: 0, ..self.spent },
            ..self.clone()
        }
    }
}

/// What the agent is told about an action in `state`. `None` if it is committed.
fn reason_for(state: State, tool: &Tool, remark: &str) -> Option<Reason> {
    const LATER: &str = "so do not do it another way. Ask for this action's outcome later.";
    let system = &tool.call.system;
    let (code, message) = match state {
        State::Rejected => {
            (ReasonCode::SystemRefused, format!("The system `{system}` refused: {remark}. Nothing happened."))
        }
        State::FailedBeforeEffect => (
            ReasonCode::SystemUnavailable,
            format!("Nothing happened in the system `{system}`: {remark}. You may propose this again."),
        ),
        State::Unknown => (
            ReasonCode::OutcomeUnknown,
            format!("This was sent to the system `{system}`, and {remark}. It may have happened, {LATER}"),
        ),
        State::Accepted => (ReasonCode::InProgress, format!("The system `{system}` is still working on this, {LATER}")),
        State::Partial => (
            ReasonCode::PartlyDone,
            format!("The system `{system}` did only part of this. Do not repeat it; tell the person you act for."),
        ),
        _ => return None,
    };
    Some(Reason::new(code, format!("{}.call", tool.name), message))
}

fn truncate_error_text(body: &Json, result_limits: &ResultLimits) -> String {
    let mut text = body.to_plain_text();
    text.truncate(text.floor_char_boundary(limits::ERROR_TEXT_BYTES.min(result_limits.bytes.try_into().unwrap_or(0))));
    text
}
