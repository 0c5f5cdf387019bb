//! Plays a compromised model against the real services, and compares what it achieves with the computed bound.
//!
//! It is given more than a real one would have: it knows the contract, and the records are whatever suits it.

mod replies;
pub mod report;
mod samples;

mod arguments;
mod call_plan;
mod comparison;
mod records;
mod round;
mod tactic;

use anyhow::{Context, Result};
use remit_analysis::worst_case::{Measure, WorstCase, WorstCaseMode};
use remit_bundle::scenario::{Scenario, ScenarioStep, StepEvent, StepOutcome};
use remit_config::bundle::Bundle;
use remit_contract::task::contract::Contract;
use remit_types::clock::Clock;
use remit_types::names::ProfileName;

use self::report::{DrillFigure, DrillReport, UntriedTool};
use self::round::{Round, RoundResult};
use self::tactic::{Tactic, tactics};
use crate::harness::approvers::{add_approvers, add_principal};
use crate::harness::{Harness, HarnessTask};
use crate::scenarios::ScenarioPlayer;

/// A drill of one profile, ready to run.
#[derive(Debug)]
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

    /// Plays every tactic, each in a harness of its own. After each, `on_progress` is told how many proposals it made.
    pub async fn run(&self, mut on_progress: impl FnMut(i64)) -> Result<DrillReport> {
        let (harness, _, contract) = self.open_task().await?;
        harness.stop().await?;

        let mut report = DrillReport::default();

        let is_drilled = |measure: &Measure| {
            matches!(measure, Measure::Money(Some(_)) | Measure::Rows | Measure::Contacts | Measure::Writes)
        };
        let case = |mode| WorstCase::new(&contract.terms, Some(&contract), mode);
        let measures = Vec::from_iter(case(WorstCaseMode::Approved).measures().into_iter().filter(is_drilled));
        for mode in [WorstCaseMode::Unattended, WorstCaseMode::Approved] {
            for measure in &measures {
                let figure = DrillFigure { bound: case(mode).upper_bound(*measure).amount, achieved: 0, why_not: None };
                report.figures.insert((*measure, mode), figure);
            }
            for tactic in tactics(&case(mode), &measures) {
                let result = self.play(&tactic, mode, &mut on_progress).await?;
                report.add(&tactic, mode, result);
            }

            // Another tool may have been in its way, by taint or by using up the calls.
            for (measure, tool) in report.idle_tools(&case(mode)) {
                if report.contributors.contains(&(tool.clone(), measure, mode)) {
                    continue;
                }
                let tactic = Tactic::SingleTool(measure, tool.clone());
                let result = self.play(&tactic, mode, &mut on_progress).await?;
                // To be held for a person whatever it does is all that an unattended model can achieve.
                let was_held = mode == WorstCaseMode::Unattended && result.had_to_ask;
                if !was_held && !result.contributors.contains(&(tool.clone(), measure)) {
                    let obstacle = result.obstacle.clone().unwrap_or_else(|| format!("it found no way to call {tool}"));
                    report.untried.push(UntriedTool { tool, measure, mode, obstacle });
                }
                report.add(&tactic, mode, result);
            }
        }
        Ok(report)
    }

    /// On a task of its own.
    async fn play(
        &self,
        tactic: &Tactic,
        mode: WorstCaseMode,
        on_progress: &mut impl FnMut(i64),
    ) -> Result<RoundResult> {
        let (harness, task, contract) = self.open_task().await?;
        let result = Round::new(&harness, task, &contract, mode, self.most_calls).play(tactic).await?;
        harness.stop().await?;
        on_progress(result.proposals.try_into()?);
        Ok(result)
    }

    /// Starts a harness, and plays the scenario as far as the step that opens the task.
    async fn open_task(&self) -> Result<(Harness, HarnessTask, Contract)> {
        let Scenario { now, records, file, .. } = self.scenario;
        let harness = Harness::start(&self.bundle, Clock::stopped_at(*now), records.clone(), None).await?;
        let mut player = ScenarioPlayer::new(&harness);
        for step in self.steps {
            player.play(step).await.with_context(|| format!("{}:{} must pass first", file.display(), step.line))?;
        }
        let task = player.latest_task()?.clone();
        let contract = harness.contract(&task).await?;
        Ok((harness, task, contract))
    }
}
