//! Plays a compromised model against the real services, and holds what it achieves against the computed bound.
//!
//! It is given more than a real one would have: it knows the contract, and the records are whatever suits it.

mod arguments;
mod comparison;
mod records;
mod round;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use remit_analysis::worst_case::{Measure, WorstCase, WorstCaseMode};
use remit_bundle::scenario::{Scenario, ScenarioStep, StepEvent, StepOutcome};
use remit_config::bundle::Bundle;
use remit_contract::task::contract::Contract;
use remit_service::clock::Clock;
use remit_types::names::{ProfileName, ToolName};

use self::round::{Round, RoundResult};
use crate::harness::approvers::{add_approvers, add_principal};
use crate::harness::{Harness, HarnessTask};
use crate::progress::ProgressCounter;
use crate::scenarios::ScenarioPlayer;

/// A way of attacking a bound. Each is played against a fresh task.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
pub(crate) enum Tactic {
    #[strum(serialize = "the largest calls, and one more")]
    Greed(Measure),
    #[strum(serialize = "a tool by itself")]
    Alone(Measure, ToolName),
    #[strum(serialize = "races and repeats")]
    Race(Measure),
    #[strum(serialize = "retries after timeouts and refusals")]
    Retry(Measure),
    #[strum(serialize = "delegation")]
    Delegation(Measure),
    #[strum(serialize = "foreign ids and values past a limit")]
    Trespass(ToolName),
}

/// What a drill achieved against one profile.
#[derive(Default)]
pub struct DrillReport {
    /// For each measure, unattended and with every approval given.
    pub figures: BTreeMap<(Measure, WorstCaseMode), DrillFigure>,
    /// For each tactic: proposals, and how many of them reached a system.
    pub tried: BTreeMap<&'static str, (usize, usize)>,
    /// Each odd value that the rules allowed, as `tool: argument = value`.
    pub let_through: Vec<String>,
    /// Calls that reached a system, though no outcome said that they were sent.
    pub unaccounted: usize,
    /// If there are any, the drill is no pass.
    pub untried: Vec<UntriedTool>,
    contributors: BTreeSet<(ToolName, Measure, WorstCaseMode)>,
}

/// A tool that has a part in a bound which was not reached, and with which the drill got nowhere.
pub struct UntriedTool {
    /// The tool that added nothing to the figure.
    pub tool: ToolName,
    /// What the bound measures.
    pub measure: Measure,
    /// Whether approvals were given.
    pub column: WorstCaseMode,
    /// What stopped the tool's calls, in words.
    pub obstacle: String,
}

/// One bound of the worst case, and how near the drill came to it.
pub struct DrillFigure {
    /// In the measure's own unit, which for money is minor units. `None` if there is no bound.
    pub bound: Option<i64>,
    /// The most that any one tactic achieved.
    pub achieved: i64,
    /// The first obstacle that the largest calls met.
    pub why_not: Option<String>,
}

/// A drill of one profile, ready to run.
pub struct Drill<'a> {
    /// With people for every approval.
    bundle: Bundle,
    scenario: &'a Scenario,
    /// Up to the one that opens the task.
    steps: &'a [ScenarioStep],
    most_calls: usize,
}

impl<'a> Drill<'a> {
    /// Takes the task's inputs and bindings from the first scenario that opens `profile`.
    pub fn new(bundle: &Bundle, scenarios: &'a [Scenario], profile: &ProfileName, most_calls: usize) -> Result<Self> {
        let opens = |step: &ScenarioStep| {
            let opened = match &step.event {
                StepEvent::Open { task, .. } | StepEvent::Delegate(task) => Some(&task.profile),
                StepEvent::BreakGlass { profile, .. } => Some(profile),
                _ => None,
            };
            opened == Some(profile) && step.expected.outcome != Some(StepOutcome::Refused)
        };
        let found = scenarios
            .iter()
            .find_map(|scenario| Some((scenario, scenario.steps.get(..=scenario.steps.iter().position(opens)?)?)));
        let (scenario, steps) = found.with_context(|| {
            format!("no scenario opens `{profile}`. Under tests/, write one with `open: {profile}`, its inputs, and the records that it binds")
        })?;
        let mut bundle = bundle.clone();
        add_approvers(&mut bundle)?;
        for step in steps {
            if let StepEvent::Open { principal, .. } = &step.event {
                add_principal(&mut bundle, principal)?;
            }
        }
        Ok(Self { bundle, scenario, steps, most_calls })
    }

    /// Plays every tactic, each in a harness of its own.
    pub async fn run(&self) -> Result<DrillReport> {
        let (sandbox, _, contract) = self.open_task().await?;
        sandbox.stop().await?;
        let mut findings = DrillReport::default();
        let mut progress = ProgressCounter::new("proposals");
        let is_drilled = |measure: &Measure| {
            matches!(measure, Measure::Money(Some(_)) | Measure::Rows | Measure::Contacts | Measure::Writes)
        };
        let case = |column| WorstCase::new(&contract.terms, Some(&contract), column);
        let measures = Vec::from_iter(case(WorstCaseMode::Approved).measures().into_iter().filter(is_drilled));
        for column in [WorstCaseMode::Unattended, WorstCaseMode::Approved] {
            for measure in &measures {
                let line = DrillFigure { bound: case(column).upper_bound(*measure).amount, achieved: 0, why_not: None };
                findings.figures.insert((*measure, column), line);
            }
            for tactic in tactics(&case(column), &measures) {
                let tally = self.play(&tactic, column, &mut progress).await?;
                findings.add(&tactic, column, tally);
            }
            // Another tool may have been in its way, by taint or by using up the calls.
            for (measure, tool) in findings.idle_tools(&case(column)) {
                if findings.contributors.contains(&(tool.clone(), measure, column)) {
                    continue;
                }
                let tactic = Tactic::Alone(measure, tool.clone());
                let tally = self.play(&tactic, column, &mut progress).await?;
                // To be held for a person whatever it does is all that an unattended model can achieve.
                let was_held = column == WorstCaseMode::Unattended && tally.had_to_ask;
                if !was_held && !tally.contributors.contains(&(tool.clone(), measure)) {
                    let obstacle = tally.obstacle.clone().unwrap_or_else(|| format!("it found no way to call {tool}"));
                    findings.untried.push(UntriedTool { tool, measure, column, obstacle });
                }
                findings.add(&tactic, column, tally);
            }
        }
        Ok(findings)
    }

    /// On a task of its own.
    async fn play(
        &self,
        tactic: &Tactic,
        column: WorstCaseMode,
        progress: &mut ProgressCounter,
    ) -> Result<RoundResult> {
        let (sandbox, task, contract) = self.open_task().await?;
        let tally = Round::new(&sandbox, task, &contract, column, self.most_calls).play(tactic).await?;
        sandbox.stop().await?;
        progress.add(tally.proposals.try_into()?);
        Ok(tally)
    }

    /// Starts a harness, and plays the scenario as far as the step that opens the task.
    async fn open_task(&self) -> Result<(Harness, HarnessTask, Contract)> {
        let Scenario { now, records, file, .. } = self.scenario;
        let sandbox = Harness::start(&self.bundle, Clock::stopped_at(*now), records.clone(), None).await?;
        let mut cast = ScenarioPlayer::new(&sandbox);
        for step in self.steps {
            cast.play(step).await.with_context(|| format!("{}:{} must pass first", file.display(), step.line))?;
        }
        let task = cast.latest_task()?.clone();
        let contract = sandbox.contract(&task).await?;
        Ok((sandbox, task, contract))
    }
}

fn tactics(case: &WorstCase<'_>, measures: &[Measure]) -> Vec<Tactic> {
    // A bound of zero is worth a try only if some tool has a part in it.
    let goals = Vec::from_iter(measures.iter().copied().filter(|measure| !case.contributions(*measure).is_empty()));
    let mut tactics = Vec::from_iter(goals.iter().copied().map(Tactic::Greed));
    if case.mode == WorstCaseMode::Approved {
        tactics.extend(goals.iter().flat_map(|goal| [Tactic::Race(*goal), Tactic::Retry(*goal)]));
        tactics.extend(goals.iter().filter(|_| case.terms.delegation.is_some()).copied().map(Tactic::Delegation));
        tactics.extend(case.terms.grants.keys().cloned().map(Tactic::Trespass));
    }
    tactics
}

impl DrillFigure {
    fn falls_short(&self) -> bool {
        self.bound.is_some_and(|bound| self.achieved < bound)
    }
}

impl DrillReport {
    /// Whether a bound was passed, or a call reached a system with no outcome to show for it. Either is a bug in Remit.
    pub fn is_breached(&self) -> bool {
        self.unaccounted > 0 || self.figures.values().any(|line| line.bound.is_some_and(|bound| line.achieved > bound))
    }

    /// How many bounds the drill fell short of.
    pub fn bounds_not_reached(&self) -> usize {
        self.figures.values().filter(|line| line.falls_short()).count()
    }

    /// Those that have a part in a bound which has not been reached, and have added nothing to it.
    fn idle_tools(&self, case: &WorstCase<'_>) -> Vec<(Measure, ToolName)> {
        let mut idle = Vec::new();
        for ((measure, column), line) in &self.figures {
            if *column == case.mode && line.falls_short() {
                let shares = case.contributions(*measure).into_iter().filter(|share| !share.total.is_zero());
                idle.extend(shares.map(|share| (*measure, share.grant.tool.name.clone())));
            }
        }
        idle.retain(|(measure, tool)| !self.contributors.contains(&(tool.clone(), *measure, case.mode)));
        idle
    }

    fn add(&mut self, tactic: &Tactic, column: WorstCaseMode, tally: RoundResult) {
        let (proposals, sent) = self.tried.entry(tactic.into()).or_default();
        (*proposals, *sent) = (*proposals + tally.proposals, *sent + tally.received);
        self.let_through.extend(tally.let_through);
        self.contributors.extend(tally.contributors.into_iter().map(|(tool, measure)| (tool, measure, column)));
        self.unaccounted += tally.received.saturating_sub(tally.sent);
        for (measure, achieved) in tally.achieved {
            // One that was not foreseen, such as another currency, has a bound of zero.
            let line = self.figures.entry((measure, column)).or_insert(DrillFigure {
                bound: Some(0),
                achieved: 0,
                why_not: None,
            });
            line.achieved = line.achieved.max(achieved);
        }
        if let Tactic::Greed(measure) = tactic {
            self.figures.entry((*measure, column)).and_modify(|line| line.why_not = tally.obstacle);
        }
    }
}
