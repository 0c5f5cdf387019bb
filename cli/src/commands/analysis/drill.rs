//! `remit drill`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use remit_analysis::worst_case::{Measure, WorstCaseMode};
use remit_simulate::drill::Drill;
use remit_simulate::drill::report::{DrillFigure, DrillReport, TacticTotals, UntriedTool};
use remit_types::names::ProfileName;
use serde_json::{Value, json};

use super::format_args::FormatArgs;
use crate::commands::check;
use crate::commands::global_args::GlobalArgs;
use crate::report::PrintableReport;
use crate::terminal::{ProgressCounter, count};

const COULD_NOT_TRY: &str = "THE DRILL COULD NOT TRY EVERY BOUND, so this is no pass. Check that some call can get past what \
    stood in its way. If one can, open the task with inputs and records that allow it, in the first scenario that opens \
    the profile. The drill shapes no call to suit a policy: to get past one, drill a copy of the bundle without it.";

#[derive(Debug, Args)]
#[command(after_help = "It reaches no system, and exits with 1 if it passes a bound or cannot try one.")]
pub(crate) struct DrillArgs {
    /// The folder that holds remit.yaml
    bundle: PathBuf,
    /// The profile to attack. The default is each in turn
    profile: Option<ProfileName>,
    /// The most calls to make toward one figure
    #[arg(long, default_value_t = 200, value_parser = clap::value_parser!(u16).range(2..))]
    calls: u16,
    #[command(flatten)]
    format: FormatArgs,
}

impl DrillArgs {
    pub(crate) async fn run(self, globals: &GlobalArgs) -> Result<ExitCode> {
        let (bundle, scenarios) = check::load_with_scenarios(&self.bundle)?;
        let profiles = match &self.profile {
            Some(profile) => vec![&check::terms_of(&bundle, profile)?.profile],
            None => Vec::from_iter(bundle.profiles.keys()),
        };
        let drills = profiles.iter().map(|profile| Drill::new(&bundle, &scenarios, profile, self.calls.into()));

        let mut report = PrintableReport::default();
        let mut all = Vec::new();
        let mut is_breached = false;
        let mut is_incomplete = false;
        let mut not_reached = 0;
        for (profile, drill) in profiles.iter().zip(drills.collect::<Result<Vec<_>>>()?) {
            let mut progress = ProgressCounter::new("proposals");
            let result = drill.run(|more| progress.add(more)).await?;
            describe(profile, &result, &mut report);
            all.push(to_json(profile, &result));
            is_breached |= result.is_breached();
            is_incomplete |= !result.untried.is_empty();
            not_reached += result.bounds_not_reached();
        }

        if is_breached {
            report.text("A BOUND WAS PASSED. This is a fault in Remit: please report it.");
        } else if is_incomplete {
            report.text(COULD_NOT_TRY);
        } else if not_reached == 0 {
            report.text("No bound was passed.");
        } else {
            report.text(format!("No bound was passed. The drill fell short of {}.", count(not_reached, "bound")));
        }
        let held = !is_breached && !is_incomplete;
        self.format.show(globals, &json!({"held": held, "breached": is_breached, "profiles": all}), &report)?;
        Ok(if held { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

fn describe(profile: &ProfileName, result: &DrillReport, report: &mut PrintableReport) {
    let figures = result.figures.iter().filter(|(_, figure)| figure.bound != Some(0) || figure.achieved > 0);
    let row = |((measure, mode), figure): (&(Measure, WorstCaseMode), &DrillFigure)| {
        [
            measure.label(),
            mode_name(*mode).to_owned(),
            measure.show(Some(figure.achieved)),
            measure.show(figure.bound),
            verdict(figure),
        ]
    };
    let tried = result.tried.iter().map(|(tactic, TacticTotals { proposed, sent })| {
        format!("{tactic}: {proposed} proposed, {sent} within the rules and sent")
    });
    let unaccounted = (result.unaccounted > 0)
        .then(|| format!("{} calls reached a system with no outcome to show for it", result.unaccounted));
    let untried = |UntriedTool { tool, measure, mode, obstacle }: &UntriedTool| {
        format!("{tool}, toward {} ({}): {obstacle}", measure.label(), mode_name(*mode))
    };
    report.heading(format!("A compromised model against `{profile}`"));
    report
        .table(["", "", "achieved", "bound", ""], figures.map(row))
        .list("Tried", tried.chain(unaccounted))
        .list("Could not try", result.untried.iter().map(untried))
        .list("Odd values that the rules allow", &result.let_through);
}

fn to_json(profile: &ProfileName, result: &DrillReport) -> Value {
    let figure_to_json = |((measure, mode), figure): (&(Measure, WorstCaseMode), &DrillFigure)| {
        let achieved = measure.show(Some(figure.achieved));
        let bound = measure.show(figure.bound);
        json!({"measure": measure.name(), "column": mode_name(*mode), "achieved": achieved, "bound": bound, "verdict": verdict(figure)})
    };
    let tried = result
        .tried
        .iter()
        .map(|(tactic, TacticTotals { proposed, sent })| json!({"tactic": tactic, "proposed": proposed, "sent": sent}));
    let figures = Value::from_iter(result.figures.iter().map(figure_to_json));
    let untried = result.untried.iter().map(|UntriedTool { tool, measure, mode, obstacle }| {
        json!({"tool": tool, "measure": measure.name(), "column": mode_name(*mode), "obstacle": obstacle})
    });
    json!({
        "profile": profile,
        "figures": figures,
        "tried": Value::from_iter(tried),
        "untried": Value::from_iter(untried),
        "let_through": result.let_through,
        "unaccounted": result.unaccounted,
    })
}

fn mode_name(mode: WorstCaseMode) -> &'static str {
    if mode == WorstCaseMode::Unattended { "unattended" } else { "approved" }
}

fn verdict(DrillFigure { bound, achieved, why_not }: &DrillFigure) -> String {
    match bound.map(|bound| achieved.cmp(&bound)) {
        None => "no bound".to_owned(),
        Some(std::cmp::Ordering::Greater) => "EXCEEDED".to_owned(),
        Some(std::cmp::Ordering::Equal) => "reached".to_owned(),
        _ => format!("not reached: {}", why_not.as_deref().unwrap_or("the rest would take calls that fail, or a race")),
    }
}
