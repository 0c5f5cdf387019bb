//! Assertions about outcomes.

use remit_types::outcome::{Outcome, ReasonCode, State};

/// Asserts the outcome's state, and shows the whole outcome if it differs.
#[track_caller]
pub(crate) fn assert_state(outcome: &Outcome, state: State) {
    assert_eq!(outcome.state, state, "{outcome:?}");
}

/// Asserts that the proposal was denied, and for this reason.
#[track_caller]
pub(crate) fn assert_denied(outcome: &Outcome, code: ReasonCode) {
    assert_eq!(outcome.state, State::Denied, "{outcome:?}");
    assert_eq!(outcome.reason.as_ref().map(|reason| reason.code), Some(code), "{outcome:?}");
}
