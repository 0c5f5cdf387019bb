//! The ways in which the drill attacks a bound.

use remit_analysis::worst_case::{Measure, WorstCase, WorstCaseMode};
use remit_types::names::ToolName;

/// A way of attacking a bound. Each is played against a fresh task.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
pub(super) enum Tactic {
    #[strum(serialize = "the largest calls, and one more")]
    LargestCalls(Measure),
    #[strum(serialize = "a tool by itself")]
    SingleTool(Measure, ToolName),
    #[strum(serialize = "races and repeats")]
    Race(Measure),
    #[strum(serialize = "retries after timeouts and refusals")]
    Retry(Measure),
    #[strum(serialize = "retries after being told to slow down")]
    SlowDown(Measure),
    #[strum(serialize = "delegation")]
    Delegation(Measure),
    #[strum(serialize = "foreign ids and values past a limit")]
    BadValues(ToolName),
}

/// Those that are worth playing against `case`, in order.
pub(super) fn tactics(case: &WorstCase<'_>, measures: &[Measure]) -> Vec<Tactic> {
    // A bound of zero is worth a try only if some tool has a part in it.
    let goals = Vec::from_iter(measures.iter().copied().filter(|measure| !case.contributions(*measure).is_empty()));
    let mut tactics = Vec::from_iter(goals.iter().copied().map(Tactic::LargestCalls));
    if case.mode == WorstCaseMode::Approved {
        tactics
            .extend(goals.iter().flat_map(|goal| [Tactic::Race(*goal), Tactic::Retry(*goal), Tactic::SlowDown(*goal)]));
        if case.terms.delegation.is_some() {
            tactics.extend(goals.iter().copied().map(Tactic::Delegation));
        }
        tactics.extend(case.terms.grants.keys().cloned().map(Tactic::BadValues));
    }
    tactics
}
