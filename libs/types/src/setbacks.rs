//! Setbacks: answers that are not the agent's fault, such as a lookup that failed or an object that is busy.
//!
//! They must not quarantine an honest task. Yet most tell that some rules passed, and each writes a receipt, so none
//! can be free. They are paid from an allowance that refills, ever more slowly, so that its total is bounded too.

use crate::limits;
use crate::names::ToolName;
use crate::time::{Period, Timestamp};

/// One allowance of one task tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Setbacks {
    /// In the tree's whole life.
    pub spent: i64,
    /// When all that was spent will have come back.
    pub refilled_at: Timestamp,
}

/// Which of a tree's allowances pays. They are kept apart, so that neither a stop switch nor a thief slows a tool.
#[derive(Clone, Copy, Debug)]
pub enum SetbackKind<'a> {
    /// A call of this tool met a failed lookup, a busy object, a changed record or a system that asked it to slow down.
    Tool(&'a str),
    /// A lookup of a child that is being opened has failed.
    Delegation,
    /// A stop switch covered the call.
    Stopped,
    /// Another workload has presented the contract.
    BorrowedContract,
}

impl Setbacks {
    /// How long until the allowance has room again. `None` if it has room now.
    pub fn wait(self, now: Timestamp) -> Option<Period> {
        let room_at = self.refilled_at - self.time_to_refill(limits::SETBACKS_AT_ONCE - 1);
        (room_at > now).then(|| room_at.since(now))
    }

    /// Pays for one answer, whether or not there is room: calls that race past an empty allowance run it into debt.
    /// Large arguments cost more, since a receipt keeps them.
    pub fn spend(self, argument_bytes: usize, now: Timestamp) -> Self {
        let count = i64::try_from(1 + argument_bytes / limits::SETBACK_BYTES).unwrap_or(i64::MAX);
        Self {
            spent: self.spent.saturating_add(count),
            refilled_at: self.refilled_at.max(now) + self.time_to_refill(count),
        }
    }

    /// The most setbacks that one allowance has room for in `lifetime`, if each call has arguments of `argument_bytes`.
    pub fn most_within(lifetime: Period, argument_bytes: usize) -> i64 {
        let mut setbacks = Self::default();
        let mut now = Timestamp::from_millis(0);
        let end = now + lifetime;
        let mut count = 0;
        while now <= end {
            if let Some(wait) = setbacks.wait(now) {
                now = now + wait;
            } else {
                setbacks = setbacks.spend(argument_bytes, now);
                count += 1;
            }
        }
        count
    }

    fn time_to_refill(self, count: i64) -> Period {
        let doublings = u32::try_from(self.spent / limits::SETBACKS_TO_DOUBLE).unwrap_or(u32::MAX);
        let each_ms = limits::SETBACK_REFILL.millis().saturating_mul(2_i64.saturating_pow(doublings));
        // So that a deep debt cannot overflow into looking like room.
        Period::from_millis(each_ms.min(limits::LIFETIME.millis()).saturating_mul(count))
    }
}

impl Default for Setbacks {
    fn default() -> Self {
        Self { spent: 0, refilled_at: Timestamp::from_millis(0) }
    }
}

impl<'a> SetbackKind<'a> {
    /// The allowance of one tool.
    pub fn of_tool(tool: &'a ToolName) -> Self {
        Self::Tool(tool.as_str())
    }

    /// Its name in the ledger. No tool's name has brackets.
    pub fn key(self) -> &'a str {
        match self {
            Self::Tool(name) => name,
            Self::Delegation => "(delegation)",
            Self::Stopped => "(stopped)",
            Self::BorrowedContract => "(borrowed contract)",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_allowance_refills_and_its_total_is_bounded() {
        assert_eq!(Setbacks::most_within(Period::seconds(9), 100), 20);
        assert_eq!(Setbacks::most_within(Period::seconds(10), 100), 21);
        assert_eq!(Setbacks::most_within(Period::seconds(9), limits::ARGUMENTS_BYTES), 2);
        assert!(Setbacks::most_within(Period::minutes(20), 100) <= 130);
        assert!(Setbacks::most_within(limits::LIFETIME, 100) <= 1_400);
    }

    #[test]
    fn answers_past_the_allowance_are_paid_back_first() {
        let now = Timestamp::from_millis(1_800_000_000_000);
        let after = |answers| (0..answers).fold(Setbacks::default(), |setbacks, _| setbacks.spend(0, now));
        assert_eq!(after(30).wait(now), Some(Period::seconds(110)));
        assert!(after(100_000).wait(now + limits::LIFETIME).is_some());
    }
}
