//! How a system's reply, or the lack of one, becomes an outcome.

mod advice;
mod failures;
mod reconciling;
mod slowing_down;
mod slowing_down_after_approval;

use remit_types::outcome::Outcome;

use crate::support::{ScriptedReply, TestEnv};

/// Has the next write answered with 429.
fn slow_down_next_write(env: &TestEnv, seconds: u32) {
    env.system.state().retry_after_s = Some(seconds);
    env.system.queue_reply(ScriptedReply::without_applying(429));
}

#[track_caller]
fn assert_told(outcome: &Outcome, ending: &str) {
    assert!(outcome.reason.as_ref().is_some_and(|reason| reason.message.ends_with(ending)), "{outcome:?}");
}
