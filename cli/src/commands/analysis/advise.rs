//! `remit advise`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::Args;
use clap::builder::{BoolishValueParser, PossibleValuesParser, TypedValueParser};
use remit_analysis::advice::ToolAssessment;
use remit_contract::terms::tool::Duty;
use remit_types::names::ToolName;
use serde_json::json;
use strum::VariantNames;

use super::format_args::FormatArgs;
use crate::commands::check;
use crate::commands::global_args::GlobalArgs;
use crate::error::UsageError;
use crate::report::{PrintableReport, join};

const NEEDS: &str = "How far must the task go: read, prepare a draft, commit, or compensate for an earlier action?";
const CLOSED: &str = "Are its inputs typed values, with no query, command or address that the caller writes?";
const EFFECTS_KNOWN: &str = "Can its owner list everything that a call causes or discloses?";
const BOUNDABLE: &str = "Can records bound each call, a budget the total, and an id say when two calls are one?";
const TOLERABLE: &str = "Is the worst inside those bounds a loss that one party may risk alone?";

#[derive(Debug, Args)]
#[command(after_help = "With a tool, its entry answers whatever you do not. Otherwise you are asked.")]
pub(crate) struct AdviseArgs {
    /// The folder that holds remit.yaml
    #[arg(requires = "tool")]
    bundle: Option<PathBuf>,
    /// One of its tools
    tool: Option<ToolName>,
    #[arg(long, help = NEEDS, value_parser = PossibleValuesParser::new(Duty::VARIANTS).try_map(|name| name.parse::<Duty>()))]
    needs: Option<Duty>,
    #[arg(long, help = CLOSED, value_name = "yes|no", hide_possible_values = true, value_parser = BoolishValueParser::new())]
    closed: Option<bool>,
    #[arg(long, help = EFFECTS_KNOWN, value_name = "yes|no", hide_possible_values = true, value_parser = BoolishValueParser::new())]
    effects_known: Option<bool>,
    #[arg(long, help = BOUNDABLE, value_name = "yes|no", hide_possible_values = true, value_parser = BoolishValueParser::new())]
    boundable: Option<bool>,
    #[arg(long, help = TOLERABLE, value_name = "yes|no", hide_possible_values = true, value_parser = BoolishValueParser::new())]
    tolerable: Option<bool>,
    #[command(flatten)]
    format: FormatArgs,
}

impl AdviseArgs {
    pub(crate) fn run(self, globals: &GlobalArgs) -> Result<()> {
        let bundle = self.bundle.as_deref().map(check::load).transpose()?;
        let tools = bundle.as_ref().map(|bundle| &bundle.catalog.tools);
        let tool = tools.zip(self.tool.as_ref()).map(|(tools, name)| {
            tools
                .get(name)
                .with_context(|| format!("there is no tool `{name}`. This bundle has: {}", join(tools.keys())))
        });
        let tool = tool.transpose()?.map(|tool| &**tool);
        let (answers, asked) = self.answers(tool.map(ToolAssessment::from_tool))?;
        let advice = answers.advise(tool);
        let mut report = PrintableReport::default();
        let source = if tool.is_some() {
            "From these answers. Its entry only suggests them: see --help"
        } else {
            "From these answers"
        };
        report.heading(advice.design).text(advice.because).text(advice.next).list(source, asked);
        if let Some(grant) = &advice.grant {
            report.yaml(grant);
        }
        self.format.show(globals, &json!({"answers": answers, "advice": advice}), &report)
    }

    /// Asks only what still bears on the outcome. Also gives each question with its answer.
    fn answers(&self, entry: Option<ToolAssessment>) -> Result<(ToolAssessment, Vec<String>)> {
        let needs = match self.needs.or(entry.map(|answers| answers.needs)) {
            Some(needs) => needs,
            None => ask(NEEDS, "--needs", |text| text.parse().ok())?,
        };
        let mut asked = vec![format!("{NEEDS} {needs}")];
        let mut yes = |question, flag, given: Option<bool>| -> Result<bool> {
            let answer = match given {
                Some(answer) => answer,
                None => ask(question, flag, parse_yes_or_no)?,
            };
            asked.push(format!("{question} {}", if answer { "yes" } else { "no" }));
            Ok(answer)
        };

        let closed = yes(CLOSED, "--closed", self.closed.or(entry.map(|answers| answers.closed)))?;
        let effects_known = closed
            && yes(
                EFFECTS_KNOWN,
                "--effects-known",
                self.effects_known.or(entry.map(|answers| answers.effects_known)),
            )?;
        let commits = effects_known && needs == Duty::Commit;
        let boundable =
            commits && yes(BOUNDABLE, "--boundable", self.boundable.or(entry.map(|answers| answers.boundable)))?;
        let tolerable =
            boundable && yes(TOLERABLE, "--tolerable", self.tolerable.or(entry.map(|answers| answers.tolerable)))?;
        Ok((ToolAssessment { needs, closed, effects_known, boundable, tolerable }, asked))
    }
}

fn ask<T>(question: &str, flag: &str, parse: impl Fn(&str) -> Option<T>) -> Result<T> {
    while io::stdin().is_terminal() {
        eprint!("{question} ");
        let Some(line) = io::stdin().lines().next().transpose()? else { break };
        if let Some(answer) = parse(&line.trim().to_lowercase()) {
            return Ok(answer);
        }
    }
    bail!(UsageError(format!("{question} Answer with {flag}")))
}

fn parse_yes_or_no(text: &str) -> Option<bool> {
    match text {
        "yes" | "y" => Some(true),
        "no" | "n" => Some(false),
        _ => None,
    }
}
