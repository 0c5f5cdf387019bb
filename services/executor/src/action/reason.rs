//! What an agent is told about an action that was sent and is not committed. Whether to wait or to try again depends on
//! the ledger, so `advice.rs` adds that when the action is settled.

use remit_contract::terms::tool::Tool;
use remit_types::outcome::{Reason, ReasonCode, State};
use remit_types::time::Period;

/// Whether the same call may work if it is proposed again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Retry {
    MayHelp,
    /// The system has asked Remit to slow down for this long.
    After(Period),
    /// The system has answered, and would answer the same: its reply is too large, or is not what the tool describes.
    CannotHelp,
}

/// What the agent is told about an action in `state`. `None` if it is committed.
pub(super) fn reason_for(state: State, tool: &Tool, remark: &str, retry: Retry) -> Option<Reason> {
    const NO_OTHER_WAY: &str = "so do not do it another way.";
    let system = &tool.call.system;
    let (code, message) = match state {
        State::Rejected => {
            (ReasonCode::SystemRefused, format!("The system `{system}` refused: {remark}. Nothing happened."))
        }
        State::FailedBeforeEffect => {
            let next = match retry {
                Retry::MayHelp | Retry::After(_) => "",
                Retry::CannotHelp => " The same call would fail again. Tell the person you act for.",
            };
            (ReasonCode::SystemUnavailable, format!("Nothing happened in the system `{system}`: {remark}.{next}"))
        }
        State::Unknown => (
            ReasonCode::OutcomeUnknown,
            format!("This was sent to the system `{system}`, and {remark}. It may have happened, {NO_OTHER_WAY}"),
        ),
        State::Accepted => {
            (ReasonCode::InProgress, format!("The system `{system}` is still working on this, {NO_OTHER_WAY}"))
        }
        State::Partial => (
            ReasonCode::PartlyDone,
            format!("The system `{system}` did only part of this. Do not repeat it; tell the person you act for."),
        ),
        _ => return None,
    };
    Some(Reason::new(code, format!("{}.call", tool.name), message))
}
