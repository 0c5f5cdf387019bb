//! Why an MCP server gave no answer, and whether it may have acted all the same.

use http::StatusCode;
use remit_types::limits;
use remit_types::outcome::State;
use remit_types::time::Period;
use tokio::task::JoinError;

use crate::http::error::PrepareError;
use crate::http::response::state_of;
use crate::http::send::SendError;
use crate::reply_reader::BodyError;
use crate::setup_error::SettingError;

/// The most pages in a list of tools. It ends a list whose server makes up a new cursor for ever.
pub(super) const MAX_LIST_PAGES: usize = 1_000;

/// Why one message got no answer that can be used. The text becomes a reply's remark, so it never quotes the server.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ExchangeError {
    #[error("it did not list its tools")]
    NotListed,
    #[error("its tool is gone, or has changed since it was pinned")]
    ToolChanged,
    #[error("it did not answer within {0}")]
    TimedOut(Period),

    #[error("it would not list its tools")]
    ListRefused,
    #[error("its list of tools has bytes that are not text")]
    ListNotText,
    #[error("its list of tools is over {} bytes or {MAX_LIST_PAGES} pages", limits::REPLY_BYTES)]
    ListTooLong,

    // Over HTTP.
    #[error(transparent)]
    Prepare(#[from] PrepareError),
    #[error(transparent)]
    Send(#[from] SendError),
    #[error("it asked Remit to slow down")]
    SlowDown(Period),
    #[error("it answered {}", .0.as_u16())]
    Status(StatusCode),
    #[error(transparent)]
    Body(#[from] BodyError),
    #[error("its reply broke off, was too large, or held no answer")]
    NoAnswer,

    // To a child process.
    #[error("it takes no requests")]
    InputBusy,
    #[error("it has stopped")]
    InputClosed,
    /// At most a part of the message was written. That is not JSON, so nothing can have come of it.
    #[error("it did not take the request")]
    NotWritten,
    /// All but the final line break was written. A server may take the end of its input for the end of the line.
    #[error("it stopped reading")]
    LineNotEnded,
    #[error("an answer was over {} bytes, so ask for less", limits::REPLY_BYTES)]
    AnswerTooLong,
    #[error("it stopped before it answered")]
    Exited,
}

/// Why there is no session, or no list of tools. The text is for the operator.
#[derive(Debug, thiserror::Error)]
pub(crate) enum SessionError {
    #[error(transparent)]
    Start(#[from] SettingError),
    /// `stderr_tail` begins with a space.
    #[error("{cause}. It last wrote:{stderr_tail}")]
    ChildFailed { cause: ExchangeError, stderr_tail: String },
    #[error(transparent)]
    Exchange(#[from] ExchangeError),
    #[error(transparent)]
    Panicked(#[from] JoinError),
}

impl ExchangeError {
    /// Whether the same call would fail in the same way until a person mends something.
    pub(super) fn is_lasting(&self) -> bool {
        match self {
            Self::Prepare(error) => error.is_lasting(),
            other => matches!(other, Self::ToolChanged | Self::AnswerTooLong),
        }
    }

    /// The state that a write is left in.
    pub(super) fn state(&self) -> State {
        match self {
            Self::NotListed
            | Self::ToolChanged
            | Self::Prepare(_)
            | Self::SlowDown(_)
            | Self::InputBusy
            | Self::InputClosed
            | Self::NotWritten => State::FailedBeforeEffect,
            Self::ListRefused | Self::ListNotText | Self::ListTooLong => State::Rejected,
            Self::TimedOut(_)
            | Self::Body(_)
            | Self::NoAnswer
            | Self::LineNotEnded
            | Self::AnswerTooLong
            | Self::Exited => State::Unknown,
            Self::Send(error) => error.state(),
            // Only a tool's result can say that a call worked, so a successful status without one proves nothing.
            Self::Status(status) => match state_of(*status) {
                State::Rejected => State::Rejected,
                _ => State::Unknown,
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_that_may_have_reached_its_tool_is_unknown() {
        for (error, state) in [
            (ExchangeError::NotListed, State::FailedBeforeEffect),
            (ExchangeError::ToolChanged, State::FailedBeforeEffect),
            (PrepareError::UnreadableCredential.into(), State::FailedBeforeEffect),
            (SendError::Unreachable.into(), State::FailedBeforeEffect),
            (ExchangeError::SlowDown(Period::minutes(1)), State::FailedBeforeEffect),
            (ExchangeError::InputBusy, State::FailedBeforeEffect),
            (ExchangeError::InputClosed, State::FailedBeforeEffect),
            (ExchangeError::NotWritten, State::FailedBeforeEffect),
            (ExchangeError::Status(StatusCode::UNAUTHORIZED), State::Rejected),
            (ExchangeError::Status(StatusCode::NOT_FOUND), State::Rejected),
            (ExchangeError::Status(StatusCode::ACCEPTED), State::Unknown),
            (ExchangeError::Status(StatusCode::NO_CONTENT), State::Unknown),
            (ExchangeError::Status(StatusCode::CONFLICT), State::Unknown),
            (ExchangeError::Status(StatusCode::BAD_GATEWAY), State::Unknown),
            (SendError::Broken.into(), State::Unknown),
            (BodyError::BrokeOff.into(), State::Unknown),
            (ExchangeError::TimedOut(Period::minutes(1)), State::Unknown),
            (ExchangeError::NoAnswer, State::Unknown),
            (ExchangeError::LineNotEnded, State::Unknown),
            (ExchangeError::AnswerTooLong, State::Unknown),
            (ExchangeError::Exited, State::Unknown),
        ] {
            assert_eq!(error.state(), state, "{error}");
        }
    }
}
