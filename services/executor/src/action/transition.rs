//! The rules of settlement, as pure functions: what a reply may do to an action, and what that frees.
//!
//! One action can get several replies, in any order: from the executor that sent it, from recovery in any replica, and
//! from an operator.

use remit_contract::budget::charge::{ActualUsage, Charge};
use remit_types::outcome::State;
use remit_types::time::{Period, Timestamp};

/// How far an action has got, as the ledger has it or as a reply says.
#[derive(Clone, Copy, Debug)]
pub(super) struct Progress {
    pub(super) state: State,
    /// The system has shown that it received the request.
    pub(super) is_acknowledged: bool,
}

/// What a reply does to the action that the ledger has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ReplyEffect {
    /// Nothing, since what the ledger knows outweighs it.
    Ignore,
    /// The action stays `unknown`, but is now known to have arrived, so "not found" can never free it.
    Acknowledge,
    /// The action takes its reservation again, and then moves to the reply's state.
    Reopen,
    /// The action moves to the reply's state.
    Settle,
}

/// How a reservation has ended.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ending {
    pub(super) state: State,
    /// Its system has asked Remit to slow down, which counts as no attempt.
    pub(super) was_slowed_down: bool,
}

impl Ending {
    /// What stays spent of `charge`.
    pub(super) fn spent_of(self, charge: &Charge, actual: ActualUsage) -> Charge {
        if self.was_slowed_down { charge.slowed_down(actual) } else { charge.settled(self.state, actual) }
    }
}

/// Decides between what the ledger has `recorded` and what has been `replied`.
pub(super) fn effect_of_reply(recorded: Progress, replied: Progress, is_write: bool) -> ReplyEffect {
    // A late read has no effect to record, and what it had reserved may have been spent again.
    if recorded.state.is_failure() && !is_write {
        return ReplyEffect::Ignore;
    }
    // The system has shown that it got the request, so a later finding that it never did is wrong.
    if recorded.is_acknowledged && replied.state == State::FailedBeforeEffect {
        return ReplyEffect::Ignore;
    }
    // It was freed as never having arrived, and its system turns out to be working on it.
    if recorded.state == State::FailedBeforeEffect && replied.is_acknowledged && replied.state.is_unsettled() {
        return ReplyEffect::Reopen;
    }
    if recorded.state == State::Unknown && replied.state == State::Unknown && replied.is_acknowledged {
        return ReplyEffect::Acknowledge;
    }
    if is_allowed_transition(recorded.state, replied.state) { ReplyEffect::Settle } else { ReplyEffect::Ignore }
}

/// Whether a reply or an operator may move an action from one state to the other.
pub(crate) fn is_allowed_transition(from: State, to: State) -> bool {
    match from {
        State::Executing => true,
        State::Unknown => to != State::Unknown,
        State::Accepted => to.had_effect() || to == State::Rejected,
        State::Rejected | State::FailedBeforeEffect => to.had_effect(),
        State::Denied | State::PendingApproval | State::Committed | State::Partial => false,
    }
}

/// Until when an action that ends in `state` keeps its once-key. `None` if the key is free at once. `held_for` is how
/// long the tool keeps it after an effect, and `None` there means for good.
pub(super) fn once_key_held_until(state: State, held_for: Option<Period>, now: Timestamp) -> Option<Timestamp> {
    if !state.had_effect() || held_for == Some(Period::default()) {
        return None;
    }
    Some(now + held_for.unwrap_or(Period::from_millis(i64::MAX)))
}

/// Whether the next attempt after one that ends in `state` is sent under a new idempotency key. Some systems replay a
/// stored refusal, so only a request that never arrived keeps its key.
pub(super) fn needs_new_idempotency_key(state: State) -> bool {
    state != State::FailedBeforeEffect
}

#[cfg(test)]
mod tests {
    use remit_types::outcome::State::*;

    use super::ReplyEffect::*;
    use super::*;

    fn acknowledged(state: State) -> Progress {
        Progress { state, is_acknowledged: true }
    }

    fn unacknowledged(state: State) -> Progress {
        Progress { state, is_acknowledged: false }
    }

    #[test]
    fn each_state_can_become_only_these() {
        let replies = [Committed, Partial, Accepted, Unknown, Rejected, FailedBeforeEffect];
        let cases: [(State, &[State]); 9] = [
            (Executing, &[Committed, Partial, Accepted, Unknown, Rejected, FailedBeforeEffect]),
            (Unknown, &[Committed, Partial, Accepted, Rejected, FailedBeforeEffect]),
            (Accepted, &[Committed, Partial, Rejected]),
            (Rejected, &[Committed, Partial]),
            (FailedBeforeEffect, &[Committed, Partial]),
            (Committed, &[]),
            (Partial, &[]),
            (Denied, &[]),
            (PendingApproval, &[]),
        ];
        for (from, expected) in cases {
            let allowed = Vec::from_iter(replies.into_iter().filter(|to| is_allowed_transition(from, *to)));
            assert_eq!(allowed, expected, "from {from}");
        }
    }

    #[test]
    fn a_reply_to_a_write_is_weighed_against_the_ledger() {
        let cases = [
            // The first reply.
            (unacknowledged(Executing), acknowledged(Committed), Settle),
            (unacknowledged(Executing), unacknowledged(Unknown), Settle),
            (unacknowledged(Executing), unacknowledged(FailedBeforeEffect), Settle),
            // What a reconcile query finds.
            (unacknowledged(Unknown), acknowledged(Committed), Settle),
            (unacknowledged(Unknown), unacknowledged(FailedBeforeEffect), Settle),
            (unacknowledged(Unknown), acknowledged(Unknown), Acknowledge),
            (unacknowledged(Unknown), unacknowledged(Unknown), Ignore),
            (acknowledged(Accepted), acknowledged(Rejected), Settle),
            (acknowledged(Accepted), acknowledged(Unknown), Ignore),
            // "Not found" never frees what the system has acknowledged.
            (acknowledged(Unknown), unacknowledged(FailedBeforeEffect), Ignore),
            (acknowledged(Accepted), unacknowledged(FailedBeforeEffect), Ignore),
            // A reply that comes after the action was freed.
            (unacknowledged(FailedBeforeEffect), acknowledged(Committed), Settle),
            (unacknowledged(Rejected), acknowledged(Partial), Settle),
            (unacknowledged(FailedBeforeEffect), acknowledged(Accepted), Reopen),
            (unacknowledged(FailedBeforeEffect), acknowledged(Unknown), Reopen),
            (unacknowledged(FailedBeforeEffect), unacknowledged(Unknown), Ignore),
            // An effect is final.
            (acknowledged(Committed), unacknowledged(Rejected), Ignore),
            (acknowledged(Committed), unacknowledged(Unknown), Ignore),
            (acknowledged(Partial), acknowledged(Committed), Ignore),
        ];
        for (recorded, replied, effect) in cases {
            assert_eq!(effect_of_reply(recorded, replied, true), effect, "{recorded:?}, then {replied:?}");
        }
    }

    #[test]
    fn a_read_that_has_failed_takes_no_late_result() {
        for (recorded, effect) in [(Executing, Settle), (FailedBeforeEffect, Ignore), (Rejected, Ignore)] {
            assert_eq!(effect_of_reply(unacknowledged(recorded), acknowledged(Committed), false), effect, "{recorded}");
        }
    }

    #[test]
    fn a_once_key_is_kept_only_after_an_effect() {
        let now = Timestamp::from_millis(1_000);
        let for_good = None;
        let within_a_minute = Some(Period::seconds(60));
        let while_unsettled = Some(Period::default());
        let cases = [
            (Committed, for_good, Some(Timestamp::never())),
            (Partial, for_good, Some(Timestamp::never())),
            (Committed, within_a_minute, Some(Timestamp::from_millis(61_000))),
            (Committed, while_unsettled, None),
            (Rejected, for_good, None),
            (FailedBeforeEffect, within_a_minute, None),
        ];
        for (state, held_for, held_until) in cases {
            assert_eq!(once_key_held_until(state, held_for, now), held_until, "{state}, held for {held_for:?}");
        }
    }

    #[test]
    fn only_a_request_that_never_arrived_keeps_its_idempotency_key() {
        for (state, is_new) in [(FailedBeforeEffect, false), (Rejected, true), (Committed, true), (Partial, true)] {
            assert_eq!(needs_new_idempotency_key(state), is_new, "{state}");
        }
    }
}
