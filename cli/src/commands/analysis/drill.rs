//! `remit drill`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use remit_analysis::worst_case::{Measure, WorstCaseMode};
use remit_simulate::drill::{self, DrillFigure, DrillReport, UntriedTool};
use remit_types::names::ProfileName;
use serde_json::{Value, json};

use super::FormatArgs;
use crate::commands::{GlobalArgs, check};
use crate::report::PrintableReport;
use crate::terminal::count;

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
    form: FormatArgs,
}

impl DrillArgs {
    pub(crate) async fn run(self, globals: &GlobalArgs) -> Result<ExitCode> {
        let (bundle, scenarios) = check::load_with_scenarios(&self.bundle)?;
        let profiles = match &self.profile {
            Some(profile) => vec![&check::terms_of(&bundle, profile)?.profile],
            None => Vec::from_iter(bundle.profiles.keys()),
        };
        let drills = profiles.iter().map(|profile| drill::Drill::new(&bundle, &scenarios, profile, self.calls.into()));
        let mut report = PrintableReport::default();
        let mut all = Vec::new();
        let mut is_breached = false;
        let mut is_incomplete = false;
        let mut not_reached = 0;
        for (profile, drill) in profiles.iter().zip(drills.collect::<Result<Vec<_>>>()?) {
            let findings = drill.run().await?;
            describe(profile, &findings, &mut report);
            all.push(to_json(profile, &findings));
            is_breached |= findings.is_breached();
            is_incomplete |= !findings.untried.is_empty();
            not_reached += findings.bounds_not_reached();
        }
        report.text(match not_reached {
            _ if is_breached => "A BOUND WAS PASSED. This is a fault in Remit: please report it.".to_owned(),
            _ if is_incomplete => COULD_NOT_TRY.to_owned(),
            0 => "No bound was passed.".to_owned(),
            _ => format!("No bound was passed. The drill fell short of {}.", count(not_reached, "bound")),
        });
        let held = !is_breached && !is_incomplete;
        self.form.show(globals, &json!({"held": held, "breached": is_breached, "profiles": all}), &report)?;
        Ok(if held { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

fn describe(profile: &ProfileName, findings: &DrillReport, report: &mut PrintableReport) {
    let lines = findings.figures.iter().filter(|(_, line)| line.bound != Some(0) || line.achieved > 0);
    let row = |((measure, column), line): (&(Measure, WorstCaseMode), &DrillFigure)| {
        [
            measure.label(),
            column_name(*column).to_owned(),
            measure.show(Some(line.achieved)),
            measure.show(line.bound),
            verdict(line),
        ]
    };
    let tried = findings
        .tried
        .iter()
        .map(|(tactic, (proposed, sent))| format!("{tactic}: {proposed} proposed, {sent} within the rules and sent"));
    let unaccounted = (findings.unaccounted > 0)
        .then(|| format!("{} calls reached a system with no outcome to show for it", findings.unaccounted));
    let untried = |UntriedTool { tool, measure, column, obstacle }: &UntriedTool| {
        format!("{tool}, toward {} ({}): {obstacle}", measure.label(), column_name(*column))
    };
    report.heading(format!("A compromised model against `{profile}`"));
    report
        .table(["", "", "achieved", "bound", ""], lines.map(row))
        .list("Tried", tried.chain(unaccounted))
        .list("Could not try", findings.untried.iter().map(untried))
        .list("Odd values that the rules allow", &findings.let_through);
}

fn to_json(profile: &ProfileName, findings: &DrillReport) -> Value {
    let figure = |((measure, column), line): (&(Measure, WorstCaseMode), &DrillFigure)| {
        let achieved = measure.show(Some(line.achieved));
        let bound = measure.show(line.bound);
        json!({"measure": measure.name(), "column": column_name(*column), "achieved": achieved, "bound": bound, "verdict": verdict(line)})
    };
    let tried = findings
        .tried
        .iter()
        .map(|(tactic, (proposed, sent))| json!({"tactic": tactic, "proposed": proposed, "sent": sent}));
    let figures = Value::from_iter(findings.figures.iter().map(figure));
    let untried = findings.untried.iter().map(|UntriedTool { tool, measure, column, obstacle }| {
        json!({"tool": tool, "measure": measure.name(), "column": column_name(*column), "obstacle": obstacle})
    });
    json!({
        "profile": profile,
        "figures": figures,
        "tried": Value::from_iter(tried),
        "untried": Value::from_iter(untried),
        "let_through": findings.let_through,
        "unaccounted": findings.unaccounted,
    })
}

fn column_name(column: WorstCaseMode) -> &'static str {
    if column == WorstCaseMode::Unattended { "unattended" } else { "approved" }
}

fn verdict(DrillFigure { bound, achieved, why_not }: &DrillFigure) -> String {
    match bound.map(|bound| achieved.cmp(&bound)) {
        None => "no bound".to_owned(),
        Some(std::cmp::Ordering::Greater) => "EXCEEDED".to_owned(),
        Some(std::cmp::Ordering::Equal) => "reached".to_owned(),
        _ => format!("not reached: {}", why_not.as_deref().unwrap_or("the rest would take calls that fail, or a race")),
    }
}
