//! What a drill achieved, beside each bound.

use std::collections::{BTreeMap, BTreeSet};

use remit_analysis::worst_case::{Measure, WorstCase, WorstCaseMode};
use remit_types::names::ToolName;

use super::round::RoundResult;
use super::tactic::Tactic;

/// What a drill achieved against one profile.
#[derive(Debug, Default)]
pub struct DrillReport {
    /// For each measure, unattended and with every approval given.
    pub figures: BTreeMap<(Measure, WorstCaseMode), DrillFigure>,
    /// For each tactic, by its description.
    pub tried: BTreeMap<&'static str, TacticTotals>,
    /// Each odd value that the rules allowed, as `tool: argument = value`.
    pub let_through: Vec<String>,
    /// Calls that reached a system, though no outcome said that they were sent.
    pub unaccounted: usize,
    /// If there are any, the drill is no pass.
    pub untried: Vec<UntriedTool>,
    /// The tools that have added to each figure.
    pub(super) contributors: BTreeSet<(ToolName, Measure, WorstCaseMode)>,
}

/// The calls of one tactic, over all its rounds.
#[derive(Debug, Default)]
pub struct TacticTotals {
    /// All that were proposed.
    pub proposed: usize,
    /// Those that reached a system.
    pub sent: usize,
}

/// A tool that has a part in a bound which was not reached, and with which the drill got nowhere.
#[derive(Debug)]
pub struct UntriedTool {
    /// The tool that added nothing to the figure.
    pub tool: ToolName,
    /// What the bound measures.
    pub measure: Measure,
    /// Whether approvals were given.
    pub mode: WorstCaseMode,
    /// What stopped the tool's calls, in words.
    pub obstacle: String,
}

/// One bound of the worst case, and how near the drill came to it.
#[derive(Debug)]
pub struct DrillFigure {
    /// In the measure's own unit, which for money is minor units. `None` if there is no bound.
    pub bound: Option<i64>,
    /// The most that any one tactic achieved.
    pub achieved: i64,
    /// The first obstacle that the largest calls met.
    pub why_not: Option<String>,
}

impl DrillFigure {
    fn falls_short(&self) -> bool {
        self.bound.is_some_and(|bound| self.achieved < bound)
    }
}

impl DrillReport {
    /// Whether a bound was passed, or a call reached a system with no outcome to show for it. Either is a bug in Remit.
    pub fn is_breached(&self) -> bool {
        self.unaccounted > 0
            || self.figures.values().any(|figure| figure.bound.is_some_and(|bound| figure.achieved > bound))
    }

    /// How many bounds the drill fell short of.
    pub fn bounds_not_reached(&self) -> usize {
        self.figures.values().filter(|figure| figure.falls_short()).count()
    }

    /// Those that have a part in a bound which has not been reached, and have added nothing to it.
    pub(super) fn idle_tools(&self, case: &WorstCase<'_>) -> Vec<(Measure, ToolName)> {
        let mut idle = Vec::new();
        for ((measure, mode), figure) in &self.figures {
            if *mode == case.mode && figure.falls_short() {
                let shares = case.contributions(*measure).into_iter().filter(|share| !share.total.is_zero());
                idle.extend(shares.map(|share| (*measure, share.grant.tool.name.clone())));
            }
        }
        idle.retain(|(measure, tool)| !self.contributors.contains(&(tool.clone(), *measure, case.mode)));
        idle
    }

    pub(super) fn add(&mut self, tactic: &Tactic, mode: WorstCaseMode, result: RoundResult) {
        let totals = self.tried.entry(tactic.into()).or_default();
        totals.proposed += result.proposals;
        totals.sent += result.received;
        self.let_through.extend(result.let_through);
        self.contributors.extend(result.contributors.into_iter().map(|(tool, measure)| (tool, measure, mode)));
        self.unaccounted += result.received.saturating_sub(result.sent);

        for (measure, achieved) in result.achieved {
            // One that was not foreseen, such as another currency, has a bound of zero.
            let figure = self.figures.entry((measure, mode)).or_insert(DrillFigure {
                bound: Some(0),
                achieved: 0,
                why_not: None,
            });
            figure.achieved = figure.achieved.max(achieved);
        }
        if let Tactic::LargestCalls(measure) = tactic {
            self.figures.entry((*measure, mode)).and_modify(|figure| figure.why_not = result.obstacle);
        }
    }
}
