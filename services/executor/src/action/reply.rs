//! What a system's reply means for an action.

use remit_connectors::{MemoryLease, Reply};
use remit_contract::budget::{Exposure, Spent};
use remit_contract::{Disclosure, Duty, Json, Outcomes, Period, Reason, ReasonCode, Room, State, Tool, limits};

/// A reply, classified: the state that it puts its action in, and what of it the agent may have.
#[derive(Clone, Debug)]
pub struct SystemReply {
    pub(crate) state: State,
    pub(crate) reason: Option<Reason>,
    pub(crate) disclosure: Option<Disclosure>,
    /// The system has shown that it got the request, whatever it said of it.
    pub(crate) is_acknowledged: bool,
    /// The system's own record of the action, whole.
    pub(crate) answer: Option<Json>,
    pub(crate) external_reference: Option<String>,
    pub(crate) error_text: Option<String>,
    /// The agent is about to read something that an outsider may have written.
    pub(crate) taints: bool,
    pub(crate) spent: Spent,
    /// No system has said this. The executor that sent the action is overdue, and may yet have the real answer.
    pub(super) is_presumed: bool,
    /// The room that the reply takes is given back only once it is settled.
    _memory: Option<MemoryLease>,
}

impl SystemReply {
    /// With `outcomes`, a reply that is no error says in its body what happened.
    pub(crate) fn of(reply: Reply, outcomes: Option<&Outcomes>, tool: &Tool, room: &Room, time: Period) -> Self {
        let is_taken = |state: State| state.had_effect() || state == State::Accepted;
        let (mut state, mut remark, body) = (reply.state, reply.remark.clone(), reply.body.as_ref());
        if let Some(outcomes) = outcomes.filter(|_| is_taken(state)) {
            state = outcomes.state_of(body);
            let meaning = if state == State::Unknown { "nothing that the tool lists" } else { state.into() };
            remark += &format!(", where `{}` meant {meaning}", outcomes.field);
        }
        let disclosure = is_taken(state).then(|| reply.disclose(&tool.returns, room)).flatten();
        let exposure = match (state, tool.duty) {
            (State::FailedBeforeEffect, _) => Exposure::Unsent,
            (_, Duty::Read) => Exposure::Recipients,
            _ => Exposure::System,
        };
        if tool.duty == Duty::Read && state != State::Rejected {
            if is_taken(state) && body.is_some() {
                remark = "its reply does not have the shape in `returns`".to_owned();
            }
            // A read has no effect, so there is nothing to be unsure of.
            state = if disclosure.is_some() { State::Committed } else { State::FailedBeforeEffect };
        }
        let error_text =
            body.filter(|_| state == State::Rejected && tool.returns.errors).map(|body| clipped(body, room));
        let answer = reply.body.filter(|_| is_taken(reply.state) && tool.duty != Duty::Read);
        let reference =
            answer.as_ref().zip(tool.write.as_ref()).and_then(|(it, write)| write.reference.get(it)?.as_text());
        let (rows, bytes) = disclosure.as_ref().map(|it| (it.rows(), it.bytes)).unwrap_or_default();
        let error_bytes = error_text.as_ref().map_or(0, |text| text.len().try_into().unwrap_or(room.bytes));
        Self {
            state,
            reason: reason(state, tool, &remark),
            external_reference: reference.filter(|id| id.len() <= limits::ID_BYTES).map(str::to_owned),
            taints: error_text.is_some() || disclosure.as_ref().is_some_and(|disclosure| disclosure.untrusted),
            spent: Spent { rows, bytes_read: bytes + error_bytes, time, exposure },
            is_acknowledged: is_taken(reply.state),
            disclosure,
            answer,
            error_text,
            is_presumed: false,
            _memory: reply.memory,
        }
    }

    /// The same, as recovery's guess.
    pub(crate) fn presumed(self) -> Self {
        Self { is_presumed: true, ..self }
    }

    /// The same, with nothing given to the agent.
    pub(crate) fn without_result(&self) -> Self {
        Self { disclosure: None, taints: false, spent: Spent { rows: 0, bytes_read: 0, ..self.spent }, ..self.clone() }
    }
}

fn reason(state: State, tool: &Tool, remark: &str) -> Option<Reason> {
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

fn clipped(body: &Json, room: &Room) -> String {
    let mut text = body.to_plain_text();
    text.truncate(text.floor_char_boundary(limits::ERROR_TEXT_BYTES.min(room.bytes.try_into().unwrap_or(0))));
    text
}
